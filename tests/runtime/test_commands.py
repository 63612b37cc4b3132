import json
import subprocess
import sys
import wave
from pathlib import Path

import av
import cv2
import numpy as np
import onnx
import pytest

import wideberth
from wideberth.geometry.boxes import pairwise_iou
from wideberth.perception.detect.detector import BUNDLED, Detector
from wideberth.video.recording import VideoFile

DEMO = BUNDLED / "demo"


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """The demo's first three seconds."""
    path = tmp_path_factory.mktemp("clip") / "yard.mkv"
    with av.open(DEMO / "pets-demo.mp4") as reader, av.open(path, "w") as writer:
        stream = writer.add_stream_from_template(reader.streams.video[0])
        for _, packet in zip(range(21), reader.demux(video=0), strict=False):
            packet.stream = stream
            writer.mux(packet)
    return path


@pytest.fixture(scope="module")
def picture():
    frame = next(VideoFile(DEMO / "pets-demo.mp4").frames())
    return frame.rgb(frame.size_px)


def read_events(folder):
    return [json.loads(line) for line in Path(folder, "events.jsonl").read_text().splitlines()]


def without_ids(events):
    return [event | {"id": None, "incident": None} for event in events]


@pytest.mark.slow
def test_the_demo_alarms_without_torch_or_a_network(tmp_path):
    script = """
import socket, sys
sys.modules["torch"] = sys.modules["onnx"] = None
socket.socket.connect = socket.getaddrinfo = lambda *a, **k: sys.exit("reached for the network")
from wideberth.cli import main
main()
"""
    (tmp_path / "wideberth-demo").mkdir()
    (tmp_path / "wideberth-demo/events.jsonl").write_text("from the last time")
    done = subprocess.run([sys.executable, "-c", script, "demo"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    events = read_events(tmp_path / "wideberth-demo")
    assert {"approach", "intrusion", "exit", "crossing", "too_close"} <= {event["kind"] for event in events}
    assert len({event["id"] for event in events}) == len(events)
    assert len(VideoFile(tmp_path / "wideberth-demo/video/pets-demo.mp4").frame_times_s()) == 210
    assert (DEMO / "pets-demo.mp4").stat().st_size < 1_500_000


@pytest.mark.slow
def test_a_bare_source_is_one_camera_and_extras_change_no_event(cli, clip):
    assert cli("watch", clip, "--out", "a", "--tracks", "--video").code == 0
    events = read_events("a")
    assert {(event["camera"], event["kind"], event["zone"]) for event in events} == {("yard", "intrusion", "picture")}
    assert without_ids(events) == without_ids(event.to_dict() for event in wideberth.watch(clip))
    rows = np.loadtxt("a/tracks/yard.txt", delimiter=",")
    assert rows[:, 0].max() == 21 and (rows[:, 7:] == [-1, -1, 0]).all()


@pytest.mark.slow
def test_cameras_side_by_side_give_the_same_events(cli, clip):
    Path("site.yaml").write_text(json.dumps({"cameras": {"a": {"source": str(clip)}, "b": {"source": str(clip)}}}))
    assert cli("watch", "site.yaml", "--out", "out").code == 0
    a, b = ([(e["time_s"], e["box"]) for e in read_events("out") if e["camera"] == name] for name in "ab")
    assert a == b != []


@pytest.mark.slow
def test_old_results_are_kept_unless_told_otherwise(cli, clip):
    Path("out").mkdir()
    Path("out/events.jsonl").write_text("precious")
    refusal = cli("watch", clip, "--out", "out")
    assert refusal.code == 2 and "--overwrite" in refusal.err
    assert cli("watch", "missing.mp4", "--out", "out", "--overwrite").code == 2
    assert Path("out/events.jsonl").read_text() == "precious"
    assert cli("watch", clip, "--out", "out", "--overwrite").code == 0 and read_events("out")


def test_results_never_replace_their_source(cli, clip):
    Path("video").mkdir()
    Path("video/yard.mp4").write_bytes(clip.read_bytes())
    assert "is a source" in cli("watch", "video/yard.mp4", "--out", ".", "--video", "--overwrite").err
    assert Path("video/yard.mp4").read_bytes() == clip.read_bytes()


@pytest.mark.slow
def test_a_truncated_video_keeps_its_events(cli):
    Path("cut.mp4").write_bytes((DEMO / "pets-demo.mp4").read_bytes()[:200_000])
    outcome = cli("watch", "cut.mp4", "--out", "out")
    assert outcome.code == 0 and "ended early" in outcome.err and read_events("out")
    with pytest.warns(UserWarning, match="ended early"):
        assert len(list(wideberth.watch("cut.mp4"))) == len(read_events("out"))


@pytest.mark.parametrize("command", ["watch", "check"])
@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("missing.mp4", "no such file"),
        ("missing.yaml", "No such file"),
        ("empty.mp4", "is empty"),
        ("page.mp4", "not a video"),
        ("notes.txt", "not a video"),
        ("sound.wav", "no video stream"),
        ("photo.jpg", "a picture, not a video"),
        ("folder", "no videos or pictures"),
        ("typo.yaml", "did you mean 'source'"),
        ("bow-tie.yaml", "crosses itself"),
        ("variable.yaml", "WIDEBERTH_UNSET is not set"),
    ],
)
def test_a_bad_source_or_site_exits_2(cli, picture, command, source, cause):
    Path("empty.mp4").touch()
    Path("folder").mkdir()
    for name in ("page.mp4", "notes.txt"):
        Path(name).write_text("Not found. Please sign in.\n" * 200)
    with wave.open("sound.wav", "w") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    cv2.imwrite("photo.jpg", picture)
    Path("typo.yaml").write_text("cameras: {a: {sorce: a.mp4}}")
    Path("bow-tie.yaml").write_text("cameras: {a: {source: a, zones: {z: {polygon: [[0,0],[9,9],[9,0],[0,9]]}}}}")
    Path("variable.yaml").write_text("cameras: {a: {source: '${WIDEBERTH_UNSET}'}}")
    outcome = cli(command, source)
    assert outcome.code == 2 and cause in outcome.err and len(outcome.err.splitlines()) == 1
    assert not Path("wideberth-out").exists()


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["openvino", "onnxruntime"])
@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("persn", "bundled models are"),
        ("text.onnx", "not an ONNX model"),
        ("empty.onnx", "not an ONNX"),
        ("newer.onnx", "newer Wideberth"),
    ],
)
def test_a_file_that_is_no_model_exits_2(cli, clip, engine, model, cause):
    Path("text.onnx").write_text("version https://git-lfs.github.com/spec/v1")
    Path("empty.onnx").touch()
    newer = onnx.load(BUNDLED / "person.onnx")
    newer.metadata_props[0].value = json.dumps(json.loads(newer.metadata_props[0].value) | {"format_version": 99})
    onnx.save(newer, "newer.onnx")
    outcome = cli("watch", clip, "--model", model, "--engine", engine)
    assert outcome.code == 2 and cause in outcome.err


