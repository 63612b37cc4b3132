"""People and moving vehicles: a warning before they meet, and a near miss afterwards."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from wideberth.core.event import Event
from wideberth.core.footprint import KM_H_PER_M_S, Footprint
from wideberth.core.observation import Observation
from wideberth.core.result import Judgement
from wideberth.core.track import Point, Track
from wideberth.geometry.boxes import feet_xy, shares_within
from wideberth.geometry.courses import TURN_SPAN_S, WAKE_S, Course, turned
from wideberth.geometry.pinhole import Pinhole
from wideberth.rules.encounters import STANDING_M_S, VEHICLE_SMOOTHING_S, Encounter, measure
from wideberth.rules.footprints import FootprintFilter, as_arrays
from wideberth.rules.paths import Path
from wideberth.rules.road import Road
from wideberth.rules.rule import Renames
from wideberth.site.rules import NearMiss
from wideberth.site.scene import Scene

HISTORY_S, MAX_ENCOUNTER_S = 20.0, 8.0
"""An encounter that lasts, as when a forklift works beside someone, is measured in pieces."""
MIN_SEEN_S = 0.35
STEERING_M_S = 1.5
NEAR_M, WIDE_MARGIN_M, WIDE_HORIZON_S = 4.0, 1.0, 2.0
"""Only pairs that might meet by this much wider and longer a reckoning are measured afterwards, which is dear."""
SETTLE_S = 1.0
"""They have parted once they have not been closing in for this long."""
PACE_SPAN_S = 0.7
HASTE = 1.25
"""By how much a pace may be underrated, or quicken."""
CONFIRM_S = 0.25
SAME_M, SAME_S, WALKING_M_S = 1.0, 3.0, 1.5
"""Events this near in place and time that share a track are one encounter, in which the other changed its id."""
SHOWN_S = 3.0

Pair = tuple[int, int]
"""A person's track and a vehicle's."""


@dataclass(slots=True)
class _History:
    """The looks at which a track was really seen."""

    times_s: deque[float] = field(default_factory=deque)
    tracks: deque[Track] = field(default_factory=deque)
    footprints: deque[Footprint] = field(default_factory=deque)

    def forget_before(self, time_s: float) -> None:
        while self.times_s and self.times_s[0] < time_s:
            self.times_s.popleft()
            self.tracks.popleft()
            if self.footprints:
                self.footprints.popleft()

    def nearest(self, time_s: float) -> Track:
        return self.tracks[int(np.abs(np.array(self.times_s) - time_s).argmin())]


@dataclass(slots=True)
class _Meeting:
    since_s: float
    closing_s: float
    """When they were last closing in."""
    due_s: float
    bound_s: float = math.inf
    """Since when they have been bound for the same spot."""
    warned: bool = False
    undecided: bool = False


class ConflictRule:
    """Also gives vehicles their footprints on any calibrated camera, with or without `near_miss`."""

    def __init__(self) -> None:
        self._camera: Pinhole | None = None
        self._settings: NearMiss | None = None
        self._road = Road()
        self._forget()

    def _forget(self) -> None:
        self._filter: FootprintFilter | None = None
        self._histories: dict[int, _History] = {}
        self._meetings: dict[Pair, _Meeting] = {}
        self._concluded_s: dict[Pair, float] = {}
        self._told: list[Event] = []

    def configure(self, scene: Scene, renames: Renames) -> Judgement:
        if scene.pinhole != self._camera:
            self._road = Road()
            self._forget()
        self._camera, self._size_px, self._settings = scene.pinhole, scene.size_px, scene.near_miss
        return Judgement()

    def update(self, seen: Observation) -> Judgement:
        if self._camera is None:
            return Judgement()
        settings, time_s, events = self._settings, seen.time_s, []
        if seen.after_break:
            events = self._conclude(settings, time_s, finally_=True) if settings else []
            self._forget()
        self._filter = self._filter or FootprintFilter(self._camera, self._size_px)
        # A doubtful one may be a shadow, and raises nothing. It is measured, so its speed is known once it is sure.
        vehicles = [track for track in seen.tracks if track.is_vehicle and track.confidence]
        measured = self._filter.update(vehicles, time_s)
        footprints = {it.id: measured[it.id] for it in vehicles if it.is_probable and it.id in measured}
        if settings is None:
            return Judgement(footprints=footprints)
        self._remember(seen, measured)
        moving = {number: f for number, f in footprints.items() if f.speed_km_h >= settings.min_km_h}
        self._road.learn(moving)
        people = [track for track in seen.people if track.id in self._histories and track.metres]
        bound = self._foresee(settings, people, moving, time_s) if people and moving else {}
        for pair, meeting in self._meetings.items():
            meeting.bound_s = min(meeting.bound_s, time_s) if pair in bound else math.inf
        events += self._warn(bound, {track.id: track for track in seen.tracks}, moving, time_s)
        events += self._conclude(settings, time_s)
        self._told = [event for event in self._told if time_s - event.time_s < HISTORY_S]
        return Judgement(
            events=events,
            footprints=footprints,
            collisions={pair: bound[pair] for pair, m in self._meetings.items() if m.warned and pair in bound},
            near_misses=[e for e in self._told if e.kind == "near_miss" and time_s - e.time_s < SHOWN_S],
            awaited=[pair[0] for pair in bound if not self._meetings[pair].warned],
        )

    def _remember(self, seen: Observation, footprints: Mapping[int, Footprint]) -> None:
        for track in seen.tracks:
            if not track.unseen_s and (track.id in footprints if track.is_vehicle else track.metres):
                history = self._histories.setdefault(track.id, _History())
                if history.times_s and history.times_s[-1] >= seen.time_s:
                    continue
                history.times_s.append(seen.time_s)
                history.tracks.append(track)
                history.footprints.extend([footprints[track.id]] if track.is_vehicle else [])
        for history in self._histories.values():
            history.forget_before(seen.time_s - HISTORY_S)
        self._histories = {number: history for number, history in self._histories.items() if history.times_s}
        self._concluded_s = {pair: at_s for pair, at_s in self._concluded_s.items() if seen.time_s - at_s < HISTORY_S}

    def _foresee(
        self, settings: NearMiss, people: list[Track], moving: Mapping[int, Footprint], time_s: float
    ) -> dict[Pair, tuple[float, Point]]:
        """Note which pairs are closing in. Gives those bound for the same spot, with the time left and the spot."""
        places, velocities = self._paces(people, time_s)
        centres, motions, headings, sizes = as_arrays(list(moving.values()))
        course = Course.between(places[:, None] - centres, velocities[:, None] - motions, headings, sizes)
        (ahead, aside), (closing, sideways) = (
            np.moveaxis(course.offsets_m, 2, 0),
            np.moveaxis(course.velocities_m_s, 2, 0),
        )
        wide_s = _times_left_s(course, WIDE_MARGIN_M, settings.ttc_seconds)[0]
        soon = wide_s <= max(settings.ttc_seconds + WIDE_HORIZON_S, settings.warn_seconds)
        closes_in = soon | ((course.gaps_m() < NEAR_M) & (ahead * closing + aside * sideways < 0))
        # A slow drift is a box's jitter. Someone who does walk towards the vehicle's path may be there sooner.
        own = turned(velocities[:, None], -headings)[..., 1]
        sure = np.where(np.abs(own) < STANDING_M_S, 0, sideways * np.where(own * aside < 0, HASTE, 1))
        likely = Course(course.offsets_m, np.stack([closing, sure], axis=2), course.reaches_m)
        likely = self._steered(likely, moving, settings.warn_seconds + CONFIRM_S)
        left_s, clear_s = _times_left_s(likely, 0.0, settings.ttc_seconds)
        meets = (
            (left_s > 0) & (left_s <= settings.warn_seconds + CONFIRM_S) & (settings.warn_seconds > 0) & (closing < 0)
        )
        numbers, bound = list(moving), {}
        for row, column in np.argwhere(closes_in | meets).tolist():
            pair = people[row].id, numbers[column]
            if pair not in self._meetings:
                is_news = (soon | meets)[row, column] and pair[1] in self._histories
                if not is_news or self._rides_in(*pair):
                    continue
                since_s = max(time_s - settings.pet_seconds, self._concluded_s.get(pair, -math.inf))
                self._meetings[pair] = _Meeting(since_s, time_s, time_s + MAX_ENCOUNTER_S)
            self._meetings[pair].closing_s = time_s
            if meets[row, column]:
                spot = places[row] + velocities[row] * min(left_s[row, column], clear_s[row, column])
                bound[pair] = float(left_s[row, column]), tuple(spot.tolist())
        return bound

    def _steered(self, course: Course, moving: Mapping[int, Footprint], horizon_s: float) -> Course:
        """Each vehicle drives as others have from there, or else goes on turning as it has."""
        speeds = np.array([footprint.speed_km_h for footprint in moving.values()]) / KM_H_PER_M_S
        turns, driven_m = np.array([self._turn(number, footprint) for number, footprint in moving.items()]).T
        ways_m, swings_m = course.ways_m(speeds), np.full(course.offsets_m.shape[:2], np.nan)
        asides_m = course.offsets_m[..., 1] + course.velocities_m_s[..., 1] * ways_m / speeds
        matters = (ways_m > 0) & (ways_m - course.reaches_m[:, 0] <= horizon_s * speeds)
        for column, footprint in enumerate(moving.values()):
            if (rows := matters[:, column]).any():
                swings_m[rows, column] = self._road.swings_m(footprint, ways_m[rows, column], asides_m[rows, column])
        return course.swung(np.nan_to_num(swings_m)).on_bend(turns * np.isnan(swings_m), driven_m, speeds)

    def _paces(self, people: list[Track], time_s: float) -> tuple[np.ndarray, np.ndarray]:
        """Places and velocities on the ground. Someone who is hidden is taken to walk on."""
        assert self._camera
        boxes, times_s = [], []
        for history in (self._histories[track.id] for track in people):
            index = max(bisect_right(history.times_s, history.times_s[-1] - PACE_SPAN_S) - 1, 0)
            boxes += [history.tracks[index].xyxy, history.tracks[-1].xyxy]
            times_s.append((history.times_s[index], history.times_s[-1]))
        before, after = self._camera.stand(np.array(boxes))[0].reshape(-1, 2, 2).transpose(1, 0, 2)
        before_s, after_s = np.array(times_s).T[:, :, None]
        velocities = (after - before) / np.maximum(after_s - before_s, PACE_SPAN_S / 2)
        return after + velocities * np.minimum(time_s - after_s, PACE_SPAN_S), velocities

    def _turn(self, vehicle: int, now: Footprint) -> tuple[float, float]:
        """By how much it has lately turned, and over how many metres."""
        history = self._histories.get(vehicle, _History())
        recent = islice(history.footprints, bisect_right(history.times_s, now.time_s - TURN_SPAN_S), None)
        before = next((footprint for footprint in recent if footprint.speed_km_h), now)
        return now.heading - before.heading, math.dist(now.centre_m, before.centre_m)

    def _rides_in(self, person: int, vehicle: int) -> bool:
        """A driver or a rider is within the vehicle's box, and moves with it."""
        both = self._histories[person], self._histories[vehicle]
        times_s = max(history.times_s[0] for history in both), min(history.times_s[-1] for history in both)
        people, vehicles = (np.array([history.nearest(time_s).xyxy for time_s in times_s]) for history in both)
        ours, theirs = (np.diff(feet_xy(boxes), axis=0)[0] for boxes in (people, vehicles))
        carried = math.dist(ours, theirs) <= 0.5 * math.hypot(*theirs)
        return carried and bool((shares_within(people, vehicles).diagonal() > 0.5).any())

    def _warn(
        self,
        bound: Mapping[Pair, tuple[float, Point]],
        tracks: Mapping[int, Track],
        moving: Mapping[int, Footprint],
        time_s: float,
    ) -> list[Event]:
        events = []
        for pair, (left_s, spot) in bound.items():
            meeting = self._meetings[pair]
            if not meeting.warned and time_s - meeting.bound_s >= CONFIRM_S:
                meeting.warned, both = True, [tracks[number] for number in pair]
                details = {"metres": spot, "ttc_s": left_s, "speed_km_h": moving[pair[1]].speed_km_h}
                events += self._tell(Event.about_all(both, "collision_warning", time_s, **details))
        return events

    def _conclude(self, settings: NearMiss, time_s: float, *, finally_: bool = False) -> list[Event]:
        events = []
        for pair, meeting in list(self._meetings.items()):
            quiet_s, overdue = time_s - meeting.closing_s, finally_ or time_s >= meeting.due_s
            if not overdue and (quiet_s < SETTLE_S or meeting.undecided):
                continue
            found = self._measure(settings, pair, meeting.since_s)
            times_s = [*found.ttcs_s, found.lead_s] if found else []
            if found and any(left_s is not None and left_s <= settings.ttc_seconds for left_s in times_s):
                if not finally_ and self._may_go_on(pair, found, settings, time_s, parted=quiet_s >= SETTLE_S):
                    meeting.undecided, meeting.due_s = True, time_s + SETTLE_S
                    continue
                events += self._tell(self._near_miss(pair, found, settings, time_s))
                self._concluded_s[pair] = time_s
            del self._meetings[pair]
        return events

    def _may_go_on(self, pair: Pair, found: Encounter, settings: NearMiss, time_s: float, *, parted: bool) -> bool:
        """Whether they may yet come nearer, or one may yet cross where the other has been."""
        ago_s = time_s - found.time_s
        in_view = time_s - self._histories[pair[0]].times_s[-1] < SETTLE_S
        return (
            ago_s < SETTLE_S
            if not parted
            else found.pet_s is None and found.may_cross and in_view and ago_s < settings.pet_seconds
        )

    def _measure(self, settings: NearMiss, pair: Pair, since_s: float) -> Encounter | None:
        assert self._camera and self._filter
        person, vehicle = (self._histories.get(number) for number in pair)
        if not (
            person and vehicle and min(h.times_s[-1] - h.times_s[0] for h in (person, vehicle)) >= MIN_SEEN_S
        ) or self._rides_in(*pair):
            return None
        if 2 * sum(track.is_probable for track in vehicle.tracks) < len(vehicle.tracks):
            return None  # it passed for a vehicle only briefly, as a shadow may
        walk = Path.walked(np.array(person.times_s), np.array([track.xyxy for track in person.tracks]), self._camera)
        centres, motions, headings, _ = as_arrays(list(vehicle.footprints))
        # Until it has clearly moved, a vehicle's heading is a guess.
        moved = motions.any(1)
        if not moved.any():
            return None
        times_s = np.array(vehicle.times_s)
        boxes = np.array([track.xyxy for track in vehicle.tracks])

        def steer(centres_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """Times, and the headings at them. A slow vehicle keeps the heading that it had."""
            steady = Path.through(times_s, centres_m, 2 * VEHICLE_SMOOTHING_S)
            fast = np.hypot(*steady.velocities_m_s.T) >= STEERING_M_S
            if fast.any():
                return steady.times_s[fast], np.unwrap(np.arctan2(*steady.velocities_m_s[fast].T[::-1]))
            return times_s[moved], np.unwrap(headings[moved])

        centres, size_m = self._filter.refit(boxes, centres, np.interp(times_s, *steer(centres)))
        drive = Path.through(times_s, centres, VEHICLE_SMOOTHING_S)
        return measure(
            walk, drive, np.interp(drive.times_s, *steer(centres)), size_m, since_s, settings.min_km_h / KM_H_PER_M_S
        )

    def _near_miss(self, pair: Pair, found: Encounter, settings: NearMiss, time_s: float) -> Event:
        return Event.about_all(
            [self._histories[number].nearest(found.time_s) for number in pair],
            "near_miss",
            time_s,
            metres=found.place_m,
            distance_m=found.distance_m,
            ttc_s=found.ttc_s(settings.ttc_seconds),
            pet_s=found.pet_s if found.pet_s is not None and found.pet_s <= settings.pet_seconds else None,
            speed_km_h=found.speed_km_h,
            seconds_ago=time_s - found.time_s,
        )

    def _tell(self, event: Event) -> list[Event]:
        if any(_is_same_encounter(event, told) for told in self._told):
            return []
        self._told.append(event)
        return [event]


def _times_left_s(course: Course, margin_m: float, spare_s: float) -> tuple[np.ndarray, np.ndarray]:
    """Until the vehicle reaches the person, or a spot that they will have left less than `spare_s` before; else
    infinite. And until the person is out of its path."""
    starts_s, ends_s = course.windows_s(margin_m)
    left_s, passed_s, clear_s = np.maximum(starts_s.max(-1), 0), ends_s[..., 0] + WAKE_S, ends_s[..., 1]
    return np.where((left_s <= passed_s) & (left_s <= clear_s + spare_s) & (clear_s > 0), left_s, np.inf), clear_s


def _is_same_encounter(a: Event, b: Event) -> bool:
    shared = set(a.tracks) & set(b.tracks)
    if a.kind != b.kind or not shared or a.metres is None or b.metres is None:
        return False
    apart_s = abs(a.time_s - (a.seconds_ago or 0) - b.time_s + (b.seconds_ago or 0))
    if len(shared) == 2:
        return apart_s < 2 * SAME_S
    return apart_s < SAME_S and math.dist(a.metres, b.metres) < SAME_M + WALKING_M_S * apart_s
