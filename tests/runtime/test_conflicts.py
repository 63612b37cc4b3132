from dataclasses import replace

import numpy as np
import pytest
import shapely
from conflicts import MEET_S, TIMES_S, Script, film, play, ramp, scene_of, score, travelled
from hypothesis import given
from hypothesis import strategies as st
from simulated import SimulatedCamera

from wideberth.core.frame import Frame
from wideberth.core.observation import Observation
from wideberth.core.result import FrameResult
from wideberth.core.wording import sentence
from wideberth.drawing.overlay import Overlay
from wideberth.drawing.style import STATUS_COLOURS
from wideberth.geometry.courses import PERSON_RADIUS_M, Course
from wideberth.rules.paths import Path
from wideberth.rules.rulebook import PARTS, Rulebook
from wideberth.site.camera import Camera

CAMERA = SimulatedCamera(8.0, 0.45, 550.0)
CAR_M = np.array([4.4, 1.8, 1.5])
AHEAD_S, STILL = TIMES_S - MEET_S, np.zeros(len(TIMES_S))


def street(person_y, *, person_x=STILL, car_x=None, car_y=STILL, speed=8.0):
    """Across the picture, 16 m away. Undisturbed, the car's front reaches x = 0 at MEET_S."""
    car_x = speed * AHEAD_S - CAR_M[0] / 2 if car_x is None else car_x
    headings = np.arctan2(np.gradient(car_y), np.maximum(np.gradient(car_x), 1e-6))
    paths = (np.column_stack([x, y + 16]) for x, y in ((person_x, person_y), (car_x, car_y)))
    return Script(*paths, headings, CAR_M, 0.5)


def judged(script, change=lambda seen: seen, rules=None, **keys):
    rng = np.random.default_rng(0)
    observations, ticks = film(script, CAMERA, rng)
    rules = rules or Rulebook(scene_of(CAMERA, script, rng, **keys))
    judgements = [rules.update(change(seen)) for seen in observations]
    return [event for judgement in judgements for event in judgement.events], judgements, script.truth(ticks)


def braking():
    speeds = 8 * (1 - ramp(MEET_S - 1.0, 1.6)) + 2 * np.maximum(AHEAD_S - 2.5, 0)
    return street(1.3 * AHEAD_S, car_x=travelled(speeds) - 8 * MEET_S - CAR_M[0] / 2)


@given(st.integers(0, 2**32 - 1).map(np.random.default_rng))
def test_time_to_collision_is_when_stepping_forward_first_touches(rng):
    offset, heading = rng.uniform(-15, 15, 2), rng.uniform(-4, 4)
    velocity = -offset / rng.uniform(1, 4) + rng.normal(0, 1, 2)
    body = shapely.box(-2.2, -0.9, 2.2, 0.9).buffer(PERSON_RADIUS_M, join_style="mitre")
    times_s = np.arange(0, 60, 0.002)
    inside = shapely.contains_xy(
        shapely.affinity.rotate(body, heading, use_radians=True), offset + times_s[:, None] * velocity
    )
    found_s = Course.between(offset, velocity, np.array(heading), CAR_M[:2]).times_to_collision_s()
    assert found_s == pytest.approx(times_s[inside].min(initial=np.inf), abs=0.005)


def test_a_car_gets_its_footprint_and_speed():
    _, judgements, _ = judged(street(STILL - 6))
    (footprint,) = judgements[round(MEET_S * 5)].footprints.values()
    assert footprint.speed_km_h == pytest.approx(28.8, abs=2)
    assert footprint.centre_m == pytest.approx((-2.2, 16), abs=0.5)
    assert (footprint.length_m, footprint.width_m) == pytest.approx(CAR_M[:2], abs=0.4)


def test_hard_braking_warns_before_and_is_one_near_miss_after():
    (warning, miss), _, truth = judged(braking())
    assert (warning.kind, miss.kind, miss.tracks) == ("collision_warning", "near_miss", (1, 2))
    assert warning.time_s <= MEET_S - 1 and warning.ttc_s == pytest.approx(MEET_S - warning.time_s, abs=0.3)
    assert miss.ttc_s == pytest.approx(truth["ttc_s"], abs=0.3)
    assert miss.pet_s == pytest.approx(truth["pet_s"], abs=1)
    assert miss.distance_m == pytest.approx(truth["distance_m"], abs=0.5)
    assert miss.speed_km_h == pytest.approx(28.8, abs=3) and miss.metres == pytest.approx((0, 16.7), abs=1.2)
    assert "Near miss: a vehicle at" in sentence(miss)


