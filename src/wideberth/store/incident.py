"""An incident: the events of one place that belong together."""

from dataclasses import dataclass
from typing import Literal

from wideberth.core.event import Event
from wideberth.core.kinds import EVENT_KINDS
from wideberth.core.track import Point

Verdict = Literal["seen", "allowed_person", "not_a_person"]
WARNING, TROUBLE, ALARM, GRAVE = range(4)
MAX_LENGTH_S = 3600.0
"""A place that stays busy for longer starts a new incident."""
UNDATED_BEFORE_UNIX_S = 1e8
"""A recording that does not say when it began is given Unix time's own start, so its times are its own seconds."""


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
    """Its zone's corners, or its line's ends, as they were then, in the same pixels."""


def urgency(kind: str) -> int:
    """From ALARM up, the console sounds until someone acts. A blind camera shows for as long as it is blind."""
    row = EVENT_KINDS[kind]
    if row.severity in ("info", "warning"):
        return WARNING
    return TROUBLE if row.group == "health" else GRAVE if row.severity == "grave" else ALARM
