"""Whether a live camera is getting less of the CPU than it needs."""

from wideberth.perception.roi.cadence import INTERVAL_S

WINDOW_S = 5.0
OVERLOADED_SHARE, RELIEVED_SHARE = 0.2, 0.05


class Overload:
    def __init__(self) -> None:
        self.missed_share = 0.0
        """Of the frames that could have been looked at in the last window."""
        self.is_overloaded = False
        self._span_s = self._missed_s = 0.0

    def update(self, gap_s: float, skipped: int) -> bool:
        """For each judged frame: the time and the frames since the one before. True if `is_overloaded` changed."""
        self._span_s += gap_s
        # Frames that come faster than the looks would not have been looked at, so skipping them loses nothing.
        self._missed_s += max(gap_s - max(gap_s / (skipped + 1), INTERVAL_S), 0.0)
        if self._span_s < WINDOW_S:
            return False
        self.missed_share, self._span_s, self._missed_s = self._missed_s / self._span_s, 0.0, 0.0
        was_overloaded = self.is_overloaded
        self.is_overloaded = self.missed_share > (RELIEVED_SHARE if was_overloaded else OVERLOADED_SHARE)
        return self.is_overloaded != was_overloaded
