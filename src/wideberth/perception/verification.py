"""Which tracks get a second look, and which are held where the detector has lost them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from wideberth.core.frame import Frame
from wideberth.core.track import MIN_CONFIDENCE
from wideberth.perception.roi.motion import MotionDetector
from wideberth.perception.second_look import SecondLook
from wideberth.perception.track.tracker import Tracker
from wideberth.perception.track.tracklet import UPRIGHT_ASPECT, Tracklet

WORTH_ASKING = 0.03
"""The chance, by the detector alone, under which a newcomer is not looked at again."""
FIRST_WAIT_S, DOUBT_WAIT_S, POSTURE_WAIT_S, LONGEST_WAIT_S = 0.09, 2.0, 0.5, 8.0
"""The wait doubles with each verdict: up to the second while a track is in doubt, and the last once it is not."""
LOOKS_PER_S, MAX_SAVED_LOOKS, MAX_LOOKS_AT_ONCE = 12.0, 100.0, 25
HOLD_AFTER_S = 0.3
DENYING_LOG_ODDS, DENIED_HOLD_S = -3.0, 10.0
"""A changed place in which the second look plainly sees no one, such as a door left open, is let go after this."""
LONGEST_HOLD_S = 3600.0
"""With no word at all from the detector or the second look."""


@dataclass(slots=True)
class _Record:
    asked_s: float = -math.inf
    wait_s: float = FIRST_WAIT_S / 2
    aspect: float = 0.0
    found_xyxy: Sequence[float] = ()
    hidden_s: float = -math.inf
    undenied_s: float = -math.inf
    supported_s: float = -math.inf


class Verification:
    def __init__(self, tracker: Tracker, motion: MotionDetector) -> None:
        self._tracker, self._motion = tracker, motion
        self._records: WeakKeyDictionary[Tracklet, _Record] = WeakKeyDictionary()
        self._allowance, self._time_s = MAX_SAVED_LOOKS, 0.0

    def hold_the_vanished(self) -> None:
        """Someone who vanishes in mid-picture, while their place stays changed, is still there."""
        tracker = self._tracker
        for row, tracklet in enumerate(tracker.tracklets):
            if not tracklet.is_plain or tracker.time_s - tracklet.last.time_s < HOLD_AFTER_S:
                continue
            record, found_s = self._records.setdefault(tracklet, _Record()), tracklet.last.time_s
            if tracklet.hidden and tracklet.seen_s == found_s and not tracklet.is_lying:
                record.hidden_s = tracker.time_s
            if record.hidden_s > found_s:  # someone else explains it
                continue
            denied = tracklet.verdicts and record.asked_s - max(record.undenied_s, found_s) > DENIED_HOLD_S
            if denied or tracker.time_s - max(record.supported_s, found_s) > LONGEST_HOLD_S:
                continue
            others = [it is not tracklet and it.id > 0 and it.seen_s == tracker.time_s for it in tracker.tracklets]
            if tracklet.seen_s == found_s:  # always from the last box found, so that a held one cannot wander
                record.found_xyxy = tracklet.last.xyxy
            body = self._motion.resting_body(np.array(record.found_xyxy), tracker.boxes()[others])
            if body is not None:
                # A narrow change is the part of them that shows, and a wide one is someone on the ground.
                (width, height), found = body[2:] - body[:2], np.array(record.found_xyxy)
                if width > max(height, 0.35 * (found[2:] - found[:2]).max()):
                    tracker.hold(row, body)
                elif tracker.time_s - found_s > tracker.settings.sought_s:  # until then they may be walking on
                    is_most_of_them = width * height > 0.4 * (found[2:] - found[:2]).prod()
                    tracker.hold(row, body if is_most_of_them else found)

    def ask(self, second_look: SecondLook, frame: Frame) -> None:
        """Newcomers first, and the likeliest of them, since a camera has only so many looks a second."""
        time_s = frame.time_s
        self._allowance = min(self._allowance + LOOKS_PER_S * max(time_s - self._time_s, 0), MAX_SAVED_LOOKS)
        self._time_s = time_s
        due = [(self._urgency(it, time_s), it) for it in self._tracker.tracklets if it.seen_s == time_s]
        due = sorted((pair for pair in due if pair[0] >= WORTH_ASKING), key=lambda pair: -pair[0])
        for urgency, tracklet in due[:MAX_LOOKS_AT_ONCE]:
            # The last of the allowance is kept for those who are likely to be people.
            if self._allowance < (1 if urgency > 0.5 else MAX_SAVED_LOOKS / 4):
                break
            self._allowance -= 1
            verdict, record = second_look.judge(frame, np.array(tracklet.last.xyxy)), self._records[tracklet]
            tracklet.verdicts.append(verdict)
            record.wait_s = POSTURE_WAIT_S / 2 if _has_changed(record, tracklet) and tracklet.id else 2 * record.wait_s
            record.asked_s, record.aspect = time_s, _aspect(tracklet)
            if verdict.person > DENYING_LOG_ODDS:
                record.undenied_s = time_s
            if verdict.person > 0:
                record.supported_s = time_s

    def _urgency(self, tracklet: Tracklet, time_s: float) -> float:
        if tracklet.sightings < 2:
            return 0.0
        record = self._records.setdefault(tracklet, _Record())
        waited_s = time_s - record.asked_s
        is_sure = tracklet.confidence >= MIN_CONFIDENCE["low"]
        if tracklet.is_plain or is_sure:
            is_held, is_wide = tracklet.last.time_s < time_s, _aspect(tracklet) > UPRIGHT_ASPECT
            least_s = POSTURE_WAIT_S if is_wide or is_held else LONGEST_WAIT_S if is_sure else DOUBT_WAIT_S
            wait_s = (
                POSTURE_WAIT_S if _has_changed(record, tracklet) else min(max(record.wait_s, least_s), LONGEST_WAIT_S)
            )
            record.wait_s = min(record.wait_s, LONGEST_WAIT_S)
            return 0.6 if waited_s >= wait_s and (is_wide or not tracklet.hidden) else 0.0
        record.wait_s = min(record.wait_s, LONGEST_WAIT_S if tracklet.is_fixture else DOUBT_WAIT_S)
        if waited_s < record.wait_s:
            return 0.0
        return self._tracker.fitted.chance(tracklet.evidence, has_verdict=False)


def _aspect(tracklet: Tracklet) -> float:
    """Width over height, with all upright boxes alike."""
    x1, y1, x2, y2 = tracklet.last.xyxy
    return max((x2 - x1) / max(y2 - y1, 1.0), UPRIGHT_ASPECT)


def _has_changed(record: _Record, tracklet: Tracklet) -> bool:
    """In posture, since the last verdict."""
    return record.aspect > 0 and abs(math.log(_aspect(tracklet) / record.aspect)) > 0.25
