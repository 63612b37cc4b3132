"""The workers of a venue, as the driver knows them: starting them, and noticing when one is gone."""

import logging
import math
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from wideberth.runtime.host import Host
from wideberth.runtime.messages import Order, Parcel, Report
from wideberth.runtime.venue import HERE, Line, Venue

MAX_SILENT_S, MAX_STARTING_S = 15.0, 120.0
MAX_RETRY_S, STEADY_S = 60.0, 60.0

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Worker:
    seat: str
    on_trial: bool
    """Its seat has failed before, so it gets no job until it has spoken."""
    line: Line = field(init=False)
    opened_s: float = field(default_factory=time.monotonic)
    has_spoken: bool = False
    silent_s: float = 0.0
    cpu_s: float = 0.0

    @property
    def takes_jobs(self) -> bool:
        return self.has_spoken or not self.on_trial


class Crew:
    """`hear` and `on_loss` are called from any thread. All else happens in the dispatcher's."""

    def __init__(
        self, venue: Venue, hear: Callable[[Worker, Report], None], on_loss: Callable[[Worker, str], None]
    ) -> None:
        self._venue, self._hear, self._on_loss = venue, hear, on_loss
        self.workers: dict[str, Worker] = {}
        self._failures: Counter[str] = Counter()
        self._retry_at_s: dict[str, float] = {}

    def grow(self, endless: int, finite: int, at_least: int = 0) -> None:
        """Start workers until there are enough for so many jobs, or no seat is left."""
        needed = max(finite + math.ceil(endless / self._venue.endless_per_worker), at_least)
        wanted = min(needed, self._venue.max_workers or needed)
        for seat in self._venue.seats():
            if len(self.ready()) >= wanted:
                return
            if seat not in self.workers and time.monotonic() >= self._retry_at_s.get(seat, 0.0):
                self.on_seat(seat)

    def ready(self) -> list[Worker]:
        """Those on the venue's seats that take jobs. HERE is not a cluster's seat."""
        seats = set(self._venue.seats())
        return [worker for worker in self.workers.values() if worker.takes_jobs and worker.seat in seats]

    def on_seat(self, seat: str) -> Worker:
        if seat not in self.workers:
            worker = Worker(seat, on_trial=self._failures[seat] > 0)
            hear = partial(self._hear, worker)
            try:
                worker.line = (
                    Host(hear, owns_process=False)
                    if seat == HERE
                    else self._venue.open(seat, hear, partial(self._on_loss, worker))
                )
            except OSError as error:
                self._note_failure(worker, f"it could not be started: {error.strerror}")
                return worker
            self.workers[seat] = worker
            for other in self.workers.values():
                other.line.send(Order("resize", Parcel.of(self._venue.turns(len(self.workers)))))
        return self.workers[seat]

    def has(self, worker: Worker) -> bool:
        return self.workers.get(worker.seat) is worker

    def check(self, step_s: float) -> None:
        """Silence is counted in steps and not by the clock, so that a driver that was suspended blames nobody."""
        seats = {HERE, *self._venue.seats()}
        for worker in self.workers.values():
            worker.silent_s += 0 if worker.seat == HERE else step_s
            if worker.seat not in seats:
                self._on_loss(worker, "its machine has left the cluster")
            elif worker.silent_s > (MAX_SILENT_S if worker.has_spoken else MAX_STARTING_S):
                self._on_loss(worker, "it does not answer")

    def remove(self, worker: Worker, reason: str) -> None:
        del self.workers[worker.seat]
        worker.line.close()
        self._note_failure(worker, reason)

    def close(self) -> None:
        while self.workers:
            self.workers.popitem()[1].line.close()
        self._venue.close()

    def _note_failure(self, worker: Worker, reason: str) -> None:
        log.warning("the worker on %s was lost: %s", worker.seat, reason)
        was_steady = worker.has_spoken and time.monotonic() - worker.opened_s > STEADY_S
        failures = self._failures[worker.seat] = 1 if was_steady else self._failures[worker.seat] + 1
        self._retry_at_s[worker.seat] = time.monotonic() + min(2 ** min(failures - 1, 10) - 1, MAX_RETRY_S)
