import json
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest

from wideberth import Detector, InputError
from wideberth.core.detections import Detections
from wideberth.perception.detect.detector import BUNDLED
from wideberth.video.recording import VideoFile
from wideberth.workshop.adapt import labelling, teacher
from wideberth.workshop.adapt.cleaning import Evidence, clean
from wideberth.workshop.adapt.comparison import Tally
from wideberth.workshop.adapt.crowding import write_crowds
from wideberth.workshop.adapt.frames import choose_frames
from wideberth.workshop.data.dataset import Dataset, Picture
from wideberth.workshop.data.labels import read_labels
from wideberth.workshop.quantize import int8_graph

CLIP = BUNDLED / "demo" / "pets-demo.mp4"


def box(x):
    return [x, 100, x + 30, 180]


def evidence(taught, tracked=(), dismissed=()):
    found = Detections(
        np.reshape([box(x) for x in taught], (-1, 4)), np.array(list(taught.values())), np.zeros(len(taught), int)
    )
    return Evidence(found, *(np.reshape([box(x) for x in places], (-1, 4)) for places in (tracked, dismissed)))


def test_labels_are_cleaned_by_what_happened_at_other_times():
    poster, sure, followed, unsure, missed, dismissed = 0, 100, 200, 300, 400, 500
    first = evidence(
        {poster: 0.99, sure: 0.99, followed: 0.6, unsure: 0.6, dismissed: 0.99}, [followed, missed], [dismissed]
    )
    xyxy, doubtful = clean([first, *[evidence({poster: 0.99})] * 3, evidence({})])[0]
    assert dict(zip(xyxy[:, 0], doubtful, strict=True)) == {poster: 1, sure: 0, followed: 0, unsure: 1, missed: 1}


def test_frames_kept_aside_come_well_after_those_trained_on():
    choice = choose_frames(VideoFile(CLIP), 20)
    assert (len(set(choice.train)), len(set(choice.aside))) == (16, 4)
    assert min(choice.aside) - max(choice.train) >= 2


def walkers(folder, grey):
    """A figure that takes a step in each frame, and a picture of another size."""
    pictures = []
    for number in range(9):
        xyxy = np.array([box(20 + 40 * number)], float)
        pixels = np.full((300, 400 if number else 200, 3), 120, np.uint8)
        cv2.ellipse(pixels, (35 + 40 * number, 140), (11, 40), 0, 0, 360, (grey,) * 3, -1)
        cv2.imwrite(str(path := folder / f"{number}.png"), pixels)
        pictures.append(Picture(path, pixels.shape[1], 300, xyxy, np.zeros(1, int), np.zeros(1, bool)))
    return Dataset(("person",), tuple(pictures))


def test_every_pasted_figure_has_its_box_and_every_box_its_figure(tmp_path):
    assert write_crowds(walkers(tmp_path, 10), tmp_path / "crowds")
    for picture in read_labels(tmp_path / "crowds").pictures[:20]:
        dark = cv2.imread(str(picture.path), cv2.IMREAD_GRAYSCALE) < 60
        boxes = [np.s_[y1:y2, x1:x2] for x1, y1, x2, y2 in picture.boxes_xyxy.astype(int)]
        assert len(boxes) > 1 and all(dark[one].mean() > 0.3 for one in boxes)
        for one in boxes:
            dark[one] = False
        assert dark.sum() < 5


def test_nobody_is_cut_out_who_does_not_stand_out(tmp_path):
    assert not write_crowds(walkers(tmp_path, 110), tmp_path / "crowds")


@pytest.mark.parametrize(("new", "passes"), [((90, 2), True), ((89, 0), False), ((100, 30), False)])
def test_a_model_must_find_people_no_less_often(new, passes):
    assert Tally(100, *new).is_no_worse_than(Tally(100, 90, 2)) == passes


@pytest.mark.slow
def test_footage_is_refused_or_adapted_and_corrections_are_taken_back(cli, monkeypatch):
    options = ["--out", "out", "--steps", 2]
    monkeypatch.setattr("wideberth.workshop.measure.measure_latency_ms", lambda *_: 1)  # int8 is slower on some CPUs
    monkeypatch.setattr("wideberth.workshop.pruning.worth.STEPS", 2)
    monkeypatch.setattr("wideberth.workshop.compression.chain.int8_graph", partial(int8_graph, pictures=2))
    monkeypatch.setattr(teacher, "load_teacher", lambda name: lambda rgb: Detections.empty())
    refusal = cli("adapt", CLIP, *options, "--frames", 10)
    assert refusal.code == 2 and "too few people" in refusal.err and not list(Path("out").rglob("*.jpg"))

    Path("feedback").mkdir()
    cv2.imwrite("feedback/post.jpg", np.full((288, 384, 3), 90, np.uint8))
    note = {"camera": "a", "picture": "post.jpg", "frame_size": [768, 576], "box": box(0)}
    Path("feedback/post.json").write_text(json.dumps(note))
    options += ["--frames", 11, "--feedback", "feedback"]
    monkeypatch.setattr(teacher, "load_teacher", lambda name: Detector.load().detect_picture)
    monkeypatch.setattr(labelling, "MIN_PEOPLE", {"train": 10, "aside": 2})
    outcome = cli("adapt", CLIP, *options)
    assert outcome.code == 0, outcome.err
    assert "Keep the default model" in outcome.out  # two steps cannot heal the pruning
    (model,) = Path("out").glob("model-*/model.onnx")
    assert model.stat().st_size < 0.8 * (BUNDLED / "person.onnx").stat().st_size
    card, default = Detector.load(model).card, Detector.load().card
    assert "model-labelled" in card.data[-1]
    assert (card.classes, card.second_look) == (default.classes, default.second_look)
    assert len(read_labels(Path("out/labels/train")).pictures) == 10

    corrected = next(Path("out/labels/train").glob("frame-*.xml"))
    assert "model-labelled" in corrected.read_text()
    corrected.write_text(text := corrected.read_text().replace("<difficult>0", "<difficult>1", 1))
    folders = []

    def stop_before_training(recipe, folder, *_):
        folders.append(folder)
        raise InputError("far enough")

    monkeypatch.setattr("wideberth.workshop.adapt.fit.Chain", stop_before_training)
    assert "with any corrections" in cli("adapt", CLIP, *options).out
    assert corrected.read_text() == text and folders[0].name != model.parent.name and model.exists()
