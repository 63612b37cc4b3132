"""Keeping the store within its age and its size."""

import logging
import sqlite3
import time
from collections.abc import Callable
from functools import partial

from wideberth.site.schema import Storage
from wideberth.store.database import Database, StoreError
from wideberth.store.media import Media, track_logs, trim
from wideberth.store.writer import StoreWriter

BATCH = 500
"""Rows in one transaction: a new alarm waits behind it."""
DATABASE_SHARE = 0.5
"""Events go only once they alone take this much of the allowed size. Until then, pictures make way."""
WAIT_S, APPLY_EVERY_S = 30.0, 600.0
MAX_TRUSTED_JUMP_S, PROBATION_S = 86_400, 7 * 86_400
EVERY_TOPIC = "topic IN (SELECT topic FROM topics)"
"""Always true, but it lets SQLite use an index that begins with the topic."""


log = logging.getLogger(__name__)


class TrustedClock:
    """The time by which things expire. A clock that is wrongly far ahead would otherwise empty the store.

    After a jump forward of over a day, it goes on from where it was, and believes the jump after a week of running.
    """

    def __init__(self, unix_s: float, doubted_s: float, save: Callable[[list[float]], None]) -> None:
        self._unix_s, self._doubted_s, self._save, self._read_s = unix_s, doubted_s, save, time.monotonic()

    def now_unix_s(self) -> float:
        step_s, now_s = time.monotonic() - self._read_s, time.time()
        self._read_s, self._unix_s = self._read_s + step_s, self._unix_s + step_s
        if now_s - self._unix_s <= MAX_TRUSTED_JUMP_S or self._doubted_s >= PROBATION_S:
            self._unix_s, self._doubted_s = max(self._unix_s, now_s), 0.0
        else:
            if not self._doubted_s:
                days = (now_s - self._unix_s) / 86_400
                log.warning(
                    "the clock is %.0f days on from the store's; in case it is wrong, expiry waits a week", days
                )
            self._doubted_s += step_s
        self._save([self._unix_s, self._doubted_s])
        return min(self._unix_s, now_s)


class Retention:
    def __init__(self, database: Database, writer: StoreWriter, media: Media, clock: TrustedClock) -> None:
        self._database, self._writer, self._media, self._clock = database, writer, media, clock
        self._applied: Storage | None = None
        self._due_s = 0.0
        self._measured_bytes = self._written_bytes = 0

    @property
    def used_bytes(self) -> int:
        return self._measured_bytes + self._media.written_bytes - self._written_bytes

    def apply_if_due(self, limits: Storage) -> bool:
        """Whether it was."""
        has_outgrown = self._media.written_bytes > self._written_bytes and self.used_bytes > 1e9 * limits.max_gigabytes
        if is_due := has_outgrown or limits != self._applied or time.monotonic() >= self._due_s:
            self._applied, self._due_s = limits, time.monotonic() + APPLY_EVERY_S
            try:
                self.apply(limits, self._clock.now_unix_s())
            except (StoreError, FileNotFoundError) as error:
                log.warning("old events could not be removed: %s", error)
        return is_due

    def apply(self, limits: Storage, now_unix_s: float) -> None:
        oldest_s, max_bytes = now_unix_s - 86_400 * limits.keep_days, 1e9 * limits.max_gigabytes
        # Pictures and tracks go first, since that needs no room on the disk.
        self._trim_media(oldest_s, max_bytes - min(self._database.path.stat().st_size, DATABASE_SHARE * max_bytes))
        self._forget_before(oldest_s)
        while self._database_bytes() > DATABASE_SHARE * max_bytes:
            rows = self._database.rows("SELECT unix_s FROM events ORDER BY unix_s LIMIT 1 OFFSET ?", BATCH)
            if not rows or not self._forget_before(rows[0][0] + 1e-3):
                break
        self._measured_bytes += self._database_bytes()

    def _trim_media(self, oldest_s: float, max_bytes: float) -> None:
        self._written_bytes = self._media.written_bytes
        self._measured_bytes = trim(
            [*self._media.folders(), *track_logs(self._media.folder.parent)], oldest_s, max_bytes
        )

    def _forget_before(self, unix_s: float) -> bool:
        more = [True]
        while more:
            more.clear()
            if not self._writer.write(partial(_delete_some, unix_s=unix_s, more=more), WAIT_S):
                return False
        return True

    def _database_bytes(self) -> int:
        query = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count,"
        return int(self._database.rows(f"{query} pragma_page_size")[0][0])


def _delete_some(connection: sqlite3.Connection, unix_s: float, more: list[bool]) -> None:
    for table, where in (
        ("events", ""),
        ("incidents", f"{EVERY_TOPIC} AND"),
        ("heat", ""),
        ("lessons", ""),
    ):
        rows = f"SELECT rowid FROM {table} WHERE {where} unix_s < ? LIMIT {BATCH}"
        if connection.execute(f"DELETE FROM {table} WHERE rowid IN ({rows})", (unix_s,)).rowcount == BATCH:
            more.append(True)
    if not more:
        connection.execute(f"DELETE FROM counts WHERE {EVERY_TOPIC} AND unix_s < ?", (unix_s,))
    # Python steps this pragma only once, and each step gives one page back to the disk.
    for _ in range(min(connection.execute("PRAGMA freelist_count").fetchone()[0], BATCH)):
        connection.execute("PRAGMA incremental_vacuum(1)").close()
