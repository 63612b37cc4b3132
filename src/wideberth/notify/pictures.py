"""Sending a message's picture after its words. It has its own thread, so that no upload delays the next alarm."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from wideberth.core.event import Event
from wideberth.drawing.snapshot import blank_snapshot
from wideberth.notify.base import Notice, Sender
from wideberth.notify.faults import DeliveryError, as_delivery_error

LOOK_EVERY_S = 0.1
MADE_WITHIN_S = 15.0
"""A snapshot is made after its event. One that is not there by then never will be."""
RETRY_S, MAX_TRIES = 10.0, 6
MAX_WAITING = 50

PictureSource = Callable[[Event], bytes | None]


@dataclass
class _Wanted:
    notice: Notice
    since_s: float
    try_at_s: float = 0.0
    tries: int = 0


class PictureWorker:
    def __init__(self, sender: Sender, picture_of: PictureSource) -> None:
        self._sender, self._picture_of = sender, picture_of
        self._wanted: dict[str, _Wanted] = {}
        self._changed, self._sending, self._closing = threading.Condition(), threading.Lock(), False
        self.fault: str | None = None
        threading.Thread(target=self._keep_sending, name="pictures", daemon=True).start()

    def follow(self, notice: Notice) -> None:
        """A picture that has not gone yet gives way to a newer one of its incident."""
        if incident := notice.event.incident:
            with self._changed:
                self._wanted[incident] = _Wanted(notice, time.monotonic())
                if len(self._wanted) > MAX_WAITING:
                    del self._wanted[next(iter(self._wanted))]
                self._changed.notify()

    def test(self, event: Event) -> str | None:
        """Many servers take words and refuse attachments."""
        with suppress(DeliveryError):
            self._send(Notice([event]), lambda _: blank_snapshot("Pictures of incidents will arrive like this"))
        return self.fault

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify()

    def _keep_sending(self) -> None:
        while True:
            with self._changed:
                if not self._closing:
                    self._changed.wait(LOOK_EVERY_S if self._wanted else None)
                if self._closing:
                    return
                due = [item for item in self._wanted.items() if item[1].try_at_s <= time.monotonic()]
            for incident, wanted in due:
                if not self._closing and self._is_done_with(wanted):
                    with self._changed:
                        if self._wanted.get(incident) is wanted:
                            del self._wanted[incident]

    def _is_done_with(self, wanted: _Wanted) -> bool:
        try:
            return self._send(wanted.notice, self._picture_of) or time.monotonic() - wanted.since_s > MADE_WITHIN_S
        except DeliveryError as error:
            wanted.tries, wanted.try_at_s = wanted.tries + 1, time.monotonic() + max(RETRY_S, error.pause_s)
            return wanted.tries >= MAX_TRIES

    def _send(self, notice: Notice, picture_of: PictureSource) -> bool:
        """Gives whether there was a picture to send."""
        try:
            with self._sending, as_delivery_error():
                if (jpeg := picture_of(notice.event)) is None:
                    return False
                self._sender.send_picture(notice, jpeg)
        except DeliveryError as error:
            self.fault = f"a picture did not arrive: {error}"
            raise
        self.fault = None
        return True