def test_allowing_a_class_that_the_model_lacks_is_refused(cli, clip):
    zone = {"polygon": [[0, 0], [99, 0], [99, 99]], "allow": ["steward"]}
    Path("site.yaml").write_text(json.dumps({"cameras": {"a": {"source": str(clip), "zones": {"z": zone}}}}))
    assert "allows 'steward'" in cli("check", "site.yaml").err


@pytest.mark.slow
def test_check_draws_the_zones(cli):
    outcome = cli("check", DEMO / "site.yaml", "--pictures", ".")
    assert outcome.code == 0 and "carriageway" in outcome.out
    assert cv2.imread("pets-demo-zones.png").shape[1] > 768  # the map is beside the picture


def test_check_names_a_missing_clip_source(cli):
    camera = {"source": str(DEMO / "pets-demo.mp4"), "clip_source": "main.mp4"}
    Path("site.yaml").write_text(json.dumps({"cameras": {"gate": camera}}))
    outcome = cli("check", "site.yaml")
    assert outcome.code == 2 and "camera 'gate': clip_source" in outcome.err


@pytest.mark.slow
def test_both_engines_find_the_same_people(picture):
    first, second = (Detector.load(engine=name).detect_picture(picture, 0.5) for name in ("openvino", "onnxruntime"))
    first, second = (found[found.class_ids == 0] for found in (first, second))  # the rest are parked vehicles
    assert len(first) == len(second) == 3
    assert pairwise_iou(first.xyxy, second.xyxy).max(1).min() > 0.9


def test_detect_writes_json_and_names_a_broken_picture(cli, picture):
    Path("in/day").mkdir(parents=True)
    cv2.imwrite("in/day/yard.png", picture[..., ::-1])
    Path("in/broken.jpg").write_text("no")
    outcome = cli("detect", "in", "--json", "found.json", "--min-score", 0.5)
    assert outcome.code == 2 and "broken.jpg" in outcome.err
    rows = json.loads(Path("found.json").read_text())
    assert [(row["file_name"], row["label"]) for row in rows] == [("day/yard.png", "person")] * 3
    assert min(row["bbox"] for row in rows) == pytest.approx([254, 219, 31, 90], abs=7)


def test_help_imports_nothing_heavy():
    script = "import sys, wideberth.cli; print(sorted({'numpy', 'av', 'cv2', 'torch', 'pydantic'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
