"""Alerts, the events that call for attention to an incident, and the verdicts that operators give on them.

A verdict names its alerts, so it never covers someone who came in later. An incident has one once all its alerts do.
"""

import json
import sqlite3
from collections.abc import Collection, Iterable, Sequence
from dataclasses import astuple, dataclass

from wideberth.core.event import Event
from wideberth.core.kinds import EVENT_KINDS
from wideberth.store.database import Database
from wideberth.store.incident import ALARM, Verdict, urgency
from wideberth.store.timeline import NAMED_JSON, Filter

MAX_OPEN_READ = 5000
"""A site that nobody attends gathers open alerts without end, and the console asks about them every second."""

_JOINED = "alerts JOIN events USING (row) LEFT JOIN judgements ON judgements.id = judgement"
_ALERT = f"{NAMED_JSON}, judgements.id, judgements.incident, verdict, operator, judgements.unix_s, mask, feedback"
_ROWS_OF_EVENTS = "SELECT row FROM events WHERE id IN (SELECT value FROM json_each(?))"


@dataclass(frozen=True, slots=True)
class Judgement:
    """One verdict, with all that it takes to undo it."""

    id: str
    incident: str
    verdict: Verdict
    by: str | None
    unix_s: float | None
    """Unknown, as is `by`, for a verdict from a store of version 1."""
    mask: str | None = None
    """The name of the mask that it added to the site."""
    feedback: str | None = None
    """The id of the event whose picture it kept for training."""


@dataclass(frozen=True, slots=True)
class Alert:
    event: Event
    judgement: Judgement | None


class Alerts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, incident_id: str) -> list[Alert]:
        """Oldest first."""
        query = f"SELECT {_ALERT} FROM {_JOINED} WHERE alerts.incident = ? ORDER BY row"
        return [_alert(*row) for row in self._database.rows(query, incident_id)]

    def focuses(self, incident_ids: Collection[str], span_s: tuple[float, float]) -> dict[str, Alert]:
        """For each incident, the alert to show first: within the span, without a verdict, the gravest, the earliest."""
        order = "events.unix_s >= ? AND events.unix_s < ? DESC, judgement IS NULL DESC, urgency DESC, row"
        ranked = (
            f"SELECT row, row_number() OVER (PARTITION BY incident ORDER BY {order}) AS place"
            " FROM alerts JOIN events USING (row) WHERE incident IN (SELECT value FROM json_each(?))"
        )
        firsts = f"SELECT row FROM ({ranked}) WHERE place = 1"
        query = f"SELECT alerts.incident, {_ALERT} FROM {_JOINED} WHERE row IN ({firsts})"
        return {id_: _alert(*row) for id_, *row in self._database.rows(query, *span_s, json.dumps([*incident_ids]))}

    def judgement(self, judgement_id: str) -> Judgement | None:
        rows = self._database.rows("SELECT * FROM judgements WHERE id = ?", judgement_id)
        return Judgement(*rows[0]) if rows else None

    def judgements(self, event_ids: Collection[str]) -> dict[str, Judgement]:
        """Of those of the events that have one."""
        query = f"SELECT {_ALERT} FROM {_JOINED} WHERE row IN ({_ROWS_OF_EVENTS})"
        found = (_alert(*row) for row in self._database.rows(query, json.dumps([*event_ids])))
        return {alert.event.id: alert.judgement for alert in found if alert.judgement}

    def verdicts(self, event_ids: Collection[str]) -> dict[str, Verdict]:
        """Of those of the events that have one."""
        query = f"SELECT events.id, verdict FROM {_JOINED} WHERE row IN ({_ROWS_OF_EVENTS}) AND verdict IS NOT NULL"
        return dict(self._database.rows(query, json.dumps([*event_ids])))

    def is_open(self, event_id: str) -> bool:
        return not self.verdicts([event_id])

    def count_open_alarms(self) -> int:
        """In incidents."""
        newest = "SELECT incident FROM alerts INDEXED BY open_alerts WHERE judgement IS NULL AND urgency >= ? LIMIT ?"
        return int(self._database.rows(f"SELECT count(DISTINCT incident) FROM ({newest})", ALARM, MAX_OPEN_READ)[0][0])

    def most_urgent(self, camera: str | None) -> list[str]:
        """The ids of open incidents: the gravest first, and then the newest."""
        topics, values = Filter(camera).topics()
        query = (
            f"SELECT incident FROM alerts INDEXED BY open_alerts CROSS JOIN events USING (row) WHERE {topics}"
            " AND judgement IS NULL ORDER BY urgency DESC, alerts.row DESC LIMIT ?"
        )
        return list(dict.fromkeys(id_ for (id_,) in self._database.rows(query, *values, MAX_OPEN_READ)))


