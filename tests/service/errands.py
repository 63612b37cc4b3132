"""Detectors that misbehave, in a module that a worker can import."""

import os
import time

from service.stage import find_red


def crash_unless_in(pid, batch):
    if os.getpid() != pid:
        os._exit(3)
    return find_red(batch)


def block_once(flag, batch):
    """The first call after the file `flag` appears never returns."""
    if flag.exists():
        flag.unlink()
        time.sleep(3600)
    return find_red(batch)
