"""This machine as a venue: the driver's own process first, and then a child for each further core."""

import math
import sys
from collections.abc import Callable

from wideberth.core.parallel import usable_cores
from wideberth.runtime.child import Child
from wideberth.runtime.messages import Report
from wideberth.runtime.venue import HERE

ENDLESS_PER_PROCESS = 4


class Machine:
    def __init__(self, threads: int = 1, workers: int | None = None) -> None:
        """`threads` is what each job uses. `workers` counts this process too, and is by default as many as fit."""
        self._at_once = max(usable_cores() // threads, 1)
        can_start_python = bool(sys.executable) and not getattr(sys, "frozen", False)
        self._seats = (workers or self._at_once) if can_start_python else 1
        self.max_workers = workers
        self.endless_per_worker = 1 if workers else ENDLESS_PER_PROCESS

    def seats(self) -> list[str]:
        return [HERE, *(f"process {number}" for number in range(2, self._seats + 1))]

    def turns(self, workers: int) -> int:
        return math.ceil(self._at_once / workers)

    def open(self, seat: str, hear: Callable[[Report], None], on_loss: Callable[[str], None]) -> Child:
        # The matrices here are tiny, and a pool of BLAS threads would only spin beside them.
        return Child("wideberth.runtime.worker_main", hear, on_loss, {"OPENBLAS_NUM_THREADS": "1"})

    def close(self) -> None:
        """It holds nothing but its workers."""
