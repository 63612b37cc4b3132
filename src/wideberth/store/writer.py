"""The one writer of the database. What the disk refuses waits in memory, in order, and no caller is held up by it."""

import logging
import sqlite3
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

from wideberth.core.errors import InputError
from wideberth.store.database import Database

Change = Callable[[sqlite3.Connection], object]

MAX_WAITING = 20_000
BATCH = 200
RETRY_S = 1.0

log = logging.getLogger(__name__)


class StoreWriter:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._connection: sqlite3.Connection | None = None
        self._waiting: deque[Change] = deque()
        self._written = 0
        self._changed, self._closing = threading.Condition(), False
        self._thread = threading.Thread(target=self._keep_writing, name="store", daemon=True)
        self.fault: str | None = None
        self.lost = 0
        """Changes for which there was no room in memory either."""
        self.fresh_starts = 0
        """How often the database was found removed, and a new one begun."""

    def open(self) -> bool:
        try:
            self._connection = self._connection or self._database.open_for_writing()
            self.fault = None
        except (sqlite3.Error, OSError) as error:
            self.fault = str(error)
        return self._connection is not None

    def start(self) -> None:
        self._thread.start()

    def write(self, change: Change, wait_s: float = 0.0) -> bool:
        """Whether it was committed within `wait_s`. If not, it still will be when the disk allows."""
        with self._changed:
            if len(self._waiting) >= MAX_WAITING:
                self.lost += 1
                return False
            self._waiting.append(change)
            self._changed.notify_all()
            return self.catch_up(wait_s)

    def catch_up(self, wait_s: float) -> bool:
        """Whether every change so far was committed within `wait_s`."""
        with self._changed:
            turn = self._written + len(self._waiting)
            self._changed.wait_for(lambda: self._written >= turn or self.fault, wait_s)
            return self._written >= turn

    def close(self) -> int:
        """Gives how many changes the disk still refused."""
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        if self._thread.is_alive():
            self._thread.join()
        if self._connection:
            self._connection.close()
        return len(self._waiting)

    def _keep_writing(self) -> None:
        while True:
            with self._changed:
                if self.fault:
                    self._changed.wait_for(lambda: self._closing, RETRY_S)
                self._changed.wait_for(lambda: self._waiting or self._closing)
                batch, is_last_try = list(islice(self._waiting, BATCH)), self._closing
            fault = self._commit(batch) if batch else None
            with self._changed:
                self.fault = fault
                if not fault:
                    self._written += len(batch)
                    for _ in batch:
                        self._waiting.popleft()
                self._changed.notify_all()
                if is_last_try and (fault or not self._waiting):
                    return

    def _commit(self, batch: list[Change]) -> str | None:
        try:
            if self._connection and self._database.was_removed:
                self._connection.close()
                self._connection, self.fresh_starts = None, self.fresh_starts + 1
            self._connection = self._connection or self._database.open_for_writing()
            with self._connection:
                for change in batch:
                    _apply(change, self._connection)
        except (sqlite3.Error, OSError, InputError) as error:
            if self._connection:
                with suppress(sqlite3.Error):  # the log's own space can be used again once it has been copied out
                    self._connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
            return str(error)
        return None


def _apply(change: Change, connection: sqlite3.Connection) -> None:
    try:
        change(connection)
    except sqlite3.IntegrityError, sqlite3.ProgrammingError, ValueError, OverflowError:
        log.exception("a change could not be stored")  # trying it again would block all that follow
