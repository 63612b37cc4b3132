"""The changes that the service makes to the database."""

import json
import sqlite3
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from wideberth.core.event import Event
from wideberth.core.track import VEHICLE
from wideberth.store import alerts
from wideberth.store.incident import Incident

COUNT_STEP_S = 900
"""Every time zone's hours and days begin on a quarter of an hour."""
TABLES_WITH_TOPICS = ("events", "incidents")


def add_events(
    connection: sqlite3.Connection,
    events: Sequence[Event],
    incidents: Sequence[Incident] = (),
    channels: Mapping[str, Collection[str]] | None = None,
) -> None:
    """`channels` has, for an event's id, those to which it is owed. The debt is stored with it, or neither is."""
    for event in events:
        topic = _topic(connection, event)
        connection.execute(
            "INSERT INTO events (id, topic, unix_s, json) VALUES (?, ?, ?, ?)",
            (event.id, topic, event.unix_s, event.to_json()),
        )
        connection.execute(
            "INSERT INTO counts VALUES (?, ?, ?, ?, 1) ON CONFLICT DO UPDATE SET count = count + 1",
            (event.unix_s // COUNT_STEP_S * COUNT_STEP_S, topic, event.direction or "", event.label == VEHICLE),
        )
        owed = [(channel, event.id) for channel in (channels or {}).get(event.id, ())]
        connection.executemany("INSERT INTO outbox VALUES (?, ?)", owed)
    for incident in incidents:
        # Whatever an operator said of it did not cover what has happened since.
        connection.execute(
            "INSERT INTO incidents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, NULL, ?) ON CONFLICT (id) DO UPDATE SET"
            " topic = excluded.topic, last_unix_s = excluded.last_unix_s, entries = excluded.entries,"
            " width_px = excluded.width_px, height_px = excluded.height_px, json = excluded.json, verdict = NULL,"
            " outline = excluded.outline",
            (
                incident.id,
                _topic(connection, incident.lead),
                incident.unix_s,
                incident.last_unix_s,
                incident.entries,
                *incident.size_px,
                incident.lead.to_json(),
                incident.outline and json.dumps(incident.outline),
            ),
        )
    alerts.add(connection, events)


def settle(connection: sqlite3.Connection, channel: str, event_ids: Collection[str]) -> None:
    connection.executemany("DELETE FROM outbox WHERE channel = ? AND event = ?", [(channel, id_) for id_ in event_ids])


def set_setting(connection: sqlite3.Connection, name: str, value: Any) -> None:
    connection.execute("REPLACE INTO settings VALUES (?, ?)", (name, json.dumps(value)))


def rename_camera(connection: sqlite3.Connection, old: str, new: str) -> None:
    connection.execute("UPDATE heat SET camera = ? WHERE camera = ?", (new, old))
    for topic, kind, place in connection.execute(
        "SELECT topic, kind, place FROM topics WHERE camera = ?", (old,)
    ).fetchall():
        _rename_topic(connection, topic, (new, kind, place))


def rename_place(connection: sqlite3.Connection, camera: str, old: str, new: str, *, is_line: bool) -> None:
    """A zone and a line may share a name. Each topic's events are all about the one or all about the other."""
    query = (
        "SELECT topic, kind FROM topics WHERE camera = ? AND place = ?"
        " AND (SELECT json_extract(json, '$.line') IS NOT NULL FROM events WHERE events.topic = topics.topic) = ?"
    )
    for topic, kind in connection.execute(query, (camera, old, is_line)).fetchall():
        _rename_topic(connection, topic, (camera, kind, new))


def _rename_topic(connection: sqlite3.Connection, topic: int, key: tuple[str, str, str]) -> None:
    """Events take their names from their topic as they are read, so a rename costs the same however many there are."""
    found = connection.execute("SELECT topic FROM topics WHERE (camera, kind, place) = (?, ?, ?)", key).fetchone()
    if not found:
        connection.execute("UPDATE topics SET (camera, kind, place) = (?, ?, ?) WHERE topic = ?", (*key, topic))
        return
    # Something that is gone had the name before. Their histories become one.
    for table in TABLES_WITH_TOPICS:
        connection.execute(f"UPDATE {table} SET topic = ? WHERE topic = ?", (found[0], topic))
    connection.execute(
        "INSERT INTO counts SELECT unix_s, ?, direction, vehicles, count FROM counts WHERE topic = ?"
        " ON CONFLICT DO UPDATE SET count = count + excluded.count",
        (found[0], topic),
    )
    connection.execute("DELETE FROM counts WHERE topic = ?", (topic,))


def _topic(connection: sqlite3.Connection, event: Event) -> int:
    key = event.camera, event.kind, event.zone or event.line or ""
    found = connection.execute("SELECT topic FROM topics WHERE (camera, kind, place) = (?, ?, ?)", key).fetchone()
    return int(
        found[0] if found else connection.execute("INSERT INTO topics VALUES (NULL, ?, ?, ?)", key).lastrowid or 0
    )
