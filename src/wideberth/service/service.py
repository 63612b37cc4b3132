"""A site, running: its cameras, its store and its channels."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from wideberth.core.documents import load_document
from wideberth.core.errors import InputError
from wideberth.core.event import TRAFFIC_KINDS, Event
from wideberth.core.status import CameraStatus
from wideberth.core.wording import sentence
from wideberth.notify.outbox import Outbox
from wideberth.pipeline.live import zone_names
from wideberth.pipeline.opening import Detectors
from wideberth.runtime.dispatcher import Dispatcher
from wideberth.runtime.machine import Machine
from wideberth.runtime.venue import Venue
from wideberth.service.archive import Archive
from wideberth.service.arming import Arming
from wideberth.service.camera_task import CameraTask
from wideberth.service.changes import Changes, plan_changes
from wideberth.service.memory import MemoryReleaser
from wideberth.service.site_file import SiteFile
from wideberth.site.editing import edit_site
from wideberth.site.rewrite import Region
from wideberth.site.schema import Site
from wideberth.store import statistics
from wideberth.store.database import StoreError
from wideberth.store.incident import Incident
from wideberth.store.store import Store

TICK_S = 0.5
RETENTION_EVERY_S = 600.0
STORAGE_FAULT_EVERY_S = 3600.0
SUSPECT_SETTING = "suspect_calibrations"

Listener = Callable[[Event | None], None]
"""Called, from any thread, with each event, and with None when a state has changed. It must not block."""

log = logging.getLogger(__name__)


class Service:
    """Making one checks the site and opens the store. It runs within a `with` block."""

    def __init__(self, site_path: Path, data: Path, detectors: Detectors, venue: Venue | None = None) -> None:
        self._venue = venue or Machine(detectors.threads)
        self._file, self._detectors, self.site = SiteFile(site_path), detectors, Site()
        self.cameras: dict[str, CameraTask] = {}
        self._first = self._plan(load_document(Site, site_path))
        self.store = Store(data)
        self.arming, self.archive = Arming(self.store, self._follow_arming), Archive(self.store.media)
        self.outbox = Outbox(self.store, self._heartbeat)
        self.suspect = frozenset(self.store.setting(SUSPECT_SETTING, []))
        """Cameras that have been tampered with since an operator last confirmed their view."""
        self.site_fault: str | None = None
        """Why the file as last saved is not the site that is running."""
        self.event_counts: Counter[tuple[str, str]] = Counter()
        self.listeners: set[Listener] = set()
        self._editing, self._noting, self._closing = threading.Lock(), threading.RLock(), threading.Event()
        self._retain_at_s = self._storage_fault_at_s = 0.0
        self._memory = MemoryReleaser()
        self._threads = [
            threading.Thread(target=self._repeat, args=(chore,), name=chore.__name__, daemon=True)
            for chore in (self._tick, self._tidy)
        ]

    def __enter__(self) -> Self:
        self.dispatcher = Dispatcher(self._venue)
        self._apply(self._first)
        del self._first
        self.publish([Event.now("started")])
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._threads[0].join()
        self._stop(list(self.cameras.values()))
        self.publish([Event.now("stopped")])
        self.outbox.close()
        self.dispatcher.close()
        self.archive.close()
        self.store.close()

    def disarmed(self, camera: str) -> dict[str, float]:
        return self.arming.disarmed(camera)

    def publish(self, events: Sequence[Event], incidents: Sequence[Incident] = ()) -> None:
        self.outbox.post(events, incidents)
        for event in events:
            with self._noting:
                self.event_counts[event.camera, event.kind] += 1
            if event.kind == "tamper" and event.reason != "too_dark":
                self.mark_suspect(event.camera, True)
            self._tell(event)
            if event.kind not in TRAFFIC_KINDS:
                log.info("%s%s", event.camera and f"{event.camera}: ", sentence(event))

    def publish_status(self) -> None:
        with self._noting:  # or an older state could overtake a newer one
            self.outbox.show(self.statuses())
        self._tell(None)

    def add_heat(self, camera: str, seconds: np.ndarray) -> None:
        self.store.writer.write(partial(statistics.add_heat, camera=camera, unix_s=time.time(), seconds=seconds))

    def statuses(self) -> list[CameraStatus]:
        return [camera.status() for camera in self.cameras.values()]

    def event(self, kind: str, camera: str = "", **details: object) -> Event:
        """One that an operator or the service raises, at the camera's present time."""
        task = self.cameras.get(camera)
        return Event.now(kind, task.now_s() if task else 0.0, camera=camera, **details)

    def mark_suspect(self, camera: str, suspect: bool) -> None:
        with self._noting:
            self.suspect = self.suspect | {camera} if suspect else self.suspect - {camera}
            self.store.set_setting(SUSPECT_SETTING, sorted(self.suspect))

    def edit(self, patch: Region) -> None:
        """Save it to the site file and apply it, or raise InputError and do neither."""
        with self._editing:
            planned: list[Changes] = []
            edit_site(self._file.path, patch, lambda site: planned.append(self._plan(site)))
            self._file.note_read()
            self._apply(planned[0])

    def _plan(self, site: Site) -> Changes:
        return plan_changes(site, self.site, self.cameras, self._detectors)

    def _apply(self, changes: Changes) -> None:
        site, old = changes.site, self.cameras
        self.outbox.configure(site.notify, changes.senders)
        new = {name: CameraTask(order, self) for name, order in changes.new_cameras.items()}
        cameras = {name: new.get(name) or old[name] for name in site.cameras}
        for name, detector in changes.new_rules.items():
            cameras[name].configure(site.cameras[name], detector)
        if site.storage != self.site.storage:
            self._retain_at_s = 0.0
            for camera in cameras.values():
                camera.set_limits(site.storage)
        self.site, self.cameras, self.site_fault = site, cameras, None
        self._stop([camera for name, camera in old.items() if cameras.get(name) is not camera])
        self.dispatcher.place(new.values())
        self.publish_status()

    def _stop(self, cameras: list[CameraTask]) -> None:
        for camera in cameras:
            self.dispatcher.stop(camera)
        for camera in cameras:
            camera.join()

    def _follow_arming(self, camera: str) -> None:
        if task := self.cameras.get(camera):
            task.follow_arming()

    def _tell(self, event: Event | None) -> None:
        for listener in list(self.listeners):
            listener(event)

    def _heartbeat(self) -> Event:
        statuses = self.statuses()
        blind = [status.name for status in statuses if status.state != "watching"]
        seeing = len(statuses) - len(blind)
        reason = f"{seeing} of {len(statuses)} cameras can see" + (f"; not {', '.join(blind)}" if blind else "")
        return Event.now("heartbeat", count=seeing, reason=reason)

    def _repeat(self, chore: Callable[[], None]) -> None:
        while not self._closing.wait(TICK_S):
            try:
                chore()
            except Exception:  # the next round may well succeed
                log.exception("housekeeping failed")

    def _tick(self) -> None:
        self._reload()
        with self._editing:
            for task in self.cameras.values():
                task.retry_if_due()
        zones = {name: zone_names(task.settings) for name, task in self.cameras.items()}
        for camera, zone in self.arming.lapsed(zones):
            if self.arming.arm(camera, [zone]) and zone in zones.get(camera, ()):
                self.publish([self.event("armed", camera, zone=zone, reason="the time ran out")])
        if (fault := self.store.fault) and time.monotonic() >= self._storage_fault_at_s:
            self._storage_fault_at_s = time.monotonic() + STORAGE_FAULT_EVERY_S
            self.publish([self.event("storage_fault", reason=fault)])
        with self._noting:
            self.outbox.show(self.statuses())  # a camera whose worker is stuck cannot say so itself

    def _reload(self) -> None:
        with self._editing:
            if not self._file.has_changed():
                return
            self._file.note_read()
            try:
                site = load_document(Site, self._file.path)
                changed = site != self.site
                self._apply(self._plan(site))
            except InputError as error:
                self.site_fault = str(error)
                log.error("%s. The site as it was before goes on running.", error)
                return
        if changed:
            self.publish([self.event("edited", reason="the file was saved")])

    def _tidy(self) -> None:
        self._memory.tick(time.monotonic())
        retention, limits = self.store.retention, self.site.storage
        if time.monotonic() >= self._retain_at_s or retention.has_outgrown(limits):
            self._retain_at_s = time.monotonic() + RETENTION_EVERY_S
            try:
                retention.apply(limits, time.time())
            except (StoreError, FileNotFoundError) as error:
                log.warning("old events could not be removed: %s", error)
