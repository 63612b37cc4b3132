"""One job for many files, on every core. Decoders and inference engines let other threads run while they work."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

AHEAD_PER_WORKER = 4
CPU_QUOTA_FILE = Path("/sys/fs/cgroup/cpu.max")


def usable_cores() -> int:
    """Within this process's CPU affinity, and a container's quota."""
    cores = os.process_cpu_count() or 1
    with suppress(OSError, ValueError):  # without a limit the quota reads `max`
        quota_us, period_us = map(int, CPU_QUOTA_FILE.read_text().split())
        cores = min(cores, math.ceil(quota_us / period_us))
    return cores


def map_in_order[ItemT, ResultT](
    work: Callable[[ItemT], ResultT], items: Iterable[ItemT], threads_each: int = 1
) -> Iterator[ResultT]:
    """It works only a little ahead of the caller, so memory stays flat and Ctrl-C ends it promptly."""
    workers = max(usable_cores() // threads_each, 1)
    waiting: deque[Future[ResultT]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > AHEAD_PER_WORKER * workers:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
