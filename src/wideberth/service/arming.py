"""Zones that an operator has switched off. Always for a set time, so that none stays off by oversight."""

import threading
import time
from collections.abc import Callable, Iterable

from wideberth.store.store import Store

MAX_DISARM_S = 7 * 86_400
SETTING = "disarmed"


class Arming:
    def __init__(self, store: Store, on_change: Callable[[str], None]) -> None:
        """`on_change` is given the camera's name."""
        self._store, self._on_change, self._lock = store, on_change, threading.Lock()
        self._until: dict[str, dict[str, float]] = store.setting(SETTING, {})
        """By camera and zone. It is replaced and never changed, so it is read without the lock."""

    def disarmed(self, camera: str) -> dict[str, float]:
        """Each zone that is off, and the Unix time at which it arms itself."""
        return {zone: until_s for zone, until_s in self._until.get(camera, {}).items() if until_s > time.time()}

    def disarm(self, camera: str, zones: Iterable[str], for_s: float) -> None:
        with self._lock:
            self._save(camera, self._until.get(camera, {}) | dict.fromkeys(zones, time.time() + for_s))

    def arm(self, camera: str, zones: Iterable[str]) -> list[str]:
        """Gives those of `zones` that were off."""
        with self._lock:
            until = dict(self._until.get(camera, {}))
            armed = [zone for zone in zones if until.pop(zone, None)]
            if armed:
                self._save(camera, until)
            return armed

    def lapsed(self, zones_by_camera: dict[str, list[str]]) -> list[tuple[str, str]]:
        """Those whose time is up, or that the site no longer has: a new zone of the same name must start armed."""
        return [
            (camera, zone)
            for camera, until in self._until.items()
            for zone, until_s in until.items()
            if until_s <= time.time() or zone not in zones_by_camera.get(camera, ())
        ]

    def _save(self, camera: str, until: dict[str, float]) -> None:
        self._until = {name: zones for name, zones in (self._until | {camera: until}).items() if zones}
        self._on_change(camera)
        self._store.set_setting(SETTING, self._until)
