"""A stream's timestamps as seconds that start at zero and only go forward."""

FIRST_INTERVAL_S = 0.04


class StreamClock:
    def __init__(self, interval_s: float = FIRST_INTERVAL_S) -> None:
        self.time_s: float | None = None
        self.interval_s = interval_s
        self.origin_s: float | None = None

    def tick(self, stamp_s: float | None) -> float:
        """The time of the next frame. One with no stamp, or one from before a reset, follows at the usual interval."""
        expected_s = 0.0 if self.time_s is None else self.time_s + self.interval_s
        if stamp_s is not None and self.origin_s is not None and self.time_s is not None:
            step_s = stamp_s - self.origin_s - self.time_s
            if step_s > 0:
                self.interval_s = min(step_s, 1.0)
                self.time_s += step_s
                return self.time_s
            if step_s > -1.0:  # a repeated or slightly late stamp, after which the old origin still holds
                self.time_s += 1e-3
                return self.time_s
        if stamp_s is not None:
            self.origin_s = stamp_s - expected_s
        self.time_s = expected_s
        return expected_s
