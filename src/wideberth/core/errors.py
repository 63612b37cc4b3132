"""The one error that means "fix your input"."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches

from wideberth.core.redaction import redact


class InputError(ValueError):
    """A fault in what the user supplied. The message names the cause and is shown without a traceback."""

    def __str__(self) -> str:
        return redact(super().__str__())


class FieldError(InputError):
    """A fault in one value. `keys` lead to it, and `reason` is the message without the place, to be shown beside it."""

    def __init__(self, message: str, keys: Sequence[str] = (), reason: str | None = None) -> None:
        super().__init__(message)
        self.keys, self.reason = tuple(keys), reason or message


class ChoiceError(InputError):
    """It can be done in several ways, and the request must say which: one of `choices` (with their words), as `key`."""

    def __init__(self, message: str, key: str, choices: Mapping[str, str]) -> None:
        super().__init__(message)
        self.key, self.choices = key, dict(choices)


@contextmanager
def faults_of_field(key: str) -> Iterator[None]:
    """A fault that names no field is this one's."""
    try:
        yield
    except FieldError, ChoiceError:
        raise
    except InputError as error:
        raise FieldError(str(error), [key]) from None


def suggest(word: object, known: Iterable[str]) -> str:
    """A hint that names the nearest known word, or all of them when none is near."""
    choices = sorted(known)
    nearest = get_close_matches(str(word).lower(), choices, n=1, cutoff=0.5)
    return f"did you mean '{nearest[0]}'?" if nearest else f"known: {', '.join(choices)}"
