"""Trying a live source once, and saying which part of its address to check if it gives no picture."""

import re
from urllib.parse import urlsplit

from wideberth.core.errors import FieldError, InputError
from wideberth.video.live import NO_VIDEO, LiveSource

WRONG_LOGIN = {False: "the camera asks for a user and a password", True: "the camera refused this user and password"}
"""By whether one was given."""
NETWORK_FAULTS = {
    "refused": "nothing listens on that port. Check the port: RTSP is usually 554, and ONVIF 80",
    "timed out|no route|unreachable|is down": "nothing answers there. Check the host, its power and the network",
    "resolve|name or service|name resolution|nodename|getaddrinfo|no address|idna|input/output": (
        "no machine of that name was found. Check its spelling, or give the camera's IP address"
    ),
}
"""FFmpeg gives only an error's words, and reports a failed look-up of a name as one of input and output."""
HOST_ALONE = "or give the host alone, and the camera is asked for its streams"


class NotVideoError(FieldError):
    """Something answers at that port, but with no video. It may be the camera's web server."""


def first_picture_px(source: LiveSource, key: str) -> tuple[int, int]:
    """The size of its picture. A fault is laid at `key`, or at `user` or `password`."""
    try:
        return source.first_frame().size_px
    except InputError:
        fault, url = source.fault or NO_VIDEO, str(source.address.location)
    if "://" not in url:
        raise FieldError(f"it gives no picture ({fault}). Check that it is plugged in, and not in use", [key])
    parts = urlsplit(url)
    if re.search(r"\b40[13]\b", fault):
        raise FieldError(WRONG_LOGIN[bool(parts.username)], ["password" if parts.username else "user"])
    if fault == NO_VIDEO:
        raise FieldError(f"{NO_VIDEO}. Check the host and the port, the camera's power and the network", [key])
    if cause := network_fault(fault):
        raise FieldError(cause, [key])
    if re.match("Server returned", fault):
        if parts.path.strip("/") or parts.query:
            cause = f"the camera has no stream at that path. Check what follows the port, {HOST_ALONE}"
        else:
            cause = f"the address lacks the stream's path, such as /stream1. See the camera's manual, {HOST_ALONE}"
    elif re.search("Invalid data|End of file|reset by peer|Broken pipe|not supported", fault):
        spoken = "a web page, not video" if parts.scheme.startswith("http") else f"not {parts.scheme.upper()}"
        cause = (
            f"what answers on that port is {spoken}. Video is usually at rtsp:// on port 554; try that, {HOST_ALONE}"
        )
    else:
        raise FieldError(fault, [key])  # our own words
    raise NotVideoError(cause, [key])


def network_fault(words: str) -> str | None:
    return next((cause for signs, cause in NETWORK_FAULTS.items() if re.search(signs, words, re.IGNORECASE)), None)
