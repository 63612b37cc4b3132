"""Where workers can be started. Each has a slot, which is worth about one core."""

import math
import sys
from collections.abc import Callable
from typing import Protocol

from wideberth.core.errors import InputError
from wideberth.core.parallel import usable_cores
from wideberth.runtime.child import Child
from wideberth.runtime.messages import Command
from wideberth.runtime.worker import Report, Worker

THIS_PROCESS = "this process"
LIVE_PER_PROCESS = 4


class Link(Protocol):
    """The driver's end of one worker."""

    def send(self, addressed: tuple[int, Command], /) -> None: ...

    def close(self) -> None: ...


class Backend(Protocol):
    live_per_worker: int
    """How many live cameras a worker takes before another is worth its memory."""
    max_workers: int | None
    home: str
    """The slot for a camera that needs the driver's machine."""

    def slots(self) -> list[str]:
        """The names of those that exist now, in the order in which to fill them."""

    def at_once(self, workers: int) -> int:
        """How many cameras each of that many workers may judge at the same moment."""

    def open(self, slot: str, report: Report, on_loss: Callable[[str], None]) -> Link:
        """Start a worker, without waiting for it."""

    def close(self) -> None: ...


class LocalBackend:
    """This machine, with a process for each core that is needed."""

    def __init__(self, threads: int = 1, workers: int | None = None, *, isolated: bool = False) -> None:
        """Unless `isolated`, the first worker is the driver's own process, where a stuck camera cannot be ended."""
        if threads < 1:
            raise InputError("threads must be 1 or more")
        if workers is not None and workers < 1:
            raise InputError("workers must be 1 or more")
        self._at_once = max(usable_cores() // threads, 1)
        can_start_python = bool(sys.executable) and not getattr(sys, "frozen", False)
        self._count = (workers or self._at_once) if can_start_python else 1
        self.home = "process 1" if isolated and can_start_python else THIS_PROCESS
        self.max_workers, self.live_per_worker = workers, 1 if workers else LIVE_PER_PROCESS

    def slots(self) -> list[str]:
        return [self.home, *(f"process {number}" for number in range(2, self._count + 1))]

    def at_once(self, workers: int) -> int:
        return math.ceil(self._at_once / workers)

    def open(self, slot: str, report: Report, on_loss: Callable[[str], None]) -> Link:
        if slot == THIS_PROCESS:
            return Worker(report, owns_process=False)
        # The matrices here are tiny, and a pool of BLAS threads would only spin beside them.
        return Child(Worker.__module__, lambda addressed: report(*addressed), on_loss, {"OPENBLAS_NUM_THREADS": "1"})

    def close(self) -> None:
        """It holds nothing but its workers."""


def choose_backend(threads: int, workers: int | None, cluster: str | None, *, isolated: bool = False) -> Backend:
    from wideberth.runtime.cluster import RayBackend

    local = LocalBackend(threads, workers, isolated=isolated)
    return local if cluster is None else RayBackend(cluster, local, threads)
