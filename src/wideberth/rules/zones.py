"""Who is in which zone: visits begin, pass from track to track, and end, and each zone has a state."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from wideberth.core.event import Event, ZoneState
from wideberth.core.observation import Observation
from wideberth.core.result import Judgement
from wideberth.core.track import MIN_CONFIDENCE, PERSON, VEHICLE, Track
from wideberth.geometry.polygons import Polygons
from wideberth.rules.approach import Approaches
from wideberth.rules.entries import Entries
from wideberth.rules.fixtures import Fixtures
from wideberth.rules.rule import Renames, surviving
from wideberth.rules.visit import HEIR_REACH, LOST_S, Visit, is_allowed
from wideberth.site.rules import Zone
from wideberth.site.scene import Scene

EXIT_DEPTH = 0.12
"""Body heights outside. The gap between this and the edge keeps someone who stands on it from alarming twice."""
EXIT_S = 0.2
NEW_TRACK_S = 1.0
GHOST_S = 0.5
"""A track that has lost its visit must be seen for this long to be someone else, and not a second box on its heir."""
CROWD_HOLD_S = 1.0
BODY_POINTS = np.array([(x, y) for x in np.linspace(0.1, 0.9, 5) for y in np.linspace(0.1, 0.9, 5)])
"""As shares of the box of someone lying down, who may lie along it or across it."""
BODY_POINTS_INSIDE = 7
"""A good quarter of them."""


@dataclass(slots=True)
class _Place:
    """One zone, with all that is remembered of it."""

    name: str
    zone: Zone
    visits: dict[int, Visit] = field(default_factory=dict)
    fixtures: Fixtures = field(default_factory=Fixtures)
    is_armed: bool = True
    is_crowded: bool = False
    crowd_agreed_s: float = 0.0

    @property
    def counts_heads(self) -> bool:
        return self.zone.max_occupancy is not None or self.is_crowded

    def close(self, track_id: int, reason: str, time_s: float) -> list[Event]:
        visit = self.visits.pop(track_id)
        if not visit.announced:
            return []
        self.fixtures.remember(visit.track)
        stay_s = visit.inside_s - visit.entered_s
        return [Event.about(visit.track, "exit", time_s, zone=self.name, duration_s=stay_s, reason=reason)]

    def empty(self, reason: str, time_s: float) -> list[Event]:
        """Fixtures are forgotten too: whoever is there when watching resumes must alarm, however still they are."""
        events = [event for track_id in list(self.visits) for event in self.close(track_id, reason, time_s)]
        self.fixtures.forget()
        self.is_crowded, self.crowd_agreed_s = False, time_s
        return events

    def count(self, time_s: float) -> list[Event]:
        limit, category = self.zone.max_occupancy, PERSON if PERSON in self.zone.classes else VEHICLE
        inside = (visit.track for visit in self.visits.values() if not visit.is_known_fixture)
        crowd = [] if limit is None else [track for track in inside if track.category == category]
        is_crowded = len(crowd) > (limit or 0)
        if is_crowded == self.is_crowded:
            self.crowd_agreed_s = time_s
        elif time_s - self.crowd_agreed_s >= CROWD_HOLD_S:
            self.is_crowded, self.crowd_agreed_s = is_crowded, time_s
            if is_crowded:
                return [Event.about_all(crowd, "overcrowded", time_s, zone=self.name, count=len(crowd))]
        return []

    def state(self, is_approached: bool) -> ZoneState:
        if not self.is_armed:
            return _state(self.name, "disarmed", 0, 0)
        counts, is_alarm, is_in_doubt = [0, 0], self.is_crowded, False
        for visit in self.visits.values():
            counts[1 if visit.track.is_vehicle else 0] += not visit.is_known_fixture
            is_alarm, is_in_doubt = is_alarm or visit.is_alarm, is_in_doubt or not visit.announced
        # A stay that is still too short is not clear, nor is a known fixture: it may be someone who has not moved.
        is_warning = is_approached or (is_in_doubt and self.zone.alarm_on_entry)
        return _state(self.name, "alarm" if is_alarm else "warning" if is_warning else "clear", *counts)


_state = lru_cache(maxsize=8192)(ZoneState)
"""Finding one costs less than making it, and the same object is quick to compare."""


class ZoneRule:
    def __init__(self) -> None:
        self._places: list[_Place] = []
        self._approaches = Approaches([], Polygons([], (1, 1)), [])
        self._ages_s: dict[int, tuple[float, float]] = {}
        """For each recent track, when it was first and last reported."""
        self._replaced_s: dict[int, float] = {}
        """Tracks whose visit went to another, and when each was last unseen. They are ghosts, and enter nothing."""
        self._time_s = 0.0

    def configure(self, scene: Scene, renames: Renames) -> Judgement:
        new_names = surviving([place.name for place in self._places], scene.zones, renames.get("zones", {}))
        before, index_of = self._places, {name: index for index, name in enumerate(scene.zones)}
        self._places = [_Place(name, zone, crowd_agreed_s=self._time_s) for name, zone in scene.zones.items()]
        events, moved = [], {}
        for old, place in enumerate(before):
            if place.name not in new_names:
                events += place.empty("removed", self._time_s)
                continue
            if not place.counts_heads:
                place.crowd_agreed_s = self._time_s
            place.name = new_names[place.name]
            place.zone, moved[old] = scene.zones[place.name], index_of[place.name]
            self._places[moved[old]] = place
            for track_id in [key for key, v in place.visits.items() if v.track.category not in place.zone.classes]:
                events += place.close(track_id, "removed", self._time_s)
        self._polygons, self._size_px = scene.zone_polygons(), scene.size_px
        self._entries = Entries(self._polygons, [MIN_CONFIDENCE[zone.sensitivity] for zone in scene.zones.values()])
        approaches = Approaches(list(scene.zones), self._polygons, [z.warn_seconds for z in scene.zones.values()])
        approaches.inherit(self._approaches, moved)
        self._approaches = approaches
        self._clear = [_state(name, "clear", 0, 0) for name in scene.zones]
        self._counting = [zone for zone, place in enumerate(self._places) if place.counts_heads]
        self._has_schedules = any(zone.schedule for zone in scene.zones.values())
        self._disarmed = [zone for zone, place in enumerate(self._places) if not place.is_armed]
        return Judgement(events=events, zones=self._states(range(len(self._places))))

    def update(self, seen: Observation) -> Judgement:
        tracks, time_s, places, events = seen.tracks, seen.time_s, self._places, []
        self._time_s = time_s
        if not places:
            return Judgement()
        if self._has_schedules or self._disarmed or seen.disarmed or seen.after_break:
            events += self._arm(seen)
        self._note_ages(tracks)
        depths_px, holds_px = self._depths_px(tracks)
        visited = [zone for zone, place in enumerate(places) if place.visits]
        row_of = {track.id: row for row, track in enumerate(tracks)}
        if visited:
            events += self._follow(visited, tracks, row_of, holds_px)
        if self._replaced_s:
            ghosts = ((key, tracks[row_of[key]]) for key in self._replaced_s if key in row_of)
            unseen_s = {key: time_s if track.unseen_s else self._replaced_s[key] for key, track in ghosts}
            self._replaced_s = {key: at_s for key, at_s in unseen_s.items() if time_s - at_s < GHOST_S}
        for track, zone in self._entries.update(tracks, depths_px, self._may_enter, time_s):
            is_known = places[zone].fixtures.is_known(track)
            places[zone].visits[track.id] = Visit(track, time_s, time_s, time_s, is_known)
            visited.append(zone)
        busy = sorted({*visited, *self._counting})
        for zone in busy:
            place = places[zone]
            for visit in place.visits.values():
                if visit.inside_s == time_s:
                    events += visit.judge(place.name, place.zone, time_s)
            if place.counts_heads:
                events += place.count(time_s)
        events += self._approaches.update(tracks, depths_px, self._would_alarm, time_s)
        return Judgement(events=events, zones=self._states(busy), awaited=self._entries.pending)

    def _arm(self, seen: Observation) -> list[Event]:
        events = []
        for place in self._places:
            schedule = place.zone.schedule
            place.is_armed = place.name not in seen.disarmed and (schedule is None or schedule.is_armed(seen.time))
            if seen.after_break or not place.is_armed:
                events += place.empty("lost" if place.is_armed else "disarmed", seen.time_s)
        self._disarmed = [zone for zone, place in enumerate(self._places) if not place.is_armed]
        return events

    def _may_enter(self, track: Track, zone: int) -> bool:
        place = self._places[zone]
        is_new = track.id not in place.visits and track.id not in self._replaced_s
        return is_new and place.is_armed and track.category in place.zone.classes

    def _would_alarm(self, track: Track, zone: int) -> bool:
        settings = self._places[zone].zone
        return settings.alarm_on_entry and self._may_enter(track, zone) and not is_allowed(track, settings)

    def _states(self, busy: Iterable[int]) -> list[ZoneState]:
        """`busy` holds each zone that may have a visit or a crowd."""
        states, warned = self._clear.copy(), self._approaches.warned_zones()
        for zone in {*busy, *warned, *self._disarmed}:
            states[zone] = self._places[zone].state(zone in warned)
        return states

    def _depths_px(self, tracks: Sequence[Track]) -> tuple[list[list[float]], list[list[float]]]:
        """How deep each track is in each zone: for entering it, and for staying in it.

        Both are the feet's, except that someone lying down enters with a fair part of the body and stays with any.
        """
        if not tracks:
            return [], []
        depths_px = self._polygons.depths_px(np.array([track.foot_xy for track in tracks])).tolist()
        holds_px = list(depths_px)
        for row, track in enumerate(tracks):
            if track.lying:
                low, high = np.reshape(track.xyxy, (2, 2))
                body_px = np.sort(self._polygons.depths_px(low + BODY_POINTS * (high - low)), axis=0)
                depths_px[row], holds_px[row] = body_px[-BODY_POINTS_INSIDE].tolist(), body_px[-1].tolist()
        return depths_px, holds_px

    def _note_ages(self, tracks: Sequence[Track]) -> None:
        time_s = self._time_s
        ages = {key: age for key, age in self._ages_s.items() if time_s - age[1] <= 2 * LOST_S}
        self._ages_s = ages | {track.id: (ages.get(track.id, (time_s,))[0], time_s) for track in tracks}

    def _follow(
        self, zones: list[int], tracks: Sequence[Track], row_of: dict[int, int], holds_px: list[list[float]]
    ) -> list[Event]:
        """Bring each visit to these zones up to date, and end those whose track has left or is lost."""
        events, time_s = [], self._time_s
        newcomers = [row for row, track in enumerate(tracks) if time_s - self._ages_s[track.id][0] < NEW_TRACK_S]
        exits_px = [-EXIT_DEPTH * track.height_px for track in tracks]
        for zone in zones:
            place = self._places[zone]
            if newcomers and (near := [tracks[row] for row in newcomers if holds_px[row][zone] > exits_px[row]]):
                self._hand_over(place, tracks, row_of, near)
            for track_id, visit in list(place.visits.items()):
                if (row := row_of.get(track_id)) is None:
                    if time_s - visit.present_s > visit.patience_s:
                        events += place.close(track_id, "lost", time_s)
                    continue
                visit.track, visit.present_s = tracks[row], time_s
                if holds_px[row][zone] > exits_px[row]:
                    visit.inside_s = time_s
                elif visit.track.unseen_s == 0 and time_s - visit.inside_s >= EXIT_S:
                    events += place.close(track_id, "left", time_s)
        return events

    def _hand_over(self, place: _Place, tracks: Sequence[Track], row_of: dict[int, int], near: list[Track]) -> None:
        """Give the visit of a track that was lost to one of the `near` newcomers that has appeared in its place."""
        for track_id, visit in list(place.visits.items()):
            is_present = track_id in row_of
            lost, gone_s = (
                (tracks[row_of[track_id]], 0.0) if is_present else (visit.track, self._time_s - visit.present_s)
            )
            gaps = {
                track.id: visit.gap_to_heir(lost, gone_s, track, self._size_px)
                for track in near
                if track.id not in place.visits
                and self._ages_s[track.id][0] > self._time_s - gone_s - lost.unseen_s
                and (track.is_probable or not is_present)
            }
            if gaps and min(gaps.values()) < HEIR_REACH:
                place.visits[min(gaps, key=gaps.__getitem__)] = place.visits.pop(track_id)
                self._replaced_s[track_id] = self._time_s
