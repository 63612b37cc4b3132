"""A worker: it obeys orders, and runs each job in a thread. The same in a thread, a child process and a Ray actor."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import cache, partial
from queue import SimpleQueue

from wideberth.runtime.job import Context, Job, WorkerLostError
from wideberth.runtime.messages import Failure, Order, Report
from wideberth.runtime.turns import Turns

BEAT_EVERY_S = 1.0


class Host:
    def __init__(self, report: Callable[[Report], None], *, owns_process: bool, is_remote: bool = False) -> None:
        self._report, self._owns_process, self._is_remote = report, owns_process, is_remote
        self._jobs: dict[int, tuple[Job, Context]] = {}
        self._turns, self._shared = Turns(), cache(lambda make: make())
        self._orders: SimpleQueue[Order | None] = SimpleQueue()
        threading.Thread(target=self._obey_all, name="orders", daemon=True).start()
        self._beat()
        if owns_process:
            log = logging.getLogger("wideberth")
            log.handlers, log.propagate = [_Forwarding(report)], False
            log.setLevel(logging.INFO)
            threading.Thread(target=self._keep_beating, name="beat", daemon=True).start()

    def send(self, order: Order) -> None:
        self._orders.put(order)

    def close(self) -> None:
        self._orders.put(None)

    def _obey_all(self) -> None:
        while order := self._orders.get():
            match order.verb:
                case "preload":
                    with suppress(Exception):  # the job that needs it fails in the same way, and has someone to tell
                        order.parcel.open()
                case "resize":
                    self._turns.resize(order.parcel.open())
                case "start":
                    self._start(order)
                case "call":
                    self._call(order)
                case "stop" if running := self._jobs.get(order.job):
                    running[1].stopping.set()
        for _, context in list(self._jobs.values()):
            context.stopping.set()

    def _start(self, order: Order) -> None:
        def tell(news: object) -> None:
            self._report(Report("news", news, order.job))

        context = Context(tell, threading.Event(), self._turns, self._shared, self._is_remote)
        try:
            self._jobs[order.job] = order.parcel.open()(context), context
        except Exception as error:
            self._report(Report("end", Failure(error), order.job))
        else:
            threading.Thread(target=self._run, args=(order.job,), name=f"job {order.job}", daemon=True).start()

    def _run(self, number: int) -> None:
        failure = None
        try:
            self._jobs[number][0].run()
        except Exception as error:
            failure = Failure(error)
        del self._jobs[number]
        self._beat()
        self._report(Report("end", failure, number))

    def _call(self, order: Order) -> None:
        """A slow method gives a Future, so that the next order need not wait for it."""
        try:
            if not (running := self._jobs.get(order.job)):
                raise WorkerLostError("it has stopped")
            method, arguments = order.parcel.open()
            answer = getattr(running[0], method)(*arguments)
        except Exception as error:
            answer = Failure(error)
        if isinstance(answer, Future):
            answer.add_done_callback(partial(self._answer_later, order.call))
        else:
            self._report(Report("answer", answer, order.call))

    def _answer_later(self, call: int, future: Future) -> None:
        error = future.exception()
        self._report(Report("answer", Failure(error) if isinstance(error, Exception) else future.result(), call))

    def _beat(self) -> None:
        self._report(Report("beat", time.process_time() if self._owns_process else 0.0))

    def _keep_beating(self) -> None:
        while True:
            time.sleep(BEAT_EVERY_S)
            self._beat()


class _Forwarding(logging.Handler):
    def __init__(self, report: Callable[[Report], None]) -> None:
        super().__init__()
        self._report = report

    def emit(self, record: logging.LogRecord) -> None:
        self._report(Report("log", (record.name, record.levelno, self.format(record))))
