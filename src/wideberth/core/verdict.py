"""What the second look says of one box."""

from typing import NamedTuple

CROP_SHARE = 1.3
"""It is shown a square around the box, this many times the box's longest side."""
CROP_PX = 112


class Verdict(NamedTuple):
    """Log-odds. All but the first suppose that there is a person."""

    person: float
    whole: float
    """That the box fits all that shows of them, and not a part, or several people."""
    lying: float
    rider: float
    worker: float
    driver: float


QUESTIONS = Verdict._fields
