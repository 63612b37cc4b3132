"""Cameras over TLS and HLS, and recordings that play as live ones."""

import hashlib
import json
import re
import ssl
import time
from contextlib import closing
from datetime import datetime

import av
import cv2
import numpy as np
import pytest
import trustme
from runtime.test_recordings import encode
from service.parts import HttpServer, RtspServer, free_port, wait_for
from service.stage import INSIDE, SIZE_PX, MjpegCamera, film, picture

from wideberth.core.errors import InputError
from wideberth.site.camera import Camera
from wideberth.video import certificates, clips
from wideberth.video.packet_buffer import PacketBuffer
from wideberth.video.sources import as_live, open_source

pytestmark = pytest.mark.slow


def first_frame(source, folder, **keys):
    return open_source(Camera(source=source, offline_seconds=30, **keys), folder).first_frame()


def secured(server, certificate):
    """Its certificate can be changed by calling this again."""
    server.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(server.context)
    listener = server._server.socket
    server._server.get_request = lambda: (server.context.wrap_socket(listener.accept()[0], server_side=True), ("", 0))
    return server.url.replace("http:", "https:")


def own_certificate():
    """As cameras have them: for another name, long expired, and from nobody whom we know."""
    return trustme.CA().issue_cert("camera.invalid", not_after=datetime(2020, 1, 1))


def test_a_cameras_own_certificate_is_pinned_and_a_change_is_refused_until_accepted(camera, tmp_path):
    url = secured(camera, own_certificate())
    assert first_frame(url, tmp_path).size_px == first_frame(url, tmp_path).size_px == SIZE_PX
    secured(camera, own_certificate())
    requests = camera.connections
    with pytest.raises(InputError, match="certificate has changed") as refusal:
        first_frame(url, tmp_path)
    assert camera.connections == requests, "no request, and so no password, was sent"
    fingerprint = re.search(r"`certificate: (\S+)`", str(refusal.value))[1]
    assert first_frame(url, tmp_path, certificate=fingerprint).size_px == SIZE_PX
    secured(camera, own_certificate())
    with pytest.raises(InputError, match="certificate has changed"):
        first_frame(url, tmp_path, certificate=fingerprint)


