"""Everything that is known about one camera at one frame."""

from dataclasses import dataclass

from wideberth.core.event import Event, ZoneState
from wideberth.core.frame import Frame
from wideberth.core.track import Track


@dataclass(frozen=True, slots=True)
class FrameResult:
    frame: Frame
    tracks: list[Track]
    events: list[Event]
    """Those raised at this frame."""
    zones: list[ZoneState]
    line_counts: dict[str, dict[str, int]]
    close_m: dict[tuple[int, int], float]
    """The distance of each pair of track ids that is under the limit."""
    looked: bool
    """Whether the detector saw this frame. If not, the tracks are predictions."""
