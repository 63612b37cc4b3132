"""Whether a live camera can see, and so whether its zones mean anything."""

from dataclasses import dataclass
from typing import Literal

from wideberth.core.event import ZoneState
from wideberth.core.redaction import redact

CameraState = Literal["connecting", "watching", "offline", "tampered"]


@dataclass(frozen=True, slots=True)
class CameraStatus:
    name: str
    state: CameraState
    reason: str | None
    zones: tuple[ZoneState, ...]
    """Never `clear` unless the state is `watching`."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "reason", self.reason and redact(self.reason))
