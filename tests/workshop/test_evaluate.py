import json
from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from wideberth import Detector
from wideberth.core.card import ModelCard, Preprocessing
from wideberth.core.detections import Detections
from wideberth.geometry.boxes import to_xywh
from wideberth.workshop.bootstrap import interval, weighted_ap50
from wideberth.workshop.data.dataset import Dataset, Picture
from wideberth.workshop.data.formats.coco import write_coco
from wideberth.workshop.evaluate import compare, measure_accuracy


def random_boxes(rng, count):
    corners = rng.uniform(0, 200, (count, 2))
    return np.hstack([corners, corners + rng.uniform(10, 90, (count, 2))]).round(2)


@pytest.mark.parametrize("seed", range(3))
def test_ap_equals_that_of_pycocotools(tmp_path, seed):
    rng, pictures, found, results = np.random.default_rng(seed), [], [], []
    for number in range(1, 31):
        count = int(rng.integers(0, 7))
        boxes, classes = random_boxes(rng, count), rng.integers(0, 3, count)
        pictures.append(Picture(Path(f"{number}.jpg"), 300, 300, boxes, classes, rng.random(count) < 0.15))
        guesses = np.vstack([boxes + rng.uniform(-4, 4, boxes.shape), random_boxes(rng, 5)])
        found.append(Detections(guesses, rng.random(count + 5), np.append(classes, rng.integers(0, 4, 5))))
        for box, score, class_id in zip(to_xywh(guesses).tolist(), found[-1].scores, found[-1].class_ids, strict=True):
            results.append({"image_id": number, "category_id": int(class_id) + 1, "bbox": box, "score": score})
    dataset = Dataset(("a", "b", "c", "never labelled"), tuple(pictures))
    write_coco(dataset, [picture.path.name for picture in pictures], tmp_path)
    truth = COCO(tmp_path / "labels.json")
    judge = COCOeval(truth, truth.loadRes(results), "bbox")
    judge.evaluate()
    judge.accumulate()
    judge.summarize()
    ours = measure_accuracy(dataset, found)
    assert 0.1 < ours.ap < ours.ap50 < 0.9
    assert (ours.ap, ours.ap50) == pytest.approx(judge.stats[:2], abs=1e-4)

    copies = rng.integers(0, 3, 30)
    again = np.repeat(np.arange(30), copies)
    resampled = Dataset(dataset.classes, tuple(pictures[index] for index in again))
    assert weighted_ap50(dataset, found, np.array([np.ones(30, int), copies])) == pytest.approx(
        [judge.stats[1], measure_accuracy(resampled, [found[index] for index in again]).ap50], abs=1e-4
    )


def test_an_interval_is_as_wide_as_chance_makes_it_and_that_of_a_difference_is_paired():
    box, ids = np.array([[0.0, 0, 10, 10]]), np.zeros(1, int)
    dataset = Dataset(("a",), (Picture(Path("a.jpg"), 10, 10, box, ids, np.zeros(1, bool)),) * 400)
    luck = np.random.default_rng(0).random(400)
    better, worse = (
        measure_accuracy(dataset, [Detections(box, np.ones(1), ids)[np.array([it < share])] for it in luck])
        for share in (0.55, 0.5)
    )
    low, high = interval(better.ap50_draws)
    assert low < better.ap50 < high and high - low == pytest.approx(2 * 1.96 * (0.25 / 400) ** 0.5, rel=0.25)
    low, high = interval(better.ap50_draws, less=worse.ap50_draws)
    assert 0 < low < better.ap50 - worse.ap50 < high < 0.1
    assert interval(better.ap50_draws, less=[]) is None


def test_confusion_counts_swaps_misses_and_false_finds_but_not_crowds():
    boxes = np.array([[x, 0, x + 10, 10] for x in (0, 20, 40, 60, 80)], float)
    picture = Picture(Path("a.jpg"), 100, 10, boxes[:4], np.array([0, 0, 1, 1]), np.array([0, 0, 0, 1], bool))
    found = Detections(boxes, np.array([0.9, 0.9, 0.1, 0.9, 0.9]), np.array([0, 1, 1, 1, 0]))
    dataset = Dataset(("a", "b"), (picture,))
    assert measure_accuracy(dataset, [found]).confusion == [[1, 1, 0], [0, 0, 1], [1, 0, 0]]
    assert measure_accuracy(dataset, [Detections.empty()]).ap50_by_class == {"a": 0, "b": 0}


def test_evaluate_prints_json_and_refuses_labels_of_other_classes(cli, trained, scenes, tmp_path):
    assert json.loads(cli("evaluate", trained("yolov2"), scenes).out)["ap50_by_class"]["cone"] > 0.9
    (tmp_path / "other.json").write_text(scenes.read_text().replace("person", "cat").replace("cone", "dog"))
    outcome = cli("evaluate", trained("yolov2"), "other.json", "--pictures", scenes.parent)
    assert outcome.code == 2 and "none of ['person', 'cone']" in outcome.err


@pytest.mark.slow
def test_evaluate_matches_classes_by_new_names_and_compares_two_models(cli, trained, scenes, tmp_path):
    (tmp_path / "other.json").write_text(scenes.read_text().replace("person", "site walker"))
    arguments = "evaluate", trained("yolov2"), "other.json", "--pictures", scenes.parent, "--against", "person"
    assert "--rename" in cli(*arguments).err
    for rename in ("site walker = person,", "person=site walker"):
        result = json.loads(cli(*arguments, "--rename", rename).out)
        assert len(result["ap50_by_class"]) == 1 and result["ap50"] > 0.9
        assert result["ap50_gain"] == result["ap50"] - result["against"]["ap50"] > 0
    assert "'site walker'" in cli(*arguments, "--rename", "site walkr=person").err
    assert "OLD=NEW" in cli(*arguments, "--rename", "person").err


def test_what_is_found_under_two_names_that_become_one_counts_once(scenes):
    boxes = np.array([[0.0, 0, 20, 20], [1, 0, 21, 20], [40, 40, 60, 60]])
    scores = np.array([[0.9, 0], [0, 0.8], [0, 0.7]])
    whole = Preprocessing(multiple_px=1, whole_pictures=True)
    card = ModelCard(name="", architecture="", classes=["car", "truck"], people=[], preprocessing=whole)
    picture = Picture(scenes.with_name("0.png"), 64, 64, boxes[::2], np.zeros(2, int), np.zeros(2, bool))
    detector, rename = Detector(lambda _: [boxes[None], scores[None]], card), {"car": "vehicle", "truck": "vehicle"}
    assert compare([detector], Dataset(("vehicle",), (picture,)), rename)[0].ap50 == pytest.approx(1)
