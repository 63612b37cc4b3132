"""Someone who vanishes in mid-picture, while their place stays changed, is still there."""

import math
from weakref import WeakKeyDictionary

import numpy as np

from wideberth.perception.roi.background import Background
from wideberth.perception.track.tracker import Tracker
from wideberth.perception.track.tracklet import Tracklet

HOLD_AFTER_S = 0.3
DENIED_HOLD_S = 10.0
"""A changed place in which the second look plainly sees no one, such as a door left open, is let go after this."""
LONGEST_HOLD_S = 3600.0
"""With no word at all from the detector or the second look."""


class Holding:
    def __init__(self, tracker: Tracker, background: Background) -> None:
        self._tracker, self._background = tracker, background
        self._hidden_s: WeakKeyDictionary[Tracklet, float] = WeakKeyDictionary()

    def hold_the_vanished(self) -> None:
        tracker = self._tracker
        for row, tracklet in enumerate(tracker.tracklets):
            if tracklet.is_plain and tracker.time_s - tracklet.last.time_s >= HOLD_AFTER_S and self._may_hold(tracklet):
                others = [it is not tracklet and it.id > 0 and it.seen_s == tracker.time_s for it in tracker.tracklets]
                found = np.array(tracklet.last.xyxy)  # and never the held box, which could then wander
                body = self._background.resting_body(found, tracklet.last.time_s, tracker.boxes()[others])
                if body is None:
                    continue
                # A narrow change is the part of them that shows, and a wide one is someone on the ground.
                width, height = body[2:] - body[:2]
                if width > max(height, 0.35 * tracklet.last.size_px):
                    tracker.hold(row, body)
                elif tracker.time_s - tracklet.last.time_s > tracker.settings.sought_s:  # or they may be walking on
                    is_most_of_them = width * height > 0.4 * (found[2:] - found[:2]).prod()
                    tracker.hold(row, body if is_most_of_them else found)

    def _may_hold(self, tracklet: Tracklet) -> bool:
        time_s, found_s = self._tracker.time_s, tracklet.last.time_s
        if tracklet.hidden and not tracklet.is_held and not tracklet.is_lying:
            self._hidden_s[tracklet] = time_s
        if self._hidden_s.get(tracklet, -math.inf) > found_s:  # someone else explains it
            return False
        is_denied = tracklet.judged_s - max(tracklet.undenied_s, found_s) > DENIED_HOLD_S
        return not is_denied and time_s - max(tracklet.supported_s, found_s) <= LONGEST_HOLD_S
