"""A board as a camera's detector: the real program at one end, with arithmetic in place of its accelerator."""

import pickle
import socket
import threading
from contextlib import contextmanager, suppress

import numpy as np
import pytest
from service.parts import wait_for
from service.running import Running, camera_keys, write_site
from service.stage import SIZE_PX
from staging import paint, write_clip

from wideberth import Pipeline
from wideberth.core.card import ModelCard, Preprocessing
from wideberth.core.errors import InputError
from wideberth.perception.detect import board as host
from wideberth.runtime.spec import Detectors
from wideberth.site.camera import Board
from wideberth.workshop.fpga.board import Server

TOKEN = "a-token-of-24-characters"
SIDE_PX, SHAPE = 128, (8, 8, 1, 6)
PICTURE = paint([], (128, 96))


class Accelerator:
    """It sees nobody, and each tile has its own answer."""

    def __init__(self):
        self.running, self.frozen, self.passes = threading.Event(), None, 0
        self.running.set()

    def predict(self, values):
        self.running.wait()
        self.passes += 1
        return np.full(SHAPE, self.frozen or -9 - values.flat[0], np.float32)


@contextmanager
def serving(accelerator, port=0):
    server, connections = Server(("127.0.0.1", port), TOKEN, accelerator, (1, SIDE_PX, SIDE_PX, 3)), []
    server.verify_request = lambda connection, _: connections.append(connection) or True
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server.server_address[1]
    finally:
        accelerator.running.set()
        server.shutdown()
        server.server_close()
        for connection in connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def keys(tmp_path, monkeypatch):
    """A camera's keys for the board on a port."""
    monkeypatch.setattr(host, "TIMEOUT_S", 30)
    monkeypatch.setattr(host, "RETRY_EVERY_S", 0.01)
    host._detector.cache_clear()
    spec = Preprocessing(fixed_size_px=(SIDE_PX, SIDE_PX), passes_per_s=40)
    description = host.Description(
        card=ModelCard(name="tiny", architecture="yolov2", classes=["person"], people=["person"], preprocessing=spec),
        side_px=SIDE_PX,
        output_shape=SHAPE,
        anchors_px=[(20, 50)],
        span_cells=1,
        max_log_ratio=4,
        check_sha256=host.answer_sha256(Accelerator().predict(host.check_tile(SIDE_PX) / 256)),
    )
    (path := tmp_path / "accelerator.json").write_text(description.model_dump_json())
    return lambda port, token=TOKEN: {"model": str(path), "board": {"address": f"127.0.0.1:{port}", "token": token}}


def test_a_wrong_token_is_named_and_never_shown(keys, capfd):
    with serving(accelerator := Accelerator()) as port, pytest.raises(InputError, match="refuses the token") as caught:
        Pipeline(keys(port, "another-token-of-its-size")).process(PICTURE, 0)
    assert accelerator.passes == 0
    assert "token-of" not in repr(caught.value) + "".join(capfd.readouterr()) + repr(Board(**keys(1)["board"]))


def test_no_frame_is_judged_while_the_board_hangs_and_it_is_waited_for_once(keys, monkeypatch):
    with serving(accelerator := Accelerator()) as port:
        pipeline = Pipeline(keys(port))
        assert pipeline.process(PICTURE, 0).zones[0].status == "clear"
        accelerator.running.clear()
        pipeline._detector._connection.sock.settimeout(0.05)
        for number in range(50):  # each would take 30 s if it were waited for
            with pytest.raises(InputError, match="the board at"):
                pipeline.process(PICTURE, 1 + number / 25)
        accelerator.running.set()

        def is_judged():
            with suppress(InputError):
                return pipeline.process(PICTURE, 3).looked

        wait_for(is_judged, "the board to be used again")


@pytest.mark.parametrize("answer", [-9.0, np.nan])
def test_an_accelerator_that_repeats_itself_is_not_believed(keys, monkeypatch, answer):
    monkeypatch.setattr(host, "CHECK_EVERY_S", 0)
    with serving(accelerator := Accelerator()) as port:
        (pipeline := Pipeline(keys(port))).process(PICTURE, 0)
        accelerator.frozen = answer
        with pytest.raises(InputError, match="does not compute the model"):
            pipeline.process(PICTURE, 1)


def test_a_board_that_restarted_between_looks_is_no_fault(keys):
    with serving(Accelerator()) as port:
        (pipeline := Pipeline(keys(port))).process(PICTURE, 0)
    with serving(Accelerator(), port):
        assert pipeline.process(PICTURE, 1).looked


def test_the_detector_reaches_workers_with_the_cameras_budget(keys):
    camera = keys(1)
    camera["board"]["passes_per_s"] = 25
    sent = pickle.dumps(Pipeline(camera)._detector)
    host._detector.cache_clear()
    assert pickle.loads(sent).card.preprocessing.passes_per_s == 25


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": "person"}, "accelerator.json"),
        ({"board": None}, "`board` goes with"),
        ({"board": {"address": f"http://{TOKEN}@127.0.0.1", "token": TOKEN}}, "host and perhaps its port"),
        ({"board": {"address": "127.0.0.1:70000", "token": TOKEN}}, "host and perhaps its port"),
        ({"board": {"address": "127.0.0.1", "token": f"{TOKEN}\n{TOKEN}"}}, "one line of its token.txt"),
    ],
)
def test_bad_settings_are_explained(keys, change, message):
    with pytest.raises(InputError, match=message) as caught:
        Pipeline(keys(1) | change)
    assert TOKEN not in str(caught.value)


@pytest.mark.slow
def test_a_camera_is_unknown_for_as_long_as_its_board_is_away(keys, tmp_path, caplog):
    rng = np.random.default_rng(0)
    pictures = [paint([], SIZE_PX) + rng.integers(0, 4, (*SIZE_PX[::-1], 1), np.uint8) for _ in range(10)]
    write_clip(tmp_path / "clip.mp4", pictures, np.arange(10) / 10)
    with serving(Accelerator()) as port:
        site = write_site(tmp_path, {"gate": camera_keys(tmp_path / "clip.mp4", tamper=False, **keys(port))})
    with Running(site, detectors=Detectors()) as running:
        api = running.api
        for _ in range(2):
            wait_for(lambda: "the board at" in (api.camera()["reason"] or ""), "the board to be missed")
            assert {api.camera()["zones"][0]["status"] for _ in range(60)} == {"unknown"}
            with serving(Accelerator(), port):
                api.wait_for_zone("clear")
        assert TOKEN not in api.get("/api/cameras").text + api.get("/api/health").text + caplog.text
