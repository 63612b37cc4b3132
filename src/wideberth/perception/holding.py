"""Someone who vanishes in mid-picture, while their place stays changed, is still there."""

import math
from weakref import WeakKeyDictionary

import numpy as np

from wideberth.core.detections import Detections
from wideberth.geometry.boxes import grown, shares_within
from wideberth.perception.roi.background import Background
from wideberth.perception.track.tracker import Tracker
from wideberth.perception.track.tracklet import Tracklet

HOLD_AFTER_S, SURE_SCORE = 0.3, 0.7
DENIED_HOLD_S = 10.0
"""A changed place in which the second look plainly sees no one, such as a door left open, is let go after this."""
LONGEST_HOLD_S = 3600.0
"""With no word at all from the detector or the second look."""


class Holding:
    def __init__(self, tracker: Tracker, background: Background) -> None:
        self._tracker, self._background = tracker, background
        self._bodies: dict[Tracklet, np.ndarray] = {}
        self._hidden_s: WeakKeyDictionary[Tracklet, float] = WeakKeyDictionary()

    def unexplained(self, found: Detections) -> Detections:
        """Without the weak boxes on someone who lies still. They are of a limb, or of the body and the floor around."""
        tracker, self._bodies = self._tracker, {}
        for tracklet in tracker.tracklets:
            is_down = (
                tracklet.is_present and tracklet.is_wide and (tracklet.is_held or tracklet.last.score < SURE_SCORE)
            )
            if is_down and self._may_hold(tracklet) and (body := self._body(tracklet)) is not None:
                self._bodies[tracklet] = body
            tracklet.lies_still = tracklet in self._bodies
        if not (self._bodies and len(found)):
            return found
        bodies = np.array(list(self._bodies.values()))
        shared = np.maximum(shares_within(found.xyxy, bodies), shares_within(bodies, found.xyxy).T).max(1)
        return found[(shared < 0.6) | (found.scores >= SURE_SCORE)]

    def hold_the_vanished(self) -> None:
        tracker = self._tracker
        for row, tracklet in enumerate(tracker.tracklets):
            lost_s = tracklet.looked_s - tracklet.last.time_s
            body = self._bodies.get(tracklet) if lost_s else None
            if body is None and tracklet.is_present and lost_s >= HOLD_AFTER_S and self._may_hold(tracklet):
                body = self._body(tracklet)
            if body is None:
                continue
            # A wide change is someone on the ground, unless it is only what shows of them where they stood.
            (width, height), found = body[2:] - body[:2], np.array(tracklet.last.xyxy)
            is_most_of_them = width * height > 0.4 * (found[2:] - found[:2]).prod()
            reaches_out = shares_within(body[None], grown(found[None], 0.08)).item() < 0.85
            if width > max(height, 0.35 * tracklet.last.size_px) and (is_most_of_them or reaches_out):
                tracker.hold(row, body)
            elif lost_s > tracker.settings.sought_s or tracklet in self._bodies:  # or else they may be walking on
                tracker.hold(row, body if is_most_of_them else found)

    def _body(self, tracklet: Tracklet) -> np.ndarray | None:
        """Always from the last box found, so that a held one cannot wander."""
        tracker = self._tracker
        others = [it is not tracklet and it.is_probable and it.is_seen for it in tracker.tracklets]
        size_px, last = max(tracklet.last.size_px, tracklet.upright_px), tracklet.last
        body = self._background.resting_body(np.array(last.xyxy), size_px, last.time_s, tracker.boxes()[others])
        if body is None and tracklet.is_held and self._background.has_stayed(np.array(tracklet.xyxy)):
            return np.array(tracklet.xyxy)
        return body if body is not None and (body[2:] - body[:2]).max() >= tracker.small_px / 2 else None

    def _may_hold(self, tracklet: Tracklet) -> bool:
        time_s, found_s = self._tracker.time_s, tracklet.last.time_s
        if tracklet.hidden and not tracklet.is_held and not tracklet.is_lying:
            self._hidden_s[tracklet] = time_s
        if self._hidden_s.get(tracklet, -math.inf) > found_s:  # someone else explains it
            return False
        is_denied = tracklet.judged_s - max(tracklet.undenied_s, found_s) > DENIED_HOLD_S
        return not is_denied and time_s - max(tracklet.supported_s, found_s) <= LONGEST_HOLD_S
