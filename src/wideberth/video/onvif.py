"""Asking one camera for its streams over ONVIF. Only the host that was named is contacted, whatever it answers."""

import socket
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from typing import Any

import httpx
from onveef.client import OnvifClient
from onveef.exceptions import OnvifAuthError, OnvifError

from wideberth.core.errors import ChoiceError, FieldError
from wideberth.video.certificates import Trust
from wideberth.video.probe import WRONG_LOGIN, network_fault
from wideberth.video.relay import PORTS

DEVICE_PATH = "/onvif/device_service"
TIMEOUT_S = 5.0
MAX_ANSWER_BYTES = 4_000_000
MIN_WATCHED_SIDE_PX = 640
"""In a smaller picture, people a few metres off are too small to find."""
NO_ONVIF = (
    "it answers, but not to ONVIF. Switch ONVIF on in the camera's settings, and give its port if that is not 80. "
    "Or give the stream's whole address, which starts with rtsp://"
)


@dataclass(frozen=True)
class Streams:
    watched_url: str
    main_url: str | None
    """Of a larger stream of the same view, if there is one."""
    main_px: tuple[int, int]


@dataclass(frozen=True)
class _Profile:
    token: str
    name: str
    view: str
    """The sensor or the recorder's input that it shows."""
    size_px: tuple[int, int]
    is_jpeg: bool


def ask_for_streams(url: str, user: str, password: str, trust: Trust, view: str | None = None) -> Streams:
    """`url` is http or https, with the device service's path or with none. `view` is one of a recorder's inputs."""
    address = httpx.URL(url)
    address = address.copy_with(path=DEVICE_PATH) if address.path == "/" else address
    with httpx.Client(transport=_Direct(trust), trust_env=False) as http:
        camera = OnvifClient(str(address), username=user, password=password, retries=0, http_client=http)
        try:
            # Left to itself, the library would take a wrong password at this step for a camera without video.
            camera.endpoint.services.update(camera.discover_services())
            watched, main = _choose([profile for each in camera.get_profiles() if (profile := _read(each))], view)
            urls = [camera.get_stream_uri(profile_token=profile.token) for profile in (watched, main)]
        except OnvifAuthError:
            advice = "; some cameras keep separate users for ONVIF" if user else ""
            raise FieldError(WRONG_LOGIN[bool(user)] + advice, ["password" if user else "user"]) from None
        except OnvifError, HTTPException:
            raise FieldError(NO_ONVIF, ["source"]) from None
        except (OSError, UnicodeError) as error:
            raise FieldError(network_fault(str(error)) or NO_ONVIF, ["source"]) from None
    if not all(url.startswith(("rtsp://", "rtsps://", "http://", "https://")) for url in urls):
        raise FieldError("it names no address for its video; give the stream's whole address", ["source"])
    return Streams(urls[0], urls[1] if urls[1] != urls[0] else None, main.size_px)


def _read(profile: dict[str, Any]) -> _Profile | None:
    """None for one that has no video."""
    encoder, view = profile.get("video_encoder", {}), profile.get("video_source", {}).get("source_token") or ""
    if not (encoder.get("width") and encoder.get("height")):
        return None
    size_px = encoder["width"], encoder["height"]
    return _Profile(profile["token"], profile["name"], view, size_px, encoder["encoding"].upper() == "JPEG")


def _choose(profiles: list[_Profile], view: str | None) -> tuple[_Profile, _Profile]:
    """The one to watch, and the one for clips."""
    views = {profile.view: profile.name or profile.view for profile in reversed(profiles)}
    if not views:
        raise FieldError("it answers to ONVIF, but offers no video; add a stream in its settings", ["source"])
    if len(views) > 1 and view not in views:
        raise ChoiceError("it has several views, and a camera watches one", "view", dict(reversed(views.items())))
    profiles = [profile for profile in profiles if len(views) == 1 or profile.view == view]
    # JPEG takes many times the bandwidth, and its clips must be encoded anew.
    profiles = [profile for profile in profiles if not profile.is_jpeg] or profiles
    profiles.sort(key=lambda profile: profile.size_px[0] * profile.size_px[1])
    large_enough = (profile for profile in profiles if max(profile.size_px) >= MIN_WATCHED_SIDE_PX)
    # If only the main stream is large enough, the next is still watched: decoding is most of a camera's cost.
    watched = next((profile for profile in large_enough if profile is not profiles[-1]), profiles[-2:][0])
    return watched, profiles[-1]


class _Direct(httpx.BaseTransport):
    """With no proxy, and with the same pinned certificates as the video."""

    def __init__(self, trust: Trust) -> None:
        self._trust = trust

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url
        server = url.host, url.port or PORTS[url.scheme]
        with closing(HTTPConnection(*server)) as connection:
            is_tls = url.scheme == "https"
            connection.sock = (
                self._trust.connect(*server, TIMEOUT_S) if is_tls else socket.create_connection(server, TIMEOUT_S)
            )
            headers = dict(request.headers) | {"accept-encoding": "identity"}
            connection.request(request.method, url.raw_path.decode(), request.read(), headers)
            answer = connection.getresponse()
            return httpx.Response(answer.status, headers=answer.getheaders(), content=answer.read(MAX_ANSWER_BYTES))
