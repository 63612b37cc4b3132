"""The steps that bring a data folder from each version to the next. A new folder takes them all."""

import json
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path

from wideberth.core.files import OWNER_ONLY_FILE, write_atomically
from wideberth.core.kinds import EVENT_KINDS
from wideberth.store.incident import urgency

DISARMED_FILE = "disarmed.json"


def _run_script(connection: sqlite3.Connection, name: str) -> None:
    """Not by `executescript`, which would commit."""
    for statement in Path(__file__).with_name(name).read_text().split(";\n"):
        connection.execute(statement)


def _create(connection: sqlite3.Connection, folder: Path) -> None:
    _run_script(connection, "schema.sql")


def _to_version_2(connection: sqlite3.Connection, folder: Path) -> None:
    connection.execute("ALTER TABLE incidents ADD COLUMN outline TEXT")
    for (text,) in connection.execute("SELECT json FROM settings WHERE name = 'disarmed'").fetchall():
        disarmed = {"version": 1, "saved_unix_s": 0, "until_unix_s": json.loads(text)}
        write_atomically(folder / DISARMED_FILE, json.dumps(disarmed).encode(), OWNER_ONLY_FILE)
    connection.execute("DELETE FROM settings WHERE name = 'disarmed'")
    _run_script(connection, "schema_2.sql")
    _add_alerts(connection)


def _add_alerts(connection: sqlite3.Connection) -> None:
    """Version 1 had one verdict for a whole incident. It becomes a judgement that covers all its alerts."""
    connection.execute(
        "INSERT INTO judgements SELECT id, id, verdict, NULL, NULL, NULL,"
        " iif(verdict = 'not_a_person', json_extract(json, '$.id'), NULL) FROM incidents WHERE verdict IS NOT NULL"
    )
    connection.executemany(
        "INSERT INTO alerts SELECT events.row, incidents.id, ?, iif(verdict IS NULL, NULL, incidents.id), NULL"
        " FROM events JOIN incidents ON incidents.id = json_extract(events.json, '$.incident')"
        " WHERE events.topic IN (SELECT topic FROM topics WHERE kind = ?)",
        [(urgency(name), name) for name, kind in EVENT_KINDS.items() if kind.opens_incident],
    )


def _to_version_3(connection: sqlite3.Connection, folder: Path) -> None:
    """The newest feedback pictures become lessons. They were kept whatever their age, so it counts from now."""
    from wideberth.store import feedback, lessons  # they bring in OpenCV, which a mere reader of events can do without

    _run_script(connection, "schema_3.sql")
    pictures = feedback.Feedback(folder / feedback.FEEDBACK_FOLDER)
    for camera, found in lessons.from_feedback(pictures, time.time()).items():
        lessons.add(connection, camera, found)


MIGRATIONS: tuple[Callable[[sqlite3.Connection, Path], None], ...] = (_create, _to_version_2, _to_version_3)


def migrate(connection: sqlite3.Connection, folder: Path, version: int) -> None:
    """Each step is one transaction, so a crash or a full disk leaves a version that is whole."""
    for reached, step in enumerate(MIGRATIONS[version:], version + 1):
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            step(connection, folder)
            connection.execute(f"PRAGMA user_version = {reached}")