def test_dashing_across_just_ahead_is_a_near_miss_with_no_time_to_collision():
    events, _, _ = judged(street(1.6 * (AHEAD_S + 0.9) + 1.15))
    (miss,) = (event for event in events if event.kind == "near_miss")
    assert miss.ttc_s is None or miss.ttc_s > 1.5
    assert miss.pet_s == pytest.approx(0.9, abs=0.3)


@pytest.mark.parametrize(
    "script",
    [
        pytest.param(street(STILL - 2.3, person_x=1.3 * AHEAD_S), id="walking on the pavement"),
        pytest.param(street(STILL + 2.6), id="standing at the far kerb"),
        pytest.param(street(STILL - 1.4, person_x=1.3 * AHEAD_S, car_x=STILL), id="past a parked car"),
        pytest.param(street(1.3 * AHEAD_S, person_x=STILL + 2.7, car_x=STILL), id="before a parked car"),
        pytest.param(street(1.3 * (AHEAD_S + 4.5)), id="well ahead"),
        pytest.param(street(1.3 * (AHEAD_S - 2.5)), id="behind"),
        pytest.param(street(STILL - 0.3, person_x=8 * AHEAD_S - 2), id="its driver"),
    ],
)
def test_nothing_is_raised_for(script):
    assert judged(script)[0] == []


def test_a_change_of_identity_is_still_one_encounter():
    def renumbered(seen):
        tracks = [replace(t, id=9) if t.id == 1 and seen.time_s > MEET_S - 1 else t for t in seen.tracks]
        return replace(seen, tracks=tracks)

    assert [event.kind for event in judged(braking(), renumbered)[0]] == ["collision_warning", "near_miss"]


def test_what_passed_for_a_vehicle_only_briefly_is_no_near_miss():
    def doubted(seen):
        confidence = 0.6 if MEET_S - 2 < seen.time_s < MEET_S - 1.5 else 0.2
        return replace(seen, tracks=[replace(t, confidence=confidence) if t.is_vehicle else t for t in seen.tracks])

    assert "near_miss" not in [event.kind for event in judged(braking(), doubted)[0]]


def test_a_walk_is_steady_despite_jitter_and_its_stop_stays_sharp():
    script, rng = street(1.4 * np.minimum(AHEAD_S, 0)), np.random.default_rng(0)
    seen = [(look.time_s, track.xyxy) for look in film(script, CAMERA, rng)[0] for track in look.people]
    walk = Path.walked(*map(np.array, zip(*seen, strict=True)), scene_of(CAMERA, script, rng).pinhole)
    speeds, ahead_s = np.hypot(*walk.velocities_m_s.T), walk.times_s - MEET_S
    assert speeds[(ahead_s > -3) & (ahead_s < -0.5)] == pytest.approx(1.4, abs=0.15)
    assert speeds[ahead_s > 0.5].max() < 0.15


def test_a_break_in_the_video_loses_no_near_miss():
    def broken(seen):
        return seen if seen.time_s < MEET_S + 0.5 else Observation(seen.time_s, [], after_break=True)

    assert "near_miss" in [event.kind for event in judged(braking(), broken)[0]]


BEND_Y = -0.06 * np.maximum(8 * AHEAD_S + 7, 0) ** 2
"""The road turns towards the camera, 7 m before x = 0."""


def leads_s(*scripts):
    """For each in turn before one camera: how long before MEET_S each warning came."""
    rules = Rulebook(scene_of(CAMERA, scripts[0], np.random.default_rng(0)))
    laps = [
        judged(script, lambda seen, lap=lap: replace(seen, time_s=seen.time_s + 40 * lap), rules)[0]
        for lap, script in enumerate(scripts)
    ]
    return [[MEET_S - e.time_s % 40 for e in events if e.kind == "collision_warning"] for events in laps]


