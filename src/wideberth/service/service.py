"""A site, running: its cameras, its store and its channels."""

import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from wideberth.core.documents import load_document
from wideberth.core.errors import InputError
from wideberth.core.event import TRAFFIC_KINDS, Event
from wideberth.core.status import CameraStatus
from wideberth.core.wording import sentence
from wideberth.notify.base import Recipients
from wideberth.notify.channels import open_channel
from wideberth.notify.outbox import Outbox
from wideberth.runtime.backends import Backend, LocalBackend
from wideberth.runtime.handle import CameraHandle, zone_names
from wideberth.runtime.memory import release_memory
from wideberth.runtime.messages import Output, Progress
from wideberth.runtime.spec import CameraSpec, Detectors, FileStamp, faults_of_camera, file_stamp, make_spec
from wideberth.runtime.supervisor import Supervisor
from wideberth.service.archive import Archive
from wideberth.service.arming import Arming
from wideberth.service.teaching import Teaching
from wideberth.site.editing import SiteRenames, edit_site
from wideberth.site.rewrite import Patch
from wideberth.site.scene import Scene
from wideberth.site.schema import Site
from wideberth.store.incident import Incident
from wideberth.store.store import Store
from wideberth.video.visibility import MOVING_REASONS

TICK_S = 0.5
STOP_WAIT_S = 10.0
STORAGE_FAULT_EVERY_S = 3600.0
IF_MEANT = "if that is meant, write `cameras: {}`"
SUSPECT_SETTING = "suspect_calibrations"

