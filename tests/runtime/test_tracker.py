from dataclasses import replace

import numpy as np
import pytest
from staging import SIZE, Stage, box_at, paint

from wideberth.core.detections import Detections
from wideberth.core.frame import Frame
from wideberth.perception.track.appearance import describe
from wideberth.perception.track.merges import are_one_person, part_shares
from wideberth.perception.track.tracker import Cues, Tracker


def test_identity_holds_behind_an_obstacle():
    stage = Stage()
    stage.play(lambda t: [] if 3 < t < 5 else [box_at(100 + 60 * t, 450)], 7)
    assert [track.id for track in stage.tracks] == [1]


def test_people_who_pass_each_other_keep_their_identities():
    stage = Stage()
    stage.play(lambda t: [box_at(200 + 80 * t, 460)] + [box_at(800 - 80 * t, 450)] * (abs(t - 3.75) > 0.3), 7)
    assert {track.id: track.velocity_px_s[0] for track in stage.tracks} == pytest.approx({1: 80, 2: -80}, abs=3)


def test_clothes_tell_apart_two_who_meet_out_of_sight_and_turn_back():
    tracker = Tracker(SIZE)
    for step in range(80):
        gap = 15 + 40 * abs(step / 10 - 4)
        boxes = np.array([box_at(500 - gap, 450), box_at(500 + gap, 450)])
        rgb = np.maximum(paint(boxes[:1], colour=(230, 230, 230)), paint(boxes[1:], colour=(90, 90, 200)))
        boxes = boxes[:0] if 34 < step < 47 else boxes
        found = Detections(boxes, np.full(len(boxes), 0.8), np.zeros(len(boxes), int))
        appearances = describe(Frame.from_pixels(1, 0, rgb), boxes, 90)
        tracker.update(found, step / 10, replace(Cues.none(len(boxes)), appearances=appearances))
    tracks = tracker.tracks(7.9)
    assert [track.id for track in sorted(tracks, key=lambda track: track.foot_xy)] == [1, 2]


def lying_tracker(speed_px_s=0):
    tracker = Tracker(SIZE)
    for step in range(20):
        xyxy = np.array([[100, 400, 220, 440]]) + speed_px_s * (step - 19) / 10 * np.array([1, 0, 1, 0])
        tracker.update(
            Detections(xyxy, np.array([0.8]), np.zeros(1, int)), step / 10, replace(Cues.none(1), foreground=np.ones(1))
        )
    return tracker


@pytest.mark.parametrize(("score", "is_taken"), [(0.4, False), (0.8, True)])
def test_only_a_sure_box_moves_someone_who_lies_still(score, is_taken):
    tracker = lying_tracker()
    (tracklet,) = tracker.tracklets
    tracklet.lies_still = True
    tracker.update(Detections(np.array([[150.0, 400, 270, 440]]), np.array([score]), np.zeros(1, int)), 2.0)
    assert (tracklet.xyxy[0] == 150) == is_taken


def test_someone_last_seen_falling_is_remembered_though_the_prediction_leaves_the_picture():
    tracker = lying_tracker(-200)
    for step in range(20, 40):
        tracker.update(Detections.empty(), step / 10)
    assert [it.id for it in tracker.tracklets] == [1] and tracker.tracks(3.9) == []


def test_hidden_feet_stay_on_the_ground():
    stage = Stage()
    stage.play(lambda t: [box_at(100 + 60 * t, 450)], 3)
    stage.play(lambda t: [box_at(100 + 60 * t, 415, height=65, width=40)], 0.8)
    (track,) = stage.tracks
    assert track.foot_xy[1] == pytest.approx(450, abs=8)


def test_speed_follows_timestamps_not_frames():
    tracker = Tracker(SIZE)
    for time_s in np.random.default_rng(0).uniform(0.04, 0.3, 30).cumsum():
        tracker.update(Detections(np.array([box_at(100 + 90 * time_s, 450)]), np.array([0.8]), np.array([0])), time_s)
    tracks = tracker.tracks(time_s)
    assert tracks[0].velocity_px_s == pytest.approx((90, 0), abs=2)
    assert tracker.tracks(time_s + 0.1)[0].foot_xy[0] == pytest.approx(tracks[0].foot_xy[0] + 9, abs=0.5)


