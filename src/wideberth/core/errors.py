"""The one error that means "fix your input"."""

from collections.abc import Iterable
from difflib import get_close_matches

from wideberth.core.redaction import redact


class InputError(ValueError):
    """A fault in what the user supplied. The message names the cause and is shown without a traceback."""

    def __str__(self) -> str:
        return redact(super().__str__())


def suggest(word: object, known: Iterable[str]) -> str:
    """A hint that names the nearest known word, or all of them when none is near."""
    choices = sorted(known)
    nearest = get_close_matches(str(word).lower(), choices, n=1, cutoff=0.5)
    return f"did you mean '{nearest[0]}'?" if nearest else f"known: {', '.join(choices)}"