def test_once_the_road_is_known_a_bend_warns_nobody_on_its_pavement():
    first, second = leads_s(*[street(STILL, car_y=BEND_Y)] * 2)
    assert len(first) == 1 and second == []


def test_once_the_road_is_known_someone_just_round_a_bend_is_warned_in_time():
    first, second = leads_s(*[street(STILL - 2.5, car_y=BEND_Y)] * 2)
    assert max(first, default=0) < 1 < second[0]


def test_a_car_that_drifts_out_of_the_usual_lane_warns():
    usual, drifting = street(STILL - 2.6), street(STILL - 2.6, car_y=-np.maximum(AHEAD_S + 2.6, 0))
    *before, last = leads_s(*[usual] * 12, drifting)
    assert not any(before) and last[0] > 1


def test_someone_who_steps_towards_a_known_road_warns_as_on_the_first_day():
    first, *_, last = leads_s(*[street(1.3 * np.minimum(AHEAD_S, 0.2) - 1.0)] * 12)
    assert min(first[0], last[0]) > 1


def test_at_a_junction_both_ways_warn():
    straight, turning = street(STILL), street(STILL, car_y=BEND_Y)
    assert leads_s(*[turning] * 3, straight, straight)[-1][0] > 1


@pytest.mark.parametrize(("entry_s", "oncoming"), [(MEET_S - 1.2, True), (MEET_S + 2, False)])
def test_an_intrusion_says_when_a_vehicle_is_on_its_way(entry_s, oncoming):
    road = CAMERA.on_ground(np.array([[-6.0, 14], [6, 14], [6, 18], [-6, 18]])).tolist()
    script = street(np.minimum(1.3 * (TIMES_S - entry_s) - 2, -1.2))
    (intrusion,) = (
        e for e in judged(script, zones={"road": {"polygon": road}})[0] if (e.kind, e.label) == ("intrusion", "person")
    )
    if oncoming:
        assert intrusion.vehicle_in_s == pytest.approx(MEET_S - intrusion.time_s, abs=0.3)
        assert "and a vehicle at" in sentence(intrusion)
    else:
        assert intrusion.vehicle_in_s is None and sentence(intrusion) == "Someone entered road"


def test_a_warning_is_drawn_on_the_picture_and_on_the_map():
    script = braking()
    _, judgements, _ = judged(script)
    overlay, grey = Overlay(scene_of(CAMERA, script, np.random.default_rng(0))), np.full((720, 1280, 3), 90, np.uint8)

    def red_pixels(look):
        parts = {part: getattr(judgements[look], part) for part in PARTS}
        frame = Frame.from_pixels(1, look / 5, grey)
        red = (
            overlay.draw(FrameResult(frame=frame, observation=None, tracks=[], painter=None, **parts))
            == STATUS_COLOURS["alarm"]
        ).all(2)
        return red[:, :1280].sum(), red[:, 1280:].sum()

    assert red_pixels(0) == (0, 0)
    assert min(red_pixels(next(look for look, j in enumerate(judgements) if j.collisions))) > 100
    assert min(red_pixels(next(look for look, j in enumerate(judgements) if j.near_misses))) > 100


@pytest.mark.parametrize(("value", "on"), [(True, True), ({}, True), ({"ttc_seconds": 2}, True), (False, False)])
def test_the_key_is_a_switch_or_has_settings(value, on):
    ground = [{"pixel": [x, y], "metres": [x, y]} for x, y in [(0, 0), (9, 0), (9, 9), (0, 9)]]
    assert bool(Camera(source="x", ground=ground, near_miss=value).near_miss) == on


def test_it_needs_metres():
    with pytest.raises(ValueError, match="wideberth calibrate"):
        Camera(source="x", near_miss=True)


@pytest.mark.slow
def test_simulated_conflicts_are_found_and_few_are_false():
    kinds = ("brakes", "stops short", "crosses ahead", "swerves", "pavement", "kerb")
    figures = score([play(kind, seed) for kind in kinds for seed in range(8)])
    assert figures["found"] >= 0.9 * figures["conflicts"] and figures["false"] <= 0.15 * figures["found"]
    assert figures["median_error_ttc_s"] <= 0.3
