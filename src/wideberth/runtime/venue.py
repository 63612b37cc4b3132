"""Where workers can be started. Each has a seat, which is worth about one core."""

from collections.abc import Callable
from typing import Protocol

from wideberth.runtime.messages import Order, Report

HERE = "this process"


class Line(Protocol):
    """The driver's end of one worker."""

    def send(self, order: Order, /) -> None: ...

    def close(self) -> None: ...


class Venue(Protocol):
    endless_per_worker: int
    """How many endless jobs a worker takes before another is worth its memory."""
    max_workers: int | None

    def seats(self) -> list[str]:
        """The names of those that exist now, in the order in which to fill them."""

    def turns(self, workers: int) -> int:
        """How many jobs each of that many workers may run at the same moment."""

    def open(self, seat: str, hear: Callable[[Report], None], on_loss: Callable[[str], None]) -> Line:
        """Start a worker on any seat but HERE, without waiting for it."""

    def close(self) -> None: ...
