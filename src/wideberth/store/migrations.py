"""The steps that bring a data folder from each version to the next. A new folder takes them all."""

import json
import sqlite3
from collections.abc import Callable
from pathlib import Path

from wideberth.core.files import OWNER_ONLY_FILE, write_atomically

DISARMED_FILE = "disarmed.json"


def _create(connection: sqlite3.Connection, folder: Path) -> None:
    for statement in Path(__file__).with_name("schema.sql").read_text().split(";\n"):
        connection.execute(statement)


def _to_version_2(connection: sqlite3.Connection, folder: Path) -> None:
    connection.execute("ALTER TABLE incidents ADD COLUMN outline TEXT")
    for (text,) in connection.execute("SELECT json FROM settings WHERE name = 'disarmed'").fetchall():
        disarmed = {"version": 1, "saved_unix_s": 0, "until_unix_s": json.loads(text)}
        write_atomically(folder / DISARMED_FILE, json.dumps(disarmed).encode(), OWNER_ONLY_FILE)
    connection.execute("DELETE FROM settings WHERE name = 'disarmed'")


MIGRATIONS: tuple[Callable[[sqlite3.Connection, Path], None], ...] = (_create, _to_version_2)


def migrate(connection: sqlite3.Connection, folder: Path, version: int) -> None:
    """Each step is one transaction, so a crash or a full disk leaves a version that is whole."""
    for reached, step in enumerate(MIGRATIONS[version:], version + 1):
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            step(connection, folder)
            connection.execute(f"PRAGMA user_version = {reached}")
