"""The edits to a site that the console may make."""

import base64
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from secrets import token_bytes
from typing import Any, Literal
from urllib.parse import quote

import numpy as np

from wideberth.core.errors import InputError, suggest
from wideberth.service.operator import NotFoundError, Operator
from wideberth.site.camera import Camera
from wideberth.site.editing import Hidden, SiteRenames, renamed
from wideberth.site.rewrite import Patch
from wideberth.site.variables import VARIABLE, is_url
from wideberth.video.address import Address
from wideberth.video.live import LiveSource
from wideberth.video.sources import locate, open_source

EDITABLE_KEYS = (
    *(
        "frame_size",
        "zones",
        "lines",
        "masks",
        "privacy_masks",
        "ground",
        "ground_rectangle",
        "distancing",
        "near_miss",
    ),
    *("blur_people", "tamper", "smallest_person_px", "offline_seconds"),
)
"""Not `model`, which names a file to load."""
SETUP_S = 900.0
BARE_URL = re.compile(r"\w+://[\w.\-:\[\]]+/?")
"""A host and a port. Cameras take passwords in the login, the query and the path, so any more is kept secret."""

Shapes = Literal["zones", "lines"]


@dataclass(frozen=True)
class Setup:
    operator: Operator

    def add_camera(self, name: str, source: str, user: str, password: str, *, probe: bool) -> None:
        _check_free(name, self.operator.service.site.cameras, "camera")
        self.operator.service.edit({"cameras": {name: {"source": self._source(source, user, password, probe)}}})
        # With no zone yet it watches the whole picture, and would sound the sirens for everyone while one is drawn.
        self.operator.disarm(name, None, SETUP_S)
        self.operator.log("edited", name, reason="the camera was added")

    def set_source(self, name: str, source: str, user: str, password: str, *, probe: bool) -> None:
        self.operator.camera(name)
        self._edit_camera(name, {"source": self._source(source, user, password, probe)}, "its source was changed")

    def change_camera(self, name: str, patch: Patch, renames: Mapping[str, Mapping[str, str]] | None = None) -> None:
        """`renames` is like {"zones": {"old": "new"}}, and comes before the patch.

        A patch that removes a zone or a line, and adds one with the same corners, renames it too.
        """
        camera = self.operator.camera(name).spec.camera
        for key in set(patch) - set(EDITABLE_KEYS):
            raise InputError(f"`{key}` cannot be changed here; {suggest(key, EDITABLE_KEYS)}")
        renames, patch = {key: dict(names) for key, names in (renames or {}).items()}, dict(patch)
        for key in ("zones", "lines"):
            if isinstance(changes := patch.get(key), dict):
                old = {shape: keys.model_dump(by_alias=True) for shape, keys in getattr(camera, key).items()}
                new = {shape: keys for shape, keys in (old | changes).items() if keys is not None}
                found = renamed(old, new, _corners)
                patch[key] = {shape: keys for shape, keys in changes.items() if shape not in found}
                renames[key] = {**found, **renames.get(key, {})}
        renamings = [f"'{old}' is now '{new}'" for names in renames.values() for old, new in names.items()]
        if patch or renamings:
            self.operator.service.edit({"cameras": {name: patch}} if patch else {}, SiteRenames(shapes={name: renames}))
            self.operator.log("edited", name, reason=", ".join([*renamings, *(key.replace("_", " ") for key in patch)]))
        if patch.get("ground") and name in self.operator.service.suspect:
            self.operator.confirm_view(name)

    def rename_camera(self, name: str, new: str) -> None:
        self.operator.camera(name)
        _check_free(new, self.operator.service.site.cameras, "camera")
        self.operator.service.edit({}, SiteRenames(cameras={name: new}))
        self.operator.log("edited", new, reason=f"the camera '{name}' is now '{new}'")

    def rename_shape(self, camera: str, key: Shapes, name: str, new: str) -> None:
        shapes = getattr(self.operator.camera(camera).spec.camera, key)
        if name not in shapes:
            raise NotFoundError(f"camera '{camera}' has no {key[:-1]} '{name}'; {suggest(name, shapes)}")
        _check_free(new, shapes, key[:-1])
        self.change_camera(camera, {}, {key: {name: new}})

    def rename_channel(self, name: str, new: str) -> None:
        self.operator.check_channel(name)
        _check_free(new, self.operator.service.site.notify, "channel")
        self.operator.service.edit({}, SiteRenames(channels={name: new}))
        self.operator.log("edited", reason=f"the channel '{name}' is now '{new}'")

    def remove_camera(self, name: str) -> None:
        self.operator.camera(name)
        self._edit_camera(name, None, "the camera was removed")

    def add_channel(self, name: str, way: str, url: str, keys: Patch) -> str | None:
        """Gives a new webhook's secret, which is never shown again."""
        service = self.operator.service
        _check_free(name, service.site.notify, "channel")
        secret = f"whsec_{base64.b64encode(token_bytes(32)).decode()}" if way == "webhook" else None
        service.edit({"notify": {name: {way: Hidden(url.strip()), "secret": secret and Hidden(secret), **keys}}})
        self.operator.log("edited", reason=f"the channel '{name}' was added")
        return secret

    def remove_channel(self, name: str) -> None:
        self.operator.check_channel(name)
        self.operator.service.edit({"notify": {name: None}})
        self.operator.log("edited", reason=f"the channel '{name}' was removed")

    def _edit_camera(self, name: str, patch: Patch | None, summary: str) -> None:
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
        elif not _is_device_or_file_in(folder, source):
            raise InputError("give a URL such as rtsp://192.0.2.10/stream, a device, or a video in the site's folder")
        opened = open_source(Camera(source=source), folder)
        if probe and isinstance(opened, LiveSource):
            opened.first_frame()
        return Hidden(source) if is_url(source) and not BARE_URL.fullmatch(source) else source


def _check_free(name: str, taken: Mapping[str, object], noun: str) -> None:
    if name in taken:
        raise InputError(f"there is already a {noun} called '{name}'")


def _corners(shape: Any) -> object:
    """Of a zone or a line, as it stands in a patch."""
    with suppress(TypeError, ValueError, AttributeError):
        return np.array(shape.get("polygon") or [shape.get("from"), shape.get("to")], float).tolist()
    return id(shape)


def _is_device_or_file_in(folder: Path, source: str) -> bool:
    """It judges what would really be opened, whatever way the name takes there."""
    if "\0" in source:
        return False
    try:
        origin = locate(source, folder)
    except RuntimeError:  # the home of a user who does not exist
        return False
    if isinstance(origin, Address):
        return ".." not in Path(source).parts
    return isinstance(origin, Path) and origin.is_file() and origin.resolve().is_relative_to(folder)
