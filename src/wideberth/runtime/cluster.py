"""A Ray cluster as a backend.

Ray's driver runs in a child process. Ray ends its driver when the head node is lost, takes over its SIGTERM,
and files its command line, which may hold a camera's password.
"""

import logging
import pickle
import socket
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import count
from typing import Any

from wideberth.core.errors import InputError
from wideberth.runtime.backends import Link, LocalBackend
from wideberth.runtime.child import Child
from wideberth.runtime.messages import Command
from wideberth.runtime.worker import Report

KNOCK_S, JOIN_S, REJOIN_EVERY_S = 5.0, 90.0, 10.0
DRIVER_VARIABLES = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Otherwise Ray swaps a loopback address for this machine's own, which it finds by a route to Google's name server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Actor:
    number: int
    driver: Child
    report: Report
    on_loss: Callable[[str], None]
    register: dict[int, _Actor]

    def send(self, addressed: tuple[int, Command]) -> None:
        self.driver.send(("post", self.number, pickle.dumps(addressed)))

    def close(self) -> None:
        self.register.pop(self.number, None)
        self.driver.send(("kill", self.number))


class RayBackend:
    """Making one joins the cluster, or raises InputError. If it is lost later, it is joined again when it returns."""

    live_per_worker = 1

    def __init__(self, address: str, local: LocalBackend, threads: int = 1) -> None:
        if not find_spec("ray"):
            raise InputError("a cluster needs Ray: install Wideberth with its `cluster` extra, on every machine")
        _knock(address)
        self._address, self._local, self._threads = address, local, threads
        self.max_workers, self.home = local.max_workers, local.home
        self._slots: list[str] = []
        self._actors: dict[int, _Actor] = {}
        self._numbers, self._answered = count(1), threading.Event()
        self._fault, self._closing = "it did not answer in time", False
        self._join()
        try:
            if not (self._answered.wait(JOIN_S) and self._slots):
                raise InputError(f"cannot use the Ray cluster at {address}: {self._fault}")
        except BaseException:
            self.close()
            raise

    def slots(self) -> list[str]:
        if self._rejoin_at_s is not None and time.monotonic() >= self._rejoin_at_s:
            self._join()
        return self._slots

    def at_once(self, workers: int) -> int:
        return 1

    def open(self, slot: str, report: Report, on_loss: Callable[[str], None]) -> Link:
        if slot == self.home:
            return self._local.open(slot, report, on_loss)
        number = next(self._numbers)
        actor = self._actors[number] = _Actor(number, self._driver, report, on_loss, self._actors)
        self._driver.send(("open", number, slot))
        return actor

    def close(self) -> None:
        self._closing = True
        self._driver.close(patience_s=2.0)  # Ray ends a driver's actors when the driver ends

    def _join(self) -> None:
        self._rejoin_at_s: float | None = None
        self._driver = Child("wideberth.runtime.ray_driver", self._hear, self._on_exit, DRIVER_VARIABLES)
        self._driver.send(("join", self._address, self._threads))

    def _hear(self, message: tuple[Any, ...]) -> None:
        match message:
            case "slots", slots:
                self._slots, self._fault = slots, "none of its nodes has a CPU"
                self._answered.set()
            case "refused", fault:
                self._fault = fault
                self._answered.set()
            case "messages", number, messages if actor := self._actors.get(number):
                for addressed in messages:
                    actor.report(*pickle.loads(addressed))
            case "lost", number, reason if actor := self._actors.get(number):
                actor.on_loss(reason)

    def _on_exit(self, reason: str) -> None:
        if self._slots and not self._closing:
            log.warning("the Ray cluster at %s was lost; it is tried again until it returns", self._address)
        if not self._answered.is_set():
            self._fault = f"Ray's driver failed: {reason}"
        self._slots = []
        for actor in list(self._actors.values()):
            actor.on_loss("the cluster was lost")
        self._rejoin_at_s = time.monotonic() + REJOIN_EVERY_S
        self._answered.set()


def _knock(address: str) -> None:
    """Ray itself would try a wrong address for minutes."""
    host, _, port = address.rpartition(":")
    if not host or set(host) & set("/@") or not port.isdecimal() or int(port) > 65535:
        raise InputError("a cluster's address is the HOST:PORT of its head node, such as 192.0.2.10:6379")
    try:
        socket.create_connection((host.strip("[]"), int(port)), KNOCK_S).close()
    except (OSError, UnicodeError) as error:
        raise InputError(f"no Ray cluster answers at {address}: {getattr(error, 'strerror', None) or error}") from None
