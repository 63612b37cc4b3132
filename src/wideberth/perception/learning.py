"""What one camera has learnt from verdicts: it doubts whatever looks like a thing that was said not to be a person.

No weight is fitted, since one wrong label would then move every answer. A lesson reaches only what looks very like it,
and more like it than like anyone whom the camera has confirmed. Taking it away leaves no trace.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary, WeakSet

import numpy as np

from wideberth.core.errors import InputError
from wideberth.core.frame import Frame
from wideberth.core.lesson import CloseUp, Lesson, in_shares
from wideberth.core.track import MIN_CONFIDENCE, Box
from wideberth.geometry.boxes import pairwise_iou
from wideberth.perception.second_look import bundled_second_look, square_around
from wideberth.perception.track.tracker import Tracker
from wideberth.perception.track.tracklet import Tracklet

SAME_SPOT_IOU = 0.3
FIXTURE_LIKENESS, ALIKE, TWIN_LIKENESS = 0.85, 0.9, 0.95
"""Cosines between features, at which one lesson counts. They belong to the second look's weights, by which two people
on one camera are typically 0.6 to 0.8 alike, and one pair in a hundred reaches the last."""
AGREED_LIKENESS, KEPT_LIKENESS = 0.85, 0.8
"""Enough where lessons agree, and where the track has matched before and has since turned."""
APART_S = 10.0
"""Verdicts agree only if they are on different moments: one person can alarm several zones at once."""
PEOPLES_MARGIN = 0.03
"""By which a box must be more like a lesson than like any confirmed person."""
UNSURE_LOG_ODDS, SURE_LOG_ODDS = 1.0, 2.0
"""The second look's answer. Above the first, a lesson counts only on its own spot; above the second, only for a
fixture that is its twin."""
RISE_LOG_ODDS = 1.0
"""Someone in front of a thing leaves the features much the same, but raises the answer above the lesson's own."""
DOUBT_LOG_ODDS, FIXTURE_DOUBT_LOG_ODDS = 3.0, 12.0
"""The first is outweighed by walking, standing out from the background, and a good score."""
SETTLED_SIGHTINGS = 4
FIRST_WAIT_S, LONGEST_WAIT_S, STILL_IOU = 0.19, 2.0, 0.7
COMPARISONS_PER_S, MAX_SAVED_COMPARISONS = 20.0, 20.0
SAMPLE_EVERY_S, QUICK_SAMPLES, LATER_SAMPLE_EVERY_S = 2.0, 32, 300.0


class Impression(NamedTuple):
    """What the second look makes of one box."""

    features: np.ndarray
    person: float


def second_look_at(frame: Frame, xyxy: np.ndarray) -> Impression:
    second_look = bundled_second_look()
    return Impression(second_look.features(square_around(frame, xyxy)), second_look.judge(frame, xyxy).person)


@dataclass(slots=True)
class _Comparison:
    time_s: float
    wait_s: float
    box: Box
    was_fixture: bool
    impression: Impression | None


