"""What passes between the driver and a worker. Within one process nothing is pickled."""

import pickle
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from wideberth.core.errors import InputError
from wideberth.runtime.job import NotHereError


@dataclass(frozen=True)
class Parcel:
    """Pickled apart from its order, so that a worker that cannot open it still knows whom to tell."""

    open: Callable[[], Any]

    @classmethod
    def of(cls, contents: object) -> "Parcel":
        return cls(lambda: contents)

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (partial(pickle.loads, pickle.dumps(self.open())),)


@dataclass(frozen=True)
class Failure:
    error: Exception

    def __reduce__(self) -> tuple[Any, ...]:
        """Not every library's errors survive pickling."""
        error = self.error
        for kind in (InputError, NotHereError, OSError):
            if isinstance(error, kind):
                return Failure, (kind(str(error)),)
        return Failure, (RuntimeError(f"a worker failed:\n{''.join(traceback.format_exception(error))}"),)


@dataclass(frozen=True)
class Order:
    verb: Literal["preload", "resize", "start", "call", "stop"]
    parcel: Parcel
    job: int = 0
    call: int = 0


@dataclass(frozen=True)
class Report:
    kind: Literal["beat", "log", "news", "answer", "end"]
    contents: Any
    """A beat holds the worker's CPU seconds. An answer or an end may hold a `Failure`."""
    number: int = 0
    """Of the job or the call."""
