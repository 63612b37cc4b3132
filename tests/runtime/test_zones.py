from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from staging import SLANTED_GROUND, SQUARE, Stage, box_at, kinds, person


def yard(classes=("person",), fps=10, **zone):
    return Stage(classes, fps, zones={"yard": {"polygon": SQUARE, **zone}})


def walker(t):
    """Enters the square at 3 s and leaves it at 6 s."""
    return [box_at(100 + 100 * t, 450)]


def status(stage):
    return stage.rules.standing.zones[0].status


@pytest.mark.parametrize("fps", [3.5, 7, 10])
def test_a_walk_through_gives_a_warning_an_alarm_and_an_exit(fps):
    warning, alarm, leaving = yard(fps=fps).play(walker, 8)
    assert kinds([warning, alarm, leaving]) == ["approach", "intrusion", "exit"]
    assert 1 <= warning.time_s <= 2
    assert warning.time_s + warning.seconds_to_entry == pytest.approx(3, abs=0.25)
    assert 3 <= alarm.time_s <= 3.1 + 2 / fps
    assert leaving.duration_s == pytest.approx(3, abs=0.5)


def test_states_follow_the_walk():
    stage, seen = yard(), []
    for seconds in (0.5, 2, 2, 3):
        stage.play(walker, seconds)
        seen.append(status(stage))
    assert seen == ["clear", "warning", "alarm", "clear"]


def test_warnings_can_be_switched_off():
    assert kinds(yard(warn_seconds=0).play(walker, 8)) == ["intrusion", "exit"]


@pytest.mark.parametrize("path", [lambda t: (100 + 100 * t, 660), lambda t: (370 - 30 * t, 450), lambda t: (370, 450)])
def test_no_warning_for_passing_leaving_or_standing(path):
    assert yard().play(lambda t: [box_at(*path(t))], 8) == []


@pytest.mark.parametrize("jump_px", [8, 40])
def test_a_foot_that_flickers_over_the_edge_raises_nothing(jump_px):
    def flicker(t):
        return 395 + jump_px * (round(t * 10) % 5 == 4), 450

    assert yard().judge(lambda t: [person(*flicker(t))], 20) == []
    assert kinds(yard().play(lambda t: [box_at(*flicker(t))], 20), "intrusion") == []


def test_standing_on_the_edge_alarms_once():
    assert kinds(yard().judge(lambda t: [person(400 + 6 * np.sin(3 * t), 450)], 30)) == ["intrusion"]


@pytest.mark.parametrize("fps", [4, 10])
def test_a_runner_who_steps_over_a_thin_zone_alarms_once(fps):
    stage = Stage(fps=fps, zones={"rail": {"polygon": [[510, 300], [520, 300], [520, 600], [510, 600]]}})
    assert kinds(stage.play(lambda t: [box_at(100 + 350 * t, 450)], 2.5), "intrusion", "exit") == ["intrusion", "exit"]


def test_the_notch_of_a_u_is_outside():
    u = [[200, 200], [400, 200], [400, 500], [600, 500], [600, 200], [800, 200], [800, 700], [200, 700]]
    events = Stage(zones={"u": {"polygon": u}}).judge(lambda t: [person(500, 400, 1), person(300, 400, 2)], 2)
    assert [event.tracks for event in events] == [(2,)]


@pytest.mark.parametrize("gap_s", [0, 1, 2.5])
def test_a_change_of_identity_within_the_zone_is_one_alarm(gap_s):
    def tracks(t):
        return [] if 3 <= t < 3 + gap_s else [person(500 + 5 * t, 450, id=1 if t < 3 else 2)]

    assert kinds(yard().judge(tracks, 12)) == ["intrusion"]


def test_a_second_person_alarms_even_where_the_first_stands():
    events = yard().judge(lambda t: [person(500, 450)] + [person(510, 455, id=2)] * (t > 2), 4)
    assert [event.tracks for event in events] == [(1,), (2,)]


def test_coming_back_is_a_second_visit():
    events = yard(warn_seconds=0).play(lambda t: [box_at(400 - 100 * np.cos(t), 450)], 12.5)
    assert kinds(events) == ["intrusion", "exit"] * 2


def test_a_post_alarms_once_in_hours_and_never_hides_a_person():
    stage, events = yard(), []
    for _ in range(40):
        events += stage.play(lambda t: [box_at(500, 450)], 1.5) + stage.play(lambda t: [], 6)
        stage.time_s += 600
    assert kinds(events, "intrusion") == ["intrusion"]
    start_s = stage.time_s
    assert "intrusion" in kinds(stage.play(lambda t: [box_at(min(300 + 100 * (t - start_s), 500), 450)], 5))


def test_whatever_appears_at_a_known_post_alarms_once_it_moves():
    stage = yard()
    stage.play(lambda t: [box_at(500, 450)] * (t < 2), 10)
    assert stage.play(lambda t: [box_at(500, 450)], 2) == []
    assert status(stage) == "alarm"
    assert kinds(stage.play(lambda t: [box_at(500 + 50 * (t - 12), 450)], 1)) == ["intrusion"]


def test_a_mask_silences_a_post_for_good():
    stage = Stage(zones={"yard": {"polygon": SQUARE}}, masks={"post": [[480, 430], [520, 430], [520, 470], [480, 470]]})
    assert len(stage.play(lambda t: [box_at(500, 450), box_at(600, 450)], 3)) == 1


