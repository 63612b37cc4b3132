"""One live camera: the pipeline, and the watch on whether it can see at all."""

import logging
import time
from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace

from wideberth.core.errors import InputError
from wideberth.core.event import Event, ZoneState
from wideberth.core.frame import Frame
from wideberth.core.result import FrameResult
from wideberth.core.status import CameraState, CameraStatus
from wideberth.perception.detect.detector import Detector
from wideberth.pipeline.camera import CameraPipeline, check_model_fits
from wideberth.pipeline.continuity import Takeover
from wideberth.pipeline.link import Link
from wideberth.pipeline.overload import Overload
from wideberth.pipeline.privacy import Privacy
from wideberth.site.camera import Camera
from wideberth.site.scene import WHOLE_PICTURE, Scene
from wideberth.video.live import NO_VIDEO, LiveSource
from wideberth.video.tamper import TamperWatch

WAIT_S = 0.25
STALE_S = 3.0
"""What an older picture showed says nothing about now."""

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Sight:
    """The newest frame. It has no view and no scene if the site's shapes do not fit it."""

    frame: Frame
    view: FrameResult | None
    scene: Scene | None
    taken_s: float


def zone_names(camera: Camera) -> list[str]:
    return list(camera.zones) if camera.zones or camera.lines or camera.distancing else [WHOLE_PICTURE]


def is_stale(picture_age_s: float, camera: Camera) -> bool:
    return picture_age_s > min(STALE_S, camera.offline_seconds)


