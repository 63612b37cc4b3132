"""What lessons do to tracks. A thing's look is its shade of blue here, so that a test can say how alike two are."""

import math
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from staging import SIZE, box_at, paint

from wideberth import Pipeline
from wideberth.cli.watch import DEMO_SITE
from wideberth.core.detections import Detections
from wideberth.core.frame import Frame
from wideberth.core.lesson import CloseUp, Lesson, in_shares
from wideberth.core.verdict import QUESTIONS, Verdict
from wideberth.perception.learning import (
    AGREED_LIKENESS,
    ALIKE,
    COMPARISONS_PER_S,
    FIXTURE_LIKENESS,
    KEPT_LIKENESS,
    MAX_SAVED_COMPARISONS,
    TWIN_LIKENESS,
    Impression,
    Learner,
)
from wideberth.perception.track.realness import bundled_fit
from wideberth.perception.track.tracker import Cues, Tracker
from wideberth.video.recording import VideoFile

POST, ELSEWHERE = box_at(500, 450), box_at(150, 700)
PLAIN = Verdict(**dict.fromkeys(QUESTIONS, -5.0) | {"whole": 5.0})
WEIGHTS = {"one": -1.1, "score": 0.3, "waited": 0, "foreground": 1, "walked": 1.4, "person": 0.9}
FIT = replace(bundled_fit(), second_look=bundled_fit().second_look._replace(**WEIGHTS))
"""So that a new fit moves no case here."""


def frame_of(boxes, likeness, time_s=0.0):
    return Frame.from_pixels(1, time_s, paint(boxes, colour=(220, 40, round(150 * math.acos(likeness)))))


def lesson(box=POST, likeness=1.0, teaches="not_a_person", unix_s=0.0):
    return Lesson(f"{box}{unix_s}", teaches, unix_s, CloseUp.cut(frame_of([box], likeness), in_shares(box, SIZE)))


class Yard:
    def __init__(self, *lessons):
        self.learner, self.tracker, self.time_s, self.passes = Learner(self.look_at), Tracker(SIZE, fitted=FIT), 0.0, 0
        self.person = 0.5
        self.teach(*lessons)

    def look_at(self, frame, xyxy):
        self.passes += 1
        x, y = ((xyxy[:2] + xyxy[2:]) / 2).astype(int)
        angle = frame.rgb(frame.size_px)[y, x, 2] / 150
        return Impression(np.array([math.cos(angle), math.sin(angle)]), self.person)

    def teach(self, *lessons):
        self.learner.teach(lessons)
        self.learner.study(len(lessons))

    def show(self, boxes_at, seconds=2.0, likeness=1.0, person=0.5, foreground=0.0, score=0.8):
        """Gives how long it took until someone could alarm a zone of high sensitivity, if they still can at the end."""
        since_s, self.person = None, person
        for step in range(round(5 * seconds)):
            boxes = np.reshape(boxes_at(step / 5) if callable(boxes_at) else boxes_at, (-1, 4))
            frame = frame_of(boxes, likeness, self.time_s)

            def verify(frame=frame):
                for tracklet in self.tracker.tracklets:
                    tracklet.verdicts.append(PLAIN._replace(person=person))
                self.learner.review(self.tracker, frame)
                return True

            found = Detections(boxes, np.full(len(boxes), score), np.zeros(len(boxes), int))
            cues = replace(Cues.none(len(found)), foreground=np.full(len(found), foreground))
            self.tracker.update(found, self.time_s, cues, verify)
            is_there = any(track.confidence >= 0.3 for track in self.tracker.tracks(self.time_s))
            since_s = (step / 5 if since_s is None else since_s) if is_there else None
            self.time_s += 0.2
        return since_s


def walking_from(box):
    return lambda t: np.add(box, [80 * t, 0, 80 * t, 0])


def test_a_lesson_ends_a_fixture_and_taking_it_back_restores_it():
    yard = Yard()
    assert yard.show(POST) is not None
    yard.teach(post := lesson())
    assert yard.show(POST, 0.2) is None
    yard.show(POST, 5)
    assert yard.learner.take_held() == [post.id]
    yard.teach()
    assert yard.show(POST) == 0


@pytest.mark.parametrize(
    ("box", "looks", "alarms"),
    [
        (POST, {"likeness": FIXTURE_LIKENESS + 0.02}, False),
        (POST, {"likeness": FIXTURE_LIKENESS - 0.02}, True),
        (ELSEWHERE, {"likeness": ALIKE + 0.02}, False),
        (ELSEWHERE, {"likeness": ALIKE - 0.02}, True),
        (ELSEWHERE, {"person": 1.5}, True),
        (POST, {"likeness": FIXTURE_LIKENESS + 0.02, "foreground": 0.5}, True),
        (POST, {"person": 1.3, "foreground": 0.2}, False),
        (POST, {"person": 1.3, "foreground": 0.2, "likeness": ALIKE + 0.02}, True),
        (POST, {"person": 4}, False),  # a poster
        (POST, {"person": 4, "likeness": TWIN_LIKENESS - 0.02}, True),
        (POST, {"person": 4, "foreground": 0.5}, True),  # someone who was not always there
    ],
)
def test_how_far_one_verdict_reaches(box, looks, alarms):
    assert Yard().show(box, **looks) is not None
    assert (Yard(lesson()).show(box, **looks) is not None) == alarms


@pytest.mark.parametrize(("apart_s", "alarms"), [(1, True), (60, False)])
def test_verdicts_on_different_moments_reach_further_together(apart_s, alarms):
    yard = Yard(lesson(), lesson(unix_s=apart_s))
    assert (yard.show(ELSEWHERE, likeness=AGREED_LIKENESS + 0.02) is not None) == alarms


