"""One channel's thread: it sends what is owed, and tries again until that has arrived."""

import logging
import math
import threading
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from wideberth.core.event import Event
from wideberth.notify.backlog import MAX_HELD, Backlog
from wideberth.notify.base import DeliveryError, Notice, RefusedError, Sender
from wideberth.site.channels import Channel
from wideberth.store import records
from wideberth.store.database import StoreError
from wideberth.store.store import Store

FIRST_RETRY_S, LAST_RETRY_S = 0.25, 15.0
IDLE_S = 1.0

log = logging.getLogger(__name__)


@dataclass
class ChannelHealth:
    name: str
    way: str
    shown: str
    fault: str | None = None
    waiting: int = 0
    delivered: int = 0
    failures: int = 0
    expired: int = 0


class DeliveryWorker:
    def __init__(
        self, name: str, settings: Channel, sender: Sender, store: Store, heartbeat: Callable[[], Event]
    ) -> None:
        self.settings, self.sender, self._store, self._heartbeat = settings, sender, store, heartbeat
        self.health = ChannelHealth(name, settings.way, sender.shown)
        self._backlog = Backlog(settings.group_s)
        self._more_on_disk = True
        self._retry_s, self._retry_at_s = FIRST_RETRY_S, 0.0
        self._beat_at_s = time.monotonic() + (settings.heartbeat_s or math.inf)
        self._changed, self._sending, self._closing = threading.Condition(), threading.Lock(), False
        self._thread = threading.Thread(target=self._keep_sending, name="notify", daemon=True)

    def start(self) -> None:
        self.sender.start()
        self._thread.start()

    def offer(self, events: Sequence[Event]) -> None:
        with self._changed:
            for event in events:
                self._backlog.add(event)
                if len(self._backlog) > MAX_HELD:
                    self._backlog.remove([self._backlog.least_urgent()])
                    self._more_on_disk = True
            self.health.waiting = len(self._backlog)
            self._retry_at_s = 0.0  # news does not sit out an earlier failure's pause
            self._changed.notify()

    def send(self, notice: Notice) -> None:
        """At once, and once. Raises DeliveryError."""
        try:
            with self._sending:
                self.sender.send(notice)
        except Exception as error:  # a library's surprise must not end the thread, and its text may quote a URL
            fault = error if isinstance(error, DeliveryError) else DeliveryError(f"{type(error).__name__} in sending")
            if str(fault) != self.health.fault:
                log.warning("notify.%s: %s", self.health.name, fault)
            self.health.fault, self.health.failures = str(fault), self.health.failures + 1
            raise fault from None
        if self.health.fault:
            log.info("notify.%s works again", self.health.name)
        self.health.fault, self.health.delivered = None, self.health.delivered + 1

    def finish(self) -> None:
        """Send what can still be sent, and then stop."""
        with self._changed:
            self._closing = True
            self._changed.notify()

    def close(self, wait_s: float) -> None:
        self.finish()
        if self._thread.is_alive():
            self._thread.join(wait_s)
        self.sender.close()

    def _keep_sending(self) -> None:
        while True:
            if self._more_on_disk and len(self._backlog) < MAX_HELD // 2:
                self._read_outbox()
            with self._changed:
                self._expire()
                now_s = time.monotonic()
                notice = self._backlog.next(now_s) if now_s >= self._retry_at_s else None
                self.health.waiting = len(self._backlog)
                if notice is None and self._closing:
                    return
                if notice is None and now_s < self._beat_at_s:
                    due_s = self._retry_at_s if now_s < self._retry_at_s else self._backlog.next_due_s()
                    self._changed.wait(min(due_s - now_s, self._beat_at_s - now_s, IDLE_S))
                    continue
                if notice:
                    self._retry_at_s = math.inf
            if notice:
                self._deliver(notice)
            else:
                self._beat_at_s = now_s + self.settings.heartbeat_s
                with suppress(DeliveryError):  # never sent later: an old heartbeat would be a lie
                    self.send(Notice([self._heartbeat()]))

    def _deliver(self, notice: Notice) -> None:
        try:
            self.send(notice)
        except DeliveryError as error:
            with self._changed:
                if isinstance(error, RefusedError):
                    self._backlog.refused(notice)
                self._retry_at_s = min(self._retry_at_s, time.monotonic() + self._retry_s)
                self._retry_s = min(2 * self._retry_s, LAST_RETRY_S)
            return
        with self._changed:
            self._backlog.delivered(notice, time.monotonic())
            self._retry_s, self._retry_at_s = FIRST_RETRY_S, 0.0
        self._settle([event.id for event in notice.events])

    def _expire(self) -> None:
        if self.settings.max_age_s and (stale := self._backlog.older_than(self.settings.max_age_s)):
            self._backlog.remove(stale)
            self.health.expired += len(stale)
            self._settle(stale)

    def _settle(self, event_ids: Collection[str]) -> None:
        self._store.writer.write(partial(records.settle, channel=self.health.name, event_ids=event_ids))

    def _read_outbox(self) -> None:
        journal, room = self._store.writer, MAX_HELD // 2
        # Deliveries are struck off first. While the disk refuses that, they would be read and sent without end.
        if self.health.delivered + self.health.expired and not journal.catch_up(IDLE_S):
            return
        self._more_on_disk = False
        try:
            owed = self._store.timeline.owed_to(self.health.name, room)
        except StoreError:
            self._more_on_disk = True
            return
        with self._changed:
            self._more_on_disk |= len(owed) == room
            for event in owed:
                self._backlog.add(event)
