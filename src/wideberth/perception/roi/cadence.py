"""Which frames are looked at."""

import math
from enum import Enum

INTERVAL_S = 0.18
"""On average. Ten looks a second are needed only when the tracker or a rule is unsure."""
MIN_INTERVAL_S = 0.095
"""Just under a tenth of a second, so that jittery timestamps at 10 or 30 frames a second skip no hurried look."""


class Pace(Enum):
    """What the tracker and the rules need of the next look."""

    AT_REST = 0
    """Everyone stands still and is plainly seen, so a picture that has not changed has nothing to add."""
    USUAL = 1
    HURRIED = 2


class Cadence:
    def __init__(self) -> None:
        self._looked_s = self._due_s = -math.inf
        self.step_s = math.inf
        """Between the last two looks."""

    def takes(self, time_s: float, *, hurry: bool) -> bool:
        """Whether to look at the frame of this time."""
        step_s = time_s - self._looked_s
        if step_s < MIN_INTERVAL_S or (time_s < self._due_s and not hurry):
            return False
        # Lateness is made up for, so that 7 frames a second get five looks and not three and a half.
        self._due_s = min(max(self._due_s + INTERVAL_S, time_s + MIN_INTERVAL_S), time_s + INTERVAL_S)
        self._looked_s, self.step_s = time_s, step_s
        return True

    def is_last_before(self, wanted_s: float, needed_s: float) -> bool:
        """Whether the next look may come after `wanted_s`. When looks are rare, only `needed_s` is held to."""
        late_for_wanted = self._looked_s + 2 * MIN_INTERVAL_S > wanted_s
        return late_for_wanted or self._looked_s + self.step_s > needed_s