def test_someone_who_steps_in_front_of_a_fixture_alarms():
    yard = Yard(lesson())
    assert yard.show(POST, 5) is None
    assert yard.show(POST, likeness=TWIN_LIKENESS - 0.015, foreground=0.6) <= 0.4


def test_a_lesson_covers_nothing_that_is_much_more_like_a_person_than_itself():
    yard = Yard()
    yard.person = -2
    yard.teach(lesson())
    assert yard.show(POST, person=0.5, foreground=0.6) is not None


def test_a_doubt_that_leaves_a_track_standing_goes_on():
    yard = Yard(lesson())
    assert yard.show(walking_from(ELSEWHERE), 3, foreground=0.6) is not None
    assert yard.tracker.tracklets[0].confidence < 0.5


def test_what_has_matched_may_turn_away_but_not_become_a_person():
    yard, turned = Yard(lesson()), KEPT_LIKENESS + 0.02
    yard.show(ELSEWHERE, 1, foreground=0.3)
    assert yard.show(ELSEWHERE, 5, likeness=turned, foreground=0.3) is None
    assert yard.show(ELSEWHERE, 1, likeness=turned, foreground=0.3, person=3) is not None


@pytest.mark.slow
def test_with_the_real_networks_wrong_verdicts_on_every_walker_lose_none():
    def firsts(learner):
        pipeline, found = Pipeline(learner=learner), {}
        for frame in islice(VideoFile(DEMO_SITE.with_name("pets-demo.mp4")).frames(), 60):
            for track in pipeline.process(frame).people:
                close_up = CloseUp.cut(frame, in_shares(track.xyxy, frame.size_px))
                found.setdefault(track.id, Lesson(str(track.id), "not_a_person", frame.time_s, close_up))
        return list(found.values())

    wrong, learner = firsts(None), Learner()
    learner.teach(wrong)
    learner.study(len(wrong))
    assert len(firsts(learner)) >= learner.in_force >= 4


@pytest.mark.parametrize("person", [0.5, 1.5, 4])
def test_after_wrong_verdicts_the_very_same_person_alarms_by_walking(person):
    yard = Yard(*(lesson(unix_s=60 * n) for n in range(5)))
    assert yard.show(walking_from(POST), 3, person=person, foreground=0.6, score=0.9) <= 1.2


@pytest.mark.parametrize("teaches", ["allowed_person", "plainly_seen"])
def test_whoever_is_as_like_a_confirmed_person_keeps_their_answer(teaches):
    known = lesson(), lesson(ELSEWHERE, 0.8, teaches)
    assert Yard(*known).show(POST, likeness=0.95) == Yard().show(POST, likeness=0.95) is not None
    assert Yard(*known).show(POST) is None


def test_a_damaged_lesson_is_passed_over():
    damaged = replace(lesson(unix_s=1), close_up=replace(lesson().close_up, jpeg=b"torn"))
    assert Yard(damaged, lesson()).learner.in_force == 1


def test_no_lesson_is_in_force_before_the_people_are_known():
    learner = Yard().learner
    learner.teach([lesson(), lesson(ELSEWHERE, teaches="allowed_person")])
    learner.study(1)
    assert (learner.in_force, learner.is_studying) == (0, True)


def test_someone_who_walked_in_stays_whatever_is_said_of_them():
    yard = Yard()
    yard.show(walking_from(np.subtract(POST, [144, 0, 144, 0])), person=3, foreground=0.6)
    yard.teach(lesson())
    assert yard.show(POST, 20, person=-1) == 0
    assert len(yard.learner.take_seen()) == 1


def test_only_those_who_plainly_walked_are_sampled():
    still, doubtful = Yard(), Yard()
    still.show(POST, person=5, foreground=0.6)
    doubtful.show(walking_from(POST), 3, foreground=0.6)
    assert still.learner.take_seen() == doubtful.learner.take_seen() == []


def test_the_work_is_bounded_and_what_cannot_be_compared_alarms():
    yard = Yard(lesson())
    assert yard.show([box_at(50 + 100 * x, 150 + 150 * y) for x in range(9) for y in range(4)], 0.6) is not None
    assert yard.passes <= 1 + MAX_SAVED_COMPARISONS + 0.6 * COMPARISONS_PER_S
    alone = Yard(lesson())
    alone.show(POST, 20)
    alone.teach(lesson())
    assert alone.passes <= 14


def test_a_close_up_keeps_its_box_at_any_place_and_size():
    random = np.random.default_rng(0)
    for _ in range(30):
        size_px = tuple(random.choice([(321, 243), (1280, 720), (2560, 1440)]).tolist())
        corner = random.uniform(0, 0.8, 2)
        box = np.concatenate([corner, corner + random.uniform(0.1, 0.6, 2)])
        frame = Frame.from_pixels(1, 0, paint([box * np.tile(size_px, 2)], size_px))
        opened, xyxy = CloseUp.cut(frame, tuple(box)).opened()
        rows, columns = np.nonzero(opened.rgb(opened.size_px)[..., 0] > 155)
        assert [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1] == pytest.approx(xyxy, abs=2)
        assert max(opened.size_px) <= 230


@pytest.mark.parametrize("box", [(0.5, 0.5, 0.505, 0.51), (1.1, 0.2, 1.3, 0.6), (0.5, 0.5, 0.4, 0.9), (math.nan,) * 4])
def test_a_speck_or_a_box_outside_the_picture_teaches_nothing(box):
    assert CloseUp.cut(frame_of([], 1), box) is None
