"""A worker runs each of its cameras in a thread. It is the same in the driver, a child process and a Ray actor."""

import logging
import pickle
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from queue import Queue

from wideberth.runtime.camera import REPORT_EVERY_S, CameraWorker, Shared
from wideberth.runtime.child import Parent
from wideberth.runtime.evidence import MediaEncoder
from wideberth.runtime.memory import release_memory
from wideberth.runtime.messages import Command, Ended, Heartbeat, Logged, Message, ShareCores, Start, Stop

HEARTBEAT_EVERY_S = 1.0
MAX_WAITING_MESSAGES = 64

Report = Callable[[int, Message], None]


class Turns:
    """A semaphore that serves its callers in order of arrival. Python's own lets the thread that left go in again."""

    def __init__(self) -> None:
        self.at_once, self._inside = 1, 0
        self._waiting: deque[threading.Event] = deque()
        self._lock = threading.Lock()

    def resize(self, at_once: int) -> None:
        with self._lock:
            self.at_once = at_once
            self._admit()

    @contextmanager
    def take(self, while_waiting: Callable[[], None]) -> Iterator[None]:
        admitted = None
        with self._lock:
            if self._inside < self.at_once:  # nobody waits while there is room
                self._inside += 1
            else:
                self._waiting.append(admitted := threading.Event())
        while admitted and not admitted.wait(REPORT_EVERY_S):
            while_waiting()
        try:
            yield
        finally:
            with self._lock:
                self._inside -= 1
                self._admit()

    def _admit(self) -> None:
        while self._waiting and self._inside < self.at_once:
            self._inside += 1
            self._waiting.popleft().set()


class Worker:
    def __init__(self, report: Report, *, owns_process: bool, is_remote: bool = False) -> None:
        self._report, self._owns_process = report, owns_process
        self._cameras: dict[int, CameraWorker] = {}
        self._turns = Turns()
        # One thread renders for all viewers, so that they never take more than one core from the watching.
        self._shared = Shared(
            self._turns.take, self._cores_each, MediaEncoder(), ThreadPoolExecutor(1, "preview"), is_remote
        )
        self._beat()
        if owns_process:
            log = logging.getLogger("wideberth")
            log.handlers, log.propagate = [_Forwarding(report)], False
            log.setLevel(logging.INFO)
            threading.Thread(target=self._keep_beating, name="heartbeat", daemon=True).start()

    def send(self, addressed: tuple[int, Command]) -> None:
        """It never waits."""
        number, command = addressed
        if isinstance(command, ShareCores):
            self._turns.resize(command.at_once)
        elif isinstance(command, Start):
            self._cameras[number] = CameraWorker(command, partial(self._report, number), self._shared)
            threading.Thread(target=self._run, args=(number,), name="camera", daemon=True).start()
        elif camera := self._cameras.get(number):
            camera.send(command)

    def close(self) -> None:
        for camera in list(self._cameras.values()):
            camera.send(Stop())

    def _cores_each(self) -> int:
        return max(self._turns.at_once // len(self._cameras), 1)

    def _run(self, number: int) -> None:
        ended = Ended()
        try:
            self._cameras[number].run()
        except Exception as error:
            ended = Ended(error)
        del self._cameras[number]
        self._beat()
        self._report(number, ended)

    def _beat(self) -> None:
        self._report(0, Heartbeat(time.process_time() if self._owns_process else 0.0))

    def _keep_beating(self) -> None:
        while True:
            time.sleep(HEARTBEAT_EVERY_S)
            self._beat()
            release_memory()


class WorkerActor:
    """A worker as a Ray actor. Ray is handed only bytes, so that it has nothing to quote in a log or an error."""

    def __init__(self) -> None:
        self._messages: Queue[bytes] = Queue(MAX_WAITING_MESSAGES)
        self._worker = Worker(lambda *sent: self._messages.put(pickle.dumps(sent)), owns_process=True, is_remote=True)

    def post(self, command: bytes) -> None:
        self._worker.send(pickle.loads(command))

    def collect(self) -> list[bytes]:
        """It waits for the first, which is a heartbeat at the latest."""
        first = self._messages.get()
        return [first, *(self._messages.get() for _ in range(self._messages.qsize()))]


class _Forwarding(logging.Handler):
    def __init__(self, report: Report) -> None:
        super().__init__()
        self._report = report

    def emit(self, record: logging.LogRecord) -> None:
        self._report(0, Logged(record.name, record.levelno, self.format(record)))


if __name__ == "__main__":
    parent = Parent()
    parent.listen(Worker(lambda *addressed: parent.send(addressed), owns_process=True).send)
