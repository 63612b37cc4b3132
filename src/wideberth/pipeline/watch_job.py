"""One camera of `watch`, as its worker runs it."""

import tempfile
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from wideberth.core.event import Event
from wideberth.core.result import FrameResult
from wideberth.draw.overlay import Overlay
from wideberth.pipeline.camera import CameraPipeline
from wideberth.pipeline.continuity import Takeover
from wideberth.pipeline.live import LiveCamera
from wideberth.pipeline.opening import faults_of_camera
from wideberth.pipeline.outputs import track_rows
from wideberth.pipeline.plan import CameraPlan
from wideberth.pipeline.privacy import Privacy
from wideberth.runtime.job import Context
from wideberth.site.scene import Scene
from wideberth.video.live import LiveSource
from wideberth.video.recording import Recording
from wideberth.video.writer import VideoWriter

TELL_EVERY_S = 0.25
PIECE_BYTES = 1 << 20

Step = tuple[list[Event], FrameResult | None, Scene | None]


@dataclass
class Progress:
    """What has happened since the last one. The driver hears it whole or not at all, so a restart can be exact."""

    events: list[Event] = field(default_factory=list)
    track_rows: list[str] = field(default_factory=list)
    frames: int = 0
    looks: int = 0
    skipped: int = 0
    overloaded_s: float = 0.0
    fault: str | None = None
    last_number: int = 0
    last_time_s: float = 0.0
    """Of the last frame that was judged, ever."""
    now_s: float = 0.0
    """A live source's clock, which also runs between frames."""


@dataclass(frozen=True)
class VideoPiece:
    offset: int
    data: bytes


@dataclass(frozen=True)
class WatchOrder:
    plan: CameraPlan
    tracks: bool
    video: Path | None
    frames_told: int = 0
    """A recording that lost its worker is judged again from its start, which gives the same; these go untold."""
    takeover: Takeover | None = None

    def __call__(self, context: Context) -> "WatchJob":
        with faults_of_camera(self.plan.name):
            return WatchJob(self, context)


class WatchJob:
    def __init__(self, order: WatchOrder, context: Context) -> None:
        self._order, self._plan, self._context = order, order.plan, context
        self._source = order.plan.open(context)
        self._progress, self._told_s = Progress(), time.monotonic()
        self._to_leave_out = order.frames_told if isinstance(self._source, Recording) else 0

    def run(self) -> None:
        source, overlay = self._source, None
        privacy = Privacy(self._plan.camera, self._plan.detector)
        steps = self._recorded_steps(source) if isinstance(source, Recording) else self._live_steps(source)
        with ExitStack() as stack:
            stack.enter_context(faults_of_camera(self._plan.name))
            stack.callback(self._tell)
            for events, view, scene in stack.enter_context(closing(steps)):
                if self._to_leave_out:
                    self._to_leave_out -= 1
                else:
                    self._note(events, view)
                if self._order.video and view and scene:
                    if overlay is None:
                        overlay, writer = Overlay(scene), stack.enter_context(self._video(self._order.video))
                    writer.write(overlay.draw(privacy.view(view)), view.frame.time_s)
                if self._context.stopping.is_set():
                    return

    def _recorded_steps(self, source: Recording) -> Generator[Step, None, None]:
        pipeline = CameraPipeline(self._plan.name, self._plan.camera, self._plan.detector, source.size_px)
        for frame in source.frames():
            with self._context.turns:
                view = pipeline.process(frame)
            yield view.events, view, pipeline.scene
        self._progress.fault = source.fault

    def _live_steps(self, source: LiveSource) -> Generator[Step, None, None]:
        plan = self._plan
        camera = LiveCamera(plan.name, plan.camera, source, plan.detector, self._context.turns, self._order.takeover)
        with closing(source):
            source.start()
            ended, skipped, stepped_s = False, 0, time.monotonic()
            while not ended:
                ended = source.ended  # read before the step, so that the last frame is judged
                events, view = camera.step()
                progress, newly_skipped, step_s = self._progress, source.skipped - skipped, time.monotonic() - stepped_s
                skipped, stepped_s = skipped + newly_skipped, stepped_s + step_s
                progress.skipped += newly_skipped
                progress.overloaded_s += step_s if view and camera.overload.is_overloaded else 0.0
                progress.now_s = source.peek_s()
                yield events, view, camera.sight.scene if camera.sight else None

    def _note(self, events: list[Event], view: FrameResult | None) -> None:
        progress = self._progress
        progress.events += events
        if view:
            progress.frames, progress.looks = progress.frames + 1, progress.looks + view.looked
            progress.last_number, progress.last_time_s = view.frame.number, view.frame.time_s
            if self._order.tracks:
                progress.track_rows += track_rows(view)
        if events or time.monotonic() - self._told_s >= TELL_EVERY_S:
            self._tell()

    def _tell(self) -> None:
        told, self._told_s = self._progress, time.monotonic()
        self._progress = Progress(last_number=told.last_number, last_time_s=told.last_time_s, now_s=told.now_s)
        self._context.tell(told)

    @contextmanager
    def _video(self, path: Path) -> Iterator[VideoWriter]:
        """Another machine makes it there, and sends it to the driver when it is whole."""
        if not self._context.is_remote:
            with closing(VideoWriter(path, self._plan.threads)) as writer:
                yield writer
            return
        with tempfile.TemporaryDirectory(prefix="wideberth-") as folder:
            with closing(VideoWriter(made := Path(folder, "video.mp4"), self._plan.threads)) as writer:
                yield writer
            with made.open("rb") as file:
                while data := file.read(PIECE_BYTES):
                    self._context.tell(VideoPiece(file.tell() - len(data), data))
