"""An incident: the events of one place that belong together."""

from dataclasses import dataclass
from typing import Literal

from wideberth.core.event import Event
from wideberth.core.track import Point

Verdict = Literal["seen", "allowed_person", "not_a_person"]


@dataclass(frozen=True, slots=True)
class Incident:
    id: str
    unix_s: float
    last_unix_s: float
    entries: int
    size_px: tuple[int, int]
    """Of the frame in which the lead's box lies; zeros if there was none."""
    lead: Event
    """The first of its gravest events."""
    verdict: Verdict | None = None
    outline: tuple[Point, ...] | None = None
    """Its zone's corners as they were then, in the same pixels."""
