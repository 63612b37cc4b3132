"""Where a live source is, and how FFmpeg is told to open it."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import av

from wideberth.core.errors import InputError, suggest
from wideberth.core.redaction import remember, shown_url
from wideberth.site.variables import check_login
from wideberth.video.certificates import Trust
from wideberth.video.convert import Layout
from wideberth.video.relay import PORTS, Relay

SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "rtmps", "udp", "rtp", "tcp")
"""PyAV's FFmpeg is built without SRT."""
NETWORK_OPTIONS = {
    # Without `file`, so that a playlist from a camera cannot name this machine's files; TLS is the relay's job.
    "protocol_whitelist": "rtsp,http,rtmp,udp,rtp,tcp,srtp,crypto",
    "analyzeduration": "500000",
    "fpsprobesize": "0",
}
RTSP_OPTIONS = {"rtsp_flags": "prefer_tcp", "allowed_media_types": "video"}
HTTP_OPTIONS = {
    "http_proxy": "none",  # one named in the environment would be sent what is meant for the relay, password and all
    "http_persistent": "0",
    "http_multiple": "0",
    "live_start_index": "-1",
}
SCHEME_OPTIONS = {
    "rtsp": RTSP_OPTIONS,
    "rtsps": RTSP_OPTIONS | {"rtsp_transport": "tcp"},
    "http": HTTP_OPTIONS,
    "https": HTTP_OPTIONS,
}


@dataclass(frozen=True)
class Address:
    shown: str
    """Fit for logs and pages."""
    location: str | bytes = field(repr=False)
    """A URL, which may hold a password, or the text of a playlist."""
    format: str | None = None
    options: dict[str, str] = field(default_factory=dict)
    is_recording: bool = False
    fps: float | None = None
    """Of a recording that holds no times."""
    layout: Layout = field(default_factory=Layout)
    trust: Trust = field(default_factory=Trust)

    @contextmanager
    def open(self, timeout_s: float) -> Iterator[tuple[av.container.InputContainer, float]]:
        """The container, and the age that its first picture already has."""
        with closing(Relay(self.trust, timeout_s)) as relay:
            location: str | io.BytesIO
            if isinstance(self.location, bytes):
                location = io.BytesIO(self.location)
            else:
                remember(self.location)  # a worker process has not read the site file
                location = relay.local_url(self.location) if self.location.startswith(_RELAYED) else self.location
            try:
                with av.open(location, "r", self.format, self.options, timeout=timeout_s) as container:
                    yield container, 0.0 if container.duration else relay.edge_age_s or 0.0
            except av.FFmpegError:
                if relay.fault:
                    raise InputError(relay.fault) from None
                raise


_RELAYED = tuple(f"{scheme}://" for scheme in PORTS)


def url_address(url: str, folder: Path = Path()) -> Address:
    """`folder` is the site's, in which certificates are pinned."""
    url = url.strip()
    scheme, rest = url.split("://", 1)
    scheme = scheme.lower()
    if not scheme[0].isalpha():
        raise InputError(f"the URL starts with {scheme[0]!r}; remove what surrounds it")
    check_login(url)
    if scheme not in SCHEMES:
        raise InputError(f"{shown_url(url)}: cannot watch '{scheme}' URLs; {suggest(scheme, SCHEMES)}")
    if scheme in PORTS:
        # Python refuses a bare bracket in a password, and FFmpeg a space in a path; both read the escapes.
        login, at, place = rest.rpartition("@") if "@" in rest.partition("/")[0] else ("", "", rest)
        rest = login.replace("[", "%5B").replace("]", "%5D") + at + place.replace(" ", "%20")
        try:
            urlsplit(f"//{rest}").port  # noqa: B018 (reading it checks it)
        except ValueError:
            raise InputError(f"{shown_url(url)}: not a valid host and port") from None
    options = NETWORK_OPTIONS | SCHEME_OPTIONS.get(scheme, {})
    return Address(shown_url(url), f"{scheme}://{rest}", options=options, trust=Trust(folder.absolute()))


def device_address(source: str) -> Address | None:
    """A camera on this machine: its number or its /dev path, or on Windows `video=NAME`."""
    if sys.platform == "win32":
        return Address(source, source, "dshow") if source.startswith("video=") else None
    if sys.platform == "darwin":
        return Address(source, source, "avfoundation", {"framerate": "30"}) if source.isdecimal() else None
    path = f"/dev/video{int(source)}" if source.isdecimal() else source
    return Address(path, path, "v4l2") if path.startswith(("/dev/video", "/dev/v4l/")) else None


def playlist_address(shown: str, paths: Iterable[Path], fps: float | None, directives: str = "") -> Address:
    """Files that play one after another. `directives` are those of FFmpeg's concat format, for each file."""
    quoted = (str(path.absolute()).replace("'", r"'\''") for path in paths)
    playlist = os.fsencode("".join(f"file 'file:{name}'\n{directives}" for name in quoted))
    return Address(shown, playlist, "concat", {"safe": "0", "protocol_whitelist": "file"}, True, fps)
