"""A camera's `clip_source` and `hardware_decoding`."""

import io
import shutil

import av
import cv2
import numpy as np
import pytest
from service.parts import free_port, wait_for
from service.running import camera_keys, write_site
from service.stage import INSIDE, SIZE_PX, film, picture

from wideberth.video.clips import remux
from wideberth.video.packet_buffer import Chunk, Encoding

pytestmark = pytest.mark.slow

WINDOW = [[20, 20], [100, 20], [100, 80], [20, 80]]


def first_picture(api):
    with av.open(io.BytesIO(api.get(api.wait_for_clip(kind="intrusion")["clips"][0]["url"]).content)) as clip:
        return next(clip.decode(video=0)).to_ndarray(format="rgb24")


def main_stream(folder, size_px):
    return film(folder / "main.mp4", [cv2.resize(picture(INSIDE), size_px)] * 150)


def test_clips_come_from_the_main_stream_which_is_never_decoded(rtsp, camera, serve, tmp_path, monkeypatch):
    decoded, new_decoder = [], Encoding.new_decoder
    monkeypatch.setattr(Encoding, "new_decoder", lambda self, *a: decoded.append(self.codec) or new_decoder(self, *a))
    rtsp.feed("open", main_stream(tmp_path, (640, 480)))
    api = serve({"gate": camera_keys(camera.url, clip_source=rtsp.url("open"))}).api
    wait_for(lambda: api.camera()["frames"] > 40, "a tape of both streams")
    camera.show(INSIDE)
    assert first_picture(api).shape == (480, 640, 3)
    assert (decoded, api.camera()["clip_fault"]) == (["mjpeg"], None)


@pytest.mark.parametrize(("main_px", "clip_px"), [((640, 480), (640, 480)), ((640, 360), (640, 360))])
def test_privacy_masks_cover_the_main_stream_even_if_it_is_squeezed(main_px, clip_px, camera, serve, tmp_path):
    camera.show(INSIDE)
    keys = camera_keys(camera.url, clip_source=str(main_stream(tmp_path, main_px)), privacy_masks={"window": WINDOW})
    pixels = first_picture(serve({"gate": keys}).api)
    assert pixels.shape[1::-1] == clip_px
    assert cv2.resize(pixels, SIZE_PX)[24:76, 24:96].max() < 20


def test_a_main_stream_that_shows_another_crop_is_not_used_under_privacy_masks(camera, serve, tmp_path):
    camera.show(INSIDE)
    cropped = film(tmp_path / "main.mp4", [cv2.resize(picture(INSIDE)[30:210], (640, 360))] * 150)
    keys = camera_keys(camera.url, clip_source=str(cropped), privacy_masks={"window": WINDOW})
    assert first_picture(serve({"gate": keys}).api).shape[1::-1] == SIZE_PX


def test_a_live_camera_on_its_side_alarms_and_its_evidence_is_upright(camera, serve):
    camera.pixels = np.ascontiguousarray(np.rot90(picture(INSIDE)))
    api = serve({"gate": camera_keys(camera.url, rotate=90)}).api
    incident = wait_for(lambda: (found := api.wait_for_clip(kind="intrusion"))["snapshot"] and found)
    snapshot = cv2.imdecode(np.frombuffer(api.get(incident["snapshot"]).content, np.uint8), cv2.IMREAD_COLOR)
    for pixels in (snapshot[..., ::-1], first_picture(api)):
        assert np.abs(pixels.astype(int) - picture(INSIDE)).mean() < 8


def test_a_dead_main_stream_costs_no_alarm_and_no_clip(camera, serve):
    camera.show(INSIDE)
    api = serve({"gate": camera_keys(camera.url, clip_source=f"rtsp://me:hunter22@127.0.0.1:{free_port()}/main")}).api
    assert first_picture(api).shape[1::-1] == SIZE_PX
    assert (api.camera()["state"], api.camera()["clip_fault"]) == ("watching", "Connection refused")
    assert not api.events("offline") and "hunter22" not in api.get("/api/cameras/gate").text + str(api.health())


def test_a_stream_whose_size_was_unknown_at_connection_is_remuxed_at_its_size(entry_film, tmp_path):
    with av.open(entry_film) as container:
        encoding = Encoding(container.streams.video[0])
        packets = [packet for packet in container.demux(video=0) if packet.size]
        chunks = [Chunk(encoding, bytes(p), p.is_keyframe, float(p.pts * p.time_base), 0) for p in packets]
    encoding.size_px = 0, 0
    remux(chunks, tmp_path / "clip.mp4")
    assert encoding.size_px == SIZE_PX


@pytest.mark.parametrize(
    ("command", "keys", "cause"),
    [
        ("serve", {"clip_source": "gone.mp4"}, "clip_source: "),
        ("serve", {"clip_source": "rtsp://${WIDEBERTH_UNSET}"}, "clip_source: the environment variable"),
        *((command, {"hardware_decoding": "abacus"}, "has no 'abacus'; it has") for command in ("watch", "serve")),
        ("check", {"hardware_decoding": "cuda"}, "hardware_decoding: "),
    ],
)
def test_a_stream_or_device_that_is_not_there_exits_2(command, keys, cause, cli, tmp_path, entry_film):
    if keys.get("hardware_decoding") == "cuda" and shutil.which("nvidia-smi"):
        pytest.skip("this machine has such a device")
    site = write_site(tmp_path, {"gate": camera_keys(entry_film, **keys)})
    outcome = cli(command, site, *(["--port", 0] if command == "serve" else []))
    assert (outcome.code, cause in outcome.err, len(outcome.err.splitlines())) == (2, True, 1)
    assert list(tmp_path.iterdir()) == [site]


def test_the_decoder_that_is_made_for_a_device_gets_the_streams_parameters(entry_film, monkeypatch):
    monkeypatch.setattr("wideberth.video.packet_buffer.accelerator", lambda _: None)  # so it decodes in software
    with av.open(entry_film) as container:
        decoder = Encoding(container.streams.video[0]).new_decoder(device="cuda")
        pictures = [decoded for packet in container.demux(video=0) for decoded in decoder.decode(packet)]
        assert len(pictures) == container.streams.video[0].frames
