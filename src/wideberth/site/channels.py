"""The `notify` keys of a site file: where warnings go. docs/integrations.md describes them for users."""

import re
from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator, Field, PositiveFloat, model_validator

from wideberth.core.documents import Section
from wideberth.core.errors import suggest
from wideberth.core.event import KINDS, Event
from wideberth.core.kinds import EVENT_KINDS, Kind

FRESH_S = 5.0
"""An older warning must not sound a siren: whoever it was about has gone, and people learn to ignore it."""


@dataclass(frozen=True)
class _Defaults:
    group_seconds: float
    heartbeat_seconds: float


DEFAULTS = {
    "webhook": _Defaults(0, 60),
    "mqtt": _Defaults(0, 60),
    "apprise": _Defaults(15, 86_400),
    "command": _Defaults(2, 0),
}


def _check_kind(kind: str) -> str:
    if kind not in KINDS:
        raise ValueError(f"unknown kind of event '{kind}'; {suggest(kind, KINDS)}")
    return kind


def _check_console_url(url: str) -> str:
    base = url.strip().partition("#")[0].rstrip("/")  # as copied from a browser, it ends with a page
    if not re.fullmatch(r"https?://[^\s/@?$]+(/[^\s?$]*)?", base, re.IGNORECASE):
        raise ValueError("give the address at which the recipient opens the console, such as https://192.0.2.5:8470")
    return base


Secret = Annotated[str | None, Field(min_length=1, repr=False)]
Topic = Annotated[str, Field(pattern=r"^[\w-]+(/[\w-]+)*$", max_length=100)]


class Channel(Section):
    webhook: Secret = None
    secret: Secret = None
    mqtt: Secret = None
    topic: Topic = "wideberth"
    home_assistant: bool = True
    discovery_prefix: Topic = "homeassistant"
    apprise: Secret = None
    command: list[str] | None = Field(None, min_length=1, repr=False)
    kinds: list[Annotated[str, AfterValidator(_check_kind)]] | None = Field(None, min_length=1)
    cameras: list[str] | None = Field(None, min_length=1)
    zones: list[str] | None = Field(None, min_length=1)
    group_seconds: float | None = Field(None, ge=0, le=3600)
    heartbeat_seconds: float | None = Field(None, ge=0)
    max_age_seconds: PositiveFloat | None = None
    pictures: bool = False
    console_url: Annotated[str, Field(max_length=500), AfterValidator(_check_console_url)] | None = None
    escalate_after_seconds: float | None = Field(None, gt=0, le=86_400)

    @model_validator(mode="after")
    def _is_one_way(self) -> Channel:
        if sum(getattr(self, way) is not None for way in DEFAULTS) != 1:
            raise ValueError(f"give exactly one of: {', '.join(DEFAULTS)}")
        if (self.webhook is None) != (self.secret is None):
            raise ValueError("`webhook` and `secret` go together: the secret signs each request")
        if self.mqtt is None and (strays := self.model_fields_set & {"topic", "home_assistant", "discovery_prefix"}):
            raise ValueError(f"`{min(strays)}` applies only to `mqtt`")
        if self.command and self.pictures:
            raise ValueError("a command cannot be sent `pictures`")
        if self.command and (self.max_age_seconds or 0) > FRESH_S:
            raise ValueError(f"a command never runs for a warning over {FRESH_S:.0f} s old")
        if self.max_age_s is not None and self.group_s >= self.max_age_s:
            raise ValueError(f"`group_seconds` must be under {self.max_age_s:g}, or grouped warnings would expire")
        return self

    @property
    def way(self) -> str:
        return next(way for way in DEFAULTS if getattr(self, way) is not None)

    @property
    def group_s(self) -> float:
        return DEFAULTS[self.way].group_seconds if self.group_seconds is None else self.group_seconds

    @property
    def heartbeat_s(self) -> float:
        return DEFAULTS[self.way].heartbeat_seconds if self.heartbeat_seconds is None else self.heartbeat_seconds

    @property
    def max_age_s(self) -> float | None:
        return self.max_age_seconds or (FRESH_S if self.command else None)

    @property
    def usual_kinds(self) -> list[str]:
        """What it sends when it has no `kinds`."""
        return [name for name, kind in EVENT_KINDS.items() if self._is_usual(kind)]

    def wants(self, event: Event) -> bool:
        """A filter on cameras or zones passes the events that have none, such as a camera going offline."""
        return (
            (event.kind in self.kinds if self.kinds else self._is_usual(EVENT_KINDS[event.kind]))
            and (self.cameras is None or not event.camera or event.camera in self.cameras)
            and (self.zones is None or not event.zone or event.zone in self.zones)
        )

    def _is_usual(self, kind: Kind) -> bool:
        if self.escalate_after_seconds:
            return kind.group == "alarm" and kind.severity != "warning"
        return self.way in kind.channels
