"""Directed lines of finite length, and how many people and vehicles cross them each way."""

import math
from dataclasses import dataclass

import numpy as np

from wideberth.core.event import Event
from wideberth.core.observation import Observation
from wideberth.core.result import Counts, Judgement
from wideberth.core.track import Track
from wideberth.geometry.polygons import cross
from wideberth.rules.rule import Renames, surviving
from wideberth.site.scene import Scene

MARGIN = 0.08
"""Body heights beyond the line that the feet must reach."""
CONFIRM_S = 0.09
MEMORY_S = 5.0
DIRECTIONS = ("left_to_right", "right_to_left")
"""As seen by someone in the picture who stands at `from` and faces `to`."""


@dataclass(slots=True)
class _Walker:
    """One track against every line."""

    offsets_px: np.ndarray
    alongs: np.ndarray
    sides: np.ndarray
    """The side on which it last clearly stood; 0 if it began on the line."""
    through: np.ndarray
    """Whether its latest change of side passed between the line's ends."""
    beyond_since_s: np.ndarray
    seen_s: float
    track: Track


class LineRule:
    def __init__(self) -> None:
        self._names: list[str] = []
        self._ends = np.zeros((0, 2, 2))
        self._walkers: dict[int, _Walker] = {}
        self._counts: dict[str, dict[str, Counts]] = {}
        """By line and class. Replaced, never changed, since earlier results hold it."""

    def configure(self, scene: Scene, renames: Renames) -> Judgement:
        old_names, old_ends, walkers = self._names, self._ends, self._walkers
        kept = surviving(old_names, scene.lines_xy, renames.get("lines", {}))
        self._names, self._size_px = list(scene.lines_xy), scene.size_px
        self._ends = ends = np.array(list(scene.lines_xy.values())).reshape(-1, 2, 2)
        self._starts, self._steps = ends[:, 0], ends[:, 1] - ends[:, 0]
        self._lengths_px = np.hypot(*self._steps.T)
        counts = {new: self._counts[old] for old, new in kept.items()}
        self._lines = scene.lines
        self._set_counts(
            {
                name: {each: counts.get(name, {}).get(each) or dict.fromkeys(DIRECTIONS, 0) for each in line.classes}
                for name, line in scene.lines.items()
            }
        )
        # Someone half way over a line is still counted, but a line that is moved over them counts nobody.
        rows = [(old_names.index(old), self._names.index(new)) for old, new in kept.items()]
        olds, news = np.array([row for row in rows if (old_ends[row[0]] == ends[row[1]]).all()], int).reshape(-1, 2).T
        self._walkers = {}
        for key, before in walkers.items():
            self._step(before.track, before.seen_s)
            now = self._walkers[key]
            now.sides[news], now.through[news] = before.sides[olds], before.through[olds]
            now.beyond_since_s[news] = before.beyond_since_s[olds]
        return Judgement(line_counts=self._totals, class_counts=self._counts)

    def update(self, seen: Observation) -> Judgement:
        if not self._names:
            return Judgement()
        time_s = seen.time_s
        self._walkers = {key: walker for key, walker in self._walkers.items() if time_s - walker.seen_s < MEMORY_S}
        # A prediction is no crossing: the person is counted when they are seen on the other side.
        events = [event for track in seen.tracks if not track.unseen_s for event in self._step(track, time_s)]
        people = ((track.id, self._walkers.get(track.id)) for track in seen.people if not track.unseen_s)
        awaited = [key for key, walker in people if walker and walker.beyond_since_s.min() < math.inf]
        return Judgement(events=events, line_counts=self._totals, class_counts=self._counts, awaited=awaited)

    def _set_counts(self, counts: dict[str, dict[str, Counts]]) -> None:
        self._counts = counts
        self._totals = {
            name: {way: sum(each[way] for each in by_class.values()) for way in DIRECTIONS}
            for name, by_class in counts.items()
        }

    def _step(self, track: Track, time_s: float) -> list[Event]:
        relative = np.minimum(track.foot_xy, self._size_px) - self._starts
        offsets_px = cross(self._steps, relative) / self._lengths_px  # y runs down, so positive is to the right
        alongs = (relative * self._steps).sum(1) / self._lengths_px**2
        clear_sides = np.sign(offsets_px) * (np.abs(offsets_px) > MARGIN * track.height_px)
        walker = self._walkers.get(track.id)
        if walker is None:
            never = np.full(len(alongs), math.inf)
            self._walkers[track.id] = _Walker(
                offsets_px, alongs, clear_sides, np.zeros(len(alongs), bool), never, time_s, track
            )
            return []
        for line in np.flatnonzero((offsets_px > 0) != (walker.offsets_px > 0)):
            share = walker.offsets_px[line] / (walker.offsets_px[line] - offsets_px[line])
            walker.through[line] = 0 <= walker.alongs[line] + share * (alongs[line] - walker.alongs[line]) <= 1
        walker.offsets_px, walker.alongs, walker.seen_s, walker.track = offsets_px, alongs, time_s, track
        beyond = (clear_sides != 0) & (clear_sides != walker.sides)
        walker.beyond_since_s = np.where(beyond, np.minimum(walker.beyond_since_s, time_s), math.inf)
        events = []
        # A doubtful track is followed all the same, and is counted when it comes to be believed.
        for line in np.flatnonzero(time_s - walker.beyond_since_s >= CONFIRM_S) if track.is_probable else ():
            if walker.sides[line] and walker.through[line]:
                events += self._cross(self._names[line], DIRECTIONS[int(clear_sides[line] < 0)], track, time_s)
            walker.sides[line], walker.beyond_since_s[line] = clear_sides[line], math.inf
        return events

    def _cross(self, name: str, direction: str, track: Track, time_s: float) -> list[Event]:
        by_class, category = self._counts[name], track.category
        if category not in by_class:
            return []
        count = by_class[category][direction] + 1
        self._set_counts(self._counts | {name: by_class | {category: by_class[category] | {direction: count}}})
        events = [Event.about(track, "crossing", time_s, line=name, direction=direction, count=count)]
        if self._lines[name].alarm in ("both", direction):
            events.append(Event.about(track, "forbidden_crossing", time_s, line=name, direction=direction))
        return events
