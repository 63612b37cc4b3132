"""Deciding that feet have really gone into a zone, and not just flickered over its edge."""

import math
from collections.abc import Sequence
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
    depths_px: np.ndarray


class _Touch(NamedTuple):
    since_s: float
    before: _Stand


class Entries:
    """A track touches a zone while it is inside, or while the zone lies between it and where it last stood clear.

    Touching at two looks in a row is an entry. So a runner who is before a thin zone at one look and past it at the
    next has entered, and a foot that jumps over an edge and straight back has not.
    """

    def __init__(self, polygons: Polygons) -> None:
        self._polygons = polygons
        self._stands: dict[int, _Stand] = {}
        self._touches: dict[tuple[int, int], _Touch] = {}

    @property
    def is_pending(self) -> bool:
        return bool(self._touches)

    def update(
        self, tracks: Sequence[Track], depths_px: np.ndarray, open_to: np.ndarray, time_s: float
    ) -> list[tuple[int, int]]:
        """The rows and zones of confirmed entries, among the pairs that `open_to` marks."""
        last, earlier = self._stands, self._touches
        self._stands = {
            track.id: _Stand(track.foot_xy, depths) for track, depths in zip(tracks, depths_px, strict=True)
        }
        self._touches, entered = {}, []
        touching: dict[int, list[int]] = {}
        for track_id, zone in earlier:
            touching.setdefault(track_id, []).append(zone)
        for row, track in enumerate(tracks):
            now = self._stands[track.id]
            before = last.get(track.id, now)
            near = now.depths_px >= -math.dist(now.foot_xy, before.foot_xy)
            near[touching.get(track.id, [])] = True
            for zone in np.flatnonzero(near & open_to[row]).tolist():
                touch = earlier.get((track.id, zone), _Touch(time_s, before))
                if now.depths_px[zone] > 0 or self._came_through(zone, touch.before, now):
                    at_once = before is now and now.depths_px[zone] > PLAINLY_INSIDE * track.height_px
                    if (at_once or time_s - touch.since_s >= CONFIRM_S) and track.unseen_s <= MAX_UNSEEN_S:
                        entered.append((row, zone))
                    else:
                        self._touches[track.id, zone] = touch
        return entered

    def _came_through(self, zone: int, before: _Stand, now: _Stand) -> bool:
        clearance_px = -before.depths_px[zone] - now.depths_px[zone]
        if before.depths_px[zone] > 0 or math.dist(before.foot_xy, now.foot_xy) < clearance_px:
            return False
        step = np.subtract(now.foot_xy, before.foot_xy)
        return bool(self._polygons.steps_to_edge(np.array([zone]), np.array([before.foot_xy]), step[None, None]) <= 1)
