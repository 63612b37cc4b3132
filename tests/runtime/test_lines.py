import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from staging import Stage, box_at, kinds, person, vehicle


def gate(**line):
    """Facing up the picture, so its left and right are the picture's."""
    return Stage(lines={"gate": {"from": [500, 600], "to": [500, 300], **line}})


def test_crossings_have_a_direction_and_a_count():
    stage = gate()
    events = stage.play(lambda t: [box_at(500 - 100 * np.cos(t), 450)], 9.5)
    expected = [("left_to_right", 1), ("right_to_left", 1), ("left_to_right", 2)]
    assert [(event.direction, event.count) for event in events] == expected
    assert stage.rules.standing.line_counts == {"gate": {"left_to_right": 2, "right_to_left": 1}}


@pytest.mark.parametrize("jump_px", [6, 40])
def test_flicker_is_no_crossing(jump_px):
    assert gate().judge(lambda t: [person(488 + (10 + jump_px) * (round(10 * t) % 3 == 2), 450)], 20) == []


def test_two_unconfirmed_detections_are_no_crossing():
    assert gate().play(lambda t: [box_at(480, 450)] if t == 1 else [box_at(520, 450)] if t == 1.1 else [], 3) == []


@pytest.mark.parametrize(("y", "crossings"), [(603, 0), (297, 0), (597, 1)])
def test_a_line_has_ends(y, crossings):
    assert len(gate().judge(lambda t: [person(300 + 100 * t, y)], 4)) == crossings


def test_going_round_the_end_and_back_through_is_one_crossing():
    events = gate().judge(lambda t: [person(500 - 100 * np.cos(t), 600 + 100 * np.sin(t))], 6.2)
    assert [event.direction for event in events] == ["right_to_left"]


@given(st.integers(0, 2**32 - 1))
def test_the_net_count_says_on_which_side_a_walk_ends(seed):
    path = [400, *(500 + np.random.default_rng(seed).normal(0, 12, 60).cumsum()), *[400 + 200 * (seed % 2)] * 3]
    stage = gate()
    stage.judge(lambda t: [person(path[round(10 * t)], 450)], 6.4)
    rightwards, leftwards = stage.rules.standing.line_counts["gate"].values()
    assert rightwards - leftwards == seed % 2


@pytest.mark.parametrize("classes", [["person"], ["vehicle"], ["person", "vehicle"]])
def test_each_class_is_counted_by_itself(classes):
    stage = gate(classes=classes)
    events = stage.judge(lambda t: [person(300 + 100 * t, 450), vehicle(300 + 100 * t, 550, id=2)], 4)
    assert [(event.label, event.count) for event in events] == [(name, 1) for name in classes]
    assert stage.rules.standing.class_counts["gate"] == {n: {"left_to_right": 1, "right_to_left": 0} for n in classes}
    assert stage.rules.standing.line_counts["gate"]["left_to_right"] == len(classes)


@pytest.mark.parametrize(
    ("alarm", "ways"), [(False, []), (True, ["left_to_right", "right_to_left"]), ("right_to_left", ["right_to_left"])]
)
def test_a_line_can_alarm(alarm, ways):
    events = gate(alarm=alarm).judge(lambda t: [person(500 - 100 * np.cos(t), 450)], 6)
    assert [event.direction for event in events if event.kind == "forbidden_crossing"] == ways
    assert len(kinds(events, "crossing")) == 2


def test_a_doubtful_track_is_counted_only_once_believed():
    (event,) = gate().judge(lambda t: [person(300 + 100 * t, 450, confidence=0.4 + (t >= 3) / 2)], 4)
    assert event.time_s == 3


@given(st.integers(1, 59))
def test_a_rename_at_any_moment_loses_no_count(looks):
    stage, path = gate(), lambda t: [person(500 - 100 * np.cos(t), 450)]
    stage.judge(path, looks / 10)
    lines = {"new": {"from": [9, 9], "to": [9, 90]}, "door": {"from": [500, 600], "to": [500, 300]}}
    stage.edit({"lines": {"gate": "door"}}, lines=lines)
    stage.judge(path, 6 - looks / 10)
    assert [list(counts.values()) for counts in stage.rules.standing.line_counts.values()] == [[0, 0], [1, 1]]


def test_moving_a_line_over_someone_is_no_crossing():
    stage = gate()
    stage.judge(lambda t: [person(550, 450)], 1)
    stage.edit(lines={"gate": {"from": [600, 600], "to": [600, 300]}})
    assert stage.judge(lambda t: [person(550, 450)], 1) == []
