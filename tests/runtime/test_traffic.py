import cv2
import numpy as np
import pytest

from wideberth import Detector, Pipeline
from wideberth.core.card import ModelCard
from wideberth.perception.traffic.doubles import at_feet_of
from wideberth.perception.traffic.flow import GRID, follow
from wideberth.perception.traffic.vehicle import Vehicle

COUNT = {"lines": {"count": {"from": [160, 0], "to": [160, 180], "classes": ["vehicle"]}}}


def texture(seed, size_px):
    return cv2.resize(np.random.default_rng(seed).integers(0, 256, (8, 12), np.uint8), size_px)


def road(*things):
    """Each thing is its left, its top and its channel: red is a car, and blue is something else."""
    rgb = np.full((180, 720, 3), 150, np.uint8)
    for left, top, channel in things:
        if -200 <= left <= 470:
            part = rgb[top : top + 30, 200 + round(left) : 248 + round(left)]
            part[:] = texture(top, (48, 30))[..., None] // 3
            part[..., channel] = 220
    return np.ascontiguousarray(rgb[:, 200:520])


def red_car_detector(score=0.8, finds=lambda call: True):
    calls = []

    def run(batch):
        calls.append(batch.shape)
        red = ((batch[0, ..., 0] > 190) & (batch[0, ..., 2] < 120)).astype(np.uint8)
        x, y, width, height, _ = cv2.connectedComponentsWithStats(red)[2][1:].T
        scores = np.tile([0.0, score * finds(len(calls))], (len(x), 1))
        return np.column_stack([x, y, x + width, y + height])[None].astype(float), scores[None]

    card = ModelCard(name="red", architecture="test", classes=["person", "vehicle"], people=["person"])
    return Detector(run, card), calls


def watch(things, seconds, detector=None, camera=COUNT):
    pipeline = Pipeline(camera, model=detector or red_car_detector()[0])
    results = [pipeline.process(road(*things(tick / 10)), tick / 10) for tick in range(round(10 * seconds))]
    return [track for result in results for track in result.tracks], [e for result in results for e in result.events]


@pytest.mark.parametrize("speed_px_s", [40, 150, 350])
def test_a_car_is_one_track_with_its_speed_and_is_counted_once(speed_px_s):
    tracks, events = watch(lambda t: [(-60 + speed_px_s * t, 80, 0)], 320 / speed_px_s)
    assert [(event.kind, event.label) for event in events] == [("crossing", "vehicle")]
    assert len({track.id for track in tracks}) == 1
    assert tracks[-1].velocity_px_s == pytest.approx((speed_px_s, 0), abs=0.1 * speed_px_s)


def test_a_car_that_the_detector_seldom_and_barely_finds_is_counted():
    _, events = watch(lambda t: [(-60 + 100 * t, 80, 0)], 3.5, red_car_detector(0.3, lambda call: call % 3 > 0)[0])
    assert len(events) == 1


def test_cars_that_pass_each_other_are_counted_each_way():
    _, events = watch(lambda t: [(-60 + 120 * t, 60, 0), (332 - 120 * t, 95, 0)], 3)
    assert sorted(event.direction for event in events) == ["left_to_right", "right_to_left"]


def test_what_travels_is_no_vehicle_unless_the_detector_says_so():
    assert watch(lambda t: [(-60 + 100 * t, 80, 2)], 3.5) == ([], [])


def test_a_car_that_parks_and_drives_on_keeps_its_track():
    def left_px(t):
        return 60 - 30 * max(2 - t, 0) ** 2 + 30 * max(t - 14, 0) ** 2

    tracks, events = watch(lambda t: [(left_px(t), 80, 0)], 16.5)
    assert len({track.id for track in tracks}) == 1 and len(tracks) > 150 and len(events) == 1


@pytest.mark.parametrize(("speed_px_s", "channel"), [(30, 2), (100, 2), (30, 0), (100, 0)])
def test_a_parked_car_keeps_its_track_and_its_place_while_something_passes_before_it(speed_px_s, channel):
    tracks, _ = watch(lambda t: [(60, 80, 0), (-50 + speed_px_s * (t - 1), 86, channel)], 3 + 220 / speed_px_s)
    first, last = tracks[0], min(tracks[-2:], key=lambda track: abs(track.xyxy[0] - 60))
    assert last.id == first.id and last.xyxy == pytest.approx(first.xyxy, abs=4)


def test_a_parked_car_costs_the_detector_next_to_nothing():
    passes = []
    for things in ([], [(60, 80, 0)]):
        detector, calls = red_car_detector()
        tracks, _ = watch(lambda t, things=things: things, 20, detector)
        passes.append(len(calls))
    assert len(tracks) > 180 and len({track.id for track in tracks}) == 1
    assert passes[1] <= passes[0] + 2


@pytest.mark.parametrize("seed", range(5))
def test_the_flow_finds_a_move_and_a_growth(seed):
    rng = np.random.default_rng(seed)
    (dx, dy), growth, before = rng.uniform(-6, 6, 2), rng.uniform(0.94, 1.06), texture(seed, (120, 100))
    after = cv2.warpAffine(
        before, cv2.getRotationMatrix2D((60, 50), 0, growth) + np.outer([dx, dy], [0, 0, 1]), (120, 100)
    )
    box, middle = np.array([[30.0, 25, 90, 75]]), np.array([60, 50] * 2)
    moved, followed = follow(before, after, box, box, np.ones((1, len(GRID)), bool))
    assert followed[0] and moved[0] == pytest.approx(middle + [dx, dy] * 2 + (box[0] - middle) * growth, abs=1)


def test_a_box_is_predicted_as_perspective_moves_it():
    def box(time_s):
        return np.array([2.0, 3, 4, 4.5]) * 800 / (50 - 20 * time_s)

    car = Vehicle(box(0), 0.0)
    for tick in range(1, 12):
        car.move_to(box(tick / 10), 0.1)
    assert car.ahead(0.3) == pytest.approx(box(1.4), abs=0.5)


def test_a_shoe_is_no_vehicle_but_a_car_beside_or_far_behind_someone_is():
    boxes = np.array([[135.0, 190, 155, 204], [135, 120, 330, 205], [110, 95, 130, 110]])
    assert at_feet_of(boxes, np.array([[100.0, 100, 135, 200]])).tolist() == [True, False, False]


def test_a_vehicle_that_may_have_been_counted_never_takes_the_id_of_a_doubtful_piece():
    piece, car = Vehicle((0, 0, 20, 20), 0.0), Vehicle((0, 0, 60, 30), 1.0)
    piece.id, car.id, car.was_probable = 1, 2, True
    car.inherit(piece)
    assert car.id == 2
