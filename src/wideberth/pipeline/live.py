"""One live camera: judging its newest frame through edits, reconnections and faults."""

import logging
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from wideberth.core.errors import InputError
from wideberth.core.event import Event
from wideberth.core.frame import Frame
from wideberth.core.result import FrameResult
from wideberth.core.track import Track
from wideberth.perception.detect.detector import Detector
from wideberth.perception.learning import Learner
from wideberth.perception.roi.cadence import INTERVAL_S
from wideberth.pipeline.camera import Pipeline
from wideberth.rules.rule import Renames
from wideberth.site.camera import Camera
from wideberth.site.scene import Scene
from wideberth.video.visibility import ViewWatch

OVERLOAD_WINDOW_S = 5.0
OVERLOADED_SHARE, RELIEVED_SHARE = 0.2, 0.05

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class LiveFrame:
    """The newest frame. It has no result and no scene if it could not be judged."""

    frame: Frame
    result: FrameResult | None
    scene: Scene | None
    taken_s: float

    @property
    def tracks(self) -> Sequence[Track]:
        return self.result.observation.tracks if self.result else ()


class Overload:
    """Whether a camera is getting less of the CPU than it needs."""

    def __init__(self) -> None:
        self.missed_share = 0.0
        """Of the frames that could have been looked at in the last window."""
        self.is_overloaded = False
        self._span_s = self._missed_s = 0.0

    def update(self, gap_s: float, skipped: int) -> None:
        """For each judged frame: the time and the frames since the one before."""
        self._span_s += gap_s
        # Frames that come faster than the looks would not have been looked at, so skipping them loses nothing.
        self._missed_s += max(gap_s - max(gap_s / (skipped + 1), INTERVAL_S), 0.0)
        if self._span_s >= OVERLOAD_WINDOW_S:
            self.missed_share, self._span_s, self._missed_s = self._missed_s / self._span_s, 0.0, 0.0
            self.is_overloaded = self.missed_share > (RELIEVED_SHARE if self.is_overloaded else OVERLOADED_SHARE)


def keeps_view(before: Camera, after: Camera) -> bool:
    """Whether the confirmed view still holds after an edit. Another address may well be the same camera's."""
    return before.tamper and after.tamper and before.rotate == after.rotate


class LiveCamera:
    """One thread drives it. Any other may read `newest`."""

    def __init__(
        self,
        name: str,
        camera: Camera,
        detector: Detector,
        first_id: int = 1,
        view: bytes | None = None,
        learner: Learner | None = None,
    ) -> None:
        """`view` is the confirmed view, as an earlier run stored it."""
        self.name, self._camera, self._detector, self._next_id = name, camera, detector, first_id
        self.newest: LiveFrame | None = None
        self.fault: str | None = None
        """Why the newest frame could not be judged."""
        self.overload, self.view = Overload(), ViewWatch(view) if camera.tamper else None
        self._learner = learner
        self._pipeline: Pipeline | None = None
        self._fitted_px: tuple[int, int] | None = None
        self._after_break = False

    def configure(self, name: str, camera: Camera, detector: Detector, renames: Renames) -> list[Event]:
        """Tracks, counts and visits go on. Gives the events that the edit raises."""
        if not keeps_view(self._camera, camera):
            self.view = ViewWatch() if camera.tamper else None
        self.name, self._camera, self._detector, self._fitted_px = name, camera, detector, None
        if self.newest and (result := self.newest.result) and (names := renames.get("zones")):
            zones = [replace(zone, name=names.get(zone.name, zone.name)) for zone in result.zones]
            self.newest = replace(self.newest, result=replace(result, zones=zones))
        if self._pipeline is None:
            return []
        self._pipeline.name = name
        # Shapes that do not fit the pictures so far may fit the next, if the source has changed too.
        for size_px in (None, camera.frame_size):
            with suppress(InputError):
                return self._pipeline.reconfigure(camera, detector, renames, size_px=size_px)
        self._pipeline = None
        return []

    def restart(self) -> None:
        """Call after a break in the video."""
        self._after_break = True

    def judge(self, frame: Frame, skipped: int, disarmed: Collection[str]) -> LiveFrame:
        """`skipped` frames have been passed over since the last. It raises nothing: `fault` says what went wrong."""
        if self.newest and not self._after_break:
            self._weigh_load(frame.time_s - self.newest.frame.time_s, skipped)
        try:
            pipeline = self._fit(frame.size_px)
            if self._after_break:
                self._after_break = False
                pipeline.restart()
            result = pipeline.process(frame, disarmed=disarmed)
            if self.view:
                self.view.update(result.frame, pipeline.scene)
        except InputError as error:
            self.fault, self.newest = str(error), LiveFrame(frame, None, None, time.monotonic())
        except Exception as error:  # one frame must not end months of watching
            if not self.fault:
                log.exception("camera '%s': a frame could not be judged", self.name)
            self.fault, self._pipeline = f"judging failed with {type(error).__name__}", None
            self.newest = LiveFrame(frame, None, None, time.monotonic())
        else:
            self._next_id = max([self._next_id, *(track.id + 1 for track in result.observation.tracks)])
            self.fault, self.newest = None, LiveFrame(result.frame, result, pipeline.scene, time.monotonic())
        return self.newest

    def _fit(self, size_px: tuple[int, int]) -> Pipeline:
        """A pipeline follows a change of resolution by itself. One of shape is a fault until the site is edited."""
        camera, pipeline = self._camera, self._pipeline
        if pipeline and size_px != self._fitted_px:
            try:
                Scene.fit(
                    camera.model_copy(update={"frame_size": camera.frame_size or pipeline.scene.size_px}), size_px
                )
            except InputError:
                if self._fitted_px:
                    raise
                pipeline.reconfigure(camera, size_px=size_px)
        if pipeline is None:
            pipeline = Pipeline(
                camera, self.name, model=self._detector, size_px=size_px, first_id=self._next_id, learner=self._learner
            )
            self._after_break = True
        self._pipeline, self._fitted_px = pipeline, size_px
        return pipeline

    def _weigh_load(self, gap_s: float, skipped: int) -> None:
        overload, was_overloaded = self.overload, self.overload.is_overloaded
        overload.update(gap_s, skipped)
        if overload.is_overloaded and not was_overloaded:
            text = "camera '%s' is overloaded: %.0f%% of its frames are missed for lack of CPU"
            log.warning(text, self.name, 100 * overload.missed_share)
        elif was_overloaded and not overload.is_overloaded:
            log.warning("camera '%s' is no longer overloaded", self.name)
