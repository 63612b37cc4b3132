"""Early warning: who is about to enter which zone."""

from collections.abc import Sequence

import numpy as np

from wideberth.core.event import Event
from wideberth.core.track import Track
from wideberth.geometry.polygons import Polygons

URGENCY, NEEDED_CHANCE = (0.6, 0.85), (0.5, 0.95)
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
REARM_S = 2.5
"""A person is warned of again only after their path has stayed off the zone for this long."""
PATHS = 15
# A spiral of points that stands for a two-dimensional normal distribution, so that no result rests on chance.
_RADII = np.sqrt(-2 * np.log(1 - (np.arange(PATHS // 2) + 0.5) / (PATHS // 2)))
_ANGLES = np.arange(PATHS // 2) * np.pi * (3 - 5**0.5)
_HALF = _RADII[:, None] * np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_SPREAD = np.concatenate([np.zeros((1, 2)), _HALF, -_HALF])


class Approaches:
    def __init__(self, names: Sequence[str], polygons: Polygons, warn_seconds: Sequence[float]) -> None:
        self._names, self._polygons, self._warn_s = names, polygons, np.array(warn_seconds, float)
        self._heading_in_s: dict[tuple[int, int], float] = {}
        """For each track and zone with a warning out, when the track was last heading in."""

    def inherit(self, before: "Approaches", zones: dict[int, int]) -> None:
        """Keep the warnings that are out. `zones` leads from its zones to these."""
        self._heading_in_s = {
            (track, zones[zone]): at_s for (track, zone), at_s in before._heading_in_s.items() if zone in zones
        }

    def warned_zones(self) -> set[int]:
        return {zone for _, zone in self._heading_in_s}

    def update(self, tracks: Sequence[Track], depths_px: np.ndarray, watched: np.ndarray, time_s: float) -> list[Event]:
        """`watched` marks the pairs of track and zone for which an entry would raise an alarm."""
        self._heading_in_s = {key: at_s for key, at_s in self._heading_in_s.items() if time_s - at_s < REARM_S}
        if not tracks:
            return []
        table = np.array(
            [
                (*t.foot_xy, *t.velocity_px_s, *t.speed_error_px_s, t.height_px, t.feet_cut_off, t.unseen_s)
                for t in tracks
            ]
        )
        feet, velocities, errors, heights = table[:, :2], table[:, 2:4], table[:, 4:6], table[:, 6]
        speeds = np.hypot(*velocities.T)
        walking = (speeds > MIN_SPEED * heights) & (errors[:, 0] < MAX_SPEED_ERROR * heights) & (table[:, 7] == 0)
        in_reach = (depths_px < 0) & (-depths_px < 1.3 * speeds[:, None] * self._warn_s)
        rows, zones = np.nonzero(watched & in_reach & walking[:, None])
        if not len(rows):
            return []
        # Ground is foreshortened up the picture, so a turn moves the feet less that way.
        spreads = np.hypot(ERROR_SHARE * errors, TURNING * speeds[:, None] * [1.0, 0.5])
        paths = velocities[:, None] + spreads[:, None] * _SPREAD
        entries_s = self._polygons.steps_to_edge(zones, feet[rows], paths[rows])
        chances = (entries_s <= self._warn_s[zones, None]).mean(1)
        likely_s = np.sort(entries_s, axis=1)[:, PATHS // 3]
        needed = np.interp(likely_s / self._warn_s[zones], URGENCY, NEEDED_CHANCE)
        events = []
        for index in np.flatnonzero(chances >= HOLD_CHANCE):
            track, zone = tracks[rows[index]], int(zones[index])
            if (track.id, zone) not in self._heading_in_s:
                if chances[index] < needed[index]:
                    continue
                entry_s = float(np.median(entries_s[index][np.isfinite(entries_s[index])]))
                events.append(Event.about(track, "approach", time_s, zone=self._names[zone], seconds_to_entry=entry_s))
            self._heading_in_s[track.id, zone] = time_s
        return events
