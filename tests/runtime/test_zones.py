from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from staging import SLANTED_GROUND, SQUARE, Stage, box_at, kinds, lying, person, vehicle

from wideberth.core.wording import sentence


def yard(labels=("person",), fps=10, **zone):
    return Stage(labels, fps, zones={"yard": {"polygon": SQUARE, **zone}})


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


def post(t):
    """Seen for 2 s in every 8, under a new id each time."""
    return [person(500, 450, id=100 + int(t // 8), fixture=True)] * (t % 8 < 2)


def test_a_post_alarms_once_in_days():
    stage, events = yard(loiter_seconds=5), []
    for _ in range(10):
        events += stage.judge(post, 8)
        stage.time_s += 2 * 86_400
    assert kinds(events) == ["intrusion", "exit"]
    stage.judge(post, 1)
    assert status(stage) == "warning"


@pytest.mark.parametrize("at_s", [2.5, 6, 9, 10.5], ids=["as it fades", "alone", "beside it", "as it fades again"])
def test_someone_who_appears_on_a_post_and_stands_still_alarms(at_s):
    events = yard().judge(lambda t: post(t) + [person(500, 450)] * (t >= at_s), 20)
    assert [event.tracks for event in events if event.kind == "intrusion"] == [(100,), (1,)]


def test_a_known_post_alarms_once_it_proves_to_be_no_fixture():
    stage = yard()
    stage.judge(post, 9)
    assert kinds(stage.judge(lambda t: [person(500, 450, id=101)], 1)) == ["intrusion"]


def test_someone_as_still_as_a_post_alarms_at_arming_and_reconnection():
    stage = yard()
    stage.judge(post, 16)
    stage.judge(post, 8, disarmed={"yard"})
    assert kinds(stage.judge(post, 16)) == ["intrusion", "exit"]
    stage.restart()
    assert kinds(stage.judge(post, 16)) == ["intrusion", "exit"]


def test_a_mask_silences_a_post_for_good():
    stage = Stage(zones={"yard": {"polygon": SQUARE}}, masks={"post": [[480, 430], [520, 430], [520, 470], [480, 470]]})
    assert len(stage.play(lambda t: [box_at(500, 450), box_at(600, 450)], 3)) == 1


@pytest.mark.parametrize("box", [box_at(500, 450), box_at(500, 450, height=30, width=100)], ids=["standing", "lying"])
def test_someone_already_there_alarms_at_start_arming_and_reconnection(box):
    stage = yard(down_seconds=0)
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


def test_a_fall_is_one_alarm_and_one_person_down_for_each_time_down():
    def tracks(t):
        is_up = t < 2 or 10 < t < 11 or 20 < t < 25  # the first try to get up fails
        return [person(500, 450) if is_up else lying(500, 450)]

    events = yard().judge(tracks, 60)
    assert kinds(events) == ["intrusion", "person_down", "person_down"]
    assert [(event.time_s, event.duration_s) for event in events[1:]] == [(7, 5), (30, 5)]


def test_a_posture_that_is_hard_to_tell_is_one_person_down_until_they_move():
    events = yard().judge(lambda t: [replace(lying(500, 450), lying=t % 12 < 8)], 60)
    assert kinds(events) == ["intrusion", "person_down"]


@pytest.mark.parametrize(("zone", "down_s"), [({}, 4), ({"down_seconds": 0}, 30), ({"down_seconds": 40}, 30)])
def test_no_person_down_when_it_is_brief_or_switched_off(zone, down_s):
    events = yard(**zone).judge(lambda t: [lying(500, 450) if 1 < t < 1 + down_s else person(500, 450)], 50)
    assert kinds(events) == ["intrusion"]


@pytest.mark.parametrize("zone", [{"allow": ["person"]}, {"alarm_on_entry": False}, {"min_stay_seconds": 60}])
def test_anyone_who_is_down_alarms(zone):
    stage = yard(**zone)
    assert kinds(stage.judge(lambda t: [lying(500, 450, label_held_s=9)], 6))[1:] == ["person_down"]
    assert status(stage) == "alarm"


@pytest.mark.parametrize(
    ("x", "y", "inside"), [(500, 590, True), (385, 450, True), (500, 285, False), (350, 450, False), (500, 640, False)]
)
def test_someone_lying_is_where_their_body_is(x, y, inside):
    assert kinds(yard().judge(lambda t: [lying(x, y)], 6)) == ["intrusion", "person_down"] * inside


def test_the_alarm_holds_for_someone_who_falls_mostly_out_of_the_zone():
    stage = yard()
    events = stage.judge(lambda t: [person(410, 450) if t < 1 else lying(350, 450)], 60)
    assert (kinds(events), status(stage)) == (["intrusion", "person_down"], "alarm")


def test_the_alarm_holds_while_someone_on_the_ground_is_out_of_sight_and_hides_nobody():
    def tracks(t):
        return [lying(500, 450, id=1 + (t > 8))] * (not 8 < t < 25) + [person(500, 470, id=3)] * (t > 15)

    events = yard().judge(tracks, 60)
    assert [(e.kind, e.tracks) for e in events] == [("intrusion", (1,)), ("person_down", (1,)), ("intrusion", (3,))]


def test_a_least_stay():
    assert kinds(yard(min_stay_seconds=4).play(walker, 8)) == ["approach"]
    stage = yard(min_stay_seconds=4)
    assert stage.judge(lambda t: [person(500, 450, id=1 + (t > 2))], 3) == [] and status(stage) == "warning"
    assert [(e.kind, e.time_s) for e in stage.judge(lambda t: [person(500, 450, id=2)], 3)] == [("intrusion", 4)]


@pytest.mark.parametrize(("zone", "least"), [({"sensitivity": "high"}, 0.3), ({}, 0.5), ({"sensitivity": "low"}, 0.9)])
def test_confidence_gates_the_start_of_a_visit_and_never_ends_it(zone, least):
    stage = yard(**zone)
    assert stage.judge(lambda t: [person(500, 450, confidence=least - 0.01)], 2) == []
    assert status(stage) == "clear" and not stage.rules.standing.awaited
    assert kinds(stage.judge(lambda t: [person(500, 450, confidence=least)], 0.1)) == ["intrusion"]
    assert stage.judge(lambda t: [person(500, 450, confidence=0.1)], 10) == [] and status(stage) == "alarm"


def test_warnings_need_normal_confidence():
    def tracks(t):
        return [person(100 + 100 * t, 450, velocity_px_s=(100, 0), confidence=0.4)]

    assert kinds(yard(sensitivity="high").judge(tracks, 8)) == ["intrusion", "exit"]


@pytest.mark.parametrize(
    ("zone", "sentences", "counts"),
    [
        ({}, ["Someone entered yard"], (1, 0)),
        ({"classes": ["vehicle"]}, ["A vehicle entered yard"] * 2 + ["2 vehicles are in yard"], (0, 2)),
        ({"classes": ["person", "vehicle"]}, ["Someone entered yard"] + ["A vehicle entered yard"] * 2, (1, 2)),
    ],
)
def test_classes_and_vehicles_are_never_people(zone, sentences, counts):
    stage = yard(max_occupancy=1, **zone)
    events = stage.judge(lambda t: [person(500, 450), vehicle(600, 450, id=2), vehicle(600, 550, id=3)], 3)
    (state,) = stage.rules.standing.zones
    assert (list(map(sentence, events)), (state.occupancy, state.vehicles)) == (sentences, counts)


def test_a_parked_car_is_one_event_though_others_pass_and_hide_it():
    def tracks(t):
        parked = [vehicle(550, 450, id=1 + (t > 10))] * (not 10 < t < 20)
        return parked + [vehicle(550 + 100 * (t - 11), 455, id=3, velocity_px_s=(100, 0))] * (11 < t < 15)

    events = yard(classes=["vehicle"]).judge(tracks, 90)
    assert [(event.kind, *event.tracks) for event in events] == [("intrusion", 1), ("intrusion", 3), ("exit", 3)]


def test_a_person_does_not_take_over_a_vehicles_visit():
    events = yard(classes=["person", "vehicle"]).judge(
        lambda t: [vehicle(500, 450) if t < 1 else person(500, 450, 2)], 2
    )
    assert [event.label for event in events] == ["vehicle", "person"]


@pytest.mark.parametrize(
    ("allow", "track", "kind", "reason"),
    [
        ([], {"riding": True}, "intrusion", None),
        (["rider"], {"riding": True}, "allowed_entry", None),
        (["rider"], {}, "intrusion", "not_allowed"),
        (["worker"], {"label": "worker", "label_held_s": 0.5}, "intrusion", "unconfirmed"),
    ],
)
def test_an_intrusion_says_why_it_was_not_let_in(allow, track, kind, reason):
    (event,) = yard(allow=allow).judge(lambda t: [person(500, 450, **track)], 1)
    assert (event.kind, event.reason, "," in sentence(event)) == (kind, reason, reason is not None)


def test_a_zone_for_crowding_alone_lets_the_first_five_be():
    stage = yard(alarm_on_entry=False, max_occupancy=5)
    assert kinds(stage.play(walker, 8)) == ["allowed_entry", "exit"]
    crowd = [person(410 + 40 * i, 450, id=10 + i) for i in range(6)]
    assert kinds(stage.judge(lambda t: crowd[:5], 9)) == ["allowed_entry"] * 5 and status(stage) == "clear"
    assert kinds(stage.judge(lambda t: crowd, 9)) == ["allowed_entry", "overcrowded"] and status(stage) == "alarm"


def test_a_zone_for_loitering_alone():
    stage = yard(alarm_on_entry=False, loiter_seconds=5)
    assert kinds(stage.judge(lambda t: [person(500, 450)], 4)) == ["allowed_entry"] and status(stage) == "clear"
    assert kinds(stage.judge(lambda t: [person(500, 450)], 9)) == ["loitering"] and status(stage) == "alarm"


@given(st.integers(1, 79))
def test_an_edit_at_any_moment_changes_nothing_for_a_zone_that_stays(looks):
    stage, far = yard(), {"polygon": [[0, 0], [90, 0], [90, 90]]}
    events = stage.play(walker, looks / 10)
    events += stage.edit({"zones": {"yard": "court"}}, zones={"yard": far, "court": {"polygon": SQUARE}})
    assert kinds(events + (later := stage.play(walker, 8 - looks / 10))) == ["approach", "intrusion", "exit"]
    assert {event.zone for event in later} <= {"court"}


def test_a_zone_whose_name_goes_to_another_is_removed():
    stage = Stage(zones={"a": {"polygon": SQUARE}, "b": {"polygon": SQUARE}})
    stage.judge(lambda t: [person(500, 450)], 2)
    (leaving,) = stage.edit({"zones": {"b": "a"}}, zones={"a": {"polygon": SQUARE}, "c": {"polygon": SQUARE}})
    assert (leaving.kind, leaving.zone, leaving.reason) == ("exit", "a", "removed")
    assert [(e.kind, e.zone) for e in stage.judge(lambda t: [person(500, 450)], 2)] == [("intrusion", "c")]


@pytest.mark.parametrize(("back_for_s", "alarms"), [(0.3, 1), (2, 2)])
def test_a_replaced_track_that_flickers_back_is_no_second_person(back_for_s, alarms):
    def tracks(t):
        is_seen = t < 2 or 2.6 < t < 2.6 + back_for_s
        return [person(500, 450, unseen_s=0 if is_seen else 0.5)] + [person(510, 450, id=2)] * (t > 2.25)

    assert len(kinds(Stage(zones={"yard": {"polygon": SQUARE}}).judge(tracks, 4), "intrusion")) == alarms
