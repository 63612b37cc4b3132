"""A data folder, held by one service."""

import errno
import json
import sqlite3
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from secrets import token_hex
from typing import Any

from wideberth.core.errors import InputError
from wideberth.core.files import OWNER_ONLY_FILE, OWNER_ONLY_FOLDER, write_atomically
from wideberth.site.editing import SiteRenames
from wideberth.site.schema import Site
from wideberth.store import lessons, records
from wideberth.store.alerts import Alerts
from wideberth.store.database import Database, StoreError
from wideberth.store.feedback import FEEDBACK_FOLDER, Feedback
from wideberth.store.media import Media
from wideberth.store.retention import Retention, TrustedClock
from wideberth.store.timeline import Timeline
from wideberth.store.writer import StoreWriter

BALLAST_BYTES = 1_000_000
"""SQLite needs a little room even to open. This file holds that room, and gives it up if the disk is full."""
CLOCK_SETTING, CHANNELS_SETTING, CAMERAS_SETTING = "trusted_clock", "channel_keys", "has_cameras"
WAIT_S, RENAME_WAIT_S = 2.0, 0.25


class Store:
    def __init__(self, folder: Path) -> None:
        """A full disk is no reason to refuse: the store then opens as soon as it can."""
        self.database, self.media = Database(folder), Media(folder / "media")
        self.writer, self.timeline = StoreWriter(self.database), Timeline(self.database)
        self.alerts, self.feedback = Alerts(self.database), Feedback(folder / FEEDBACK_FOLDER)
        self.lessons = lessons.Lessons(self.database)
        self.folder, self._ballast, self._lock = folder, folder / "ballast", _lock_folder(folder)
        self._fresh_starts = 0
        try:
            if self.writer.open():
                self._keep_ballast()
            else:
                self._ballast.unlink(missing_ok=True)
                self.writer.open()
        except InputError:
            self.close()
            raise
        self._settings: dict[str, Any] = {}
        newest_s = None
        with suppress(StoreError):
            self._settings = {name: json.loads(text) for name, text in self.database.rows("SELECT * FROM settings")}
            newest_s = self.database.rows("SELECT max(unix_s) FROM events")[0][0]
        unix_s, doubted_s = self.setting(CLOCK_SETTING, (newest_s or time.time(), 0.0))
        clock = TrustedClock(unix_s, doubted_s, partial(self.set_setting, CLOCK_SETTING))
        self.retention = Retention(self.database, self.writer, self.media, clock)
        self.writer.start()
        clock.now_unix_s()  # saved before any event is stored by a clock that may be wrong

    @property
    def fault(self) -> str | None:
        return self.writer.fault or self.media.fault

    @property
    def channel_keys(self) -> dict[str, str]:
        """By name, the key under which a channel is owed events. It outlives a rename, and is never used again."""
        return dict(self.setting(CHANNELS_SETTING, {}))

    @property
    def had_cameras(self) -> bool:
        """Whether the site that it last followed has any."""
        return bool(self.setting(CAMERAS_SETTING, False))

    def setting(self, name: str, default: Any) -> Any:
        return self._settings.get(name, default)

    def set_setting(self, name: str, value: Any) -> None:
        self._settings[name] = value
        self.writer.write(partial(records.set_setting, name=name, value=value))

    def follow(self, site: Site, renames: SiteRenames) -> None:
        """Take the site as it now is. What is stored about a thing goes with it to its new name."""
        for camera, shapes in renames.shapes.items():
            for key, names in shapes.items():
                for old, new in names.items():
                    is_line = key == "lines"
                    self.writer.write(partial(records.rename_place, camera=camera, old=old, new=new, is_line=is_line))
        for old, new in renames.cameras.items():
            self.writer.write(partial(records.rename_camera, old=old, new=new))
            self.writer.write(partial(lessons.rename_camera, old=old, new=new))
        if self.had_cameras != bool(site.cameras):
            self.set_setting(CAMERAS_SETTING, bool(site.cameras))
        known = self.setting(CHANNELS_SETTING, None) or {}
        if CHANNELS_SETTING not in self._settings:  # version 1 owed events by name
            known = {name: name for name in site.notify}
        known = {renames.channels.get(name, name): key for name, key in known.items()}
        keys = {name: known.get(name) or token_hex(8) for name in site.notify}
        if keys != self.setting(CHANNELS_SETTING, None):
            self.set_setting(CHANNELS_SETTING, keys)
        self.writer.catch_up(RENAME_WAIT_S)  # so that the next page that is read has the new names

    def check(self) -> str | None:
        """Call it often, to keep `fault` true. If the folder has been removed it begins a new one, and says so."""
        if self.database.was_removed and not self.writer.fault:
            self.writer.write(lambda _: None, WAIT_S)
        loss = None
        if self.writer.fresh_starts != self._fresh_starts:
            self._fresh_starts, loss = self.writer.fresh_starts, "the stored events were removed; a new store was begun"
            for name, value in list(self._settings.items()):
                self.set_setting(name, value)
            if self._lock:
                self._lock.close()
            with suppress(InputError):  # the writer's fault then names the cause
                self._lock = _lock_folder(self.folder)
        self.media.check()
        if not self.fault:
            self._keep_ballast()
        return loss

    def close(self) -> None:
        """Raises StoreError if changes are lost because the disk refuses them to the last."""
        if self.fault:
            with suppress(OSError):
                self._ballast.unlink()
        unwritten = self.writer.close()
        if self._lock:
            self._lock.close()
        if unwritten:
            raise StoreError(f"{self.folder}: {unwritten} changes could not be stored, and are lost: {self.fault}")

    def _keep_ballast(self) -> None:
        if self.folder.is_dir() and not self._ballast.exists():
            with suppress(OSError):
                write_atomically(self._ballast, bytes(BALLAST_BYTES), OWNER_ONLY_FILE)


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
