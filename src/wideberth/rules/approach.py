"""Early warning: who is about to enter which zone."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from statistics import median

import numpy as np

from wideberth.core.event import Event
from wideberth.core.track import Track
from wideberth.geometry.polygons import Polygons

URGENCY, NEEDED_CHANCE = (0.68, 0.9), (0.5, 0.95)
"""The share of a person's likely paths that must enter in time, by the share of `warn_seconds` that is left.

With time in hand, waiting costs nothing and many people turn away. Near the edge, waiting costs the warning.
"""
HOLD_CHANCE = 0.3
TURNING = 0.14
"""How far a path strays over the seconds ahead, as a share of the speed."""
ERROR_SHARE = 0.5
MIN_SPEED = 0.1
"""Body heights a second. Slower than this, a velocity is mostly the box's jitter."""
MAX_SPEED_ERROR = 0.35
REACH_SHARE = 1.3
"""A zone that is further than this many times the way covered in `warn_seconds` is not looked into."""
REARM_S = 2.5
"""A person is warned of again only after their path has stayed off the zone for this long."""
PATHS = 15
# A spiral of points that stands for a two-dimensional normal distribution, so that no result rests on chance.
_RADII = np.sqrt(-2 * np.log(1 - (np.arange(PATHS // 2) + 0.5) / (PATHS // 2)))
_ANGLES = np.arange(PATHS // 2) * np.pi * (3 - 5**0.5)
_HALF = _RADII[:, None] * np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_SPREAD = np.concatenate([np.zeros((1, 2)), _HALF, -_HALF])
_LEAD_X, _LEAD_Y = np.sort(_SPREAD, axis=0)[-math.ceil(HOLD_CHANCE * PATHS)].tolist()
"""Along each axis, too few paths to matter stray further than this."""


class Approaches:
    def __init__(self, names: Sequence[str], polygons: Polygons, warn_seconds: Sequence[float]) -> None:
        self._names, self._polygons, self._warn_s = names, polygons, warn_seconds
        self._longest_reach_s = REACH_SHARE * max(warn_seconds, default=0.0)
        self._heading_in_s: dict[tuple[int, int], float] = {}
        """For each track and zone with a warning out, when the track was last heading in."""

    def inherit(self, before: Approaches, zones: dict[int, int]) -> None:
        """Keep the warnings that are out. `zones` leads from its zones to these."""
        self._heading_in_s = {
            (track, zones[zone]): at_s for (track, zone), at_s in before._heading_in_s.items() if zone in zones
        }

    def warned_zones(self) -> set[int]:
        return {zone for _, zone in self._heading_in_s}

    def update(
        self,
        tracks: Sequence[Track],
        depths_px: list[list[float]],
        would_alarm: Callable[[Track, int], bool],
        time_s: float,
    ) -> list[Event]:
        self._heading_in_s = {key: at_s for key, at_s in self._heading_in_s.items() if time_s - at_s < REARM_S}
        pairs: list[tuple[Track, int]] = []
        rows: list[float] = []
        for track, depths in zip(tracks, depths_px, strict=True):
            speed, (error_x, error_y) = math.hypot(*track.velocity_px_s), track.speed_error_px_s
            reach_px = speed * self._longest_reach_s
            near = [zone for zone, depth_px in enumerate(depths) if -reach_px < depth_px < 0]
            if not (near and _is_walking(track, speed)):
                continue
            # Ground is foreshortened up the picture, so a turn moves the feet less that way.
            spread_x = math.hypot(ERROR_SHARE * error_x, TURNING * speed)
            spread_y = math.hypot(ERROR_SHARE * error_y, TURNING * speed * 0.5)
            row = *self._polygons.nearest_in_picture(track.foot_xy), *track.velocity_px_s, spread_x, spread_y
            for zone in self._ahead(near, *row):
                if -depths[zone] < speed * REACH_SHARE * self._warn_s[zone] and would_alarm(track, zone):
                    pairs.append((track, zone))
                    rows += row
        if not pairs:
            return []
        table, events = np.array(rows).reshape(-1, 3, 2), []
        paths = table[:, 1:2] + table[:, 2:] * _SPREAD
        entering_s = self._polygons.steps_to_edge([zone for _, zone in pairs], table[:, 0], paths).tolist()
        for (track, zone), times_s in zip(pairs, entering_s, strict=True):
            entries_s, warn_s = sorted(times_s), self._warn_s[zone]
            chance = bisect_right(entries_s, warn_s) / PATHS
            if chance < HOLD_CHANCE:
                continue
            if (track.id, zone) not in self._heading_in_s:
                if chance < _needed_chance(entries_s[PATHS // 3] / warn_s):
                    continue
                entry_s = median(filter(math.isfinite, entries_s))
                events.append(Event.about(track, "approach", time_s, zone=self._names[zone], seconds_to_entry=entry_s))
            self._heading_in_s[track.id, zone] = time_s
        return events

    def _ahead(
        self, zones: list[int], x: float, y: float, along_x: float, along_y: float, spread_x: float, spread_y: float
    ) -> list[int]:
        """Those whose bounding boxes enough of the paths could reach in time. Most zones nearby are not."""
        stray_x, stray_y = _LEAD_X * spread_x, _LEAD_Y * spread_y
        leftward, rightward = min(along_x - stray_x, 0.0), max(along_x + stray_x, 0.0)
        upward, downward = min(along_y - stray_y, 0.0), max(along_y + stray_y, 0.0)
        ahead = []
        for zone in zones:
            (x1, y1, x2, y2), warn_s = self._polygons.bounds_xyxy[zone], self._warn_s[zone]
            is_across = x + leftward * warn_s <= x2 and x + rightward * warn_s >= x1
            if is_across and y + upward * warn_s <= y2 and y + downward * warn_s >= y1:
                ahead.append(zone)
        return ahead


def _needed_chance(left_share: float) -> float:
    ease = min(max((left_share - URGENCY[0]) / (URGENCY[1] - URGENCY[0]), 0.0), 1.0)
    return NEEDED_CHANCE[0] + ease * (NEEDED_CHANCE[1] - NEEDED_CHANCE[0])


def _is_walking(track: Track, speed_px_s: float) -> bool:
    """Whether its velocity says where it is going."""
    is_steady = (
        speed_px_s > MIN_SPEED * track.height_px and track.speed_error_px_s[0] < MAX_SPEED_ERROR * track.height_px
    )
    return is_steady and track.is_probable and not track.feet_cut_off
