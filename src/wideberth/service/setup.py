"""The edits to a site that the console may make."""

import base64
import re
from dataclasses import dataclass
from pathlib import Path
from secrets import token_bytes
from urllib.parse import quote

from wideberth.core.errors import InputError, suggest
from wideberth.service.operator import NotFoundError, Operator
from wideberth.site.camera import Camera
from wideberth.site.editing import Hidden
from wideberth.site.rewrite import Region
from wideberth.site.variables import VARIABLE, is_url
from wideberth.video.address import device_address
from wideberth.video.live import LiveSource
from wideberth.video.sources import open_source

EDITABLE_KEYS = (
    *("frame_size", "zones", "lines", "masks", "privacy_masks", "ground", "ground_rectangle", "distancing"),
    *("blur_people", "tamper", "smallest_person_px", "offline_seconds"),
)
"""Not `model`, which names a file to load."""
SETUP_S = 900.0
PLAIN_URL = re.compile(r"\w+://[^@?=&;]*")
"""With no login and no query, where cameras take their passwords."""


@dataclass(frozen=True)
class Setup:
    operator: Operator

    def add_camera(self, name: str, source: str, user: str, password: str, *, probe: bool) -> None:
        if name in self.operator.service.site.cameras:
            raise InputError(f"there is already a camera called '{name}'")
        self.operator.service.edit({"cameras": {name: {"source": self._source(source, user, password, probe)}}})
        # With no zone yet it watches the whole picture, and would sound the sirens for everyone while one is drawn.
        self.operator.disarm(name, None, SETUP_S)
        self.operator.log("edited", name, reason="the camera was added")

    def set_source(self, name: str, source: str, user: str, password: str, *, probe: bool) -> None:
        self.operator.camera(name)
        self._edit_camera(name, {"source": self._source(source, user, password, probe)}, "its source was changed")

    def change_camera(self, name: str, patch: Region) -> None:
        self.operator.camera(name)
        for key in set(patch) - set(EDITABLE_KEYS):
            raise InputError(f"`{key}` cannot be changed here; {suggest(key, EDITABLE_KEYS)}")
        if patch:
            self._edit_camera(name, patch, ", ".join(key.replace("_", " ") for key in patch))
        if patch.get("ground") and name in self.operator.service.suspect:
            self.operator.confirm_view(name)

    def remove_camera(self, name: str) -> None:
        self.operator.camera(name)
        self._edit_camera(name, None, "the camera was removed")
        self.operator.service.mark_suspect(name, False)

    def add_channel(self, name: str, way: str, url: str) -> str | None:
        """Gives a new webhook's secret, which is never shown again."""
        service = self.operator.service
        if name in service.site.notify:
            raise InputError(f"there is already a channel called '{name}'")
        secret = f"whsec_{base64.b64encode(token_bytes(32)).decode()}" if way == "webhook" else None
        service.edit({"notify": {name: {way: Hidden(url.strip()), "secret": secret and Hidden(secret)}}})
        self.operator.log("edited", reason=f"the channel '{name}' was added")
        return secret

    def remove_channel(self, name: str) -> None:
        if name not in self.operator.service.site.notify:
            raise NotFoundError(f"no channel is called '{name}'")
        self.operator.service.edit({"notify": {name: None}})
        self.operator.log("edited", reason=f"the channel '{name}' was removed")

    def _edit_camera(self, name: str, patch: Region | None, summary: str) -> None:
        self.operator.service.edit({"cameras": {name: patch}})
        self.operator.log("edited", name, reason=summary)

    def _source(self, source: str, user: str, password: str, probe: bool) -> str:
        source, folder = source.strip(), self.operator.service.site.folder.resolve()
        if VARIABLE.search(source):  # checked before the probe, which would send the variable's value to that host
            raise InputError("variables can be named only in the site file")
        if is_url(source):
            if user or password:
                scheme, rest = source.split("://", 1)
                host_onwards = re.sub(r"^[^/]*@", "", rest)
                source = f"{scheme}://{quote(user, safe='')}:{quote(password, safe='')}@{host_onwards}"
        elif not device_address(source) and not _is_file_in(folder, source):
            raise InputError("give a URL such as rtsp://192.0.2.10/stream, a device, or a video in the site's folder")
        opened = open_source(Camera(source=source), folder)
        if probe and isinstance(opened, LiveSource):
            opened.first_frame()
        return Hidden(source) if is_url(source) and not PLAIN_URL.fullmatch(source) else source


def _is_file_in(folder: Path, name: str) -> bool:
    return "\0" not in name and (path := (folder / name).resolve()).is_relative_to(folder) and path.is_file()
