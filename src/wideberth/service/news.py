"""What a camera's worker tells the service."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wideberth.core.event import Event
from wideberth.core.status import CameraStatus
from wideberth.store.incident import Incident


@dataclass(frozen=True)
class Reading:
    """The camera's state, and the events since the last one. It holds ages, since two machines' clocks differ."""

    status: CameraStatus
    events: Sequence[Event] = ()
    incidents: Sequence[Incident] = ()
    time_s: float = 0.0
    picture_age_s: float | None = None
    size_px: tuple[int, int] | None = None
    frames: int = 0
    skipped_frames: int = 0
    looks: int = 0
    connections: int = 0
    lag_s: float = 0.0
    """From a frame's arrival to the end of its judging, smoothed."""
    missed_share: float = 0.0
    overloaded: bool = False
    clip_fault: str | None = None


@dataclass(frozen=True)
class Snapshot:
    incident: str
    event: str
    data: bytes | None
    """None if it was given up."""


@dataclass(frozen=True)
class Clip:
    incident: str
    start_unix_s: float
    data: bytes | None


@dataclass(frozen=True)
class HeatTaken:
    seconds: np.ndarray


@dataclass(frozen=True)
class Stopped:
    """The camera is let go. Only pictures may follow."""


News = Reading | Snapshot | Clip | HeatTaken | Stopped