class LiveCamera:
    """One thread calls `step` over and over. Any other may read its state, or call `configure` and `accept_view`."""

    def __init__(
        self,
        name: str,
        camera: Camera,
        source: LiveSource,
        detector: Detector,
        turns: AbstractContextManager | None = None,
        takeover: Takeover | None = None,
    ) -> None:
        """Each frame is judged within `turns`, which the cameras that compete for a core share."""
        self.name, self.source, self._turns = name, source, turns or nullcontext()
        self.overload, self._skipped = Overload(), 0
        self.configure(camera, detector)
        self.sight: Sight | None = None
        self._pipeline: CameraPipeline | None = None
        self._built_from: tuple[Camera, Detector, tuple[int, int]] | None = None
        self._fault: str | None = None
        self._link, self._tamper, self._connection = Link(time.monotonic()), TamperWatch(), 0
        self._accepting = False
        if takeover:
            source.resume(takeover.time_s, takeover.frames)
            self._link = Link(time.monotonic(), time.monotonic() - takeover.offline_for_s)

    def configure(self, camera: Camera, detector: Detector) -> None:
        """New rules apply from the next frame, when anyone who is in a zone alarms afresh."""
        check_model_fits(camera, detector.card)
        self.privacy = Privacy(camera, detector)
        self._settings = camera, detector
        self.source.timeout_s = camera.offline_seconds

    @property
    def settings(self) -> Camera:
        return self._settings[0]

    def accept_view(self) -> None:
        """An operator says that the camera points where it should."""
        self._accepting = True

    def step(self, disarmed: Collection[str] = ()) -> tuple[list[Event], FrameResult | None]:
        """Wait briefly for a frame, and judge it. Gives every event, and the view if there was a frame."""
        limit_s, view = self.settings.offline_seconds, None
        waiting = self.source.awaits_keyframe  # read first: the keyframe may come just after the wait
        if self.source.wait(WAIT_S):
            with self._turns:  # the frame is taken only now, so that waiting adds nothing to its age
                view = self._see_newest(disarmed)
        if view is None:
            if self._link.went_offline(time.monotonic(), limit_s, awaits_keyframe=waiting):
                return [Event.now("offline", self.source.now_s(), camera=self.name, reason=self._why_blind())], None
            return [], None
        events = self._watch_tampering(view.frame)
        if self._tamper.reason:
            view = replace(view, zones=list(self.status().zones))
        if (outage_s := self._link.saw_frame(time.monotonic(), limit_s)) is not None:
            events.insert(0, self._event("online", view.frame, duration_s=outage_s))
        return events + view.events, view

    def status(self) -> CameraStatus:
        """Worked out from the picture's age at each call, so that it holds even if the judging thread is stuck."""
        sight = self.sight
        state: CameraState
        if sight is None or sight.view is None or is_stale(time.monotonic() - sight.taken_s, self.settings):
            connecting = not (sight or self._link.is_out or self.source.fault)
            state, reason = ("connecting", None) if connecting else ("offline", self._why_blind())
            zones = {}
        else:
            state, reason = ("tampered", self._tamper.reason) if self._tamper.reason else ("watching", None)
            zones = {zone.name: zone for zone in sight.view.zones if state == "watching" or zone.status != "clear"}
        states = tuple(zones.get(name) or ZoneState(name, "unknown", 0) for name in zone_names(self.settings))
        return CameraStatus(self.name, state, reason, states)

    def _why_blind(self) -> str:
        return self.source.fault or self._fault or NO_VIDEO

    def _see_newest(self, disarmed: Collection[str]) -> FrameResult | None:
        if not (newest := self.source.take(0)):
            return None
        frame, connection = newest
        skipped = self.source.skipped - self._skipped
        self._skipped += skipped
        if self.sight and connection == self._connection:
            self._weigh_load(frame.time_s - self.sight.frame.time_s, skipped)
        view = self._judge(frame, connection, disarmed)
        scene = self._pipeline.scene if view and self._pipeline else None
        self.sight = Sight(view.frame if view else frame, view, scene, time.monotonic())
        return view

    def _weigh_load(self, gap_s: float, skipped: int) -> None:
        if not self.overload.update(gap_s, skipped):
            return
        if self.overload.is_overloaded:
            percent = 100 * self.overload.missed_share
            log.warning(
                "camera '%s' is overloaded: %.0f%% of its frames are missed for lack of CPU", self.name, percent
            )
        else:
            log.warning("camera '%s' is no longer overloaded", self.name)

    def _judge(self, frame: Frame, connection: int, disarmed: Collection[str]) -> FrameResult | None:
        try:
            if (wanted := (*self._settings, frame.size_px)) != self._built_from:
                self._build(*wanted)
            if self._pipeline is None or self._fault:
                return None
            if connection != self._connection:
                self._connection = connection
                self._pipeline.restart()
            return self._pipeline.process(frame, disarmed)
        except Exception as error:  # one frame must not end months of watching
            if not self._link.is_out:
                log.exception("camera '%s': a frame could not be judged", self.name)
            self._fault, self._built_from = f"judging failed with {type(error).__name__}", None
            return None

    def _build(self, camera: Camera, detector: Detector, size_px: tuple[int, int]) -> None:
        same_rules = self._built_from is not None and self._built_from[:2] == (camera, detector)
        self._built_from, self._fault = (camera, detector, size_px), None
        try:
            if same_rules and self._pipeline:  # it follows a change of resolution by itself, but not one of shape
                drawn_px = camera.frame_size or self._pipeline.scene.size_px
                Scene.fit(camera.model_copy(update={"frame_size": drawn_px}), size_px)
            else:
                self._pipeline = None
                self._pipeline = CameraPipeline(self.name, camera, detector, size_px)
        except InputError as error:
            self._fault = str(error)

    def _watch_tampering(self, frame: Frame) -> list[Event]:
        if self._accepting or not self.settings.tamper:
            changed = self._tamper.reason is not None
            self._tamper, self._accepting = TamperWatch(), False
        else:
            changed = self._tamper.update(frame)
        reason = self._tamper.reason
        return [replace(self._event("tamper" if reason else "tamper_cleared", frame), reason=reason)] if changed else []

    def _event(self, kind: str, frame: Frame, duration_s: float | None = None) -> Event:
        return Event(kind=kind, camera=self.name, time_s=frame.time_s, time=frame.time, duration_s=duration_s)
