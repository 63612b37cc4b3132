"""Which of the events that are owed to one recipient goes next."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from wideberth.core.event import ALARM_KINDS, Event
from wideberth.notify.base import Notice, age_s
from wideberth.notify.summary import Summary, SummaryNotice
from wideberth.site.channels import FRESH_S, Channel

MAX_LATE_MESSAGES = 5
"""More than this would bury what is happening now, so a person gets a summary."""
RECENT_S = 60.0
"""An alarm this young still calls for action, and stays out of a summary."""


class Backlog:
    """Oldest first, except that a fresh alarm goes ahead of all, and what was refused goes behind."""

    def __init__(self, settings: Channel, *, summarises: bool = False) -> None:
        self._settings, self._summarises = settings, summarises
        self._events: dict[str, Event] = {}
        self._summary = Summary()
        self._refusals: Counter[str] = Counter()
        self._quiet_until_s: dict[tuple[str, str], float] = {}

    def __len__(self) -> int:
        return len(self._events) + len(self._summary)

    def add(self, event: Event) -> None:
        if event.id not in self._summary.event_ids:
            self._events.setdefault(event.id, event)

    def shrink(self, size: int) -> bool:
        """Hold no more than `size` whole events. Gives whether some were dropped, to be read from the store again."""
        if len(self._events) <= size:
            return False
        if self._summarises:
            self._summarise(sorted(self._events.values(), key=_time)[:-size])
            return False
        self._remove([event.id for event in sorted(self._events.values(), key=self._rank)[size:]])
        return True

    def expire(self) -> list[str]:
        if not (max_age_s := self._settings.max_age_s):
            return []
        stale = [event.id for event in self._events.values() if self._overdue_s(event) > max_age_s]
        self._remove(stale)
        return stale

    def next(self, now_s: float) -> Notice | None:
        self._quiet_until_s = {key: until_s for key, until_s in self._quiet_until_s.items() if until_s > now_s}
        groups = defaultdict(list)
        for event in self._events.values():
            if (group := self._group(event)) not in self._quiet_until_s:
                groups[group or event.id].append(event)
        notices = [self.notice(sorted(events, key=_time)) for events in groups.values()]
        if self._summarises:
            notices = self._with_summary(notices)
        return min(notices, key=lambda notice: min(map(self._rank, notice.events)), default=None)

    def notice(self, events: list[Event]) -> Notice:
        return Notice(events, self._settings.console_url, self._held_s(events[-1]))

    def next_due_s(self) -> float:
        return min(self._quiet_until_s.values(), default=math.inf)

    def delivered(self, notice: Notice, now_s: float) -> Collection[str]:
        """Gives the ids of the events that are owed no longer."""
        event_ids = {event.id for event in notice.events}
        if isinstance(notice, SummaryNotice):
            event_ids, self._summary = self._summary.event_ids, Summary()
        elif group := self._group(notice.event):
            self._quiet_until_s[group] = now_s + self._settings.group_s
        self._remove(event_ids)
        return event_ids

    def refused(self, notice: Notice) -> None:
        self._refusals.update(event.id for event in notice.events)

    def _with_summary(self, notices: list[Notice]) -> list[Notice]:
        late = sorted((notice for notice in notices if notice.is_late), key=lambda notice: notice.event.unix_s)
        if not self._summary and len(late) <= MAX_LATE_MESSAGES + 1:  # a summary of one would save nothing
            return notices
        recent = [n for n in late if n.event.kind in ALARM_KINDS and self._overdue_s(n.event) <= RECENT_S]
        spared = {notice.event.id for notice in recent[-MAX_LATE_MESSAGES:]}
        self._summarise(event for notice in late if notice.event.id not in spared for event in notice.events)
        rest = [notice for notice in notices if notice.event.id in self._events]
        summary = self._summary.notice(self._settings.console_url)
        return [*rest, summary] if summary and all(self._refusals[id_] for id_ in spared) else rest

    def _summarise(self, events: Iterable[Event]) -> None:
        for event in events:
            self._summary.add(self._events.pop(event.id))

    def _remove(self, event_ids: Collection[str]) -> None:
        for event_id in event_ids:
            self._events.pop(event_id, None)
            self._refusals.pop(event_id, None)

    def _group(self, event: Event) -> tuple[str, str] | None:
        """People of one incident are grouped. A camera's comings and goings are not, as their order matters."""
        return (event.incident, event.kind) if self._settings.group_s and event.incident and event.tracks else None

    def _held_s(self, event: Event) -> float:
        return (self._settings.escalate_after_seconds or 0.0) if event.incident else 0.0

    def _overdue_s(self, event: Event) -> float:
        return age_s(event) - self._held_s(event)

    def _rank(self, event: Event) -> tuple[int, bool, float]:
        is_urgent = event.kind in ALARM_KINDS and self._overdue_s(event) <= FRESH_S
        return self._refusals[event.id], not is_urgent, event.unix_s


def _time(event: Event) -> float:
    return event.unix_s
