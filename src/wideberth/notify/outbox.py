"""Stores each event together with the recipients that it is owed to, and hands it to their workers."""

import json
import sqlite3
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from wideberth.core.event import Event
from wideberth.core.status import CameraStatus
from wideberth.drawing.snapshot import marked_snapshot
from wideberth.notify.base import Recipients
from wideberth.notify.delivery import MAX_DISK_WAIT_S, ChannelHealth, DeliveryWorker, Sources
from wideberth.site.camera import Camera
from wideberth.site.channels import Channel
from wideberth.store import records
from wideberth.store.incident import Incident
from wideberth.store.store import Store

LAST_WORDS_S = 3.0


class RunningChannel:
    def __init__(self, name: str, key: str, settings: Channel, recipients: Recipients, sources: Sources) -> None:
        self.settings, self._name, self._shown = settings, name, recipients.shown
        self.workers = [
            DeliveryWorker(name, f"{key}#{number}" if number > 1 else key, settings, sender, sources)
            for number, sender in enumerate(recipients.senders, 1)
        ]

    @property
    def health(self) -> ChannelHealth:
        workers, settings = self.workers, self.settings
        return ChannelHealth(
            name=self._name,
            way=settings.way,
            shown=self._shown,
            fault=self._whose([worker.fault for worker in workers]),
            waiting=max(worker.waiting for worker in workers),
            delivered=sum(worker.delivered for worker in workers),
            failures=sum(worker.failures for worker in workers),
            expired=sum(worker.expired for worker in workers),
            pictures=settings.pictures,
            console_url=settings.console_url,
            escalate_after_seconds=settings.escalate_after_seconds,
        )

    def test(self, event: Event) -> str | None:
        with ThreadPoolExecutor(len(self.workers), "test") as pool:
            return self._whose(list(pool.map(lambda worker: worker.test(event), self.workers)))

    def _whose(self, faults: list[str | None]) -> str | None:
        if len(faults) == 1:
            return faults[0]
        named = (f"{worker.sender.shown}: {fault}" for worker, fault in zip(self.workers, faults, strict=True) if fault)
        return ". ".join(named) or None


class Outbox:
    def __init__(
        self, store: Store, heartbeat: Callable[[], Event], cameras: Callable[[], Mapping[str, Camera]]
    ) -> None:
        self._store, self._cameras = store, cameras
        self._sources = Sources(store, heartbeat, self._picture_of)
        self._channels: dict[str, RunningChannel] = {}
        self._closers: list[threading.Thread] = []

    def configure(self, channels: Mapping[str, Channel], senders: Mapping[str, Recipients]) -> None:
        """`senders` has an entry for each channel that is new or has changed. It returns at once."""
        old, keys = self._channels, self._store.channel_keys
        new = {
            name: RunningChannel(name, keys.get(name, name), channels[name], recipients, self._sources)
            for name, recipients in senders.items()
        }
        self._channels = {name: new.get(name) or old[name] for name in channels}
        retired = _workers([channel for name, channel in old.items() if self._channels.get(name) is not channel])
        for worker in retired:
            worker.stop()  # what it owes is in the store, for the worker that takes its place
        if retired:
            self._closers = [closer for closer in self._closers if closer.is_alive()]
            self._closers.append(threading.Thread(target=_close, args=(retired,), name="notify", daemon=True))
            self._closers[-1].start()
        if retired or new or not old:
            in_use = [worker.key for worker in _workers(list(self._channels.values()))]
            self._store.writer.write(partial(_forget_all_but, keys=in_use))
        for worker in _workers(list(new.values())):
            worker.start()

    def post(self, events: Sequence[Event], incidents: Sequence[Incident] = ()) -> None:
        offers = [
            (worker, wanted)
            for channel in self._channels.values()
            if (wanted := [event for event in events if channel.settings.wants(event)])
            for worker in channel.workers
        ]
        owed: dict[str, list[str]] = {event.id: [] for event in events}
        for worker, wanted in offers:
            for event in wanted:
                owed[event.id].append(worker.key)
        change = partial(records.add_events, events=events, incidents=incidents, channels=owed)
        self._store.writer.write(change, MAX_DISK_WAIT_S)
        for worker, wanted in offers:
            worker.offer(wanted)

    def show(self, cameras: Sequence[CameraStatus]) -> None:
        channels = list(self._channels.values())
        senders = [worker.sender for worker in _workers(channels)]
        for channel in channels:
            named = channel.settings.cameras
            for worker in channel.workers:
                worker.sender.show([camera for camera in cameras if named is None or camera.name in named], senders)

    def health(self) -> list[ChannelHealth]:
        return [channel.health for channel in self._channels.values()]

    def test(self, name: str, event: Event) -> str | None:
        """Gives why it did not arrive, if it did not."""
        return self._channels[name].test(event)

    def close(self) -> None:
        _close(_workers(list(self._channels.values())))
        for closer in self._closers:
            closer.join()

    def _picture_of(self, event: Event) -> bytes | None:
        path = self._store.media.snapshot(event.incident or "", event.id)
        if not (path.exists() and (incident := self._store.timeline.incident(event.incident or ""))):
            return None
        return marked_snapshot(path, event, self._cameras().get(event.camera), incident.size_px, incident.outline)


def _forget_all_but(connection: sqlite3.Connection, keys: list[str]) -> None:
    """Or a recipient that is added later would get what was owed to one that has gone."""
    connection.execute("DELETE FROM outbox WHERE channel NOT IN (SELECT value FROM json_each(?))", [json.dumps(keys)])


def _workers(channels: list[RunningChannel]) -> list[DeliveryWorker]:
    return [worker for channel in channels for worker in channel.workers]


def _close(workers: list[DeliveryWorker]) -> None:
    deadline_s = time.monotonic() + LAST_WORDS_S
    for worker in workers:
        worker.finish()
    for worker in workers:
        worker.close(max(deadline_s - time.monotonic(), 0))
