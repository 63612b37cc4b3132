"""Everything that is known about one camera at one frame."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from wideberth.core.event import Event, ZoneState
from wideberth.core.footprint import Footprint
from wideberth.core.frame import Frame
from wideberth.core.observation import Observation
from wideberth.core.track import Point, Track

Counts = dict[str, int]
"""Crossings by direction."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Judgement:
    """What rules make of an observation. Each fills in its own part."""

    events: list[Event] = field(default_factory=list)
    """Those raised just now."""
    zones: list[ZoneState] = field(default_factory=list)
    line_counts: dict[str, Counts] = field(default_factory=dict)
    """For each line, all its classes together."""
    class_counts: dict[str, dict[str, Counts]] = field(default_factory=dict)
    """For each line, each of its classes."""
    close_m: dict[tuple[int, int], float] = field(default_factory=dict)
    """The distance of each pair of track ids that is under the limit."""
    footprints: dict[int, Footprint] = field(default_factory=dict)
    """For each vehicle's track id, where the ground is calibrated."""
    collisions: dict[tuple[int, int], tuple[float, Point]] = field(default_factory=dict)
    """For each person and vehicle under a `collision_warning`: the seconds left, and where they would meet."""
    near_misses: list[Event] = field(default_factory=list)
    """Those of the last few seconds."""
    awaited: list[int] = field(default_factory=list)
    """The tracks of which the next look may confirm something, so that it should come soon."""


@dataclass(frozen=True, slots=True, kw_only=True)
class FrameResult(Judgement):
    frame: Frame
    observation: Observation
    """What the rules were given."""
    tracks: list[Track]
    """The people and vehicles that are probably real."""
    painter: Callable[[np.ndarray, FrameResult, bool], np.ndarray] = field(repr=False, compare=False)
    """Knows the camera's shapes as they were at this frame, for `wideberth.draw`."""

    @property
    def looked(self) -> bool:
        """Whether the detector saw this frame. If not, the tracks are predictions."""
        return self.observation.looked

    @property
    def people(self) -> list[Track]:
        return [track for track in self.tracks if not track.is_vehicle]
