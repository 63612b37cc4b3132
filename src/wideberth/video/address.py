"""Where a live source is, and how FFmpeg is told to open it."""

import io
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

import av

from wideberth.core.errors import InputError, suggest
from wideberth.core.pictures import list_pictures
from wideberth.site.variables import check_login, redact

SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "rtmps", "udp", "rtp", "tcp")
"""PyAV's FFmpeg is built without SRT."""
NETWORK_OPTIONS = {
    # Without `file`, so that a playlist from a camera cannot name this machine's files.
    "protocol_whitelist": ",".join((*SCHEMES, "tls", "srtp", "crypto", "httpproxy")),
    "analyzeduration": "500000",
    "fpsprobesize": "0",
}
RTSP_OPTIONS = {"rtsp_flags": "prefer_tcp", "allowed_media_types": "video"}


@dataclass(frozen=True)
class Address:
    shown: str
    """Fit for logs and pages."""
    location: str | bytes = field(repr=False)
    """A URL, which may hold a password, or the text of a playlist."""
    format: str | None = None
    options: dict[str, str] = field(default_factory=dict)
    is_recording: bool = False

    def open(self, timeout_s: float) -> av.container.InputContainer:
        location = io.BytesIO(self.location) if isinstance(self.location, bytes) else self.location
        options = dict(self.options)
        return av.open(location, "r", self.format, options, timeout=timeout_s, metadata_errors="replace")


def url_address(url: str) -> Address:
    url = url.strip()
    scheme, rest = url.split("://", 1)
    scheme = scheme.lower()
    if not scheme[0].isalpha():
        raise InputError(f"the URL starts with {scheme[0]!r}; remove what surrounds it")
    check_login(url)
    if scheme not in SCHEMES:
        raise InputError(f"{redact(url)}: cannot watch '{scheme}' URLs; {suggest(scheme, SCHEMES)}")
    options = NETWORK_OPTIONS | (RTSP_OPTIONS if scheme.startswith("rtsp") else {})
    return Address(redact(url), f"{scheme}://{rest}", options=options)


def device_address(source: str) -> Address | None:
    """A camera on this machine: its number or its /dev path, or on Windows `video=NAME`."""
    if sys.platform == "win32":
        return Address(source, source, "dshow") if source.startswith("video=") else None
    if sys.platform == "darwin":
        return Address(source, source, "avfoundation", {"framerate": "30"}) if source.isdecimal() else None
    path = f"/dev/video{int(source)}" if source.isdecimal() else source
    return Address(path, path, "v4l2") if path.startswith(("/dev/video", "/dev/v4l/")) else None


def recording_address(path: Path, fps: float | None) -> Address:
    if not (path.is_dir() and fps):
        return Address(path.name, f"file:{path}", is_recording=True)
    quoted = (str(picture.absolute()).replace("'", r"'\''") for picture in list_pictures(path))
    playlist = "".join(f"file 'file:{name}'\noption framerate {fps}\nduration {1 / fps}\n" for name in quoted)
    return Address(path.name, os.fsencode(playlist), "concat", {"safe": "0", "protocol_whitelist": "file"}, True)
