"""Putting the cameras' snapshots and clips into the store, without keeping anyone waiting for the disk."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from wideberth.service.news import Clip, Snapshot
from wideberth.store.media import Media

MAX_WAITING_BYTES = 256_000_000


class Archive:
    def __init__(self, media: Media) -> None:
        self._media, self._pool = media, ThreadPoolExecutor(1, "archive")
        self._waiting_bytes, self._lock = 0, threading.Lock()
        self.given_up = 0

    def add(self, picture: Snapshot | Clip) -> None:
        if isinstance(picture, Snapshot):
            path = self._media.snapshot(picture.incident, picture.event)
        else:
            path = self._media.clip(picture.incident, picture.start_unix_s)
        with self._lock:
            if picture.data is None or self._waiting_bytes > MAX_WAITING_BYTES:
                self.given_up += 1
                return
            self._waiting_bytes += len(picture.data)
        self._pool.submit(self._write, path, picture.data)

    def close(self) -> None:
        self._pool.shutdown()

    def _write(self, path: Path, data: bytes) -> None:
        failed = False
        try:
            with self._media.writing(path) as file:
                file.write_bytes(data)
        except OSError:
            failed = True  # the store's fault is announced once, by the service
        with self._lock:
            self._waiting_bytes, self.given_up = self._waiting_bytes - len(data), self.given_up + failed
