"""One recipient's thread: it sends what is owed, and tries again until that has arrived."""

import logging
import math
import threading
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from wideberth.core.event import Event
from wideberth.notify.backlog import Backlog
from wideberth.notify.base import Notice, Sender
from wideberth.notify.escalation import Escalation
from wideberth.notify.faults import DeliveryError, RefusedError, as_delivery_error
from wideberth.notify.pictures import PictureSource, PictureWorker
from wideberth.notify.summary import SummaryNotice
from wideberth.site.channels import Channel
from wideberth.store import records
from wideberth.store.database import StoreError
from wideberth.store.store import Store

FIRST_RETRY_S, LAST_RETRY_S = 0.25, 15.0
IDLE_S = 1.0
MAX_DISK_WAIT_S = 0.25
"""No message waits longer than this for the disk."""
MAX_HELD = 1000
MAX_SUMMARISED = 50_000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ChannelHealth:
    name: str
    way: str
    shown: str
    fault: str | None
    waiting: int
    delivered: int
    failures: int
    expired: int
    pictures: bool
    console_url: str | None
    escalate_after_seconds: float | None


@dataclass(frozen=True)
class Sources:
    """Where the content of messages comes from."""

    store: Store
    heartbeat: Callable[[], Event]
    picture_of: PictureSource


