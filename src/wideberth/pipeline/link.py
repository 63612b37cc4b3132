"""When a live camera counts as offline, and as online again."""

from collections import deque

KEYFRAME_GRACE_S = 20.0
FLAPS, FLAP_WINDOW_S = 3, 600.0
FLAPPING_STEADY_S = 60.0
"""A camera that keeps dropping out is called online only after this long, so that it sends no storm of messages."""


class Link:
    """Times are on the monotonic clock."""

    def __init__(self, now_s: float, outage_since_s: float | None = None) -> None:
        self.seen_s = now_s if outage_since_s is None else outage_since_s
        self._steady_since_s = now_s
        self._outage_since_s = outage_since_s
        self._outages_s: deque[float] = deque(maxlen=FLAPS)

    def saw_frame(self, now_s: float, limit_s: float) -> float | None:
        """The length of the outage, if this frame ends one."""
        if now_s - self.seen_s > limit_s:
            self._steady_since_s = now_s
        self.seen_s = now_s
        if self._outage_since_s is None:
            return None
        flapping = len(self._outages_s) == FLAPS and self._outages_s[-1] - self._outages_s[0] < FLAP_WINDOW_S
        if flapping and now_s - self._steady_since_s < FLAPPING_STEADY_S:
            return None
        outage_s, self._outage_since_s = self._steady_since_s - self._outage_since_s, None
        return max(outage_s, 0.0)

    def went_offline(self, now_s: float, limit_s: float, *, awaits_keyframe: bool) -> bool:
        """True once for each outage."""
        limit_s = max(limit_s, KEYFRAME_GRACE_S) if awaits_keyframe else limit_s
        if self._outage_since_s is not None or now_s - self.seen_s <= limit_s:
            return False
        self._outage_since_s = self.seen_s
        self._outages_s.append(now_s)
        return True

    @property
    def is_out(self) -> bool:
        return self._outage_since_s is not None
