"""Visits to zones: one intrusion and one exit for each, with loitering and occupancy in between."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wideberth.core.event import Event, ZoneState
from wideberth.core.observation import Observation
from wideberth.core.result import Judgement
from wideberth.core.track import Track
from wideberth.geometry.polygons import Polygons
from wideberth.rules.approach import Approaches
from wideberth.rules.entries import Entries
from wideberth.rules.fixtures import Fixtures
from wideberth.rules.rule import Renames, surviving
from wideberth.site.scene import Scene

EXIT_DEPTH = 0.12
"""Body heights outside. The gap between this and the edge keeps someone who stands on it from alarming twice."""
EXIT_S = 0.2
LOST_S = 3.0
"""A visit outlives its track by this long, for the person to be found again under any id."""
HEIR_REACH = 0.5
"""Body heights from where a lost visitor should be, within which a new track is taken to be them."""
NEW_TRACK_S = 1.0
ALLOW_EVIDENCE_S = 1.0
CROWD_HOLD_S = 1.0


@dataclass(slots=True)
class _Visit:
    track: Track
    entered_s: float
    present_s: float
    inside_s: float
    announced: str | None = None
    """The kind of event that opened it; None for a known fixture."""
    loitering: bool = False


class ZoneRule:
    def __init__(self) -> None:
        self._names: list[str] = []
        self._fixtures, self._approaches = Fixtures(), Approaches([], Polygons([], (1, 1)), [])
        self._visits: dict[tuple[int, int], _Visit] = {}
        self._ages_s: dict[int, tuple[float, float]] = {}
        """For each recent track, when it was first and last reported."""
        self._replaced: set[int] = set()
        """Tracks whose visit went to another. Until they are seen again they are ghosts, and enter nothing."""
        self._armed = np.ones(0, bool)
        self._crowded: list[bool] = []
        self._time_s = 0.0

    def configure(self, scene: Scene, renames: Renames) -> Judgement:
        names = list(scene.zones)
        kept = surviving(self._names, names, renames.get("zones", {}))
        moved = {self._names.index(old): names.index(new) for old, new in kept.items()}
        events = [e for key in list(self._visits) if key[1] not in moved for e in self._close(key, "removed")]
        self._visits = {(track_id, moved[zone]): visit for (track_id, zone), visit in self._visits.items()}
        armed, crowded = np.ones(len(names), bool), [False] * len(names)
        self._names, self._zones = names, list(scene.zones.values())
        for old, new in moved.items():
            armed[new], crowded[new] = (
                self._armed[old],
                self._crowded[old] and self._zones[new].max_occupancy is not None,
            )
        self._armed, self._crowded, self._crowd_agreed_s = armed, crowded, [self._time_s] * len(names)
        self._polygons, self._size_px = scene.zone_polygons(), scene.size_px
        self._entries = Entries(self._polygons)
        approaches = Approaches(names, self._polygons, [zone.warn_seconds for zone in self._zones])
        approaches.inherit(self._approaches, moved)
        self._approaches = approaches
        self._fixtures.renumber(moved)
        return Judgement(events=events, zones=self._states())

    def update(self, seen: Observation) -> Judgement:
        tracks, time_s, events = seen.tracks, seen.time_s, []
        self._time_s = time_s
        if seen.after_break:
            events += [event for key in list(self._visits) for event in self._close(key, "lost")]
            self._fixtures, self._crowded = Fixtures(), [False] * len(self._names)
        self._armed[:] = [
            name not in seen.disarmed and (zone.schedule is None or zone.schedule.is_armed(seen.time))
            for name, zone in zip(self._names, self._zones, strict=True)
        ]
        for zone in np.flatnonzero(~self._armed).tolist():
            self._fixtures.forget(zone)  # whoever is there at arming must alarm
        self._note_ages(tracks, time_s)
        self._fixtures.update(tracks, set(self._ages_s))
        if tracks or self._visits:
            depths_px = self._polygons.depths_px(np.array([track.foot_xy for track in tracks]).reshape(-1, 2))
        else:
            depths_px = np.zeros((0, len(self._zones)))
        row_of = {track.id: row for row, track in enumerate(tracks)}
        self._hand_over(tracks, row_of, depths_px, time_s)
        events += self._end_visits(tracks, row_of, depths_px, time_s)
        open_to = np.tile(self._armed, (len(tracks), 1))
        self._replaced = {key for key in self._replaced if key in row_of and tracks[row_of[key]].unseen_s}
        open_to[[row_of[key] for key in self._replaced]] = False
        for track_id, zone in self._visits:
            if track_id in row_of:
                open_to[row_of[track_id], zone] = False
        for row, zone in self._entries.update(tracks, depths_px, open_to, time_s):
            self._visits[tracks[row].id, zone] = _Visit(tracks[row], time_s, time_s, time_s)
            open_to[row, zone] = False
        for (_, zone), visit in self._visits.items():
            if visit.inside_s == time_s:
                events += self._announce(visit, zone, time_s)
        for zone, settings in enumerate(self._zones):
            if settings.allow:
                open_to[:, zone] &= np.array([not self._is_allowed(track, zone) for track in tracks], bool)
        events += self._count(time_s) + self._approaches.update(tracks, depths_px, open_to, time_s)
        return Judgement(events=events, zones=self._states(), awaits_look=self._entries.is_pending)

    def _states(self) -> list[ZoneState]:
        occupancy, warned = self._occupancy(), self._approaches.warned_zones()
        # A known fixture keeps the zone in alarm, silently: it may be a person who has not moved.
        alarmed = {zone for (_, zone), visit in self._visits.items() if visit.announced != "allowed_entry"}
        states = []
        for zone, name in enumerate(self._names):
            if not self._armed[zone]:
                states.append(ZoneState(name, "disarmed", 0))
            elif zone in alarmed or self._crowded[zone]:
                states.append(ZoneState(name, "alarm", occupancy[zone]))
            else:
                states.append(ZoneState(name, "warning" if zone in warned else "clear", occupancy[zone]))
        return states

    def _note_ages(self, tracks: Sequence[Track], time_s: float) -> None:
        ages = {key: age for key, age in self._ages_s.items() if time_s - age[1] <= 2 * LOST_S}
        self._ages_s = ages | {track.id: (ages.get(track.id, (time_s,))[0], time_s) for track in tracks}

    def _hand_over(self, tracks: Sequence[Track], row_of: dict[int, int], depths_px: np.ndarray, time_s: float) -> None:
        """Give the visit of a track that was lost to a new track that has appeared in its place."""
        newcomers = [track for track in tracks if time_s - self._ages_s[track.id][0] < NEW_TRACK_S]
        for (track_id, zone), visit in list(self._visits.items()) if newcomers else ():
            lost, gone_s = (
                (tracks[row_of[track_id]], 0.0) if track_id in row_of else (visit.track, time_s - visit.present_s)
            )
            gaps = {
                track.id: _gap_to_heir(lost, gone_s, track, self._size_px)
                for track in newcomers
                if (track.id, zone) not in self._visits
                and self._ages_s[track.id][0] > time_s - gone_s - lost.unseen_s
                and depths_px[row_of[track.id], zone] > -EXIT_DEPTH * track.height_px
            }
            if gaps and min(gaps.values()) < HEIR_REACH:
                self._visits[min(gaps, key=gaps.__getitem__), zone] = self._visits.pop((track_id, zone))
                self._replaced.add(track_id)

    def _end_visits(
        self, tracks: Sequence[Track], row_of: dict[int, int], depths_px: np.ndarray, time_s: float
    ) -> list[Event]:
        events = []
        for (track_id, zone), visit in list(self._visits.items()):
            if track_id in row_of:
                visit.track, visit.present_s = tracks[row_of[track_id]], time_s
                if depths_px[row_of[track_id], zone] > -EXIT_DEPTH * visit.track.height_px:
                    visit.inside_s = time_s
            if not self._armed[zone]:
                reason = "disarmed"
            elif time_s - visit.present_s > LOST_S:
                reason = "lost"
                if visit.announced != "allowed_entry":
                    self._fixtures.remember(visit.track, zone, time_s)
            elif track_id in row_of and visit.track.unseen_s == 0 and time_s - visit.inside_s >= EXIT_S:
                reason = "left"
            else:
                continue
            events += self._close((track_id, zone), reason)
        return events

    def _close(self, key: tuple[int, int], reason: str) -> list[Event]:
        visit = self._visits.pop(key)
        if not visit.announced:
            return []
        name, stay_s = self._names[key[1]], visit.inside_s - visit.entered_s
        return [Event.about(visit.track, "exit", self._time_s, zone=name, duration_s=stay_s, reason=reason)]

    def _announce(self, visit: _Visit, zone: int, time_s: float) -> list[Event]:
        track, name, limit_s = visit.track, self._names[zone], self._zones[zone].loiter_seconds
        if visit.announced != "intrusion":
            kind = "allowed_entry" if self._is_allowed(track, zone) else "intrusion"
            if kind != visit.announced and not self._fixtures.is_known(track, zone, time_s):
                visit.announced = kind
                return [Event.about(track, kind, time_s, zone=name)]
        elif limit_s and not visit.loitering and time_s - visit.entered_s >= limit_s:
            visit.loitering = True
            return [Event.about(track, "loitering", time_s, zone=name, duration_s=time_s - visit.entered_s)]
        return []

    def _is_allowed(self, track: Track, zone: int) -> bool:
        return track.label in self._zones[zone].allow and track.label_held_s >= ALLOW_EVIDENCE_S

    def _occupancy(self) -> Counter[int]:
        return Counter(zone for _, zone in self._visits)

    def _count(self, time_s: float) -> list[Event]:
        events, occupancy = [], self._occupancy()
        for zone, settings in enumerate(self._zones):
            if settings.max_occupancy is None:
                continue
            crowded = occupancy[zone] > settings.max_occupancy
            if crowded == self._crowded[zone]:
                self._crowd_agreed_s[zone] = time_s
            elif time_s - self._crowd_agreed_s[zone] >= CROWD_HOLD_S:
                self._crowded[zone], self._crowd_agreed_s[zone] = crowded, time_s
                if crowded:
                    inside = [visit.track for (_, visited), visit in self._visits.items() if visited == zone]
                    events.append(
                        Event.about_all(inside, "overcrowded", time_s, zone=self._names[zone], count=len(inside))
                    )
        return events


def _gap_to_heir(lost: Track, gone_s: float, newcomer: Track, size_px: tuple[int, int]) -> float:
    """Body heights between a newcomer and where a lost person should be; infinite if they walked out of the picture."""
    x, y = np.add(lost.foot_xy, np.multiply(lost.velocity_px_s, min(gone_s, 1.0)))
    if not (0 < x < size_px[0] and y > 0 and y - lost.height_px < size_px[1]):
        return math.inf
    return min(math.dist(newcomer.foot_xy, (x, y)), math.dist(newcomer.foot_xy, lost.foot_xy)) / lost.height_px
