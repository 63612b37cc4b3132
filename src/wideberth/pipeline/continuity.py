"""What the driver remembers of a live camera, so that another worker can take it over."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from wideberth.core.event import Event

WORKER_LOST = "the worker that watched it was lost"


@dataclass(frozen=True)
class Takeover:
    time_s: float
    frames: int
    offline: Event
    """The outage that the new worker's first picture ends."""
    offline_for_s: float


class Continuity:
    def __init__(self, camera: str) -> None:
        self._camera = camera
        self._time_s, self._frames, self._heard_s = 0.0, 0, time.monotonic()
        self._offline: Event | None = None
        self._offline_since_s = 0.0

    def note(self, time_s: float, frames: int, events: Sequence[Event]) -> None:
        self._time_s, self._frames, self._heard_s = time_s, max(frames, self._frames), time.monotonic()
        for event in events:
            if event.kind in ("offline", "online"):
                self._offline, self._offline_since_s = event if event.kind == "offline" else None, self._heard_s

    def now_s(self) -> float:
        """Seconds since the camera's first frame."""
        return self._time_s + time.monotonic() - self._heard_s if self._frames else 0.0

    def lose(self, reason: str = WORKER_LOST) -> list[Event]:
        """An `offline` event, unless the camera was offline already."""
        if self._offline:
            return []
        self._offline = Event.now("offline", self.now_s(), camera=self._camera, reason=reason)
        self._offline_since_s = self._heard_s
        return [self._offline]

    def takeover(self) -> Takeover | None:
        if self._offline is None:
            return None
        return Takeover(self.now_s(), self._frames, self._offline, time.monotonic() - self._offline_since_s)
