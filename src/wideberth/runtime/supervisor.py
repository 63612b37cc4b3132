"""Giving cameras to workers, and to new ones when a worker dies or a camera in it stops making progress."""

import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from queue import Empty, SimpleQueue

from wideberth.core.errors import InputError
from wideberth.runtime.backends import THIS_PROCESS, Backend, Link
from wideberth.runtime.handle import CameraHandle
from wideberth.runtime.messages import Command, Ended, Heartbeat, Logged, Message, Progress, ShareCores, Stop
from wideberth.runtime.spec import NotHereError

TICK_S = 0.25
MAX_SILENT_S, MAX_STARTING_S = 10.0, 120.0
"""For a worker's heartbeat, and for a live camera's progress. They are counted in ticks and not by the clock, so
that a driver that was suspended blames nobody."""
MAX_RETRY_S, STEADY_S = 60.0, 60.0
REPLACEMENT_WAIT_S = 5.0
"""A live camera waits this long for a new worker, before it is added to one that has its share already."""
RESTART_AFTER_S = 10.0
MAX_CRASHES, MAX_STRANDED_S = 5, 180.0
"""Limits for a recording. A live camera is never given up."""
CLOSING_PATIENCE_S = 30.0

log = logging.getLogger(__name__)


class WorkerLostError(OSError):
    pass


@dataclass(eq=False)
class _Worker:
    slot: str
    on_probation: bool
    """Its slot has failed before, so it gets no camera until it has spoken."""
    link: Link = field(init=False)
    opened_s: float = field(default_factory=time.monotonic)
    has_spoken: bool = False
    patience_s: float = field(default_factory=lambda: MAX_STARTING_S)
    cpu_s: float = 0.0


@dataclass(eq=False)
class _Placement:
    camera: CameraHandle
    worker: _Worker | None = None
    number: int = 0
    patience_s: float = math.inf
    stays_home: bool = False
    stopping: bool = False
    crashes: int = 0
    lost_s: float = -math.inf
    not_before_s: float = 0.0
    stranded_s: float = 0.0
    """For how long no worker could have taken it, free or not."""

    @property
    def is_live(self) -> bool:
        return self.camera.spec.is_live

    def suits(self, worker: _Worker) -> bool:
        if worker.slot == THIS_PROCESS and self.crashes:  # it may be what killed its worker, and would take the driver
            return False
        awaits_replacement = self.is_live and time.monotonic() - self.lost_s < REPLACEMENT_WAIT_S
        return worker.opened_s >= self.lost_s or not awaits_replacement


class WorkerPool:
    """The workers that are running. A slot whose worker was lost is filled again after ever longer pauses."""

    def __init__(
        self,
        backend: Backend,
        report: Callable[[_Worker, int, Message], None],
        on_loss: Callable[[_Worker, str], None],
    ) -> None:
        self._backend, self._report, self._on_loss = backend, report, on_loss
        self.workers: dict[str, _Worker] = {}
        self._failures: Counter[str] = Counter()
        self._retry_at_s: dict[str, float] = {}

    def grow(self, live: int, recordings: int, at_least: int = 0) -> None:
        """Start workers until there are enough for so many cameras, or no slot is left."""
        needed = max(recordings + math.ceil(live / self._backend.live_per_worker), at_least)
        wanted = min(needed, self._backend.max_workers or needed)
        for slot in self._backend.slots():
            if len(self.ready()) < wanted:
                self._fill(slot)

    def ready(self) -> list[_Worker]:
        slots = set(self._backend.slots())
        return [w for w in self.workers.values() if w.slot in slots and (w.has_spoken or not w.on_probation)]

    def at_home(self) -> list[_Worker]:
        self._fill(self._backend.home)
        return [worker for worker in self.workers.values() if worker.slot == self._backend.home]

    def has(self, worker: _Worker) -> bool:
        return self.workers.get(worker.slot) is worker

    def tick(self) -> None:
        slots = {self._backend.home, *self._backend.slots()}
        for worker in self.workers.values():
            worker.patience_s -= TICK_S
            if worker.slot not in slots:
                self._on_loss(worker, "its machine has left the cluster")
            elif worker.patience_s < 0 and worker.slot != THIS_PROCESS:
                self._on_loss(worker, "it does not answer")

    def remove(self, worker: _Worker, reason: str) -> None:
        del self.workers[worker.slot]
        worker.link.close()
        self._note_failure(worker, reason)

    def close(self) -> None:
        while self.workers:
            self.workers.popitem()[1].link.close()
        self._backend.close()

    def _fill(self, slot: str) -> None:
        if slot in self.workers or time.monotonic() < self._retry_at_s.get(slot, 0.0):
            return
        worker = _Worker(slot, on_probation=self._failures[slot] > 0)
        try:
            worker.link = self._backend.open(slot, partial(self._report, worker), partial(self._on_loss, worker))
        except OSError as error:
            self._note_failure(worker, f"it could not be started: {error.strerror}")
            return
        self.workers[slot] = worker
        for other in self.workers.values():
            other.link.send((0, ShareCores(self._backend.at_once(len(self.workers)))))

    def _note_failure(self, worker: _Worker, reason: str) -> None:
        log.warning("the worker on %s was lost: %s", worker.slot, reason)
        was_steady = worker.has_spoken and time.monotonic() - worker.opened_s > STEADY_S
        failures = self._failures[worker.slot] = 1 if was_steady else self._failures[worker.slot] + 1
        self._retry_at_s[worker.slot] = time.monotonic() + min(2 ** min(failures - 1, 10) - 1, MAX_RETRY_S)


