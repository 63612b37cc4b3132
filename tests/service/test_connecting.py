"""Adding a camera by what an installer types, and changing it."""

import hashlib
import socket
import ssl
from datetime import timedelta
from urllib.parse import quote

import pytest
import trustme
from service.onvif_camera import OnvifCamera, Profile
from service.parts import RtspServer, free_port
from service.stage import film, picture

from wideberth.core.errors import ChoiceError, FieldError
from wideberth.service.connecting import Typed, as_typed, connect
from wideberth.site.camera import Camera
from wideberth.video.probe import network_fault

pytestmark = pytest.mark.slow
USER, PASSWORD = RtspServer.USER, RtspServer.PASSWORD
LOGIN = f"{USER}:{quote(PASSWORD, safe='')}@"


@pytest.fixture(scope="module")
def streams(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rtsp")
    with RtspServer(folder) as server:
        server.feed("sub", film(folder / "sub.mp4", [picture()] * 10))
        yield server


def onvif(stack, streams, **options):
    """Behind a router, a camera calls itself by another name than we do."""
    sizes = {"main": (1280, 960), "sub": (320, 240), "tiny": (160, 120)}
    profiles = [
        Profile(name, size, streams.url(name).replace("127.0.0.1", "localhost")) for name, size in sizes.items()
    ]
    profiles.append(Profile("stills", (640, 480), streams.url("stills"), encoding="JPEG"))
    return stack.enter_context(OnvifCamera(profiles, USER, PASSWORD, **options))


def refusal(folder, source, **typed):
    with pytest.raises(FieldError) as raised:
        connect(Typed(source, **typed), folder)
    assert "hunter22" not in str(raised.value)
    return raised.value.keys[0], raised.value.reason


@pytest.mark.parametrize(
    ("address", "options"),
    [
        ("{host}", {}),
        (" http://{host}/ ", {"clock_off": timedelta(days=-4000)}),
        ("http://{host}/onvif/device_service", {"profile_t": True}),
    ],
)
def test_a_host_and_a_login_give_the_small_stream_to_watch_and_the_large_for_clips(
    stack, streams, tmp_path, address, options
):
    camera = onvif(stack, streams, **options)
    found = connect(Typed(address.format(host=camera.host), USER, PASSWORD), tmp_path)
    server = f"rtsp://{LOGIN}127.0.0.1:{streams.port}"
    assert (found.keys, found.size_px) == ({"source": f"{server}/sub", "clip_source": f"{server}/main"}, (320, 240))
    assert PASSWORD.encode() not in camera.heard


@pytest.mark.parametrize("profile_t", [False, True])
def test_a_wrong_onvif_login_is_laid_at_its_field(stack, streams, tmp_path, profile_t):
    camera = onvif(stack, streams, profile_t=profile_t)
    assert refusal(tmp_path, camera.host, user=USER, password="hunter22")[0] == "password"
    assert refusal(tmp_path, camera.host)[0] == "user"


def test_over_tls_nothing_is_sent_to_a_changed_certificate_until_it_is_accepted(stack, streams, tmp_path):
    camera, context = onvif(stack, streams), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    camera._server.socket = context.wrap_socket(camera._server.socket, server_side=True)
    address, (first, second) = f"https://{camera.host}/onvif/device_service", map(trustme.CA().issue_cert, "ab")
    first.configure_cert(context)
    assert connect(Typed(address, USER, PASSWORD, probe=False), tmp_path).keys["clip_source"].endswith("/main")
    second.configure_cert(context)
    camera.heard = b""
    assert "certificate has changed" in refusal(tmp_path, address, user=USER, password=PASSWORD)[1]
    assert (camera.heard, refusal(tmp_path, address, certificate="abc")[0]) == (b"", "certificate")
    sha256 = hashlib.sha256(ssl.PEM_cert_to_DER_cert(second.cert_chain_pems[0].bytes().decode())).hexdigest()
    typed = Typed(address, USER, PASSWORD, certificate=f"sha256:{sha256}", probe=False)
    assert connect(typed, tmp_path).keys["certificate"] == sha256


def test_a_recorder_asks_which_of_its_views_is_meant(stack, streams, tmp_path):
    profiles = [Profile(name, (320, 240), streams.url(name), view=f"input {name}") for name in ("door", "sub")]
    recorder = stack.enter_context(OnvifCamera(profiles, USER, PASSWORD))
    with pytest.raises(ChoiceError) as raised:
        connect(Typed(recorder.host, USER, PASSWORD), tmp_path)
    assert raised.value.choices == {"input door": "door", "input sub": "sub"}
    keys = connect(Typed(recorder.host, USER, PASSWORD, view="input sub", probe=False), tmp_path).keys
    assert (keys["source"].rpartition("/")[2], keys["clip_source"]) == ("sub", None)


@pytest.mark.parametrize(
    ("address", "typed", "key", "words"),
    [
        ("rtsp://{rtsp}", {"user": USER, "password": PASSWORD}, "source", "lacks the stream's path"),
        ("rtsp://{rtsp}/nowhere", {"user": USER, "password": PASSWORD}, "source", "no stream at that path"),
        ("rtsp://{rtsp}/sub", {}, "user", "asks for a user"),
        ("rtsp://{rtsp}/sub", {"user": USER, "password": "hunter22"}, "password", "refused this user"),
        ("rtsp://{web}/sub", {}, "source", "is not RTSP"),
        ("http://{web}/index.html", {}, "source", "a web page"),
        ("{rtsp}", {}, "source", "not to ONVIF"),
        ("rtsp://{dead}/sub", {}, "source", "nothing listens"),
        ("{dead}", {}, "source", "nothing listens"),
        ("rtsp://127.0.0.1:99999/sub", {"probe": False}, "source", "1 to 65535"),
        ("127.0.0.1:99999", {}, "source", "1 to 65535"),
        ("rtsp:///sub", {"probe": False}, "source", "lacks its host"),
        ("missing.mp4", {}, "source", "site's folder"),
        ("rtsp://{dead}/sub", {"clip_source": "ftp://{dead}/a", "probe": False}, "clip_source", "cannot watch"),
    ],
)
def test_a_camera_that_gives_no_picture_says_which_field_to_check(stack, streams, tmp_path, address, typed, key, words):
    hosts = {"rtsp": f"127.0.0.1:{streams.port}", "web": onvif(stack, streams).host, "dead": f"127.0.0.1:{free_port()}"}
    field, reason = refusal(tmp_path, address.format(**hosts), **typed)
    assert (field, words in reason) == (key, True), reason


def test_the_systems_words_for_a_dead_address_are_known():
    assert "no machine of that name" in network_fault(str(socket.gaierror(-2, "Name or service not known")))
    assert all("nothing answers" in network_fault(words) for words in ("timed out", "No route to host"))


@pytest.mark.parametrize(
    ("in_url", "typed"), [(f"{USER}@", {"password": PASSWORD}), (LOGIN, {}), (LOGIN.replace(USER, "x"), {"user": USER})]
)
def test_the_half_of_a_login_that_is_in_the_url_is_kept(tmp_path, in_url, typed):
    keys = connect(Typed(f"rtsp://{in_url}127.0.0.1/sub", probe=False, **typed), tmp_path).keys
    assert keys == {"source": f"rtsp://{LOGIN}127.0.0.1/sub"}


@pytest.mark.parametrize("path", ["/live", "/a?channel=1&password=hunter22", "/hunter22/live", "/Zx81kQ0pLm3vTa9c"])
def test_the_form_is_filled_in_without_secrets_and_gives_them_back(tmp_path, path):
    camera = Camera(source=f"rtsp://ann:hunter22@127.0.0.1{path}", clip_source="rtsp://ann:hunter22@127.0.0.1/main")
    form = as_typed(camera, tmp_path)
    assert (form["user"], form["has_password"], "hunter22" in str(form), "Zx81" in str(form)) == ("ann", True, 0, 0)
    moved = form["source"].replace("127.0.0.1", "127.0.0.1:8554")
    kept = connect(Typed(moved, "ann", keep_password=True, probe=False), tmp_path, camera).keys
    assert kept == {"source": f"rtsp://ann:hunter22@127.0.0.1:8554{path}"}
    typed = Typed(form["source"], "ann", "new word", clip_source=form["clip_source"], probe=False)
    assert connect(typed, tmp_path, camera).keys["clip_source"] == "rtsp://ann:new%20word@127.0.0.1/main"
