"""A data folder, held by one service."""

import errno
import json
import sqlite3
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from wideberth.core.errors import InputError
from wideberth.core.files import OWNER_ONLY_FILE, OWNER_ONLY_FOLDER, write_atomically
from wideberth.store import records
from wideberth.store.database import Database, StoreError
from wideberth.store.feedback import Feedback
from wideberth.store.media import Media
from wideberth.store.retention import Retention
from wideberth.store.timeline import Timeline
from wideberth.store.writer import StoreWriter

BALLAST_BYTES = 1_000_000
"""SQLite needs a little room even to open. This file holds that room, and gives it up if the disk is full."""


class Store:
    def __init__(self, folder: Path) -> None:
        """A full disk is no reason to refuse: the store then opens as soon as it can."""
        self.database, self.media = Database(folder), Media(folder / "media")
        self.writer, self.timeline = StoreWriter(self.database), Timeline(self.database)
        self.feedback = Feedback(folder / "feedback")
        self.retention = Retention(self.database, self.writer, self.media)
        self._lock = _lock_folder(folder)
        ballast = folder / "ballast"
        try:
            if not self.writer.open():
                ballast.unlink(missing_ok=True)
                self.writer.open()
            elif not ballast.exists():
                with suppress(OSError):
                    write_atomically(ballast, bytes(BALLAST_BYTES), OWNER_ONLY_FILE)
        except InputError:
            self.close()
            raise
        self.writer.start()

    @property
    def fault(self) -> str | None:
        return self.writer.fault or self.media.fault

    def setting(self, name: str, default: Any) -> Any:
        with suppress(StoreError):
            for (text,) in self.database.rows("SELECT json FROM settings WHERE name = ?", name):
                return json.loads(text)
        return default

    def set_setting(self, name: str, value: Any) -> None:
        self.writer.write(partial(records.set_setting, name=name, value=value))

    def close(self) -> None:
        self.writer.close()
        if self._lock:
            self._lock.close()


def _lock_folder(folder: Path) -> sqlite3.Connection | None:
    """SQLite's file lock works on every system, and ends with the process that holds it."""
    try:
        folder.mkdir(OWNER_ONLY_FOLDER, parents=True, exist_ok=True)
        (folder / "lock").touch(OWNER_ONLY_FILE)
    except OSError as error:
        if error.errno == errno.ENOSPC:
            return None
        raise InputError(f"{folder}: cannot hold the data: {error.strerror}") from None
    lock = sqlite3.connect(folder / "lock", timeout=1, check_same_thread=False)
    try:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE;")
    except sqlite3.OperationalError as error:
        lock.close()
        cause = "another `wideberth serve` is using it" if error.sqlite_errorcode == sqlite3.SQLITE_BUSY else error
        raise InputError(f"{folder}: {cause}; choose another --data") from None
    return lock
