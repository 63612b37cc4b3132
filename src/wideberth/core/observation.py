"""What perception tells the rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from wideberth.core.track import Track


@dataclass(frozen=True, slots=True)
class Observation:
    """All that rules know of one frame."""

    time_s: float
    tracks: Sequence[Track]
    looked: bool = True
    """Whether the detector saw this frame. If not, the tracks are predictions."""
    time: datetime | None = None
    """The time of day, where it is known."""
