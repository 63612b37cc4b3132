"""One stay in one zone, and what it raises."""

import math
from dataclasses import dataclass

from wideberth.core.event import Event
from wideberth.core.track import RIDER, Box, Track
from wideberth.rules.fixtures import is_in_place
from wideberth.site.rules import Zone

LOST_S = 3.0
"""A visit outlives its track by this long, for the person to be found again under any id."""
RESTING_LOST_S = 30.0
"""Or by this long for a parked vehicle or someone on the ground, who is more likely hidden than gone."""
REST_S = 2.0
PARKED_SPEED = 0.1
"""Of its longest side, a second."""
HEIR_REACH = 0.5
"""Body heights from where a lost visitor should be, within which a new track is taken to be them."""
ALLOW_EVIDENCE_S = 1.0
UP_S = 2.0
"""Someone who has been upright for this long has got up, and is not just struggling to."""


@dataclass(slots=True)
class Visit:
    track: Track
    entered_s: float
    present_s: float
    inside_s: float
    is_known_fixture: bool = False
    """It has had its alarm, and raises nothing for as long as it stays a fixture."""
    announced: str | None = None
    """The kind of event that opened it, once one has."""
    is_loitering: bool = False
    down_xyxy: Box | None = None
    """Where they lay at this time down's `person_down`. Whoever still fills that box has not got up."""
    resting_since_s: float = math.inf
    rested_s: float = -math.inf
    """When it was last lying or parked."""

    @property
    def is_down(self) -> bool:
        """`person_down` has been raised for this time down."""
        return self.down_xyxy is not None

    @property
    def is_alarm(self) -> bool:
        return self.announced == "intrusion" or self.is_loitering or self.is_down

    @property
    def patience_s(self) -> float:
        has_rested = _is_at_rest(self.track) and self.rested_s - self.resting_since_s >= REST_S
        return RESTING_LOST_S if has_rested else LOST_S

    def judge(self, name: str, zone: Zone, time_s: float) -> list[Event]:
        """Call at each look that finds the track inside."""
        track = self.track
        if self.is_known_fixture:
            if track.fixture:
                return []
            self.is_known_fixture, self.entered_s = False, time_s
        if _is_at_rest(track):
            self.resting_since_s, self.rested_s = min(self.resting_since_s, time_s), time_s
        elif time_s - self.rested_s >= UP_S and not (self.down_xyxy and is_in_place(track.xyxy, [self.down_xyxy])):
            self.resting_since_s, self.down_xyxy = math.inf, None
        events, stay_s, down_s = [], time_s - self.entered_s, time_s - self.resting_since_s
        # Someone on the ground is in trouble whoever they are, and however short their stay.
        falls = track.lying and not track.is_vehicle and not self.is_down and 0 < zone.down_seconds <= down_s
        if self.announced != "intrusion" and (stay_s >= zone.min_stay_seconds or falls):
            kind = "allowed_entry" if is_allowed(track, zone) or not zone.alarm_on_entry else "intrusion"
            if kind != self.announced:
                self.announced, reason = kind, _refusal(track, zone) if kind == "intrusion" else None
                events.append(Event.about(track, kind, time_s, zone=name, reason=reason))
        is_overdue = self.announced and zone.loiter_seconds and stay_s >= zone.loiter_seconds
        if is_overdue and not self.is_loitering and (self.announced == "intrusion" or not is_allowed(track, zone)):
            self.is_loitering = True
            events.append(Event.about(track, "loitering", time_s, zone=name, duration_s=stay_s))
        if falls:
            self.down_xyxy = track.xyxy
            events.append(Event.about(track, "person_down", time_s, zone=name, duration_s=down_s))
        return events

    def gap_to_heir(self, lost: Track, gone_s: float, newcomer: Track, size_px: tuple[int, int]) -> float:
        """Body heights between a newcomer and where the lost track should be; infinite if it cannot be the same."""
        if newcomer.is_vehicle != lost.is_vehicle or (lost.fixture and not newcomer.fixture):
            return math.inf
        if gone_s > LOST_S or (lost.is_vehicle and self.patience_s > LOST_S):  # others pass a resting place
            return 0.0 if _is_at_rest(newcomer) and is_in_place(newcomer.xyxy, [lost.xyxy]) else math.inf
        (foot_x, foot_y), ahead_s = lost.foot_xy, min(gone_s, 1.0)
        x, y = foot_x + lost.velocity_px_s[0] * ahead_s, foot_y + lost.velocity_px_s[1] * ahead_s
        if not (0 < x < size_px[0] and y > 0 and y - lost.height_px < size_px[1]):  # they walked out of the picture
            return math.inf
        return min(math.dist(newcomer.foot_xy, (x, y)), math.dist(newcomer.foot_xy, lost.foot_xy)) / lost.height_px


def is_allowed(track: Track, zone: Zone) -> bool:
    if track.riding and not track.lying and RIDER in zone.allow:
        return True
    return track.label in zone.allow and track.label_held_s >= ALLOW_EVIDENCE_S


def _refusal(track: Track, zone: Zone) -> str | None:
    """Why a zone that lets some people in did not let this one."""
    if not zone.allow or track.is_vehicle:
        return None
    return "unconfirmed" if track.label in zone.allow else "not_allowed"


def _is_at_rest(track: Track) -> bool:
    return math.hypot(*track.velocity_px_s) < PARKED_SPEED * track.height_px if track.is_vehicle else track.lying
