"""Deciding that feet have really gone into a zone, and not just flickered over its edge."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from wideberth.core.track import Point, Track
from wideberth.geometry.polygons import Polygons

CONFIRM_S = 0.09
PLAINLY_INSIDE = 0.1
"""Body heights. A new track this deep needs no second look: it has had several to be confirmed at all."""
MAX_UNSEEN_S = 0.9
"""An entry is still believed of someone who has been hidden for this long."""


class _Stand(NamedTuple):
    foot_xy: Point
    depths_px: list[float]


class _Touch(NamedTuple):
    since_s: float
    before: _Stand


class Entries:
    """A track touches a zone while it is inside, or while the zone lies between it and where it last stood clear.

    Touching at two looks in a row is an entry. So a runner who is before a thin zone at one look and past it at the
    next has entered, and a foot that jumps over an edge and straight back has not.
    """

    def __init__(self, polygons: Polygons, min_confidences: Sequence[float]) -> None:
        self._polygons, self._min_confidences = polygons, min_confidences
        self._stands: dict[int, _Stand] = {}
        self._touches: dict[int, dict[int, _Touch]] = {}
        """By track and zone."""
        self.pending: list[int] = []
        """The tracks whose entry the next look may confirm."""

    def update(
        self,
        tracks: Sequence[Track],
        depths_px: list[list[float]],
        may_enter: Callable[[Track, int], bool],
        time_s: float,
    ) -> list[tuple[Track, int]]:
        """The tracks and zones of confirmed entries."""
        last, earlier = self._stands, self._touches
        self._stands, self._touches, self.pending, entered = {}, {}, [], []
        for track, depths in zip(tracks, depths_px, strict=True):
            now = self._stands[track.id] = _Stand(track.foot_xy, depths)
            before = last.get(track.id, now)
            least_px, touched = -math.dist(now.foot_xy, before.foot_xy), earlier.get(track.id, {})
            for zone in [zone for zone, depth_px in enumerate(depths) if depth_px >= least_px or zone in touched]:
                if not may_enter(track, zone):
                    continue
                depth_px, touch = depths[zone], touched.get(zone) or _Touch(time_s, before)
                if track.confidence < self._min_confidences[zone]:
                    if depth_px > 0:  # kept, so that the alarm comes as soon as the track is believed
                        self._touches.setdefault(track.id, {})[zone] = touch
                elif depth_px > 0 or (not track.lying and self._came_through(zone, touch.before, now)):
                    at_once = before is now and depth_px > PLAINLY_INSIDE * track.height_px
                    if (at_once or time_s - touch.since_s >= CONFIRM_S) and track.unseen_s <= MAX_UNSEEN_S:
                        entered.append((track, zone))
                    else:
                        self._touches.setdefault(track.id, {})[zone] = touch
                        self.pending.append(track.id)
        return entered

    def _came_through(self, zone: int, before: _Stand, now: _Stand) -> bool:
        clearance_px = -before.depths_px[zone] - now.depths_px[zone]
        if before.depths_px[zone] > 0 or math.dist(before.foot_xy, now.foot_xy) < clearance_px:
            return False
        step = np.subtract(now.foot_xy, before.foot_xy)
        start = before.foot_xy + 1e-6 * step  # stepping off the very edge is no way through
        return bool(self._polygons.steps_to_edge([zone], start[None], step[None, None]) <= 1)
