"""Giving freed memory back to the system."""

import ctypes
import sys

RELEASE_EVERY_S = 30.0

# glibc keeps each thread's freed blocks, so reconnections and clips would leave the process at its largest ever.
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


class MemoryReleaser:
    def __init__(self) -> None:
        self._due_s = 0.0

    def tick(self, now_s: float) -> None:
        if _trim and now_s >= self._due_s:
            self._due_s = now_s + RELEASE_EVERY_S
            _trim(0)