Listener = Callable[[Event | None], None]
"""Called, from any thread, with each event, and with None when a state has changed. It must not block."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Plan:
    """What it takes to go from the running site to another, worked out in full before anything is touched."""

    site: Site
    renames: SiteRenames
    specs: dict[str, CameraSpec]
    """Of the cameras that are new or have changed."""
    recipients: dict[str, Recipients]
    """Likewise, of the channels."""


class Service:
    """Making one checks the site and opens the store. It runs within a `with` block."""

    def __init__(self, site_path: Path, data: Path, detectors: Detectors, backend: Backend | None = None) -> None:
        self._backend = backend or LocalBackend(detectors.threads, isolated=True)
        self._path, self._detectors, self.site = site_path, detectors, Site()
        self.cameras: dict[str, CameraHandle] = {}
        site_stamp = file_stamp(site_path)
        self._first = self._plan(load_document(Site, site_path), SiteRenames())
        self._stamps_read = self._stamps_seen = self._stamps() | {site_path: site_stamp}
        self.store = Store(data)
        if self.store.had_cameras and not self._first.site.model_fields_set:  # as a power cut can leave a file
            self.store.close()
            raise InputError(f"{site_path} is empty, though it had cameras at the last run; {IF_MEANT}")
        self.arming, self.archive = Arming(data, self._follow_arming), Archive(self.store)
        self.teaching = Teaching(self.store)
        self.outbox = Outbox(self.store, self._heartbeat, lambda: self.site.cameras)
        self.suspect = frozenset(self.store.setting(SUSPECT_SETTING, []))
        """Cameras that have been tampered with since an operator last confirmed their view."""
        self.site_fault: str | None = None
        """Why the file as last saved is not the site that is running."""
        self.event_counts: Counter[tuple[str, str]] = Counter()
        self.listeners: set[Listener] = set()
        self._editing, self._closing = threading.RLock(), threading.Event()
        self._publishing = threading.RLock()
        """Held while names change, so that an event and the filters that it must pass agree on them."""
        self._unpublished: deque[tuple[CameraHandle, Progress]] = deque()
        self._last_statuses: dict[CameraHandle, CameraStatus] = {}
        self._publisher = ThreadPoolExecutor(1, "publisher")
        self._storage_fault_at_s = 0.0
        self._threads = [
            threading.Thread(target=self._repeat, args=(chore,), name=chore.__name__, daemon=True)
            for chore in (self._reload, self._tick, self._tidy)
        ]

    def __enter__(self) -> Self:
        self._supervisor = Supervisor(self._backend)
        self._apply(self._first)
        del self._first
        self.publish([Event.now("started")])
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        for thread in self._threads[:2]:
            thread.join()
        for camera in self.cameras.values():
            self._supervisor.stop(camera)
        deadline_s = time.monotonic() + STOP_WAIT_S
        for camera in self.cameras.values():
            camera.has_stopped.wait(max(deadline_s - time.monotonic(), 0))
        self._publisher.submit(self.publish, [Event.now("stopped")]).result()
        self.outbox.close()
        self._supervisor.close()
        self._publisher.shutdown()
        self.archive.keep_views(self.cameras)
        self.archive.close()
        self.store.close()

    def publish(self, events: Sequence[Event], incidents: Sequence[Incident] = ()) -> None:
        with self._publishing:
            self.outbox.post(events, incidents)
            for event in events:
                self.event_counts[event.camera, event.kind] += 1
                if event.kind == "tamper" and event.reason in MOVING_REASONS:
                    self.mark_suspect(event.camera, True)
                self._tell(event)
                if event.kind not in TRAFFIC_KINDS:
                    log.info("%s%s", event.camera and f"{event.camera}: ", sentence(event))

    def statuses(self) -> list[CameraStatus]:
        return [camera.status() for camera in self.cameras.values()]

    def shows_people_plainly(self, camera: str) -> bool:
        """Whether its stored pictures are known to have nobody blurred."""
        return camera in self.site.cameras and not self.site.cameras[camera].blur_people

    def event(self, kind: str, camera: str = "", **details: object) -> Event:
        """One that an operator or the service raises, at the camera's present time."""
        handle = self.cameras.get(camera)
        return Event.now(kind, handle.now_s() if handle else 0.0, camera=camera, **details)

    def mark_suspect(self, camera: str, suspect: bool) -> None:
        with self._publishing:
            self._set_suspect(self.suspect | {camera} if suspect else self.suspect - {camera})

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Within it `site` is what the file says, even if that was saved a moment ago, and no other edit is made."""
        with self._editing:
            if (stamps := self._stamps()) != self._stamps_read:
                self._take_file(stamps)
            yield

    def edit(self, patch: Patch, renames: SiteRenames | None = None) -> None:
        """Rename, and then patch. It is saved to the site file and applied, or InputError is raised and neither is."""
        with self._editing:
            if self.site_fault:
                self._read()  # an edit must not make the damage in a file its new truth
            plan = edit_site(self._path, patch, lambda site: self._plan(site, renames or SiteRenames()), renames)
            self._stamps_read = self._stamps()
            self._apply(plan)

    def _plan(self, site: Site, renames: SiteRenames) -> _Plan:
        """Raises InputError if the site cannot run."""
        renames = renames.with_those_between(self.site, site)
        running = {renames.cameras.get(name, name): camera for name, camera in self.cameras.items()}
        specs = {}
        for name, camera in site.cameras.items():
            with faults_of_camera(name):
                wanted = name, camera, self._detectors.for_camera(camera, site.folder), site.storage
            old = running.get(name)
            if old and wanted == (old.name, old.spec.camera, old.spec.detector, old.spec.storage):
                continue
            specs[name] = make_spec(name, camera, site.folder, self._detectors, is_endless=True, storage=site.storage)
            if old and old.spec.connection == specs[name].connection and (size_px := old.reading.size_px):
                with faults_of_camera(name):
                    Scene.fit(camera, size_px)
        changed = {name: channel for name, channel in site.notify.items() if channel != self.site.notify.get(name)}
        return _Plan(
            site, renames, specs, {name: open_channel(name, new, site.folder) for name, new in changed.items()}
        )

    def _apply(self, plan: _Plan) -> None:
        site, renames, added = plan.site, plan.renames, []
        with self._publishing:
            self.arming.follow({name: zone_names(camera) for name, camera in site.cameras.items()}, renames)
            self._set_suspect(frozenset(renames.cameras.get(name, name) for name in self.suspect) & set(site.cameras))
            self.store.follow(site, renames)
            old = {renames.cameras.get(name, name): camera for name, camera in self.cameras.items()}
            for name, spec in plan.specs.items():
                if name not in old:
                    sinks = [self._hear, self.archive.write, self.teaching.hear]
                    old[name] = CameraHandle(spec, sinks, self.archive.stored_view(name))
                    added.append(old[name])
                old[name].configure(spec, renames.shapes.get(old[name].name, {}), self.arming.left_s(name))
            self.site, self.cameras, self.site_fault = site, {name: old.pop(name) for name in site.cameras}, None
            self.outbox.configure(site.notify, plan.recipients)
            for before, after in renames.cameras.items():
                self.archive.rename_camera(before, after)
            self.archive.keep_views(self.cameras)
            self.teaching.mark_stale(self.cameras[name] for name in plan.specs)
            self.teaching.keep_up(self.cameras.values(), TICK_S / 2)  # so that a new camera starts with its lessons
            self._show_statuses()
        for removed in old.values():
            self._supervisor.stop(removed)
        self._supervisor.start(added)

    def _hear(self, camera: CameraHandle, output: Output) -> None:
        """The sink for events and changes of status. Publishing waits for the disk, so another thread does it."""
        if not isinstance(output, Progress):
            return
        if (status := camera.status()) != self._last_statuses.get(camera) or output.events:
            self._last_statuses[camera] = status
            self._unpublished.append((camera, output))
            self._publisher.submit(self._guarded, self._publish_heard)
        if output.is_last:
            self._last_statuses.pop(camera, None)

    def _publish_heard(self) -> None:
        """All that has gathered goes in one transaction, so a slow disk holds up many cameras no longer than one."""
        with self._publishing:
            heard = [self._unpublished.popleft() for _ in range(len(self._unpublished))]
            named = [camera.renamed(progress) for camera, progress in heard]
            if events := [event for progress in named for event in progress.events]:
                self.publish(events, [incident for progress in named for incident in progress.incidents])
            if heard:
                self._show_statuses()

    def _show_statuses(self) -> None:
        self.outbox.show(self.statuses())
        self._tell(None)

    def _set_suspect(self, cameras: frozenset[str]) -> None:
        if cameras != self.suspect:
            self.suspect = cameras
            self.store.set_setting(SUSPECT_SETTING, sorted(cameras))

    def _follow_arming(self, name: str) -> None:
        if camera := self.cameras.get(name):
            camera.disarm(self.arming.left_s(name))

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
            self._guarded(chore)

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception:  # the next round may well succeed
            log.exception("%s failed", work.__name__.strip("_"))

    def _tick(self) -> None:
        with self._publishing:
            for camera, zone in self.arming.lapsed():
                if self.arming.arm(camera, [zone]):
                    self.publish([self.event("armed", camera, zone=zone, reason="the time ran out")])
            self.outbox.show(self.statuses())  # a picture grows stale without any message
            self.teaching.keep_up(self.cameras.values())
        if loss := self.store.check():
            self.publish([self.event("storage_fault", reason=loss)])
            self.teaching.mark_stale(self.cameras.values())
        if (fault := self.store.fault) and time.monotonic() >= self._storage_fault_at_s:
            self._storage_fault_at_s = time.monotonic() + STORAGE_FAULT_EVERY_S
            self.publish([self.event("storage_fault", reason=fault)])
        self.arming.keep_saved()
        self.archive.rescue_clips()
        self.archive.keep_views(self.cameras)

    def _tidy(self) -> None:
        release_memory()
        if self.store.retention.apply_if_due(self.site.storage):
            self.teaching.mark_stale(self.cameras.values())

    def _read(self) -> Site:
        """A file that was cut short is often valid YAML, so the last camera goes only if the file says so."""
        site = load_document(Site, self._path)
        if self.site.cameras and not site.cameras and "cameras" not in site.model_fields_set:
            raise InputError(f"{self._path} names no cameras now; {IF_MEANT}")
        return site

    def _stamps(self) -> dict[Path, FileStamp]:
        return {path: file_stamp(path) for path in (self._path, *self._detectors.loaded)}

    def _reload(self) -> None:
        """Once the site file or a model has changed and is the same twice in a row: it may be halfway written."""
        with self._editing:
            seen, self._stamps_seen = self._stamps_seen, self._stamps()
            if seen == self._stamps_seen and seen != self._stamps_read:
                self._take_file(seen)

    def _take_file(self, stamps: dict[Path, FileStamp]) -> None:
        self._stamps_read, before = stamps, self.site
        try:
            site = self._read()
            plan = self._plan(site, SiteRenames())
        except InputError as error:
            was, self.site_fault = self.site_fault, str(error)
            if self.site_fault != was:
                self.publish([self.event("site_fault", reason=self.site_fault)])
            return
        self._apply(plan)
        gone = [name for name in before.cameras if plan.renames.cameras.get(name, name) not in site.cameras]
        if site != before:
            removed = f", which removed the camera{'s' * (len(gone) > 1)} {', '.join(gone)}" if gone else ""
            self.publish([self.event("edited", reason=f"the file was saved{removed}")])
        elif plan.specs:
            self.publish([self.event("edited", name, reason="its model was replaced") for name in plan.specs])
