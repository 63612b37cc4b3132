import numpy as np
import pytest
from staging import FLAT_GROUND, SQUARE, Stage, person, scene_of, vehicle

from wideberth.core.observation import Observation
from wideberth.rules.rulebook import Rulebook


def square(**distancing):
    return Stage(ground=FLAT_GROUND, distancing={"min_metres": 2.0, **distancing})


def test_a_close_pair_is_one_event_with_distance_and_duration():
    (event,) = square(seconds=3).judge(lambda t: [person(500, 450, 1), person(575, 450, 2), person(800, 450, 3)], 30)
    assert (event.kind, event.tracks, len(event.boxes)) == ("too_close", (1, 2), 2)
    assert (event.distance_m, event.duration_s, event.time_s) == pytest.approx((1.5, 3, 3), abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_every_close_pair_of_a_crowd_is_found(seed):
    places_m = np.random.default_rng(seed).integers(0, 24, (60, 2)) / 2  # with many ties, and gaps of just the limit
    tracks = [person(500, 450, row, metres=tuple(place)) for row, place in enumerate(places_m.tolist())]
    rules = Rulebook(scene_of(ground=FLAT_GROUND, distancing={"min_metres": 2.0}))
    gaps_m = np.linalg.norm(places_m[:, None] - places_m, axis=2)
    expected = {(a, b): gaps_m[a, b] for a, b in np.argwhere(np.triu(gaps_m < 2.0, 1)).tolist()}
    assert rules.update(Observation(0.0, tracks)).close_m == pytest.approx(expected)


def test_passing_by_is_no_episode():
    assert square().judge(lambda t: [person(200 + 130 * t, 450, 1), person(800 - 130 * t, 500, 2)], 5) == []


def test_hovering_at_the_limit_is_one_episode():
    assert len(square().judge(lambda t: [person(500, 450, 1), person(598 + 6 * np.sin(t), 450, 2)], 40)) == 1


def test_parting_and_meeting_again_is_two():
    assert len(square().judge(lambda t: [person(500, 450, 1), person(800 if 4 < t < 8 else 550, 450, 2)], 12)) == 2


def test_a_group_is_one_event_and_a_newcomer_another():
    events = square().judge(lambda t: [person(400 + 60 * i, 450, i) for i in range(1, 4 + (t > 5))], 10)
    assert [event.tracks for event in events] == [(1, 2, 3), (1, 2, 3, 4)]


def test_only_the_detection_area_is_judged():
    tracks = [person(500, 450, 1), person(550, 450, 2), person(100, 450, 3), person(150, 450, 4)]
    assert [event.tracks for event in square(area=SQUARE).judge(lambda t: tracks, 3)] == [(1, 2)]


@pytest.mark.parametrize(("allow", "speed_px_s", "events"), [(True, 45, 0), (False, 45, 1), (True, 0, 1)])
def test_companions_may_be_let_be_even_once_they_stop(allow, speed_px_s, events):
    def pair(t):
        return [person(100 + speed_px_s * min(t, 5), y, id) for id, y in ((1, 450), (2, 490))]

    assert len(square(allow_companions=allow).judge(pair, 10)) == events


@pytest.mark.parametrize("other", [vehicle(550, 450, 2), person(550, 450, 2, confidence=0.4)])
def test_nobody_is_too_close_to_a_vehicle_or_a_doubtful_track(other):
    assert square().judge(lambda t: [person(500, 450, 1), other], 3) == []


def test_an_edit_does_not_announce_a_pair_again():
    stage, pair = square(), [person(500, 450, 1), person(550, 450, 2)]
    assert len(stage.judge(lambda t: pair, 3)) == 1
    assert stage.edit(ground=FLAT_GROUND, distancing={"min_metres": 3}) + stage.judge(lambda t: pair, 3) == []