@pytest.mark.parametrize("box", [box_at(500, 450), box_at(500, 450, height=30, width=100)], ids=["standing", "lying"])
def test_someone_already_there_alarms_at_start_arming_and_reconnection(box):
    stage = yard()
    assert kinds(stage.play(lambda t: [box], 60)) == ["intrusion"]
    assert stage.rules.standing.zones[0].occupancy == 1
    assert [event.reason for event in stage.play(lambda t: [box], 2, disarmed={"yard"})] == ["disarmed"]
    assert status(stage) == "disarmed"
    assert kinds(stage.play(lambda t: [box], 1)) == ["intrusion"]
    stage.restart()
    assert kinds(stage.play(lambda t: [box], 1)) == ["exit", "intrusion"]


def test_someone_already_there_alarms_when_a_schedule_starts():
    stage = yard(schedule={"time_zone": "Europe/Paris", "armed": [{"from": "18:00", "to": "06:00"}]})
    start = datetime(2026, 7, 1, 15, 59, 55, tzinfo=UTC)
    (alarm,) = stage.play(lambda t: [box_at(500, 450)], 10, clock=lambda t: start + timedelta(seconds=t))
    assert (alarm.kind, alarm.time_s) == ("intrusion", pytest.approx(5, abs=0.25))


@pytest.mark.parametrize(
    ("box", "alarms"),
    [
        pytest.param(box_at(500, 300, height=290), False, id="insect, 8.7 m"),
        pytest.param(box_at(500, 700, height=30), False, id="speck, 0.2 m"),
        pytest.param(box_at(500, 500, height=90), True, id="child"),
        pytest.param(box_at(500, 500, height=55, width=100), True, id="crawling"),
        pytest.param(box_at(500, 500, height=30, width=175), True, id="lying"),
        pytest.param(box_at(500, 300, height=175), True, id="on scaffolding"),
        pytest.param(box_at(500, 180, height=175), True, id="on scaffolding above the horizon"),
    ],
)
def test_size_on_calibrated_ground(box, alarms):
    assert kinds(Stage(ground=SLANTED_GROUND).play(lambda t: [box], 3)) == ["intrusion"] * alarms


def test_size_never_ends_an_established_track():
    stage = Stage(ground=SLANTED_GROUND)
    assert kinds(stage.play(lambda t: [box_at(500, max(500 - 40 * t, 220), height=175)], 15)) == ["intrusion"]
    assert [track.id for track in stage.tracks] == [1]


@pytest.mark.parametrize("box", [box_at(500, 190), box_at(500, 800, height=500)], ids=["above horizon", "cut off"])
def test_no_invented_metres(box):
    (alarm,) = Stage(ground=SLANTED_GROUND).play(lambda t: [box], 2)
    assert alarm.metres is None


def test_no_warning_from_feet_that_are_cut_off():
    stage = Stage(zones={"step": {"polygon": [[600, 600], [900, 600], [900, 800], [600, 800]]}})
    assert kinds(stage.play(lambda t: [box_at(200 + 150 * t, 800, height=200)], 4)) == ["intrusion"]


def test_loitering_comes_once_and_survives_a_change_of_identity():
    events = yard(loiter_seconds=5).judge(lambda t: [person(500, 450, id=1 + (t > 3))], 20)
    assert kinds(events) == ["intrusion", "loitering"]
    assert events[1].time_s == pytest.approx(5.1, abs=0.15)


def test_occupancy_over_the_limit_comes_once():
    events = yard(max_occupancy=2).judge(lambda t: [person(450 + 60 * i, 450, id=i) for i in range(1, 3 + (t > 2))], 10)
    (crowd,) = (event for event in events if event.kind == "overcrowded")
    assert (crowd.count, crowd.tracks) == (3, (1, 2, 3))


@pytest.mark.parametrize(
    ("allow", "class_at", "expected"),
    [
        pytest.param([], lambda t: 1, ["intrusion"], id="by default everyone alarms"),
        pytest.param(["worker"], lambda t: 1, ["allowed_entry"], id="worker"),
        pytest.param(["worker"], lambda t: 0, ["intrusion"], id="pedestrian"),
        pytest.param(["worker"], lambda t: round(10 * t) % 2, ["intrusion"], id="unsure"),
        pytest.param(["worker"], lambda t: int(t > 2.8), ["intrusion"], id="a worker only at the last moment"),
        pytest.param(["worker"], lambda t: int(t < 4), ["allowed_entry", "intrusion"], id="turns out a pedestrian"),
    ],
)
def test_allowed_classes_take_sustained_evidence(allow, class_at, expected):
    events = yard(("pedestrian", "worker"), allow=allow).play(walker, 5.8, class_at=class_at)
    assert kinds(events, "intrusion", "allowed_entry") == expected


@given(st.integers(0, 2**32 - 1))
def test_alarms_and_exits_alternate_on_any_walk(seed):
    path = np.array([400, 450]) + np.random.default_rng(seed).normal(0, 15, (100, 2)).cumsum(0)
    events = yard().judge(lambda t: [person(*path[round(10 * t)])] if t < 9.95 else [], 14)
    assert kinds(events) == ["intrusion", "exit"] * (len(events) // 2)
    deep = ((path > [420, 320]) & (path < [680, 580])).all(1)
    assert events or not (deep[1:] & deep[:-1]).any()


def test_someone_who_comes_into_the_picture_where_another_left_it_alarms():
    def tracks(t):
        if t < 1.9:
            return [person(800 + 100 * t, 450, id=1, velocity_px_s=(100, 0))]
        return [person(1290 - 100 * t, 450, id=2, velocity_px_s=(-100, 0))] * (t > 3)

    assert [event.tracks for event in Stage().judge(tracks, 4)] == [(1,), (2,)]
