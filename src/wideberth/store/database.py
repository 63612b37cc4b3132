"""The SQLite file: its version, and connections to it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from wideberth.core.errors import InputError
from wideberth.core.files import OWNER_ONLY_FILE, OWNER_ONLY_FOLDER
from wideberth.store.migrations import MIGRATIONS, migrate

DATABASE_FILE = "events.sqlite"
SCHEMA_VERSION = len(MIGRATIONS)


class StoreError(OSError):
    """The store cannot be read just now, as when the disk is full."""


class Database:
    def __init__(self, folder: Path) -> None:
        self.path = folder / DATABASE_FILE
        self._opened_inode: int | None = None

    @classmethod
    def existing(cls, folder: Path) -> Database:
        database = cls(folder)
        if not database.path.is_file():
            raise InputError(f"{folder} holds no events; give --data the folder that `wideberth serve` was given")
        with database.reading() as connection:
            database._version(connection)
        return database

    def open_for_writing(self) -> sqlite3.Connection:
        """Raises InputError for a file that is not ours to write, and sqlite3.Error or OSError for a failing disk."""
        if not self.path.exists():  # closing any handle on an open database would drop SQLite's locks on it
            self.path.parent.mkdir(OWNER_ONLY_FOLDER, parents=True, exist_ok=True)
            self.path.touch(OWNER_ONLY_FILE)
        connection = sqlite3.connect(self.path, check_same_thread=False)
        try:
            version = self._version(connection)
            connection.executescript(
                "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                "PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 8000000; PRAGMA temp_store = MEMORY;"
            )
            migrate(connection, self.path.parent, version)
            self._opened_inode = self.path.stat().st_ino
        except BaseException:
            connection.close()
            raise
        return connection

    @property
    def was_removed(self) -> bool:
        """Since it was opened for writing. SQLite would go on writing to a file that nobody can find."""
        try:
            return self._opened_inode not in (None, self.path.stat().st_ino)
        except FileNotFoundError:
            return self._opened_inode is not None

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(f"{self.path.absolute().as_uri()}?mode=rw", uri=True)) as connection:
                yield connection
        except sqlite3.Error as error:
            raise StoreError(f"{self.path} cannot be read: {error}") from None

    def rows(self, query: str, *values: Any) -> list[Any]:
        with self.reading() as connection:
            return connection.execute(query, values).fetchall()

    def _version(self, connection: sqlite3.Connection) -> int:
        try:
            version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError:
            raise InputError(f"{self.path} is damaged, or is not a database; move it away to start afresh") from None
        if version > SCHEMA_VERSION:
            raise InputError(f"{self.path} is from a newer Wideberth (version {version}; this reads {SCHEMA_VERSION})")
        return version
