"""Reading events and incidents, at a cost that follows the page's size and not the store's."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from wideberth.core.errors import InputError, suggest
from wideberth.core.event import KINDS, Event
from wideberth.core.kinds import EVENT_KINDS
from wideberth.store.database import Database
from wideberth.store.incident import MAX_LENGTH_S, Incident

EXPORT_PAGE = 5000
MAX_OPEN_COUNTED = 1000
NAMED_JSON = (
    "(SELECT json_replace(json, '$.camera', camera, '$.zone', place, '$.line', place)"
    " FROM (SELECT topic AS own, camera, place FROM topics) WHERE own = topic)"
)
"""The event of a row that has `topic` and `json`, with the names that its camera and its zone or line have now."""
_INCIDENT = f"id, unix_s, last_unix_s, entries, width_px, height_px, {NAMED_JSON}, verdict, outline"


@dataclass(frozen=True)
class Filter:
    camera: str | None = None
    kinds: tuple[str, ...] = ()
    place: str | None = None
    """A zone or a line."""
    since_unix_s: float | None = None
    until_unix_s: float | None = None

    def __post_init__(self) -> None:
        for kind in set(self.kinds) - set(KINDS):
            raise InputError(f"unknown kind of event '{kind}'; {suggest(kind, KINDS)}")

    @property
    def span_s(self) -> tuple[float, float]:
        return self.since_unix_s or 0.0, math.inf if self.until_unix_s is None else self.until_unix_s

    def topics(self) -> tuple[str, list[Any]]:
        """A condition on `topic`, and its values."""
        condition = (
            "topic IN (SELECT topic FROM topics WHERE camera = coalesce(?, camera) AND place = coalesce(?, place)"
            " AND (? OR kind IN (SELECT value FROM json_each(?))))"
        )
        return condition, [self.camera, self.place, not self.kinds, json.dumps(self.kinds)]


class Timeline:
    def __init__(self, database: Database) -> None:
        self._database = database

    def events(self, wanted: Filter, limit: int, before: str | None = None) -> list[Event]:
        """Newest first. `before` is the id of the last one on the previous page."""
        rows = self._page("events", "by_topic", NAMED_JSON, wanted, limit, before)
        return [Event.from_json(text) for (text,) in rows]

    def incidents(
        self, wanted: Filter, limit: int, before: str | None = None, *, only_open: bool = False
    ) -> list[Incident]:
        """Newest first, of those that reach into the filter's span."""
        rows = self._page("incidents", "open" if only_open else "by_topic", _INCIDENT, wanted, limit, before)
        return [_incident(row) for row in rows]

    def incident(self, incident_id: str) -> Incident | None:
        rows = self._database.rows(f"SELECT {_INCIDENT} FROM incidents WHERE id = ?", incident_id)
        return _incident(rows[0]) if rows else None

    def ending(self, incident: Incident) -> Event | None:
        """For an outage or the like that is over: the event that ended it, replaced it, or stopped the watching."""
        lead = incident.lead
        if not (kind := EVENT_KINDS[lead.kind].ended_by):
            return None
        firsts = []
        for wanted in (Filter(lead.camera, (kind, lead.kind)), Filter("", ("stopped", "started"))):
            topics, values = wanted.topics()
            query = (
                f"SELECT {NAMED_JSON} FROM events INDEXED BY events_by_topic WHERE {topics} AND unix_s >= ?"
                " AND id != ? ORDER BY unix_s LIMIT 1"
            )
            rows = self._database.rows(query, *values, incident.unix_s, lead.id)
            firsts += [Event.from_json(text) for (text,) in rows]
        return min(firsts, key=lambda event: event.unix_s, default=None)

    def places(self) -> dict[str, list[str]]:
        """By camera, the zones and lines of which events are still kept."""
        found: dict[str, list[str]] = {}
        for camera, place in self._database.rows(
            "SELECT DISTINCT camera, place FROM topics WHERE camera != ''"
            " AND EXISTS (SELECT 1 FROM events WHERE events.topic = topics.topic) ORDER BY camera, place"
        ):
            found.setdefault(camera, []).extend(filter(None, [place]))
        return found

    def count(self, wanted: Filter) -> int:
        topics, values = wanted.topics()
        query = f"SELECT count(*) FROM events INDEXED BY events_by_topic WHERE {topics} AND unix_s >= ? AND unix_s < ?"
        return int(self._database.rows(query, *values, *wanted.span_s)[0][0])

    def count_open(self) -> int:
        query = "SELECT count(*) FROM (SELECT 1 FROM incidents WHERE verdict IS NULL LIMIT ?)"
        return int(self._database.rows(query, MAX_OPEN_COUNTED)[0][0])

    def all_events(self, wanted: Filter) -> Iterator[Event]:
        return map(Event.from_json, self.all_as_json(wanted))

    def all_as_json(self, wanted: Filter) -> Iterator[str]:
        """Oldest first, a page at a time, so that a slow reader holds neither memory nor the database."""
        (topics, values), (since_s, until_s), last_row = wanted.topics(), wanted.span_s, -1
        query = (
            f"SELECT unix_s, row, {NAMED_JSON} FROM events INDEXED BY events_by_time WHERE {topics}"
            " AND unix_s >= ? AND unix_s < ? AND (unix_s > ? OR row > ?) ORDER BY unix_s, row LIMIT ?"
        )
        while rows := self._database.rows(query, *values, since_s, until_s, since_s, last_row, EXPORT_PAGE):
            since_s, last_row, _ = rows[-1]
            yield from (text for _, _, text in rows)

    def events_after(self, event_id: str, limit: int) -> list[Event]:
        """In the order in which they were stored."""
        query = (
            f"SELECT {NAMED_JSON} FROM events WHERE row > (SELECT row FROM events WHERE id = ?) ORDER BY row LIMIT ?"
        )
        return [Event.from_json(text) for (text,) in self._database.rows(query, event_id, limit)]

    def owed_to(self, channel: str, limit: int) -> list[Event]:
        query = (
            f"SELECT {NAMED_JSON} FROM outbox JOIN events ON id = event WHERE channel = ? ORDER BY outbox.rowid LIMIT ?"
        )
        return [Event.from_json(text) for (text,) in self._database.rows(query, channel, limit)]

    def _page(self, table: str, index: str, columns: str, wanted: Filter, limit: int, before: str | None) -> list[Any]:
        (topics, values), (since_s, until_s), until_row = wanted.topics(), wanted.span_s, -1
        if before:
            found = self._database.rows(f"SELECT unix_s, row FROM {table} WHERE id = ?", before)
            until_s, until_row = min(found[0], (until_s, until_row)) if found else (0.0, -1)
        source = "open_incidents WHERE verdict IS NULL AND" if index == "open" else f"{table}_{index} WHERE"
        # An incident counts if it lasted into the span. Its start is bounded too, so that the index still serves.
        last, from_s = ("last_unix_s", since_s - MAX_LENGTH_S) if table == "incidents" else ("unix_s", since_s)
        lasted = f"(unix_s >= ? OR {last} >= ?)"
        # The inner query reads the index alone, and SQLite leaves each topic's run once it can add nothing.
        newest = "ORDER BY unix_s DESC, row DESC"
        return self._database.rows(
            f"SELECT {columns} FROM {table} WHERE row IN (SELECT row FROM {table} INDEXED BY {source} {topics}"
            f" AND {lasted} AND unix_s >= ? AND unix_s <= ? AND (unix_s < ? OR row < ?) {newest} LIMIT ?) {newest}",
            *(*values, since_s, since_s, from_s, until_s, until_s, until_row, limit),
        )


def _incident(row: Any) -> Incident:
    id_, unix_s, last_unix_s, entries, width_px, height_px, text, verdict, outline = row
    corners = outline and tuple(map(tuple, json.loads(outline)))
    return Incident(id_, unix_s, last_unix_s, entries, (width_px, height_px), Event.from_json(text), verdict, corners)
