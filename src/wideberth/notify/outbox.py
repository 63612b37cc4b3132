"""Stores each event together with the list of channels that it is owed to, and hands it to their couriers."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from wideberth.core.event import Event
from wideberth.core.status import CameraStatus
from wideberth.notify.base import Sender
from wideberth.notify.delivery import DeliveryWorker
from wideberth.site.channels import Channel
from wideberth.store import records
from wideberth.store.incident import Incident
from wideberth.store.store import Store

MAX_DISK_WAIT_S = 0.25
"""An event is stored before it is sent, unless the disk takes longer than this."""
LAST_WORDS_S = 3.0


class Outbox:
    def __init__(self, store: Store, heartbeat: Callable[[], Event]) -> None:
        self._store, self._heartbeat = store, heartbeat
        self.couriers: dict[str, DeliveryWorker] = {}

    def configure(self, channels: Mapping[str, Channel], senders: Mapping[str, Sender]) -> None:
        """`senders` has one for each channel that is new or has changed."""
        old = self.couriers
        new = {
            name: DeliveryWorker(name, channels[name], senders[name], self._store, self._heartbeat) for name in senders
        }
        self.couriers = {name: new.get(name) or old[name] for name in channels}
        _close([courier for name, courier in old.items() if self.couriers.get(name) is not courier])
        for courier in new.values():
            courier.start()

    def post(self, events: Sequence[Event], incidents: Sequence[Incident] = ()) -> None:
        owed = {e.id: [name for name, c in self.couriers.items() if c.settings.wants(e)] for e in events}
        change = partial(records.add_events, events=events, incidents=incidents, channels=owed)
        self._store.writer.write(change, MAX_DISK_WAIT_S)
        for name, courier in self.couriers.items():
            if wanted := [event for event in events if name in owed[event.id]]:
                courier.offer(wanted)

    def show(self, cameras: Sequence[CameraStatus]) -> None:
        for courier in self.couriers.values():
            named = courier.settings.cameras
            courier.sender.show([camera for camera in cameras if named is None or camera.name in named])

    def close(self) -> None:
        _close(list(self.couriers.values()))


def _close(couriers: list[DeliveryWorker]) -> None:
    deadline_s = time.monotonic() + LAST_WORDS_S
    for courier in couriers:
        courier.finish()
    for courier in couriers:
        courier.close(max(deadline_s - time.monotonic(), 0))
