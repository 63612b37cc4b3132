"""One camera of the service, as the service knows it. Its worker may be a thread, a process or another machine."""

import logging
import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import numpy as np

from wideberth.core.errors import InputError
from wideberth.core.event import Event, ZoneState
from wideberth.core.status import CameraStatus
from wideberth.perception.detect.detector import Detector
from wideberth.pipeline.continuity import WORKER_LOST, Continuity
from wideberth.pipeline.live import STALE_S, is_stale, zone_names
from wideberth.runtime.dispatcher import Dispatcher
from wideberth.runtime.job import WorkerLostError
from wideberth.service.archive import Archive
from wideberth.service.camera_job import CameraOrder
from wideberth.service.incidents import Incidents
from wideberth.service.news import HeatTaken, News, Reading, Stopped
from wideberth.site.camera import Camera
from wideberth.site.schema import Storage
from wideberth.store.incident import Incident
from wideberth.video.live import NO_VIDEO

STOP_WAIT_S, RETRY_S = 10.0, 10.0

log = logging.getLogger(__name__)


class Owner(Protocol):
    dispatcher: Dispatcher
    archive: Archive

    def disarmed(self, camera: str) -> dict[str, float]: ...
    def publish(self, events: Sequence[Event], incidents: Sequence[Incident] = ()) -> None: ...
    def publish_status(self) -> None: ...
    def add_heat(self, camera: str, seconds: np.ndarray) -> None: ...


class CameraTask:
    is_endless = True

    def __init__(self, order: CameraOrder, owner: Owner) -> None:
        self._order, self._owner, self._camera = order, owner, order.plan.name
        self.name = f"camera '{self._camera}'"
        self._heard = Reading(CameraStatus(self._camera, "connecting", None, ())), time.monotonic()
        self._continuity, self._stopped, self._retry_at_s = Continuity(self._camera), threading.Event(), math.inf
        # Publishing waits for the disk, and no other camera should wait with it.
        self._publisher = ThreadPoolExecutor(1, f"publish {self._camera}")

    @property
    def settings(self) -> Camera:
        return self._order.plan.camera

    @property
    def shown_source(self) -> str:
        origin = self._order.plan.source.origin
        return origin.name if isinstance(origin, Path) else origin.shown

    @property
    def reading(self) -> Reading:
        return self._heard[0]

    @property
    def picture_age_s(self) -> float | None:
        reading, heard_s = self._heard
        return None if reading.picture_age_s is None else reading.picture_age_s + time.monotonic() - heard_s

    @property
    def is_silent(self) -> bool:
        """Its worker is starting, stuck or gone, so a question would go unanswered."""
        return time.monotonic() - self._heard[1] > STALE_S

    def now_s(self) -> float:
        return self._continuity.now_s()

    def status(self) -> CameraStatus:
        """Worked out from the picture's age at each call, so that it holds whatever has become of the worker."""
        status, age_s = self.reading.status, self.picture_age_s
        if status.state in ("watching", "tampered") and (age_s is None or is_stale(age_s, self.settings)):
            reason = "its worker does not answer" if time.monotonic() - self._heard[1] > 1 else NO_VIDEO
            status = CameraStatus(self._camera, "offline", reason, ())
        known = {zone.name: zone for zone in status.zones}
        zones = tuple(known.get(name) or ZoneState(name, "unknown", 0) for name in zone_names(self.settings))
        return replace(status, zones=zones)

    def ask(self, method: str, *arguments: object) -> Future:
        """Call a method of its `CameraJob`."""
        return self._owner.dispatcher.ask(self, method, *arguments)

    def configure(self, camera: Camera, detector: Detector) -> None:
        self._order = replace(self._order, plan=replace(self._order.plan, camera=camera, detector=detector))
        self._instruct("configure", camera, detector)

    def set_limits(self, limits: Storage) -> None:
        self._order = replace(self._order, limits=limits)
        self._instruct("set_limits", limits)

    def follow_arming(self) -> None:
        self._instruct("disarm", self._disarmed_for_s())

    def accept_view(self) -> None:
        self._instruct("accept_view")

    def retry_if_due(self) -> None:
        if time.monotonic() >= self._retry_at_s:
            self._retry_at_s = math.inf
            self._stopped.clear()
            self._owner.dispatcher.place([self])

    def join(self) -> None:
        """After it has been told to stop: until its last events have been published."""
        self._stopped.wait(STOP_WAIT_S)

    def job(self) -> CameraOrder:
        return replace(self._order, disarmed_for_s=self._disarmed_for_s(), takeover=self._continuity.takeover())

    def hear(self, news: News) -> None:
        match news:
            case Reading():
                self._continuity.note(news.time_s, news.frames, news.events)
                self._take(news)
            case HeatTaken():
                self._publish(self._owner.add_heat, self._camera, news.seconds)
            case Stopped():
                self._publish(self._stopped.set)
            case _:
                self._owner.archive.add(news)

    def lose(self, reason: str = WORKER_LOST) -> None:
        status, size_px = CameraStatus(self._camera, "offline", reason, ()), self.reading.size_px or (0, 0)
        events, incidents = Incidents().update(self._continuity.lose(reason), (), size_px, time.monotonic())
        self._take(
            replace(self.reading, status=status, events=events, incidents=incidents, picture_age_s=self.picture_age_s)
        )

    def end(self, error: Exception | None) -> None:
        if error:
            is_plain = isinstance(error, InputError | OSError)
            if not is_plain:
                log.error("%s could not be watched", self.name, exc_info=error)
            self.lose(str(error) if is_plain else "its worker could not watch it")
            self._retry_at_s = time.monotonic() + RETRY_S
        self._publish(self._stopped.set)

    def _take(self, reading: Reading) -> None:
        before = self.reading
        if reading.picture_age_s is None:  # a new worker has none, but the age of the last one's still counts
            reading = replace(reading, picture_age_s=self.picture_age_s, size_px=before.size_px)
        self._heard = reading, time.monotonic()
        if reading.events:
            self._publish(self._owner.publish, reading.events, reading.incidents)
        if reading.status != before.status:
            self._publish(self._owner.publish_status)
        if reading.clip_fault and not before.clip_fault:
            log.warning("%s: clip_source: %s; clips come from the watched stream", self.name, reading.clip_fault)

    def _disarmed_for_s(self) -> dict[str, float]:
        return {zone: until_s - time.time() for zone, until_s in self._owner.disarmed(self._camera).items()}

    def _instruct(self, method: str, *arguments: object) -> None:
        self.ask(method, *arguments).add_done_callback(self._log_failure)

    def _publish(self, work: Callable[..., None], *arguments: object) -> None:
        self._publisher.submit(work, *arguments).add_done_callback(self._log_failure)

    def _log_failure(self, done: Future) -> None:
        error = done.exception()
        if error and not isinstance(error, WorkerLostError):  # the next worker is told everything as it starts
            log.error("%s", self.name, exc_info=error)
