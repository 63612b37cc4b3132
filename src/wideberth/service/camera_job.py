"""One camera of the service, as its worker runs it."""

import logging
import math
import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

import numpy as np

from wideberth.core.event import Event
from wideberth.core.status import CameraStatus
from wideberth.perception.detect.detector import Detector
from wideberth.pipeline.continuity import Takeover
from wideberth.pipeline.live import LiveCamera
from wideberth.pipeline.plan import CameraPlan, Located
from wideberth.runtime.job import Context
from wideberth.service.darkroom import Darkroom
from wideberth.service.heat import Heat
from wideberth.service.incidents import Incidents
from wideberth.service.live_pictures import Easel, LivePictures
from wideberth.service.memory import MemoryReleaser
from wideberth.service.news import HeatTaken, Reading, Stopped
from wideberth.service.recorder import Recorder
from wideberth.site.camera import Camera
from wideberth.site.schema import Storage
from wideberth.store.incident import Incident
from wideberth.video.clip_stream import ClipStream
from wideberth.video.sources import as_live, live_address

TELL_EVERY_S = 0.2
HEAT_EVERY_S = 300.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CameraOrder:
    plan: CameraPlan
    clip_source: Located | None
    limits: Storage
    disarmed_for_s: dict[str, float] = field(default_factory=dict)
    takeover: Takeover | None = None

    def __call__(self, context: Context) -> "CameraJob":
        return CameraJob(self, context)


class CameraJob:
    """The service calls its public methods, through the worker, while `run` goes on."""

    def __init__(self, order: CameraOrder, context: Context) -> None:
        plan, self._context = order.plan, context
        source = as_live(plan.open(context), plan.camera, plan.threads)
        self._camera = LiveCamera(plan.name, plan.camera, source, plan.detector, context.turns, order.takeover)
        self._recorder = Recorder(self._camera, context.shared(Darkroom), order.limits, context.tell)
        self._clip_stream = None
        if order.clip_source:
            address = live_address(order.clip_source.reach(context), plan.camera)
            self._clip_stream = ClipStream(address, plan.camera.offline_seconds, self._recorder.clip_tape)
        self._pictures, self._heat, self._incidents = LivePictures(self._camera), Heat(), Incidents()
        if order.takeover:  # so that `online` ends the incident that `offline` began
            self._incidents.update([order.takeover.offline], (), (0, 0), time.monotonic())
        self.disarm(order.disarmed_for_s)
        self._looks, self._lag_s, self._told_s = 0, 0.0, -math.inf
        self._status: CameraStatus | None = None
        self._heat_at_s = time.monotonic() + HEAT_EVERY_S

    def run(self) -> None:
        sources = [source for source in (self._camera.source, self._clip_stream) if source]
        for source in sources:
            source.start()
        while not self._context.stopping.is_set():
            try:
                self._step()
            except Exception:  # whatever went wrong with this frame, the next must be judged
                log.exception("camera '%s'", self._camera.name)
                self._context.stopping.wait(1)
        self._recorder.tick(math.inf)
        self._hand_in_heat()
        for source in sources:
            source.close()
        self._context.tell(Stopped())
        self._recorder.wait_until_made()

    def configure(self, camera: Camera, detector: Detector) -> None:
        self._camera.configure(camera, detector)

    def set_limits(self, limits: Storage) -> None:
        self._recorder.limits = limits

    def disarm(self, for_s: dict[str, float]) -> None:
        """These zones, and no others."""
        self._disarmed_until_s = {zone: time.monotonic() + left_s for zone, left_s in for_s.items()}

    def accept_view(self) -> None:
        self._camera.accept_view()

    def picture(self, side_px: int, after: int | None, with_map: bool) -> Future:
        easel: Easel = self._context.shared(Easel)
        return easel.submit(self._pictures.newest, side_px, after, with_map)

    def unsaved_heat_s(self) -> np.ndarray:
        return self._heat.seconds

    def _step(self) -> None:
        camera = self._camera
        disarmed = [zone for zone, until_s in self._disarmed_until_s.items() if until_s > time.monotonic()]
        events, view = camera.step(disarmed)
        now_s = time.monotonic()
        if view and view.looked and view.frame.time:
            self._looks += 1
            self._lag_s += 0.2 * (time.time() - view.frame.time.timestamp() - self._lag_s)
            self._heat.add(view)
        is_due = now_s - self._told_s >= TELL_EVERY_S
        if events or is_due or view is None or view.looked:
            size_px = camera.sight.frame.size_px if camera.sight else (0, 0)
            events, incidents = self._incidents.update(events, view.zones if view else (), size_px, now_s)
            if (status := camera.status()) != self._status or events or is_due:
                self._status, self._told_s = status, now_s
                self._context.tell(self._reading(status, events, incidents))
            for incident in incidents:
                self._recorder.note(incident, now_s, new_lead=any(incident.lead.id == event.id for event in events))
            self._recorder.tick(now_s)
        if now_s >= self._heat_at_s:
            self._heat_at_s = now_s + HEAT_EVERY_S
            self._hand_in_heat()
        self._context.shared(MemoryReleaser).tick(now_s)

    def _reading(self, status: CameraStatus, events: Sequence[Event], incidents: Sequence[Incident]) -> Reading:
        camera, source, sight = self._camera, self._camera.source, self._camera.sight
        return Reading(
            status=status,
            events=events,
            incidents=incidents,
            time_s=source.peek_s(),
            picture_age_s=time.monotonic() - sight.taken_s if sight else None,
            size_px=sight.frame.size_px if sight else None,
            frames=source.frames,
            skipped_frames=source.skipped,
            looks=self._looks,
            connections=source.connections,
            lag_s=self._lag_s,
            missed_share=camera.overload.missed_share,
            overloaded=camera.overload.is_overloaded,
            clip_fault=self._clip_stream.fault if self._clip_stream else None,
        )

    def _hand_in_heat(self) -> None:
        if (seconds := self._heat.take()).any():
            self._context.tell(HeatTaken(seconds))
