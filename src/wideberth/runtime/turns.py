"""Sharing a process's cores fairly between its jobs."""

import threading
from collections import deque


class Turns:
    """A semaphore that serves its callers in order of arrival. Python's own lets the thread that left go in again."""

    def __init__(self, at_once: int = 1) -> None:
        self._at_once, self._inside = at_once, 0
        self._waiting: deque[threading.Event] = deque()
        self._lock = threading.Lock()

    def resize(self, at_once: int) -> None:
        with self._lock:
            self._at_once = at_once
            self._admit()

    def __enter__(self) -> None:
        with self._lock:
            self._waiting.append(admitted := threading.Event())
            self._admit()
        admitted.wait()

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            self._admit()

    def _admit(self) -> None:
        while self._waiting and self._inside < self._at_once:
            self._inside += 1
            self._waiting.popleft().set()
