"""Which tracks get a second look, and when."""

import math
from weakref import WeakKeyDictionary

import numpy as np

from wideberth.core.frame import Frame
from wideberth.core.track import MIN_CONFIDENCE, UPRIGHT_ASPECT
from wideberth.perception.second_look import SecondLook
from wideberth.perception.track.realness import Evidence, Fitted
from wideberth.perception.track.tracker import Tracker
from wideberth.perception.track.tracklet import Tracklet

WORTH_ASKING = 0.05
"""The chance, by the detector alone, under which a newcomer is not looked at again."""
FIRST_WAIT_S, POSTURE_WAIT_S, DOUBT_WAIT_S, LONGEST_WAIT_S = 0.09, 0.5, 1.0, 8.0
LOOKS_PER_S, MAX_SAVED_LOOKS, MAX_LOOKS_AT_ONCE = 12.0, 100.0, 25
LEAST_CHANCE, SURE_CHANCE = 0.33, 0.93
OPINIONS_PER_S, MAX_SAVED_OPINIONS = 1.0, 16.0
FIRST_OPINION_WAIT_S, DOWN_OPINION_WAIT_S = 0.35, 3.0


def is_in_doubt(evidence: Evidence, fitted: Fitted) -> bool:
    """Whether the large network could decide if a newcomer counts. The small one alone never overrules the detector."""
    chance, alone = (fitted.chance(evidence, has_verdict=has_verdict) for has_verdict in (True, False))
    return chance > LEAST_CHANCE if alone <= LEAST_CHANCE else chance < SURE_CHANCE


class Verification:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self.wants_workers = False
        """Whether a zone lets them in. Only the large network is trusted to know one."""
        self._aspects: WeakKeyDictionary[Tracklet, float] = WeakKeyDictionary()
        """At the latest verdict."""
        self._next_opinion_s: WeakKeyDictionary[Tracklet, tuple[float, float]] = WeakKeyDictionary()
        """When, and after what wait."""
        self._allowance, self._opinions, self._time_s = MAX_SAVED_LOOKS, MAX_SAVED_OPINIONS, 0.0

    def ask(self, second_look: SecondLook, frame: Frame) -> None:
        """The likeliest first, since a camera has only so many looks a second."""
        time_s, step_s = frame.time_s, max(frame.time_s - self._time_s, 0)
        self._allowance = min(self._allowance + LOOKS_PER_S * step_s, MAX_SAVED_LOOKS)
        self._opinions, self._time_s = min(self._opinions + OPINIONS_PER_S * step_s, MAX_SAVED_OPINIONS), time_s
        due = [it for it in self._tracker.tracklets if it.seen_s == time_s and time_s - it.judged_s >= self._wait_s(it)]
        urgencies = {
            it: 0.6 if it.is_plain else self._tracker.fitted.chance(it.evidence, has_verdict=False) for it in due
        }
        for tracklet in sorted(due, key=urgencies.__getitem__, reverse=True)[:MAX_LOOKS_AT_ONCE]:
            # The last of the allowance is kept for those who are likely to be people.
            kept = 1 if urgencies[tracklet] > 0.5 else MAX_SAVED_LOOKS / 4
            if urgencies[tracklet] < WORTH_ASKING or self._allowance < kept:
                break
            self._allowance -= 1
            tracklet.hear(second_look.judge(frame, np.array(tracklet.xyxy)), time_s)
            self._aspects[tracklet] = _aspect(tracklet)

        for tracklet in self._tracker.tracklets:
            if tracklet.seen_s == time_s and tracklet.verdicts:
                self._ask_the_large(second_look, tracklet, frame)

    def _ask_the_large(self, second_look: SecondLook, tracklet: Tracklet, frame: Frame) -> None:
        is_down = tracklet.is_plain and (tracklet.is_held or tracklet.is_wide)
        is_wanted = is_down or (self.wants_workers and tracklet.is_plain and not tracklet.hidden)
        if tracklet.is_plain and not is_wanted:
            self._next_opinion_s.pop(tracklet, None)
            return
        due_s, wait_s = self._next_opinion_s.get(tracklet, (-math.inf, FIRST_OPINION_WAIT_S))
        if frame.time_s < due_s:
            return
        evidence, fitted = tracklet.evidence, self._tracker.fitted
        chance = fitted.chance(evidence, has_verdict=True)
        # The last of the allowance is kept for the fallen, and for those who would otherwise count unasked.
        is_urgent = is_down or (chance >= MIN_CONFIDENCE["normal"] and not tracklet.opinions)
        if self._opinions >= (1 if is_urgent else MAX_SAVED_OPINIONS / 2) and (
            is_wanted or is_in_doubt(evidence, fitted)
        ):
            self._opinions -= 1
            tracklet.hear_opinion(second_look.opinion(frame, np.array(tracklet.xyxy)), frame.time_s)
            longest_s = DOWN_OPINION_WAIT_S if is_down else LONGEST_WAIT_S if is_wanted else 4 * LONGEST_WAIT_S
            self._next_opinion_s[tracklet] = frame.time_s + wait_s, min(2 * wait_s, longest_s)

    def _wait_s(self, tracklet: Tracklet) -> float:
        """It doubles with each verdict, up to a limit that depends on what is in doubt."""
        if tracklet.sightings < 2:
            return math.nan  # which no time reaches
        doubled_s, aspect = FIRST_WAIT_S * 2 ** min(tracklet.verdict_count - 1, 10), _aspect(tracklet)
        if not tracklet.is_plain:
            return min(doubled_s, LONGEST_WAIT_S if tracklet.is_fixture else DOUBT_WAIT_S)
        if tracklet.hidden and aspect == UPRIGHT_ASPECT:
            return math.nan
        if abs(math.log(aspect / self._aspects.get(tracklet, aspect))) > 0.25:
            return POSTURE_WAIT_S
        if tracklet.is_held or aspect > UPRIGHT_ASPECT:
            return min(doubled_s, 2 * POSTURE_WAIT_S)
        return min(4 * doubled_s, LONGEST_WAIT_S if tracklet.confidence >= MIN_CONFIDENCE["low"] else DOUBT_WAIT_S)


def _aspect(tracklet: Tracklet) -> float:
    """Width over height, with all upright boxes alike."""
    x1, y1, x2, y2 = tracklet.xyxy
    return max((x2 - x1) / max(y2 - y1, 1.0), UPRIGHT_ASPECT)
