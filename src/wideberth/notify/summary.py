"""One message in place of all that a person missed."""

from collections import Counter
from dataclasses import dataclass

from wideberth.core.event import ALARM_KINDS, Event
from wideberth.core.kinds import EVENT_KINDS
from wideberth.core.wording import duration_text, sentence
from wideberth.notify.base import Notice, age_s

MAX_LINES = 5
ENDINGS = {kind.ended_by: name for name, kind in EVENT_KINDS.items() if kind.ended_by} | {"armed": "disarmed"}
"""What lasts until another event ends it. One that has not ended is still news."""


class Summary:
    """It keeps counts and ids, and few whole events."""

    def __init__(self) -> None:
        self.event_ids: set[str] = set()
        self._counts: Counter[tuple[str, str]] = Counter()
        self._states: dict[tuple[str, str | None, str], Event] = {}
        self._first: Event | None = None
        self._lead: Event | None = None

    def __len__(self) -> int:
        return len(self.event_ids)

    def add(self, event: Event) -> None:
        if event.id in self.event_ids:
            return
        self.event_ids.add(event.id)
        self._counts[event.kind, " / ".join(filter(None, (event.camera, event.zone or event.line)))] += 1
        self._first = min(self._first or event, event, key=_time)
        self._lead = max(self._lead or event, event, key=lambda e: (e.kind in ALARM_KINDS, e.unix_s))
        if (state := ENDINGS.get(event.kind, event.kind)) in ENDINGS.values():
            key = event.camera, event.zone, state
            self._states[key] = max(event, self._states.get(key, event), key=_time)

    def notice(self, console_url: str | None) -> SummaryNotice | None:
        if not (self._first and self._lead):
            return None
        lasting = [event for event in self._states.values() if event.kind not in ENDINGS]
        counts = sorted(self._counts.items(), key=lambda item: (item[0][0] not in ALARM_KINDS, -item[1]))
        lines = [
            f"{len(self):,} events since {self._first.time:%Y-%m-%d %H:%M} could not be sent in time.",
            *_some([f"Not over: {_dated(event)}" for event in lasting]),
            *_some([f"{n:,} {kind.replace('_', ' ')}{place and f': {place}'}" for (kind, place), n in counts]),
            f"Last{' alarm' * (self._lead.kind in ALARM_KINDS)}: {_dated(self._lead)}",
        ]
        return SummaryNotice([self._lead], console_url, lines=tuple(lines))


@dataclass(frozen=True)
class SummaryNotice(Notice):
    """Its one event is the last alarm."""

    lines: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def _some(lines: list[str]) -> list[str]:
    return lines if len(lines) <= MAX_LINES + 1 else [*lines[:MAX_LINES], f"and {len(lines) - MAX_LINES} more"]


def _dated(event: Event) -> str:
    return f"{event.camera and f'{event.camera}: '}{sentence(event)}, {duration_text(age_s(event))} ago"


def _time(event: Event) -> float:
    return event.unix_s