def test_weak_boxes_carry_a_track_on_but_start_none():
    stage = Stage()
    assert stage.play(lambda t: [box_at(500, 450)], 5, score=0.25) == []
    stage.play(lambda t: [box_at(min(100 * t - 200, 500), 450)], 3)
    stage.play(lambda t: [box_at(500, 450)], 30, score=0.25)
    assert [(track.id, track.unseen_s) for track in stage.tracks] == [(1, 0)]


def test_what_never_moved_and_stops_convincing_is_dropped():
    stage = Stage()
    stage.play(lambda t: [box_at(500, 450)], 1)
    stage.play(lambda t: [box_at(500, 450)], 15, score=0.14)
    assert stage.tracks == []


def test_someone_who_grows_out_of_the_lower_border_is_one_person():
    stage = Stage()
    stage.play(lambda t: [(300 + 100 * t, 690 - 300 * t, 440 + 100 * t, 800)], 1.5)
    assert [(track.id, track.feet_cut_off) for track in stage.tracks] == [(1, True)]


def test_a_stride_makes_no_second_person_but_someone_behind_does():
    striding, slim, behind = (100, 100, 220, 320), (110, 104, 165, 318), (110, 130, 165, 270)
    assert are_one_person(np.array([striding, slim, behind], float), 0.52)[1:, 0].tolist() == [True, False]


def test_a_cyclist_is_followed_from_the_first_look():
    stage = Stage(fps=5)
    stage.play(lambda t: [box_at(100 + 350 * t, 450)], 2)
    assert [(track.id, track.velocity_px_s[0]) for track in stage.tracks] == [(1, pytest.approx(350, abs=15))]


@pytest.mark.parametrize(("step_px", "ids"), [(40, [1]), (300, [2])])
def test_someone_who_is_lost_and_found_again_nearby_keeps_their_identity(step_px, ids):
    stage = Stage()
    stage.play(lambda t: [box_at(600 - 100 * t, 450)], 2)
    stage.play(lambda t: [box_at(400 + step_px + 100 * (t - 2), 480, 140)] * (t > 2.3), 2)
    assert [track.id for track in stage.tracks] == ids


def test_a_magnified_torso_is_no_second_person_but_someone_beyond_is():
    near, torso, beyond = (100, 100, 180, 320), (105, 102, 175, 200), (150, 105, 175, 170)
    assert part_shares(np.array([near, torso, beyond], float), np.ones(3, bool)).tolist() == [0, 1, 0]
    stage = Stage()
    assert len(stage.play(lambda t: [near] + [torso] * (t > 1), 4)) == 1


def test_a_weak_box_elsewhere_does_not_pull_a_track_away():
    tracker, here, chair = Tracker(SIZE), (400, 400, 560, 520), (550, 390, 660, 510)
    for time_s, box, score in [(0, here, 0.8), (0.1, here, 0.8), (0.4, chair, 0.18)]:
        tracker.update(Detections(np.array([box], float), np.array([score]), np.zeros(1, int)), time_s)
    assert [track.xyxy for track in tracker.tracks(0.4)] == [pytest.approx(here, abs=2)]


@pytest.mark.parametrize(("newcomer", "tracks"), [((400, 200, 450, 400), 2), ((350, 150, 500, 560), 3)])
def test_a_box_around_two_people_is_no_third_but_someone_in_front_of_them_is(newcomer, tracks):
    tracker, pair = Tracker(SIZE), [(402, 200, 438, 295), (410, 300, 450, 400)]
    for look in range(12):
        boxes = np.array(pair + [newcomer] * (look > 4), float)
        tracker.update(Detections(boxes, np.full(len(boxes), 0.8), np.zeros(len(boxes), int)), look / 10)
    assert len(tracker.tracks(1.1)) == tracks
