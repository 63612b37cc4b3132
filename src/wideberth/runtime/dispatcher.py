"""Giving tasks to workers, and giving them out again when a worker is lost."""

import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from queue import Empty, SimpleQueue

from wideberth.runtime.crew import Crew, Worker
from wideberth.runtime.job import NotHereError, Task, WorkerLostError
from wideberth.runtime.messages import Failure, Order, Parcel, Report
from wideberth.runtime.venue import HERE, Venue

TICK_S = 0.5
REPLACEMENT_WAIT_S = 5.0
"""An endless job waits this long for a new worker, before it is added to one that has its share already."""
MAX_CRASHES, MAX_STRANDED_S = 5, 180.0
"""Limits for a finite task. An endless one is never given up."""
CLOSING_PATIENCE_S = 30.0

log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Entry:
    task: Task
    worker: Worker | None = None
    job: int = 0
    stays_here: bool = False
    stopping: bool = False
    crashes: int = 0
    lost_s: float = -math.inf
    stranded_s: float = 0.0
    """For how long no worker could have taken it, free or not."""
    calls: dict[int, Future] = field(default_factory=dict)


class Dispatcher:
    """Its public methods may be called from any thread. They queue work for its own, which holds all the state."""

    def __init__(self, venue: Venue) -> None:
        self.cpu_s = 0.0
        """Spent by the workers that are other processes."""
        self._inbox: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._crew = Crew(venue, partial(self._later, self._hear), partial(self._later, self._lose))
        self._entries: dict[Task, _Entry] = {}
        self._by_number: dict[int, _Entry] = {}
        """For each job and each call that is under way."""
        self._numbers, self._give_up_at_s = count(1), math.inf
        self._thread = threading.Thread(target=self._run, name="dispatch", daemon=True)
        self._thread.start()

    def prepare(self, endless: int, finite: int, preload: object) -> None:
        """Start the workers for so many tasks, and have them import what `preload` needs."""
        self._later(self._prepare, endless, finite, preload)

    def place(self, tasks: Iterable[Task]) -> None:
        self._later(self._place, list(tasks))

    def stop(self, task: Task) -> None:
        self._later(self._stop, task)

    def ask(self, task: Task, method: str, *arguments: object) -> Future:
        """Call a method of the task's job. Calls arrive in order; with no worker they raise WorkerLostError."""
        answer: Future = Future()
        answer.set_running_or_notify_cancel()
        self._later(self._ask, task, Parcel.of((method, arguments)), answer)
        return answer

    def seat_of(self, task: Task) -> str | None:
        worker = entry.worker if (entry := self._entries.get(task)) else None
        return worker.seat if worker else None

    def close(self) -> None:
        """Stop every task, hear what they have left to say, and end the workers."""
        self._later(self._begin_closing, CLOSING_PATIENCE_S)
        if threading.current_thread() is not self._thread:  # the garbage collector may call from anywhere
            try:
                self._thread.join()
            finally:
                self._later(self._begin_closing, 0.0)  # after a second Ctrl-C

    def _later(self, work: Callable[..., None], *arguments: object) -> None:
        self._inbox.put(partial(work, *arguments))

    def _run(self) -> None:
        tick_at_s = time.monotonic() + TICK_S
        while self._give_up_at_s == math.inf or (self._entries and time.monotonic() < self._give_up_at_s):
            try:
                with suppress(Empty):
                    self._inbox.get(timeout=TICK_S)()
                if time.monotonic() >= tick_at_s:
                    tick_at_s = time.monotonic() + TICK_S
                    self._tick()
            except Exception:  # every other camera depends on this thread
                log.exception("placing the cameras failed")
        self._crew.close()
        for entry in list(self._entries.values()):
            self._end(entry, None)

    def _tick(self) -> None:
        self._crew.check(TICK_S)
        self._assign()
        ready = self._crew.ready()
        for entry in [entry for entry in self._entries.values() if not (entry.worker or entry.task.is_endless)]:
            has_hope = entry.stays_here or any(_suits(worker, entry) for worker in ready)
            entry.stranded_s = 0.0 if has_hope else entry.stranded_s + TICK_S
            if entry.stranded_s > MAX_STRANDED_S:
                self._end(entry, WorkerLostError(f"no worker could be started for {entry.task.name}"))

    def _prepare(self, endless: int, finite: int, preload: object) -> None:
        self._crew.grow(endless, finite)
        for worker in self._crew.workers.values():
            worker.line.send(Order("preload", Parcel.of(preload)))

    def _place(self, tasks: list[Task]) -> None:
        self._entries |= {task: _Entry(task) for task in tasks}
        self._assign()

    def _assign(self) -> None:
        waiting = [entry for entry in self._entries.values() if entry.worker is None]
        if not waiting:
            return
        kinds = Counter(entry.task.is_endless for entry in self._entries.values() if not entry.stays_here)
        needs_another = any(entry.crashes for entry in waiting)  # than the driver's own, however idle that is
        self._crew.grow(endless=kinds[True], finite=kinds[False], at_least=2 if needs_another else 0)
        ready = self._crew.ready()
        loads = Counter((entry.worker, entry.task.is_endless) for entry in self._entries.values())
        for entry in waiting:
            workers = [self._crew.on_seat(HERE)] if entry.stays_here else [w for w in ready if _suits(w, entry)]
            if not entry.task.is_endless:
                workers = [worker for worker in workers if not loads[worker, False]]
            if workers:
                worker = min(workers, key=lambda worker: loads[worker, True] + loads[worker, False])
                loads[worker, entry.task.is_endless] += 1
                self._start(entry, worker)

    def _start(self, entry: _Entry, worker: Worker) -> None:
        entry.worker, entry.job = worker, next(self._numbers)
        self._by_number[entry.job] = entry
        try:
            worker.line.send(Order("start", Parcel.of(entry.task.job()), entry.job))
        except Exception as error:
            self._end(entry, error)

    def _stop(self, task: Task) -> None:
        if entry := self._entries.get(task):
            entry.stopping = True
            if entry.worker:
                entry.worker.line.send(Order("stop", Parcel.of(None), entry.job))
            if not (entry.worker and entry.worker.has_spoken):
                self._end(entry, None)

    def _ask(self, task: Task, parcel: Parcel, answer: Future) -> None:
        entry, call = self._entries.get(task), next(self._numbers)
        if entry is None or entry.worker is None:
            answer.set_exception(WorkerLostError(f"{task.name} has no worker at the moment"))
            return
        entry.calls[call], self._by_number[call] = answer, entry
        entry.worker.line.send(Order("call", parcel, entry.job, call))

    def _begin_closing(self, patience_s: float) -> None:
        self._give_up_at_s = time.monotonic() + patience_s
        for task in list(self._entries):
            self._stop(task)

    def _hear(self, worker: Worker, report: Report) -> None:
        if not self._crew.has(worker):
            return
        worker.has_spoken, worker.silent_s = True, 0.0
        contents, entry = report.contents, self._by_number.get(report.number)
        error = contents.error if isinstance(contents, Failure) else None
        if report.kind == "beat":
            self.cpu_s, worker.cpu_s = self.cpu_s + contents - worker.cpu_s, contents
        elif report.kind == "log":
            logging.getLogger(contents[0]).log(contents[1], "%s", contents[2])
        elif entry and report.kind == "news":
            self._pass_on(entry, contents)
        elif entry and report.kind == "answer":
            answer = self._by_number.pop(report.number).calls.pop(report.number)
            answer.set_exception(error) if error else answer.set_result(contents)
        elif entry and isinstance(error, NotHereError) and not entry.stopping:
            log.warning("%s is run on this machine, not on %s: %s", entry.task.name, worker.seat, error)
            self._detach(entry)
            entry.stays_here = True
            self._assign()
        elif entry:
            self._end(entry, None if isinstance(error, NotHereError) else error)
            self._assign()

    def _pass_on(self, entry: _Entry, news: object) -> None:
        self._give_up_at_s = max(self._give_up_at_s, time.monotonic() + CLOSING_PATIENCE_S)
        try:
            entry.task.hear(news)
        except Exception as error:
            if entry.worker:
                entry.worker.line.send(Order("stop", Parcel.of(None), entry.job))
            self._end(entry, error)

    def _lose(self, worker: Worker, reason: str) -> None:
        if not self._crew.has(worker):
            return
        self._crew.remove(worker, reason)
        for entry in [entry for entry in self._entries.values() if entry.worker is worker]:
            self._detach(entry)
            entry.lost_s, entry.crashes = time.monotonic(), entry.crashes + worker.has_spoken
            if entry.stopping:
                self._end(entry, None)
            elif entry.crashes >= MAX_CRASHES and not entry.task.is_endless:
                self._end(entry, WorkerLostError(f"{entry.task.name} lost its worker {MAX_CRASHES} times: {reason}"))
            else:
                try:
                    entry.task.lose()
                except Exception as error:
                    self._end(entry, error)
        self._assign()

    def _detach(self, entry: _Entry) -> None:
        for number in (entry.job, *entry.calls):
            self._by_number.pop(number, None)
        for answer in entry.calls.values():
            answer.set_exception(WorkerLostError(f"{entry.task.name} has no worker at the moment"))
        entry.worker, entry.calls = None, {}

    def _end(self, entry: _Entry, error: Exception | None) -> None:
        self._detach(entry)
        del self._entries[entry.task]
        entry.task.end(error)


def _suits(worker: Worker, entry: _Entry) -> bool:
    if worker.seat == HERE and entry.crashes:  # it may be what killed its worker, and must not take the driver too
        return False
    awaits_replacement = entry.task.is_endless and time.monotonic() - entry.lost_s < REPLACEMENT_WAIT_S
    return worker.opened_s >= entry.lost_s or not awaits_replacement
