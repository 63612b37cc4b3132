"""From the address and the login that someone typed to a camera's `source` and `clip_source`, and back again."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from pydantic import ValidationError

from wideberth.core.documents import in_plain_words
from wideberth.core.errors import FieldError, InputError, faults_of_field
from wideberth.core.redaction import HIDDEN, MIN_SECRET_LENGTH
from wideberth.site.camera import Camera
from wideberth.site.editing import ONLY_IN_FILE, Hidden, is_editable
from wideberth.site.rewrite import Patch
from wideberth.site.scene import is_squeezed_from
from wideberth.site.variables import check_login, check_port, expand, is_url
from wideberth.video.address import Address, url_address
from wideberth.video.live import LiveSource
from wideberth.video.probe import NotVideoError, first_picture_px
from wideberth.video.series import VIDEO_SUFFIXES
from wideberth.video.sources import live_address, locate, open_source

BARE_URL = re.compile(r"\w+://[\w.\-:\[\]]+/?")
"""A host and a port. Cameras take passwords in the login, the query and the path, so any more is kept secret."""
HOST = re.compile(r"([^/\s]*@)?([^\W_][\w.-]*|\[[\da-fA-F:.]+\])(:\d+)?/?")
SECRET_IN_PATH = re.compile(
    r"(?i)((?:pass(?:word|wd)?|pwd?|secret|token|key|auth|\bp)[=-])[^&;/]+|(?=[a-z]*\d)[a-z\d]{16,}"
)


@dataclass(frozen=True)
class Typed:
    source: str
    user: str = ""
    password: str = ""
    keep_password: bool = False
    clip_source: str | None = None
    """None leaves it as it is, and an empty one removes it."""
    certificate: str | None = None
    """Likewise."""
    view: str | None = None
    probe: bool = True


@dataclass(frozen=True)
class Connected:
    keys: Patch
    size_px: tuple[int, int] | None
    """Of its picture, if it was tried."""


@dataclass(frozen=True)
class _Url:
    """A source, parted from its login."""

    address: str
    user: str = ""
    password: str = ""

    @classmethod
    def of(cls, text: str) -> _Url:
        if not (found := re.fullmatch(r"(\w+://)([^/?#]*)@(.*)", text, re.DOTALL)):
            return cls(text)
        user, _, password = found[2].partition(":")
        return cls(found[1] + found[3], unquote(user), unquote(password))

    @property
    def whole(self) -> str:
        if not ((self.user or self.password) and is_url(self.address)):
            return self.address
        return self.address.replace("://", f"://{quote(self.user, safe='')}:{quote(self.password, safe='')}@", 1)

    @property
    def shown(self) -> str:
        """For the form, with whatever in its path looks like a password or a token left out."""
        server, path = _part_at_path(self.address)
        path = SECRET_IN_PATH.sub(lambda found: (found[1] or "") + HIDDEN, path)
        return server + (path.replace(self.password, HIDDEN) if len(self.password) >= MIN_SECRET_LENGTH else path)

    def retyped(self, address: str) -> str:
        """An address that came from `shown` gets back what was left out."""
        server, path = _part_at_path(address)
        if HIDDEN not in path:
            return address
        if path != _part_at_path(self.shown)[1]:
            raise InputError(f"{HIDDEN} stands for a secret; to change the path, type all of it")
        return server + _part_at_path(self.address)[1]


def as_typed(camera: Camera, folder: Path) -> dict[str, object]:
    """What the form starts with. An address that cannot be changed in the console is None."""
    source, clips = _saved(camera.source, folder), _saved(camera.clip_source or "", folder)
    return {
        "source": source and source.shown,
        "user": source and source.user,
        "has_password": bool(source and source.password),
        "clip_source": clips and clips.shown,
        "certificate": camera.certificate,
    }


def connect(typed: Typed, folder: Path, camera: Camera | None = None) -> Connected:
    """`camera` is the one whose source this replaces. Nothing is saved."""
    folder, camera = folder.resolve(), camera or Camera(source="-")
    if typed.certificate is None:
        return _connect(typed, folder, camera)
    try:
        keys = {"certificate": Camera(source="-", certificate=typed.certificate.strip() or None).certificate}
    except ValidationError as error:
        raise FieldError(in_plain_words(error.errors()[0]), ["certificate"]) from None
    connected = _connect(typed, folder, camera.model_copy(update=keys))
    return replace(connected, keys=connected.keys | keys)


def _connect(typed: Typed, folder: Path, camera: Camera) -> Connected:
    old, old_clips = (_saved(text or "", folder) or _Url("") for text in (camera.source, camera.clip_source))
    with faults_of_field("source"):
        text = typed.source.strip()
        is_host = bool(HOST.fullmatch(text)) and not _may_be_local(text, folder)
        source = _read(f"http://{text}" if is_host else text, old, folder)
        kept = old.password if typed.keep_password and (typed.user or source.user) else ""
        source = replace(source, user=typed.user or source.user, password=typed.password or source.password or kept)
        if is_host or re.fullmatch(r"https?://[^/]*/onvif/device\w*", source.address):
            return _ask_camera(source, typed, folder, camera)
        try:
            size_px = _try(source, "source", typed, folder, camera)
        except NotVideoError as no_video:
            if not re.fullmatch(r"https?://[^/]*/?", source.address):
                raise
            return _ask_camera(source, typed, folder, camera, no_video)  # as copied from a browser
    keys: Patch = {"source": _hidden(source.whole)}
    if typed.clip_source is not None:
        keys["clip_source"] = None
    if typed.clip_source and typed.clip_source.strip():
        with faults_of_field("clip_source"):
            clips = _read(typed.clip_source.strip(), old_clips, folder)
            has_its_own = old_clips.user and (old_clips.user, old_clips.password) != (old.user, old.password)
            login = clips if clips.user else old_clips if has_its_own else source
            clips = replace(clips, user=login.user, password=login.password or source.password)
            _try(clips, "clip_source", typed, folder, camera)
            keys["clip_source"] = _hidden(clips.whole)
    return Connected(keys, size_px)


def _ask_camera(
    login: _Url, typed: Typed, folder: Path, camera: Camera, no_video: Exception | None = None
) -> Connected:
    from wideberth.video import onvif  # few runs of the service add a camera, and the library is slow to import

    trust = live_address(url_address(login.address, folder), camera).trust
    try:
        streams = onvif.ask_for_streams(login.address, login.user, login.password, trust, typed.view)
    except FieldError as error:
        raise (no_video if no_video and error.reason == onvif.NO_ONVIF else error) from None

    def with_login(url: str) -> _Url:
        named = _read(url, _Url(""), folder)
        return replace(login, address=named.address) if login.user else named

    watched = with_login(streams.watched_url)
    size_px = _try(watched, "source", typed, folder, camera)
    keys: Patch = {"source": _hidden(watched.whole)}
    if is_editable(camera.clip_source or ""):
        keys["clip_source"] = streams.main_url and _hidden(with_login(streams.main_url).whole)
    if size_px and not camera.frame_size and not camera.rotate and is_squeezed_from(size_px, streams.main_px):
        keys["frame_size"] = [round(size_px[1] * streams.main_px[0] / streams.main_px[1]), size_px[1]]
    return Connected(keys, size_px)


def _read(text: str, old: _Url, folder: Path) -> _Url:
    if "${" in text:  # checked before the probe, which would send the variable's value to that host
        raise InputError(ONLY_IN_FILE)
    if not is_url(text):
        if not _is_device_or_file_in(folder, text):
            raise InputError("give the camera's IP address, a URL, a device, or a video in the site's folder")
        return _Url(text)
    check_login(text)
    check_port(text)
    url = _Url.of(text)
    url_address(url.address, folder)
    if not urlsplit(url.address).hostname and url.address.startswith(("rtsp", "http", "rtmp")):
        raise InputError("the address lacks its host")
    return replace(url, address=old.retyped(url.address))


def _try(url: _Url, key: str, typed: Typed, folder: Path, camera: Camera) -> tuple[int, int] | None:
    opened = open_source(camera.model_copy(update={"source": url.whole, "offline_seconds": 5.0}), folder)
    if not isinstance(opened, LiveSource):
        return opened.size_px
    return first_picture_px(opened, key) if typed.probe else None


def _saved(source: str | list[str], folder: Path) -> _Url | None:
    return _Url.of(expand(source, folder)) if isinstance(source, str) and is_editable(source) else None


def _hidden(source: str) -> str:
    return Hidden(source) if is_url(source) and not BARE_URL.fullmatch(source) else source


def _part_at_path(address: str) -> tuple[str, str]:
    found = re.fullmatch(r"(\w+://[^/?]*)(.*)", address, re.DOTALL)
    return (found[1], found[2]) if found else (address, "")


def _may_be_local(text: str, folder: Path) -> bool:
    """So that a mistyped file's name is not looked up as a host's."""
    return (
        text.isdecimal()
        or Path(text).suffix.lower() in VIDEO_SUFFIXES
        or (len(text) < 255 and (folder / text).is_file())
    )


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
