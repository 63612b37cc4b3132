"""What every channel is given, and what it must do."""

import json
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from wideberth.core.event import Event
from wideberth.core.status import CameraStatus
from wideberth.core.wording import duration_text, sentence
from wideberth.site.channels import FRESH_S


def age_s(event: Event) -> float:
    """A time in the future, after the clock was set back, is no fresher for it."""
    return abs(time.time() - event.unix_s)


@dataclass(frozen=True)
class Notice:
    """One message. It is about its newest event, and also stands for the others of its group."""

    events: Sequence[Event]
    console_url: str | None = None
    escalated_after_s: float = 0.0
    """How long it was held back for an acknowledgement. That wait does not make it late."""

    @property
    def event(self) -> Event:
        return self.events[-1]

    @property
    def is_late(self) -> bool:
        return age_s(self.event) > self.escalated_after_s + FRESH_S

    @property
    def text(self) -> str:
        more = f" ({len(self.events)} times)" if len(self.events) > 1 else ""
        ago = f", {duration_text(age_s(self.event))} ago" if self.is_late or self.escalated_after_s else ""
        return ("Not acknowledged: " if self.escalated_after_s else "") + sentence(self.event) + more + ago

    @property
    def link(self) -> str | None:
        if not (self.console_url and self.event.incident):
            return None
        return f"{self.console_url}/#/timeline?{urlencode({'incident': self.event.incident, 'event': self.event.id})}"

    def to_dict(self) -> dict[str, Any]:
        always = {"text": self.text, "age_s": round(age_s(self.event), 3), "late": self.is_late}
        grouped = [event.id for event in self.events] if len(self.events) > 1 else None
        sometimes = {"grouped": grouped, "link": self.link, "escalated": self.escalated_after_s > 0}
        return self.event.to_dict() | always | {name: value for name, value in sometimes.items() if value}

    def to_json(self) -> str:
        return json.dumps(self.to_dict())


class Sender(ABC):
    """The way to one recipient. Making one checks its settings and contacts nobody."""

    shown: str
    is_read_by_people = False
    """People get a summary of what they missed. Programs get every event."""

    @abstractmethod
    def send(self, notice: Notice) -> None:
        """Return once it has arrived, or raise DeliveryError. Either happens within a bounded time."""

    def send_picture(self, notice: Notice, jpeg: bytes) -> None:
        """Like `send`, which may be running on another thread and must not be held up."""
        raise NotImplementedError

    @property
    def fault(self) -> str | None:
        """Why a sender that keeps a connection has none."""
        return None

    def start(self) -> None:
        return

    def show(self, cameras: Sequence[CameraStatus], others: Sequence[Sender]) -> None:
        """Take the present state of every camera, without blocking. `others` are all the site's senders."""
        return

    def close(self) -> None:
        return


@dataclass(frozen=True)
class Recipients:
    """Those of one channel. Each is served by itself, so one that fails delays and repeats nothing for the rest."""

    senders: Sequence[Sender]

    @property
    def shown(self) -> str:
        return "; ".join(sender.shown for sender in self.senders)
