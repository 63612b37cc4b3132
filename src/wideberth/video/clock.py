"""A stream's timestamps as seconds that start at zero and only go forward."""

FIRST_INTERVAL_S = 0.04
MAX_JITTER_S = 0.25
CATCH_UP_S = 1.0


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


class LiveClock:
    """A live stream's times. Cameras' stamps stop, jump and run at the wrong rate, so arrival has the last word.

    The stamps only take the network's jitter out: a frame is never later than its arrival, nor much earlier.
    """

    def __init__(self, slack_s: float = MAX_JITTER_S) -> None:
        self._slack_s = slack_s
        self._last: tuple[float | None, float, float] | None = None
        self._bursts_until_s = 0.0

    def tick(self, stamp_s: float | None, arrived_s: float) -> float:
        time_s = arrived_s
        if self._last:
            last_stamp_s, last_arrived_s, last_s = self._last
            if stamp_s is not None and last_stamp_s is not None and stamp_s > last_stamp_s:
                time_s = min(last_s + stamp_s - last_stamp_s, arrived_s)
            if arrived_s - time_s > self._slack_s and arrived_s > self._bursts_until_s:
                # After a stall in the network, the frames that were held up come in a burst, rightly stamped.
                was_on_time = last_arrived_s - last_s < 0.8 * self._slack_s
                if was_on_time and arrived_s - last_arrived_s > self._slack_s:
                    self._bursts_until_s = arrived_s + CATCH_UP_S
                else:
                    time_s = arrived_s - self._slack_s
        self._last = stamp_s, arrived_s, time_s
        return time_s
