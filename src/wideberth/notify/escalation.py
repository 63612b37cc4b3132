"""Holding alarms back from a channel that hears only of those that nobody has acknowledged."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from wideberth.core.event import Event
from wideberth.core.kinds import EVENT_KINDS
from wideberth.notify.base import age_s


@dataclass
class Released:
    unanswered: list[Event] = field(default_factory=list)
    """One for each incident."""
    settled_ids: list[str] = field(default_factory=list)
    """Acknowledged in time, or spoken for by one of `unanswered`."""


class Escalation:
    """The events stay in the outbox meanwhile, so a restart loses none."""

    def __init__(self, after_s: float, is_acknowledged: Callable[[Event], bool]) -> None:
        self._after_s, self._is_acknowledged = after_s, is_acknowledged
        self._held: dict[str, Event] = {}

    def __len__(self) -> int:
        return len(self._held)

    def hold(self, event: Event) -> bool:
        """Gives whether it is held. What belongs to no incident cannot be acknowledged, and is not."""
        if self._after_s and event.incident:
            self._held[event.id] = event
        return event.id in self._held

    def due_in_s(self) -> float:
        return min((self._after_s - age_s(event) for event in self._held.values()), default=math.inf)

    def release(self) -> Released:
        released = Released()
        for event in sorted(self._held.values(), key=lambda event: event.unix_s):
            if event.id not in self._held or age_s(event) < self._after_s:
                continue
            del self._held[event.id]
            if self._is_acknowledged(event):
                released.settled_ids.append(event.id)
                continue
            released.unanswered.append(event)
            for follower in [held for held in self._held.values() if _is_covered(held, by=event)]:
                released.settled_ids.append(self._held.pop(follower.id).id)
        return released


def _is_covered(event: Event, by: Event) -> bool:
    """A fall is not covered by the entry before it."""
    return event.incident == by.incident and (event.kind == by.kind or EVENT_KINDS[event.kind].severity != "grave")
