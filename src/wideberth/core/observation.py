"""What perception tells the rules."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from wideberth.core.track import Track


@dataclass(frozen=True, slots=True)
class Observation:
    """All that rules know of one frame."""

    time_s: float
    tracks: Sequence[Track]
    """People and vehicles, doubtful ones too."""
    looked: bool = True
    """Whether the detector saw this frame. If not, the tracks are predictions."""
    time: datetime | None = None
    """The time of day, where it is known."""
    after_break: bool = False
    """The first look after a break in the video, across which nobody could be followed."""
    disarmed: Collection[str] = ()
    """The zones that an operator has switched off."""

    @property
    def people(self) -> list[Track]:
        """Those who are probably real."""
        return [track for track in self.tracks if track.is_probable and not track.is_vehicle]

    @property
    def vehicles(self) -> list[Track]:
        """Those that are probably real."""
        return [track for track in self.tracks if track.is_probable and track.is_vehicle]
