"""What one camera has learnt from verdicts: it doubts whatever looks like a thing that was said not to be a person.

No weight is fitted, since one wrong label would then move every answer. A lesson reaches only what looks very like it,
and more like it than like anyone whom the camera has confirmed. Taking it away leaves no trace.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from weakref import WeakKeyDictionary, WeakSet

import numpy as np

from wideberth.core.frame import Frame
from wideberth.core.lesson import CloseUp, Lesson, in_shares
from wideberth.core.track import MIN_CONFIDENCE, Box
from wideberth.geometry.boxes import pairwise_iou
from wideberth.perception.second_look import bundled_second_look, square_around
from wideberth.perception.track.tracker import Tracker
from wideberth.perception.track.tracklet import Tracklet

SAME_SPOT_IOU = 0.3
AT_SPOT_LIKENESS, ELSEWHERE_LIKENESS, TWIN_LIKENESS = 0.85, 0.9, 0.92
"""Cosines between features, at which one lesson counts. They belong to the second look's weights."""
BACKED_LIKENESS = 0.75
"""It is enough where lessons agree, or where the track has matched before and has since turned or moved."""
APART_S = 10.0
"""Verdicts agree only if they are on different moments: one person can alarm several zones at once."""
PEOPLES_MARGIN = 0.03
"""By which a box must be more like a lesson than like any confirmed person."""
SURE_LOG_ODDS, UNSURE_LOG_ODDS = 2.0, 1.0
"""Of the second look. Above the first only a fixture's twin is doubted, and above the second nothing off its spot."""
DOUBT_LOG_ODDS, FIXTURE_DOUBT_LOG_ODDS = 3.0, 12.0
"""The first is outweighed by walking, standing out from the background, and a good score."""
FIRST_WAIT_S, LONGEST_WAIT_S, STILL_IOU = 0.19, 2.0, 0.7
COMPARISONS_PER_S, MAX_SAVED_COMPARISONS = 20.0, 20.0
SAMPLE_EVERY_S, QUICK_SAMPLES, LATER_SAMPLE_EVERY_S = 2.0, 32, 300.0

Features = Callable[[np.ndarray], np.ndarray]
"""From a crop, as `square_around` gives it, to a vector."""


@dataclass(slots=True)
class _Comparison:
    time_s: float
    wait_s: float
    box: Box
    was_fixture: bool
    features: np.ndarray | None


class Learner:
    """One thread drives it. It outlives any one `Perception`."""

    def __init__(self, features: Features | None = None) -> None:
        self._features = features or (lambda crop: bundled_second_look().features(crop))
        self._known: dict[Lesson, np.ndarray] = {}
        self._unread: deque[Lesson] = deque()
        self._compared: WeakKeyDictionary[Tracklet, _Comparison] = WeakKeyDictionary()
        self._matched: WeakKeyDictionary[Tracklet, Lesson] = WeakKeyDictionary()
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
        """Each lesson costs one pass of the network."""
        for _ in range(min(at_most, len(self._unread))):
            lesson = self._unread.popleft()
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
            if tracklet.is_plain:
                self._sample(tracklet, frame)
            elif self._things and tracker.fitted.chance(tracklet.evidence, has_verdict=True) >= MIN_CONFIDENCE["high"]:
                self._doubt(tracklet, frame)

    def _doubt(self, tracklet: Tracklet, frame: Frame) -> None:
        box = in_shares(tracklet.last.xyxy, frame.size_px)
        at_spot = pairwise_iou(np.array([box]), self._spots)[0] > SAME_SPOT_IOU
        is_open_anywhere = not tracklet.id and tracklet.verdict.person < UNSURE_LOG_ODDS
        needed = np.where(at_spot, _needed_at_spot(tracklet), ELSEWHERE_LIKENESS if is_open_anywhere else math.inf)
        if np.isinf(needed).all() or (features := self._look(tracklet, box, frame)) is None:
            return
        likeness = self._thing_features @ features
        likeness[likeness < (self._people_features @ features).max() + PEOPLES_MARGIN] = -1
        fits, alike = likeness >= needed, likeness >= BACKED_LIKENESS
        is_that_fixture = tracklet.is_fixture and (fits & at_spot).any()
        if is_open_anywhere and alike.any():
            has_matched = any(self._things[row] == self._matched.get(tracklet) for row in np.flatnonzero(alike))
            if has_matched or np.ptp(self._times_s[alike]) >= APART_S:
                fits |= alike
        if fits.any():
            tracklet.doubt = FIXTURE_DOUBT_LOG_ODDS if is_that_fixture else DOUBT_LOG_ODDS
            lesson = self._things[int(np.where(fits, likeness, -1).argmax())]
            if tracklet not in self._matched:
                self._held.append(lesson.id)
            self._matched[tracklet] = lesson

    def _look(self, tracklet: Tracklet, box: Box, frame: Frame) -> np.ndarray | None:
        """Its features, new or recent. With no time left for new ones there are none, and so there is no doubt."""
        last, wait_s = self._compared.get(tracklet), FIRST_WAIT_S
        if last:
            is_still = pairwise_iou(np.array([box]), np.array([last.box]))[0, 0] > STILL_IOU
            if is_still and last.was_fixture == tracklet.is_fixture:
                wait_s = last.wait_s
            if frame.time_s - last.time_s < wait_s:
                return last.features
        if self._allowance < 1:
            return None
        self._allowance -= 1
        close_up = CloseUp.cut(frame, box)
        features = self._describe(close_up) if close_up else None
        wait_s = min(2 * wait_s, LONGEST_WAIT_S)
        self._compared[tracklet] = _Comparison(frame.time_s, wait_s, box, tracklet.is_fixture, features)
        return features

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

    def _describe(self, close_up: CloseUp) -> np.ndarray:
        features = self._features(square_around(*close_up.opened()))
        return np.asarray(features / max(np.linalg.norm(features), 1e-9))

    def _index(self) -> None:
        self._things = [lesson for lesson in self._known if lesson.teaches == "not_a_person"]
        if self._things:
            self._thing_features = np.array([self._known[lesson] for lesson in self._things])
            self._spots = np.array([lesson.close_up.box for lesson in self._things])
            self._times_s = np.array([lesson.unix_s for lesson in self._things])
            people = [features for lesson, features in self._known.items() if lesson.teaches != "not_a_person"]
            self._people_features = np.array(people or [0 * self._thing_features[0]])


def _needed_at_spot(tracklet: Tracklet) -> float:
    """How like a lesson this track must be where that lesson was given."""
    if tracklet.id and tracklet.has_moved:  # confirmed elsewhere, and only passing
        return math.inf
    if tracklet.verdict.person < SURE_LOG_ODDS:
        return AT_SPOT_LIKENESS
    return TWIN_LIKENESS if tracklet.is_fixture else math.inf  # a poster or a mannequin, or else a person
