"""Zones that an operator has switched off. Always for a set time, and in any doubt a zone is armed."""

import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from wideberth.core.files import OWNER_ONLY_FILE, write_atomically
from wideberth.site.editing import SiteRenames
from wideberth.store.migrations import DISARMED_FILE

MAX_DISARM_S = 7 * 86_400
CLOCK_STEP_S = 2.0


class _Saved(BaseModel):
    version: Literal[1] = 1
    saved_unix_s: float
    until_unix_s: dict[str, dict[str, float]]


@dataclass(frozen=True)
class _Deadline:
    """On both clocks: the time of day can be set back, and the monotonic clock stops while a machine sleeps."""

    unix_s: float
    monotonic_s: float

    @classmethod
    def after(cls, seconds: float) -> _Deadline:
        return cls(time.time() + seconds, time.monotonic() + seconds)

    @property
    def left_s(self) -> float:
        return min(self.unix_s - time.time(), self.monotonic_s - time.monotonic())


class Arming:
    """It is kept in a file of its own and not in the database, because even a full disk lets a file be removed."""

    def __init__(self, folder: Path, on_change: Callable[[str], None]) -> None:
        """`on_change` is given the camera's name."""
        self._path, self._on_change, self._lock = folder / DISARMED_FILE, on_change, threading.Lock()
        self._deadlines: dict[tuple[str, str], _Deadline] = {}
        """By camera and zone. It is replaced and never changed, so it is read without the lock."""
        self._saved_offset_s: float | None = None
        """Between the two clocks, when the file was last written."""
        with suppress(OSError, ValidationError):
            saved = _Saved.model_validate_json(self._path.read_bytes())
            was_set_back = time.time() < saved.saved_unix_s - CLOCK_STEP_S
            for camera, zones in saved.until_unix_s.items():
                for zone, until_s in zones.items():
                    is_doubtful = was_set_back or until_s - time.time() > MAX_DISARM_S
                    self._deadlines[camera, zone] = _Deadline.after(0.0 if is_doubtful else until_s - time.time())

    def left_s(self, camera: str) -> dict[str, float]:
        """Each zone that is off, and the seconds until it arms itself."""
        left = {zone: deadline.left_s for (name, zone), deadline in self._deadlines.items() if name == camera}
        return {zone: left_s for zone, left_s in left.items() if left_s > 0}

    def disarm(self, camera: str, zones: Iterable[str], for_s: float) -> None:
        with self._lock:
            self._deadlines = self._deadlines | {(camera, zone): _Deadline.after(for_s) for zone in zones}
            self._on_change(camera)
            self._save()

    def arm(self, camera: str, zones: Iterable[str]) -> list[str]:
        """Gives those of `zones` that were off."""
        with self._lock:
            deadlines = dict(self._deadlines)
            if armed := [zone for zone in zones if deadlines.pop((camera, zone), None)]:
                self._deadlines = deadlines
                self._on_change(camera)
                self._save()
            return armed

    def follow(self, zones: Mapping[str, Collection[str]], renames: SiteRenames) -> None:
        """Take each camera's zones after an edit. One that is gone is dropped: a new one of its name starts armed."""
        with self._lock:
            deadlines = {}
            for (camera, zone), deadline in self._deadlines.items():
                zone = renames.shapes.get(camera, {}).get("zones", {}).get(zone, zone)
                if zone in zones.get(camera := renames.cameras.get(camera, camera), ()):
                    deadlines[camera, zone] = deadline
            if deadlines != self._deadlines:
                self._deadlines = deadlines
                self._save()

    def lapsed(self) -> list[tuple[str, str]]:
        return [place for place, deadline in self._deadlines.items() if deadline.left_s <= 0]

    def keep_saved(self) -> None:
        """Write the file again if the disk refused it, it is gone, or the clock has been set."""
        with self._lock:
            saved_s, offset_s = self._saved_offset_s, time.time() - time.monotonic()
            if self._deadlines and (
                saved_s is None or abs(saved_s - offset_s) > CLOCK_STEP_S or not self._path.exists()
            ):
                self._save()

    def _save(self) -> None:
        now_s, self._saved_offset_s = time.time(), None
        until: dict[str, dict[str, float]] = {}
        for (camera, zone), deadline in self._deadlines.items():
            until.setdefault(camera, {})[zone] = now_s + deadline.left_s
        with suppress(OSError):  # the store's fault is announced by the service
            self._path.unlink(missing_ok=True)  # first, so that no failure leaves the older state behind
            if until and self._path.parent.is_dir():
                saved = _Saved(saved_unix_s=now_s, until_unix_s=until)
                write_atomically(self._path, saved.model_dump_json().encode(), OWNER_ONLY_FILE)
                self._saved_offset_s = now_s - time.monotonic()
