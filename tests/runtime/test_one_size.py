"""Models that take one size only: their regions, their tiles and their budget."""

import numpy as np
import pytest
from staging import box_at, paint, red_box_detector

from wideberth import Detector, Pipeline, draw
from wideberth.core.card import ModelCard, Preprocessing
from wideberth.core.region import Region
from wideberth.perception.detect.mosaic import pack_canvases
from wideberth.perception.roi.passes import Passes

DIM = (95, 88, 88)


def watch(picture_at, seconds, side_px, passes_per_s=None):
    """The results, and the number of passes."""
    detector = red_box_detector(preprocessing=Preprocessing(fixed_size_px=(side_px,) * 2, passes_per_s=passes_per_s))
    pipeline = Pipeline({}, model=detector)
    results = [pipeline.process(picture_at(tenths / 10), tenths / 10) for tenths in range(10 * seconds)]
    return results, detector.pixels_seen / side_px**2


def alarm_times(results):
    return [event.time_s for result in results for event in result.events if event.kind == "intrusion"]


def test_someone_far_who_has_no_track_yet_is_blurred():
    detector = red_box_detector(preprocessing=Preprocessing(fixed_size_px=(128, 128), passes_per_s=100))
    rgb = paint([box_at(500, 450, 60)])
    result = Pipeline(
        {"blur_people": True, "lines": {"gate": {"from": [0, 9], "to": [90, 9]}}}, model=detector
    ).process(rgb, 0)
    assert not result.tracks
    assert (draw(rgb, result)[390:450, 488:512] != rgb[390:450, 488:512]).any(2).mean() > 0.5


def test_rectangles_lie_apart_and_each_on_one_canvas():
    rng = np.random.default_rng(0)
    for _ in range(40):
        sizes = rng.integers(1, [129, 97], (rng.integers(1, 20), 2)).tolist()
        corners, (width, height) = pack_canvases(sizes, (128, 96))
        covered = np.zeros((height, width), int)
        for (x, y), (w, h) in zip(corners, sizes, strict=True):
            assert y // 96 == (y + h - 1) // 96
            covered[y : y + h, x : x + w] += 1
        assert (width, height % 96, covered.max(), covered.sum()) == (128, 0, 1, np.prod(sizes, axis=1).sum())
    assert pack_canvases([(64, 48)] * 8, (128, 96))[1] == (128, 192)


@pytest.mark.parametrize("side_px", [128, 320, 640])
def test_a_round_shows_anyone_whole_and_large_enough(side_px):
    rng, size_px = np.random.default_rng(0), (1280, 720)
    passes = Passes(Preprocessing(fixed_size_px=(side_px, side_px)), size_px)
    scale = passes.affordable(0.6)
    tiles = passes.pyramid(Region((0, 0, *size_px), scale))
    assert all(max(np.subtract(it.xyxy[2:], it.xyxy[:2])) * it.scale < side_px + 1e-6 for it in tiles)
    for height in np.geomspace(38 / scale, 700, 200):
        x, y = rng.uniform(0, np.subtract(size_px, (0.4 * height, height)))
        holding = [it for it in tiles if it.shows(Region((x, y, x + 0.4 * height, y + height), it.scale))]
        assert max(it.scale for it in holding) * height > 30


@pytest.mark.parametrize("side_px", [128, 320])
def test_someone_too_small_for_the_whole_picture_is_found_and_followed(side_px):
    results, _ = watch(lambda t: paint([box_at(200 + 40 * t, 450, 30)] * (t > 1)), 4, side_px)
    assert alarm_times(results) == [pytest.approx(1.5, abs=0.4)]
    assert results[-1].tracks[0].foot_xy == pytest.approx((356, 450), abs=3)


@pytest.mark.parametrize("height_px", [45, 110, 250, 600])
def test_someone_who_is_no_movement_is_found_in_the_tiles_once(height_px):
    results, _ = watch(lambda t: paint([box_at(510, 680, height_px)] * (t > 1), colour=DIM), 3, 128, 100)
    assert len(alarm_times(results)) == 1
    assert results[-1].tracks[0].xyxy == pytest.approx(box_at(510, 680, height_px), abs=0.05 * height_px)


def test_a_crowd_makes_looks_rarer_and_keeps_to_the_budget():
    boxes = [box_at(80 + 150 * column, 150 + 180 * row, 90) for column in range(6) for row in range(4)]
    results, passes = watch(lambda t: paint(boxes), 6, 128, 60)
    assert len(results[-1].tracks) == 24
    assert passes <= 60 * 6 + 40


def test_a_large_model_sees_near_people_in_one_pass_a_look():
    results, passes = watch(lambda t: paint([box_at(200 + 60 * t, 450, 150), box_at(800, 600, 200)]), 8, 640)
    assert len(results[-1].tracks) == 2
    assert passes < 1.3 * sum(result.looked for result in results)


@pytest.mark.parametrize(("card", "people"), [({}, 2), ({"max_iou": 0.2}, 1), ({"min_score": 0.85}, 1)])
def test_the_card_says_which_boxes_are_too_weak_or_too_close(card, people):
    def run(batch):
        return np.array([[[30.0, 20, 60, 110], [47, 20, 77, 110]]]), np.array([[[0.9], [0.8]]])

    spec = Preprocessing(fixed_size_px=(128, 128))
    card = ModelCard(name="", architecture="", classes=["person"], people=["person"], preprocessing=spec, **card)
    pipeline = Pipeline({}, model=Detector(run, card))
    results = [pipeline.process(paint([], (128, 128)), tenths / 10) for tenths in range(15)]
    assert len(results[-1].tracks) == people


def test_a_tile_yields_only_to_a_region_that_shows_the_person_well():
    passes, boxes = Passes(Preprocessing(fixed_size_px=(128, 128)), (640, 480)), np.array([[100.0, 100, 120, 150]])
    regions = Region((90, 90, 190, 190), 1.0), Region((0, 0, 400, 400), 0.3), Region((110, 90, 190, 190), 1.0)
    assert [passes.are_shown(boxes, [region])[0] for region in regions] == [True, False, False]
    assert not passes.are_shown(boxes, []).any()
