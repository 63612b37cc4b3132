"""Giving freed memory back to the system."""

import ctypes
import sys
import time

RELEASE_EVERY_S = 30.0

# glibc keeps each thread's freed blocks, so reconnections and clips would leave the process at its largest ever.
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
_due_s = 0.0


def release_memory() -> None:
    """It may be called often, and acts only now and then."""
    global _due_s
    if _trim and time.monotonic() >= _due_s:
        _due_s = time.monotonic() + RELEASE_EVERY_S
        _trim(0)
