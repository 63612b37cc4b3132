"""The two halves of a piece of work: the `Task` that stays with the driver, and the `Job` that a worker runs."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from wideberth.runtime.turns import Turns


class NotHereError(Exception):
    """A job needs something that only the driver's machine has. The driver then runs it."""


class WorkerLostError(OSError):
    pass


@dataclass(frozen=True)
class Context:
    """What a worker gives to each job."""

    tell: Callable[[object], None]
    """Sends news to the job's task, in order, from any thread."""
    stopping: threading.Event
    turns: Turns
    shared: Callable[[Callable[[], Any]], Any]
    """The worker's one instance of a class."""
    is_remote: bool
    """Whether the driver's files may be out of reach."""


class Job(Protocol):
    def run(self) -> None:
        """In a thread of its own, until it is done or `stopping` is set."""


JobMaker = Callable[[Context], Job]
"""It may be pickled on its way."""


class Task(Protocol):
    """One thread calls the methods of all tasks, so they must be quick."""

    name: str
    is_endless: bool
    """An endless task is run at once. The others wait until a worker is free."""

    def job(self) -> JobMaker:
        """Asked for at the start, and again after each loss."""

    def hear(self, news: Any) -> None: ...

    def lose(self) -> None:
        """Its worker has died. No more news comes from that one."""

    def end(self, error: Exception | None) -> None: ...