class Learner:
    """One thread drives it. It outlives any one `Perception`."""

    def __init__(self, look_at: Callable[[Frame, np.ndarray], Impression] = second_look_at) -> None:
        self._look_at = look_at
        self._known: dict[Lesson, Impression] = {}
        self._unread: deque[Lesson] = deque()
        self._compared: WeakKeyDictionary[Tracklet, _Comparison] = WeakKeyDictionary()
        self._matched: WeakKeyDictionary[Tracklet, Lesson] = WeakKeyDictionary()
        self._were_fixtures: WeakSet[Tracklet] = WeakSet()
        self._sampled: WeakSet[Tracklet] = WeakSet()
        self._allowance, self._time_s = MAX_SAVED_COMPARISONS, 0.0
        self._samples, self._sampled_s = 0, -math.inf
        self._seen: deque[CloseUp] = deque(maxlen=QUICK_SAMPLES)
        self._held: deque[str] = deque(maxlen=1000)
        self._index()

    @property
    def is_studying(self) -> bool:
        return bool(self._unread)

    @property
    def in_force(self) -> int:
        """How many lessons about what is not a person."""
        return len(self._things)

    def teach(self, lessons: Iterable[Lesson]) -> None:
        """These and no others. One that is gone ends at once, and a new one counts when `study` has reached it."""
        lessons = list(lessons)
        if not any(lesson.teaches == "not_a_person" for lesson in lessons):
            lessons = []
        self._known = {lesson: self._known[lesson] for lesson in lessons if lesson in self._known}
        # People first, so that no lesson is ever in force without them.
        lessons.sort(key=lambda lesson: lesson.teaches == "not_a_person")
        self._unread = deque(lesson for lesson in lessons if lesson not in self._known)
        self._index()

    def study(self, at_most: int) -> None:
        """Each lesson costs a look."""
        for _ in range(min(at_most, len(self._unread))):
            lesson = self._unread.popleft()
            with suppress(InputError):  # a damaged one must not stop the camera
                self._known[lesson] = self._describe(lesson.close_up)
        self._index()

    def take_seen(self) -> list[CloseUp]:
        """People who have plainly walked by since the last call, to be taught back as `plainly_seen`."""
        return [self._seen.popleft() for _ in range(len(self._seen))]

    def take_held(self) -> list[str]:
        """A lesson's id for each track that it has begun to doubt since the last call."""
        return [self._held.popleft() for _ in range(len(self._held))]

    def review(self, tracker: Tracker, frame: Frame) -> None:
        """After the second look and before the tracks are weighed. It sets each one's `doubt`."""
        step_s, self._time_s = max(frame.time_s - self._time_s, 0.0), frame.time_s
        self._allowance = min(self._allowance + COMPARISONS_PER_S * step_s, MAX_SAVED_COMPARISONS)
        for tracklet in tracker.tracklets:
            if tracklet.seen_s != frame.time_s or not tracklet.verdicts:
                continue
            tracklet.doubt = 0.0
            if tracklet.is_fixture and tracklet.sightings >= SETTLED_SIGHTINGS:
                self._were_fixtures.add(tracklet)
            if tracklet.is_plain:
                self._sample(tracklet, frame)
            elif self._things and tracker.fitted.chance(tracklet.evidence, has_verdict=True) >= MIN_CONFIDENCE["high"]:
                self._doubt(tracklet, frame)

    def _doubt(self, tracklet: Tracklet, frame: Frame) -> None:
        """A fixture shows what was always there, so it hides nobody new. Anything else may, and is doubted far less."""
        box, person = in_shares(tracklet.last.xyxy, frame.size_px), tracklet.verdict.person
        at_spot = pairwise_iou(np.array([box]), self._spots)[0] > SAME_SPOT_IOU
        is_unproven = not tracklet.id or tracklet in self._matched
        is_open = is_unproven and person < (SURE_LOG_ODDS if at_spot.any() else UNSURE_LOG_ODDS)
        if not (is_open or (tracklet.is_fixture and at_spot.any())) or not (seen := self._look(tracklet, box, frame)):
            return
        likeness, person = self._thing_features @ seen.features, max(person, seen.person)
        likeness[likeness < (self._people_features @ seen.features).max() + PEOPLES_MARGIN] = -1
        is_sure = person >= SURE_LOG_ODDS  # a poster or a mannequin, or else a person
        fits = at_spot & tracklet.is_fixture & (likeness >= (TWIN_LIKENESS if is_sure else FIXTURE_LIKENESS))
        doubt = FIXTURE_DOUBT_LOG_ODDS
        if not fits.any() and is_open and not is_sure:
            likeness[seen.person > self._answers + RISE_LOG_ODDS] = -1
            fits, doubt = at_spot & (likeness >= TWIN_LIKENESS), DOUBT_LOG_ODDS
            if person < UNSURE_LOG_ODDS:
                fits |= self._fitting(tracklet, likeness)
        if fits.any():
            lesson = self._things[int(np.where(fits, likeness, -1).argmax())]
            if tracklet not in self._matched:
                self._held.append(lesson.id)
            tracklet.doubt, self._matched[tracklet] = doubt, lesson

    def _fitting(self, tracklet: Tracklet, likeness: np.ndarray) -> np.ndarray:
        """The lessons that bear on a track wherever it is."""
        if tracklet in self._were_fixtures and not tracklet.is_fixture:  # someone may have stepped in front of it
            return likeness >= TWIN_LIKENESS
        agreeing = likeness >= AGREED_LIKENESS
        if agreeing.any() and np.ptp(self._times_s[agreeing]) >= APART_S:
            return agreeing
        matched = self._matched.get(tracklet)
        return np.asarray(likeness >= [KEPT_LIKENESS if lesson == matched else ALIKE for lesson in self._things])

    def _look(self, tracklet: Tracklet, box: Box, frame: Frame) -> Impression | None:
        """A new one, or a recent one. With no time left for a new one there is none, and so there is no doubt."""
        last, wait_s = self._compared.get(tracklet), FIRST_WAIT_S
        if last:
            is_still = pairwise_iou(np.array([box]), np.array([last.box]))[0, 0] > STILL_IOU
            if is_still and last.was_fixture == tracklet.is_fixture:
                wait_s = last.wait_s
            if frame.time_s - last.time_s < wait_s:
                return last.impression
        if self._allowance < 1:
            return None
        self._allowance -= 1
        close_up = CloseUp.cut(frame, box)
        impression = self._describe(close_up) if close_up else None
        wait_s = min(2 * wait_s, LONGEST_WAIT_S)
        self._compared[tracklet] = _Comparison(frame.time_s, wait_s, box, tracklet.is_fixture, impression)
        return impression

    def _sample(self, tracklet: Tracklet, frame: Frame) -> None:
        """One close-up of each person, at first of many and then of a few."""
        every_s = SAMPLE_EVERY_S if self._samples < QUICK_SAMPLES else LATER_SAMPLE_EVERY_S
        if 0 <= frame.time_s - self._sampled_s < every_s or tracklet in self._sampled:
            return
        is_in_view = tracklet.last.time_s == frame.time_s and not tracklet.hidden
        is_plainly_seen = is_in_view and tracklet.walked >= 1 and tracklet.verdict.person >= SURE_LOG_ODDS
        if is_plainly_seen and (close_up := CloseUp.cut(frame, in_shares(tracklet.last.xyxy, frame.size_px))):
            self._seen.append(close_up)
            self._sampled.add(tracklet)
            self._samples, self._sampled_s = self._samples + 1, frame.time_s

    def _describe(self, close_up: CloseUp) -> Impression:
        features, person = self._look_at(*close_up.opened())
        return Impression(features / max(np.linalg.norm(features), 1e-9), person)

    def _index(self) -> None:
        self._things = [lesson for lesson in self._known if lesson.teaches == "not_a_person"]
        if self._things:
            self._thing_features = np.array([self._known[lesson].features for lesson in self._things])
            self._answers = np.array([self._known[lesson].person for lesson in self._things])
            self._spots = np.array([lesson.close_up.box for lesson in self._things])
            self._times_s = np.array([lesson.unix_s for lesson in self._things])
            people = [it.features for lesson, it in self._known.items() if lesson.teaches != "not_a_person"]
            self._people_features = np.array(people or [0 * self._thing_features[0]])