class DeliveryWorker:
    """Other threads touch only its inbox, its pauses and `send`."""

    def __init__(self, name: str, key: str, settings: Channel, sender: Sender, sources: Sources) -> None:
        """`key` marks its rows in the outbox."""
        self.key, self.sender = key, sender
        self._name, self._settings, self._sources, self._store = name, settings, sources, sources.store
        self.delivered = self.failures = self.expired = 0
        # A channel that drops old events has asked not to hear of them, in a summary either.
        self._summarises = sender.is_read_by_people and not settings.max_age_s
        self._backlog = Backlog(settings, summarises=self._summarises)
        self._escalation = Escalation(settings.escalate_after_seconds or 0.0, self._is_acknowledged)
        self._pictures = PictureWorker(sender, sources.picture_of) if settings.pictures else None
        self._inbox: list[Event] = []
        self._more_on_disk, self._has_settled = True, False
        self._fault: str | None = None
        self._failed_test: Event | None = None
        self._retry_s, self._retry_at_s, self._paused_until_s = FIRST_RETRY_S, 0.0, 0.0
        self._beat_at_s = time.monotonic() + (settings.heartbeat_s or math.inf)
        self._changed, self._sending = threading.Condition(), threading.Lock()
        self._finishing = self._stopped = False
        self._thread = threading.Thread(target=self._keep_sending, name="notify", daemon=True)

    @property
    def fault(self) -> str | None:
        return self.sender.fault or self._fault or (self._pictures.fault if self._pictures else None)

    @property
    def waiting(self) -> int:
        return len(self._backlog) + len(self._inbox)

    def start(self) -> None:
        self.sender.start()
        self._thread.start()

    def offer(self, events: Sequence[Event]) -> None:
        with self._changed:
            self._inbox += events
            self._retry_at_s = 0.0  # a new event does not sit out the pause after an earlier one's failure
            self._changed.notify()

    def test(self, event: Event) -> str | None:
        """Sends at once, and gives why it did not arrive. It is then tried again, which shows when all is well."""
        try:
            self._send(Notice([event]))
        except DeliveryError as error:
            self._failed_test = None if self._settings.max_age_s else event  # no siren sounds later for it
            self._back_off(error)
            return str(error)
        return self._pictures.test(event) if self._pictures else None

    def finish(self) -> None:
        """Send what can still be sent, and then stop."""
        with self._changed:
            self._finishing = True
            self._changed.notify()

    def stop(self) -> None:
        """Begin no other message."""
        self._stopped = True
        self.finish()

    def close(self, wait_s: float) -> None:
        self.finish()
        if self._thread.is_alive():
            self._thread.join(wait_s)
        self.stop()
        if self._pictures:
            self._pictures.close()
        self.sender.close()

    def _keep_sending(self) -> None:
        while not self._stopped:
            self._take_in()
            now_s = time.monotonic()
            with self._changed:
                if self._inbox:
                    continue
                free_at_s = max(self._retry_at_s, self._paused_until_s)
                attempt = self._next_attempt(now_s) if now_s >= free_at_s else None
                if attempt is None:
                    if self._finishing:
                        return
                    due_s = free_at_s if now_s < free_at_s else min(self._backlog.next_due_s(), self._beat_at_s)
                    self._changed.wait(min(due_s - now_s, self._escalation.due_in_s(), IDLE_S))
                    continue
            try:
                attempt()
            except DeliveryError as error:
                self._back_off(error)

    def _take_in(self) -> None:
        with self._changed:
            events, self._inbox = self._inbox, []
        if self._more_on_disk and len(self._backlog) + len(self._escalation) < MAX_HELD // 4:
            events += self._read_outbox()
        for event in events:
            if not self._escalation.hold(event):
                self._backlog.add(event)
        released = self._escalation.release()
        for event in released.unanswered:
            self._backlog.add(event)
        stale = self._backlog.expire()
        self.expired += len(stale)
        self._settle(released.settled_ids + stale)
        self._more_on_disk |= self._backlog.shrink(MAX_HELD)

    def _next_attempt(self, now_s: float) -> Callable[[], None] | None:
        if notice := self._backlog.next(now_s):
            return partial(self._deliver, notice)
        if self._finishing:
            return None
        if now_s >= self._beat_at_s:
            return self._beat
        return partial(self._send, Notice([test])) if (test := self._failed_test) else None

    def _deliver(self, notice: Notice) -> None:
        try:
            self._send(notice)
        except RefusedError:
            self._backlog.refused(notice)
            raise
        self._settle(event_ids := self._backlog.delivered(notice, time.monotonic()))
        with self._changed:  # an event can be read from the store before it is offered
            self._inbox = [event for event in self._inbox if event.id not in event_ids]
        if self._pictures and not isinstance(notice, SummaryNotice):
            self._pictures.follow(notice)

    def _beat(self) -> None:
        """It stays due until one arrives. Each is made anew, since an old heartbeat would be a lie."""
        try:
            self._send(Notice([self._sources.heartbeat()]))
        except RefusedError:  # the receiver is there, and may have no use for heartbeats
            self._beat_at_s = time.monotonic() + self._settings.heartbeat_s
            raise
        self._beat_at_s = time.monotonic() + self._settings.heartbeat_s

    def _send(self, notice: Notice) -> None:
        try:
            with self._sending, as_delivery_error():
                self.sender.send(notice)
        except DeliveryError as error:
            if str(error) != self._fault:
                log.warning("notify.%s: %s", self._name, error)
            self._fault, self.failures = str(error), self.failures + 1
            raise
        if self._fault:
            log.info("notify.%s works again", self._name)
        with self._changed:
            self._fault, self._failed_test, self.delivered = None, None, self.delivered + 1
            self._retry_s, self._retry_at_s, self._paused_until_s = FIRST_RETRY_S, 0.0, 0.0
            self._changed.notify()

    def _back_off(self, error: DeliveryError) -> None:
        with self._changed:
            now_s = time.monotonic()
            self._retry_at_s = 0.0 if self._inbox else now_s + self._retry_s
            self._retry_s, self._paused_until_s = min(2 * self._retry_s, LAST_RETRY_S), now_s + error.pause_s

    def _is_acknowledged(self, event: Event) -> bool:
        with suppress(StoreError):  # in doubt, it is escalated
            return not self._store.alerts.is_open(event.id)
        return False

    def _settle(self, event_ids: Collection[str]) -> None:
        if event_ids:
            self._has_settled = True
            self._store.writer.write(partial(records.settle, channel=self.key, event_ids=event_ids))

    def _read_outbox(self) -> list[Event]:
        # Deliveries are struck off first. While the disk refuses that, they would be read and sent without end.
        is_current = self._store.writer.catch_up(MAX_DISK_WAIT_S)
        if self._has_settled and not is_current:
            return []
        room = MAX_SUMMARISED if self._summarises else MAX_HELD // 2
        try:
            owed = self._store.timeline.owed_to(self.key, room)
        except StoreError:
            return []
        self._more_on_disk = len(owed) == room or not is_current
        return owed