class Supervisor:
    """Its public methods may be called from any thread. They queue work for its own, which holds all the state."""

    def __init__(self, backend: Backend) -> None:
        self._workers_cpu_s, self._started_cpu_s = 0.0, time.process_time()
        self._inbox: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._pool = WorkerPool(backend, partial(self._later, self._receive), partial(self._later, self._lose))
        self._placements: dict[CameraHandle, _Placement] = {}
        self._running: dict[int, _Placement] = {}
        self._numbers, self._give_up_at_s = count(1), math.inf
        self._thread = threading.Thread(target=self._run, name="supervisor", daemon=True)
        self._thread.start()

    @property
    def cpu_s(self) -> float:
        """Spent by this process since the last `start`, and all that workers in other processes have spent."""
        return time.process_time() - self._started_cpu_s + self._workers_cpu_s

    def prepare(self, live: int, recordings: int) -> None:
        """Start the workers for so many cameras ahead of need."""
        self._later(self._pool.grow, live, recordings)

    def start(self, cameras: Iterable[CameraHandle]) -> None:
        self._started_cpu_s = time.process_time()
        self._later(self._add, list(cameras))

    def stop(self, camera: CameraHandle) -> None:
        self._later(self._stop, camera)

    def close(self) -> None:
        """Stop every camera, hear what they have left to say, and end the workers."""
        self._later(self._begin_closing, CLOSING_PATIENCE_S)
        if threading.current_thread() is not self._thread:  # the garbage collector may call from anywhere
            try:
                self._thread.join()
            finally:
                self._later(self._begin_closing, 0.0)  # after a second Ctrl-C

    def _later(self, work: Callable[..., None], *arguments: object) -> None:
        self._inbox.put(partial(work, *arguments))

    def _run(self) -> None:
        self._tick_at_s = 0.0
        while self._give_up_at_s == math.inf or (self._placements and time.monotonic() < self._give_up_at_s):
            if time.monotonic() >= self._tick_at_s:
                self._tick_at_s = math.inf
                self._later(self._tick)  # behind what has arrived, so that nobody is judged by old messages
            try:
                with suppress(Empty):
                    self._inbox.get(timeout=min(max(self._tick_at_s - time.monotonic(), 0), TICK_S))()
            except Exception:  # every other camera depends on this thread
                log.exception("supervising the cameras failed")
        self._pool.close()
        for placement in list(self._placements.values()):
            self._end(placement, None)

    def _tick(self) -> None:
        self._tick_at_s = time.monotonic() + TICK_S
        self._pool.tick()
        self._assign()
        ready = self._pool.ready()
        for placement in list(self._placements.values()):
            worker, name = placement.worker, placement.camera.name
            placement.patience_s -= TICK_S
            if placement.is_live:
                self._guarded(placement, placement.camera.tick)
                if worker and worker.slot != THIS_PROCESS and placement.patience_s < 0:
                    self._later(self._lose, worker, f"camera '{name}' is stuck in it")
            elif worker or placement.stays_home or any(map(placement.suits, ready)):
                placement.stranded_s = 0.0
            else:
                placement.stranded_s += TICK_S
                if placement.stranded_s > MAX_STRANDED_S:
                    self._end(placement, WorkerLostError(f"no worker could be started for camera '{name}'"))

    def _add(self, cameras: list[CameraHandle]) -> None:
        self._placements |= {camera: _Placement(camera) for camera in cameras}
        self._assign()

    def _assign(self) -> None:
        placements = list(self._placements.values())
        waiting = [p for p in placements if p.worker is None and time.monotonic() >= p.not_before_s]
        if not waiting:
            return
        kinds = Counter(p.is_live for p in placements if not p.stays_home)
        needs_a_child = THIS_PROCESS in self._pool.workers and any(p.crashes for p in waiting)
        self._pool.grow(live=kinds[True], recordings=kinds[False], at_least=2 if needs_a_child else 0)
        ready, loads = self._pool.ready(), Counter((p.worker, p.is_live) for p in placements)
        for placement in waiting:
            workers = self._pool.at_home() if placement.stays_home else filter(placement.suits, ready)
            if free := [worker for worker in workers if placement.is_live or not loads[worker, False]]:
                worker = min(free, key=lambda worker: loads[worker, True] + loads[worker, False])
                loads[worker, placement.is_live] += 1
                self._place(placement, worker)

    def _place(self, placement: _Placement, worker: _Worker) -> None:
        number = next(self._numbers)
        placement.worker, placement.number, placement.patience_s = worker, number, MAX_STARTING_S
        self._running[number] = placement

        def send(command: Command) -> None:
            worker.link.send((number, command))

        self._guarded(placement, placement.camera.attach, worker.slot, send)

    def _stop(self, camera: CameraHandle) -> None:
        if placement := self._placements.get(camera):
            placement.stopping = True
            if placement.worker and placement.worker.has_spoken:
                camera.send(Stop())
            else:
                self._end(placement, None)

    def _begin_closing(self, patience_s: float) -> None:
        self._give_up_at_s = time.monotonic() + patience_s
        for camera in list(self._placements):
            self._stop(camera)

    def _receive(self, worker: _Worker, number: int, message: Message) -> None:
        if not self._pool.has(worker):
            return
        worker.has_spoken, worker.patience_s = True, MAX_SILENT_S
        if isinstance(message, Heartbeat):
            self._workers_cpu_s += message.cpu_s - worker.cpu_s
            worker.cpu_s = message.cpu_s
        elif isinstance(message, Logged):
            logging.getLogger(message.logger).log(message.level, "%s", message.text)
        elif not (placement := self._running.get(number)):
            return
        elif isinstance(message, Ended):
            self._on_end(placement, message.error)
            self._assign()
        else:
            self._give_up_at_s = max(self._give_up_at_s, time.monotonic() + CLOSING_PATIENCE_S)
            if isinstance(message, Progress):  # after its last, it may take its time over the open clips
                limit_s = max(MAX_SILENT_S, placement.camera.spec.camera.offline_seconds)
                placement.patience_s = math.inf if message.is_last else limit_s
            self._guarded(placement, placement.camera.receive, message)

    def _on_end(self, placement: _Placement, error: Exception | None) -> None:
        camera = placement.camera
        if isinstance(error, NotHereError) and not placement.stopping:
            log.warning("camera '%s' is run on this machine, not on %s: %s", camera.name, camera.slot, error)
            self._detach(placement)
            placement.stays_home = True
        elif error and camera.spec.is_endless and not placement.stopping:
            is_plain = isinstance(error, InputError | OSError)
            if not is_plain:
                log.error("camera '%s' could not be watched", camera.name, exc_info=error)
            self._detach(placement)
            placement.not_before_s = time.monotonic() + RESTART_AFTER_S
            camera.lose(str(error) if is_plain else "its worker could not watch it")
        else:
            self._end(placement, None if isinstance(error, NotHereError) else error)

    def _lose(self, worker: _Worker, reason: str) -> None:
        if not self._pool.has(worker):
            return
        self._pool.remove(worker, reason)
        for placement in [placement for placement in self._running.values() if placement.worker is worker]:
            self._detach(placement)
            placement.lost_s, placement.crashes = time.monotonic(), placement.crashes + worker.has_spoken
            if placement.stopping:
                self._end(placement, None)
            elif placement.crashes >= MAX_CRASHES and not placement.is_live:
                fault = f"camera '{placement.camera.name}' lost its worker {MAX_CRASHES} times: {reason}"
                self._end(placement, WorkerLostError(fault))
            else:
                self._guarded(placement, placement.camera.lose, "the worker that watched it was lost")
        self._assign()

    def _guarded(self, placement: _Placement, work: Callable[..., None], *arguments: object) -> None:
        """A sink may fail, as on a full disk."""
        try:
            work(*arguments)
        except Exception as error:
            self._on_end(placement, error)

    def _detach(self, placement: _Placement) -> None:
        placement.camera.send(Stop())
        placement.camera.detach()
        self._running.pop(placement.number, None)
        placement.worker = None

    def _end(self, placement: _Placement, error: Exception | None) -> None:
        self._detach(placement)
        del self._placements[placement.camera]
        placement.camera.end(error)