def add(connection: sqlite3.Connection, events: Iterable[Event]) -> None:
    """After the events themselves, and their incidents."""
    connection.executemany(
        "INSERT INTO alerts (row, incident, urgency)"
        " SELECT events.row, incidents.id, ? FROM events, incidents WHERE events.id = ? AND incidents.id = ?",
        [
            (urgency(event.kind), event.id, event.incident)
            for event in events
            if event.incident and EVENT_KINDS[event.kind].opens_incident
        ],
    )


def judge(connection: sqlite3.Connection, judgement: Judgement, event_ids: Sequence[str]) -> None:
    connection.execute("INSERT INTO judgements VALUES (?, ?, ?, ?, ?, ?, ?)", astuple(judgement))
    connection.execute(
        f"UPDATE alerts SET earlier = judgement, judgement = ? WHERE row IN ({_ROWS_OF_EVENTS})",
        (judgement.id, json.dumps(event_ids)),
    )
    connection.execute("DELETE FROM lessons WHERE id IN (SELECT value FROM json_each(?))", (json.dumps(event_ids),))
    _settle(connection, "id = ?", judgement.incident)


def undo(connection: sqlite3.Connection, judgement: Judgement) -> None:
    """Its alerts get back the verdict that they had before, if they had one. What it taught goes in the same step."""
    taught = "SELECT id FROM alerts JOIN events USING (row) WHERE incident = ? AND judgement = ?"
    connection.execute(f"DELETE FROM lessons WHERE id IN ({taught})", (judgement.incident, judgement.id))
    connection.execute(
        "UPDATE alerts SET judgement = iif(judgement = :id, earlier, judgement), earlier = NULL"
        " WHERE incident = :incident AND :id IN (judgement, earlier)",
        {"id": judgement.id, "incident": judgement.incident},
    )
    connection.execute("DELETE FROM judgements WHERE id = ?", (judgement.id,))
    _settle(connection, "id = ?", judgement.incident)


def acknowledge_all(connection: sqlite3.Connection, wanted: Filter, stem: str, by: str, unix_s: float) -> None:
    """What the matching incidents raised until the filter's end. Each gets a judgement of its own, to undo singly."""
    (topics, values), (since_s, until_s) = wanted.topics(), wanted.span_s
    matching = f"verdict IS NULL AND {topics} AND last_unix_s >= ? AND unix_s <= ?"
    judged = connection.execute(
        f"UPDATE alerts SET judgement = ? || incident WHERE incident IN (SELECT id FROM incidents WHERE {matching})"
        " AND judgement IS NULL AND (SELECT unix_s FROM events WHERE events.row = alerts.row) <= ?"
        " RETURNING judgement, incident",
        (stem, *values, since_s, until_s, until_s),
    ).fetchall()
    connection.executemany(
        "INSERT INTO judgements VALUES (?, ?, 'seen', ?, ?, NULL, NULL)",
        [(*ids, by, unix_s) for ids in sorted(set(judged))],
    )
    _settle(connection, matching, *values, since_s, until_s)


def _settle(connection: sqlite3.Connection, condition: str, *values: object) -> None:
    """An incident is "not a person" only if all its alerts are, and likewise allowed. A mixture is just seen."""
    connection.execute(
        "UPDATE incidents SET verdict = (SELECT CASE WHEN count(judgement) < count(*) THEN NULL"
        " WHEN min(verdict) = max(verdict) THEN min(verdict) ELSE 'seen' END"
        " FROM alerts LEFT JOIN judgements ON judgements.id = judgement WHERE alerts.incident = incidents.id)"
        f" WHERE {condition}",
        values,
    )


def _alert(text: str, *judgement: object) -> Alert:
    return Alert(Event.from_json(text), Judgement(*judgement) if judgement[0] else None)  # type: ignore[arg-type]