def test_an_authoritys_certificate_may_be_renewed_but_not_swapped_for_a_lesser_one(camera, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(context)
    monkeypatch.setattr(certificates, "_verifying", lambda: context)
    for _ in range(2):
        url = secured(camera, authority.issue_cert("127.0.0.1"))
        assert first_frame(url, tmp_path).size_px == SIZE_PX
    for lesser in (authority.issue_cert("other.invalid"), own_certificate()):
        secured(camera, lesser)
        with pytest.raises(InputError, match="certificate has changed"):
            first_frame(url, tmp_path)


def test_a_certificate_that_cannot_be_pinned_is_not_taken_on_trust(camera, tmp_path):
    with pytest.raises(InputError, match=r"cannot be pinned.*`certificate: sha256:"):
        first_frame(secured(camera, own_certificate()), tmp_path / "absent")


def test_rtsps_with_a_password_is_pinned(stack, tmp_path, entry_film):
    server, port, pem = RtspServer(tmp_path), free_port(), tmp_path / "camera.pem"
    own_certificate().private_key_and_cert_chain_pem.write_to_path(pem)
    settings = json.loads((path := tmp_path / "mediamtx.yml").read_text())
    settings |= {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{port}"}
    path.write_text(json.dumps(settings | {"rtspServerKey": str(pem), "rtspServerCert": str(pem)}))
    stack.enter_context(server).feed("locked", entry_film)
    url = f"rtsps://viewer:s3cr%40t%23pass@127.0.0.1:{port}/locked"
    assert first_frame(url, tmp_path).size_px == SIZE_PX
    assert len(list((tmp_path / certificates.PINS_FOLDER).iterdir())) == 1
    with pytest.raises(InputError, match="certificate has changed"):
        first_frame(url, tmp_path, certificate="0" * 64)


def test_a_sha256_digest_login_is_answered_and_no_proxy_hears_it(stack, receiver, tmp_path, monkeypatch):
    def digest(text):
        return hashlib.sha256(text.encode()).hexdigest()

    class Locked(MjpegCamera):
        def answer(self, handler):
            secret, request = digest("me:yard:a[b"), digest("GET:/video?size=1")
            if digest(f"{secret}:once:{request}") in handler.headers.get("authorization", ""):
                assert handler.headers["host"] == f"127.0.0.1:{self.port}"
                return super().answer(handler)
            handler.send_response(401)
            handler.send_header("WWW-Authenticate", 'Digest realm="yard", nonce="once", algorithm=SHA-256')
            handler.end_headers()
            return None

    monkeypatch.setenv("http_proxy", receiver.url)
    url = secured(stack.enter_context(Locked()), own_certificate()).replace("//", "//me:a[b@")
    assert first_frame(url + "video?size=1", tmp_path).size_px == SIZE_PX


class HlsCamera(HttpServer):
    """Segments of a second, whose pictures' brightness tells their number. It redirects to `home`."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.home, self.first_s = folder, None, None
        with av.open(str(folder / "all.m3u8"), "w", options={"hls_time": "1", "hls_list_size": "0"}) as container:
            stream = container.add_stream("libx264", 10, options={"g": "10", "bf": "0", "sc_threshold": "0"})
            stream.codec_context.width, stream.codec_context.height = 64, 48
            for number in range(600):
                pixels = np.full((48, 64, 3), number // 10 * 4, np.uint8)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
            container.mux(stream.encode())

    def answer(self, handler):
        if handler.path == "/":
            handler.send_response(302)
            handler.send_header("location", f"{self.home}live.m3u8")
            body = b""
        else:
            handler.send_response(200)
            handler.send_header("content-type", "application/vnd.apple.mpegurl")
            body = self.playlist() if handler.path == "/live.m3u8" else (self.folder / handler.path[1:]).read_bytes()
        handler.send_header("content-length", str(len(body)))
        handler.end_headers()
        handler.wfile.write(body)

    def playlist(self):
        self.first_s = self.first_s or time.monotonic()
        oldest = int(time.monotonic() - self.first_s)
        segments = "".join(f"#EXTINF:1.0,\n{self.home}all{oldest + n}.ts\n" for n in range(6))
        return f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:{oldest}\n{segments}".encode()


@pytest.mark.parametrize("tls", [False, True])
def test_hls_starts_at_the_live_edge_and_its_delay_is_age(tls, stack, tmp_path):
    server = stack.enter_context(HlsCamera(tmp_path))
    server.home = secured(server, own_certificate()) if tls else server.url
    with closing(open_source(Camera(source=server.home, offline_seconds=30), tmp_path)) as live:
        live.start()
        frame = live.take(60)[0]
        assert round(frame.rgb((64, 48)).mean() / 4) >= 5, "the newest of the six"
        assert time.time() - frame.time.timestamp() >= 1.5 <= live.delay_s
        wait_for(lambda: live.frames > 25, "the following segments")


@pytest.mark.parametrize("names", [["one.264"], ["1.264", "2.264"], ["1.mp4", "2.mp4"]])
def test_raw_and_consecutive_files_play_at_their_own_rate(names, tmp_path):
    for name in names:
        encode(tmp_path / name, [picture()] * (10 // len(names)), rate=5)
    camera, started_s = Camera(source="."), time.monotonic()
    with closing(as_live(open_source(camera, tmp_path), camera)) as live:
        live.repeat = False
        live.start()
        wait_for(lambda: live.ended)
        assert (live.frames, live.connections) == (10, 1)
        assert time.monotonic() - started_s > 1.3


def taped(folder, pixels, **keys):
    camera = Camera(source=film(folder / f"{time.monotonic_ns()}.mp4", [pixels] * 3).name, **keys)
    with closing(as_live(open_source(camera, folder), camera)) as live:
        live.tape, live.repeat = PacketBuffer(60), False
        live.start()
        wait_for(lambda: live.ended)
        return live.take(0)[0], live.tape.cut(0, np.inf, np.inf)


@pytest.mark.parametrize(
    ("stored", "keys", "shown_px"),
    [
        (np.rot90(picture(INSIDE)), {"rotate": 90}, SIZE_PX),
        (np.pad(picture(INSIDE), ((0, 0), (0, 32), (0, 0))), {"frame_size": (1280, 720)}, (427, 240)),
    ],
)
def test_live_frames_and_both_kinds_of_clip_show_the_same_upright_picture(stored, keys, shown_px, tmp_path):
    frame, chunks = taped(tmp_path, stored, **keys)
    assert frame.size_px == shown_px
    clips.remux(chunks, tmp_path / "copied.mp4")
    clips.reencode(chunks, tmp_path / "drawn.mp4", lambda frame: frame.rgb(frame.size_px))
    for name in ("copied.mp4", "drawn.mp4"):
        played = next(open_source(Camera(source=name), tmp_path).frames())
        assert played.size_px == pytest.approx(shown_px, abs=1)
        assert np.abs(played.rgb(shown_px).astype(int) - frame.rgb(shown_px)).mean() < 6


def test_a_squeezed_view_is_told_from_a_cropped_one(tmp_path):
    sub = taped(tmp_path, picture())[1]
    wide = cv2.resize(picture(INSIDE), (640, 360))
    assert clips.show_the_same_view(taped(tmp_path, wide)[1], sub)
    for other in (picture()[30:210], picture()[:, 8:-8], np.zeros_like(wide)):
        assert not clips.show_the_same_view(taped(tmp_path, other)[1], sub)
