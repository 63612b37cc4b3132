"""People who stay too close to each other, in metres."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from wideberth.core.event import Event
from wideberth.core.observation import Observation
from wideberth.core.result import Judgement
from wideberth.core.track import Point, Track
from wideberth.geometry.polygons import Polygons
from wideberth.rules.rule import Renames
from wideberth.site.scene import Scene

RELEASE_SHARE = 1.1
RELEASE_S = 1.0
"""An episode ends once the two have been over `RELEASE_SHARE` of the limit apart, or out of sight, for this long."""
COMPANION_WALK_M = 1.0
"""Two people who have each walked this far, the same way, while close, came together."""
COMPANION_COSINE = 0.8
COMPANION_GRACE_S = 2.0

Pair = tuple[int, int]


@dataclass(slots=True)
class _Episode:
    started_s: float
    near_s: float
    first_places_m: tuple[Point, Point]
    close_s: float = 0.0
    """Time under the limit, not counting the moments just over it."""
    announced: bool = False
    companions: bool = False


class DistanceRule:
    def __init__(self) -> None:
        self._episodes: dict[Pair, _Episode] = {}
        self._time_s = 0.0
        self._close_m: dict[Pair, float] = {}
        """The pairs of track ids that are under the limit now, companions aside."""

    def configure(self, scene: Scene, renames: Renames) -> Judgement:
        self._settings = scene.distancing
        self._area = None if scene.distancing_area_xy is None else Polygons([scene.distancing_area_xy], scene.size_px)
        if self._settings is None:
            self._episodes, self._close_m = {}, {}
        return Judgement(close_m=self._close_m)

    def update(self, seen: Observation) -> Judgement:
        events = self._measure(seen.people, seen.time_s) if self._settings else []
        self._time_s = seen.time_s
        return Judgement(events=events, close_m=self._close_m)

    def _measure(self, tracks: Sequence[Track], time_s: float) -> list[Event]:
        settings, step_s = self._settings, time_s - self._time_s
        assert settings
        self._episodes = {pair: e for pair, e in self._episodes.items() if time_s - e.near_s <= RELEASE_S + step_s}
        self._close_m = {}
        placed = sorted((track for track in tracks if track.metres is not None), key=lambda track: track.id)
        if self._area is not None and placed:
            within = self._area.contain(np.array([track.foot_xy for track in placed]))
            placed = [track for track, inside in zip(placed, within, strict=True) if inside]
        if len(placed) < 2:
            return []
        places, due = [track.metres for track in placed if track.metres], []
        for i, j, gap_m in _near_pairs(places, RELEASE_SHARE * settings.min_metres):
            pair = placed[i].id, placed[j].id
            if gap_m < settings.min_metres and pair not in self._episodes:
                self._episodes[pair] = _Episode(time_s, time_s, (places[i], places[j]))
            if (episode := self._episodes.get(pair)) is None:
                continue
            elapsed_s, episode.near_s = min(time_s - episode.near_s, step_s), time_s
            if gap_m >= settings.min_metres:
                continue
            episode.close_s += elapsed_s
            may_be_companions = settings.allow_companions and self._walk_together(episode, places[i], places[j], time_s)
            if not episode.companions:
                self._close_m[pair] = gap_m
            seen = not (placed[i].unseen_s or placed[j].unseen_s)
            if episode.close_s >= settings.seconds - 1e-6 and seen and not (episode.announced or may_be_companions):
                due.append(pair)
        return self._announce(due, {track.id: track for track in placed}, time_s) if due else []

    def _walk_together(self, episode: _Episode, a_m: Point, b_m: Point, time_s: float) -> bool:
        """Whether they have, or look set to."""
        if episode.companions or episode.announced:
            return episode.companions
        a, b = (complex(*now) - complex(*then) for now, then in zip((a_m, b_m), episode.first_places_m, strict=True))
        shorter_m, longer_m = sorted((abs(a), abs(b)))
        aligned = (a * b.conjugate()).real > COMPANION_COSINE * shorter_m * longer_m and shorter_m > 0.6 * longer_m
        episode.companions = aligned and shorter_m >= COMPANION_WALK_M
        return episode.companions or (aligned and time_s - episode.started_s < COMPANION_GRACE_S)

    def _announce(self, due: list[Pair], tracks: dict[int, Track], time_s: float) -> list[Event]:
        """One event for each group that has formed or grown. A new pair within a known group is no news."""
        known = [pair for pair, episode in self._episodes.items() if episode.announced]
        known_groups, events = _groups(known), []
        for pair in due:
            self._episodes[pair].announced = True
        for group in _groups(known + due):
            if group not in known_groups:
                pairs = [pair for pair in due if pair[0] in group]
                nearest = min(pairs, key=self._close_m.__getitem__)
                events.append(
                    Event.about_all(
                        [tracks[member] for member in sorted(group) if member in tracks],
                        "too_close",
                        time_s,
                        metres=tuple(np.array([tracks[member].metres for member in nearest]).mean(0).tolist()),
                        distance_m=self._close_m[nearest],
                        duration_s=max(time_s - self._episodes[pair].started_s for pair in pairs),
                    )
                )
        return events


def _near_pairs(places: Sequence[Point], limit: float) -> list[tuple[int, int, float]]:
    """The rows of each two that are under the limit apart, in order, and their distance. It sweeps along x."""
    order, pairs = sorted(range(len(places)), key=places.__getitem__), []
    for start, i in enumerate(order, 1):
        for j in order[start:]:
            if places[j][0] - places[i][0] >= limit:
                break
            if (gap := math.dist(places[i], places[j])) < limit:
                pairs.append((min(i, j), max(i, j), gap))
    return sorted(pairs)


def _groups(pairs: Iterable[Pair]) -> list[set[int]]:
    group_of: dict[int, set[int]] = {}
    for a, b in pairs:
        large, small = sorted((group_of.setdefault(a, {a}), group_of.setdefault(b, {b})), key=len, reverse=True)
        if large is not small:
            large |= small
            group_of.update(dict.fromkeys(small, large))
    return list({id(group): group for group in group_of.values()}.values())
