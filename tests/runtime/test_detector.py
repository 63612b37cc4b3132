import platform
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from staging import box_at, paint, red_box_detector

from wideberth.core.card import ModelCard, Preprocessing
from wideberth.core.detections import Detections
from wideberth.core.errors import InputError
from wideberth.perception.detect.detector import Detector, find_model
from wideberth.perception.detect.engines import OnnxRuntime, OpenVino, open_engine
from wideberth.perception.detect.pyramid import fuse, level_scales


def near_sighted(**preprocessing):
    """Sees nothing over 200 input pixels tall, like a model that was trained on small crops."""
    seeing = red_box_detector()

    def run(batch):
        boxes, scores = seeing._run(batch)
        return boxes, scores * (boxes[..., 3:] - boxes[..., 1:2] <= 200)

    return Detector(run, seeing.card.model_copy(update={"preprocessing": Preprocessing(**preprocessing)}))


def test_a_picture_is_searched_at_every_size_that_the_model_needs_and_each_person_counts_once():
    boxes = [box_at(60, 100, 30), box_at(200, 400, 180), box_at(700, 790, 760)]
    found = near_sighted(picture_side_px=768, largest_object_px=200).detect_picture(paint(boxes))
    assert found.xyxy[np.argsort(found.heights_px)] == pytest.approx(np.array(boxes), abs=6)
    assert len(near_sighted(picture_side_px=768).detect_picture(paint(boxes))) == 2


@pytest.mark.parametrize(
    ("size_px", "side_px"), [((640, 480), 800), ((1080, 1920), 800), ((4000, 1000), 1200), ((9000, 1), 1600)]
)
def test_a_panorama_gets_as_many_pixels_as_a_usual_picture(size_px, side_px):
    sides_px = level_scales(size_px, 800, 200, 2) * max(size_px)
    assert sides_px[0] == pytest.approx(side_px) and sides_px[-1] <= 200 < sides_px[-2]


def test_the_costly_second_level_is_at_most_half_of_the_first():
    assert level_scales((800, 600), 800, 200, 1.6) * 800 == pytest.approx([800, 400, 250, 156.25])
    assert level_scales((900, 600), 900, 200, 3) * 900 == pytest.approx([900, 300, 100])


def test_a_larger_side_may_be_asked_for():
    detector, shown_px = near_sighted(picture_side_px=256, largest_object_px=200), []
    spy = Detector(lambda batch: shown_px.append(batch.shape[2]) or detector._run(batch), detector.card)
    spy.detect_picture(np.zeros((300, 400, 3), np.uint8), side_px=640)
    assert shown_px == [640, 320, 160]


def test_weights_in_place_of_a_model_file_point_to_export(tmp_path):
    (tmp_path / "weights.safetensors").touch()
    with pytest.raises(InputError, match=r"`wideberth export \S+weights.safetensors --out model.onnx`"):
        Detector.load(tmp_path / "weights.safetensors")


def test_a_box_that_one_level_alone_finds_scores_under_one_on_which_levels_agree():
    def level(*boxes):
        return Detections(np.array(boxes, float), np.full(len(boxes), 0.8), np.zeros(len(boxes), int))

    person, shifted, phantom = box_at(100, 200, 160), box_at(104, 200, 160), box_at(400, 200, 160)
    found = fuse([level(phantom, person), level(shifted)], np.array([200, 280]), np.array([-1]))
    assert found.scores[0] == pytest.approx(0.8) and found.scores[1] < 0.5
    assert person[0] < found.xyxy[0, 0] < shifted[0]


@pytest.mark.parametrize("min_score", [0, 0.3])
def test_a_picture_with_nothing_in_it_gives_no_box(min_score):
    nothing = np.array([[box_at(50, 90)]], float), np.zeros((1, 1, 1))
    card = near_sighted(largest_object_px=200).card
    assert not len(Detector(lambda batch: nothing, card).detect_picture(paint([]), min_score))


@pytest.mark.parametrize(
    ("scores", "label", "score"),
    [
        ([0.05, 0.7, 0.0], "worker", 0.75),
        ([0.2, 0.25, 0.0], "pedestrian", 0.45),
        ([0.3, 0.6, 0.0], "pedestrian", 0.9),
        ([0.1, 0.1, 0.6], "roadblock", 0.6),
    ],
)
def test_someone_who_may_be_a_worker_is_found_and_called_a_pedestrian(scores, label, score):
    classes = ["pedestrian", "worker", "roadblock"]
    card = ModelCard(name="", architecture="", classes=classes, people=classes[:2], when_unsure="pedestrian")
    detector = Detector(lambda batch: (np.array([[box_at(100, 200)]]), np.array([[scores]])), card)
    found = detector.detect_picture(paint([]), 0.35)
    assert ([classes[index] for index in found.class_ids], found.scores) == ([label], pytest.approx([score]))


def test_the_engine_follows_the_model(tmp_path):
    assert isinstance(open_engine(find_model("person")), OnnxRuntime)
    other = tmp_path / "other.onnx"
    other.write_bytes(find_model("person").read_bytes().replace(b'"architecture":"berth"', b'"architecture":"other"'))
    assert isinstance(open_engine(other), OpenVino if platform.machine() in ("x86_64", "AMD64") else OnnxRuntime)


@pytest.mark.skipif(sys.platform != "linux" or not find_spec("openvino"), reason="about OpenVINO on Linux")
@pytest.mark.slow
def test_a_signal_is_handled_after_openvino_models_are_dropped():
    script = (
        "import signal, wideberth\n"
        "first, second = (wideberth.Detector.load(engine='openvino') for _ in range(2))\n"
        "del first, second\n"
        "signal.signal(signal.SIGTERM, lambda *_: print('handled'))\n"
        "signal.raise_signal(signal.SIGTERM)\n"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=180)
    assert (done.returncode, done.stdout) == (0, b"handled\n")


def test_a_plain_function_is_shown_the_whole_picture():
    shapes = []
    detector = Detector.from_function(lambda rgb: shapes.append(rgb.shape) or [(10, 20, 50, 120)])
    found = detector(np.zeros((301, 1001, 3), np.uint8))
    assert shapes == [(301, 1001, 3)]
    assert found.xyxy.tolist() == [[10, 20, 50, 120]] and found.scores.tolist() == [1.0]


@pytest.mark.parametrize("answer", [None, "people", [1, 2, 3, 4], [(9, 9, 5, 5)], [(0, 0, 5, 5, 87)], [(0, 0, 5)]])
def test_a_function_that_gives_no_boxes_is_refused(answer):
    with pytest.raises(InputError, match="rows of x1, y1, x2, y2"):
        Detector.from_function(lambda rgb: answer)(np.zeros((30, 30, 3), np.uint8))


@pytest.mark.parametrize(
    ("scores", "labels"),
    [
        ((0.4, 0.7, 0, 0), {"person", "motorcycle"}),
        ((0.7, 0.4, 0.35, 0), {"person", "motorcycle"}),
        ((0.4, 0, 0, 0.7), {"dog"}),
    ],
)
def test_one_box_may_be_a_motorcycle_and_its_rider_but_no_dog_and_a_person(scores, labels):
    classes = ["person", "motorcycle", "car", "dog"]
    card = ModelCard(name="roads", architecture="test", classes=classes, people=["person"])
    detector = Detector(lambda _: [np.array([[[10.0, 10, 30, 60]]]), np.array([[scores]], float)], card)
    assert {classes[index] for index in detector(np.zeros((64, 64, 3), np.uint8)).class_ids} == labels
