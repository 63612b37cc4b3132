"""What a camera reports: events as they happen, and the state of its zones."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from operator import attrgetter
from secrets import token_hex
from typing import Any, Literal

from wideberth.core.kinds import kinds_of
from wideberth.core.redaction import redact
from wideberth.core.track import Box, Point, Track

EVENT_FORMAT_VERSION = 1

ALARM_KINDS, TRAFFIC_KINDS, HEALTH_KINDS = kinds_of("alarm"), kinds_of("traffic"), kinds_of("health")
KINDS = kinds_of("alarm", "traffic", "health", "operator")
"""Those that are stored, and that a filter can name."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    """docs/events.md describes the kinds and their fields."""

    version: int = EVENT_FORMAT_VERSION
    id: str = field(default_factory=lambda: token_hex(16))
    camera: str = ""
    kind: str
    time_s: float
    time: datetime | None = None
    zone: str | None = None
    line: str | None = None
    tracks: tuple[int, ...] = ()
    label: str | None = None
    box: Box | None = None
    boxes: tuple[Box, ...] | None = None
    metres: Point | None = None
    seconds_to_entry: float | None = None
    direction: str | None = None
    count: int | None = None
    distance_m: float | None = None
    ttc_s: float | None = None
    pet_s: float | None = None
    speed_km_h: float | None = None
    vehicle_in_s: float | None = None
    seconds_ago: float | None = None
    duration_s: float | None = None
    reason: str | None = None
    incident: str | None = None
    by: str | None = None
    """The operator who acted."""

    def __post_init__(self) -> None:
        if self.reason:  # it may quote another program's words, and those a URL with its password
            object.__setattr__(self, "reason", redact(self.reason))

    def stamp(self, camera: str, time: datetime | None) -> None:
        """Finish a new event, before anyone else holds it. A copy would cost twice as much as making it did."""
        object.__setattr__(self, "camera", camera)
        object.__setattr__(self, "time", time)

    @classmethod
    def now(cls, kind: str, time_s: float = 0.0, **details: Any) -> Event:
        """An event that no frame raised."""
        return cls(kind=kind, time_s=time_s, time=datetime.now().astimezone(), **details)

    @classmethod
    def from_json(cls, text: str) -> Event:
        values = {name: _frozen(value) for name, value in json.loads(text).items()}
        values["time"] = values.get("time") and datetime.fromisoformat(values["time"])
        return cls(**values)

    @property
    def unix_s(self) -> float:
        return self.time.timestamp() if self.time else 0.0

    @classmethod
    def about(cls, track: Track, kind: str, time_s: float, **details: Any) -> Event:
        return cls(
            kind=kind,
            time_s=time_s,
            tracks=(track.id,),
            label=track.label,
            box=track.xyxy,
            metres=track.metres,
            **details,
        )

    @classmethod
    def about_all(cls, tracks: Sequence[Track], kind: str, time_s: float, **details: Any) -> Event:
        """`box` holds them all, and `boxes` has one for each of `tracks`."""
        boxes = tuple(track.xyxy for track in tracks)
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        around = min(lefts), min(tops), max(rights), max(bottoms)
        ids = tuple(track.id for track in tracks)
        return cls(kind=kind, time_s=time_s, tracks=ids, label=tracks[0].label, box=around, boxes=boxes, **details)

    def to_dict(self) -> dict[str, Any]:
        """The fields that apply, as JSON types."""
        values = zip(_FIELDS, _values_of(self), strict=True)
        return {name: _plain(value) for name, value in values if value is not None}

    def to_json(self) -> str:
        return json.dumps(self.to_dict())


_FIELDS = tuple(item.name for item in fields(Event))
_values_of = attrgetter(*_FIELDS)


@dataclass(frozen=True, slots=True)
class ZoneState:
    name: str
    status: Literal["clear", "warning", "alarm", "disarmed", "unknown"]
    occupancy: int
    """People."""
    vehicles: int = 0


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return round(value, 3)
    if isinstance(value, tuple):
        return [_plain(part) for part in value]
    return value.isoformat(timespec="milliseconds") if isinstance(value, datetime) else value


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
