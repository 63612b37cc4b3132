"""One camera as its worker runs it: frames in, progress out."""

import logging
import math
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2

from wideberth.core.event import Event
from wideberth.core.kinds import EVENT_KINDS
from wideberth.core.result import FrameResult
from wideberth.drawing.overlay import Overlay
from wideberth.perception.learning import Learner
from wideberth.pipeline.camera import Pipeline
from wideberth.pipeline.live import LiveCamera, LiveFrame
from wideberth.pipeline.privacy import Privacy
from wideberth.runtime import messages as m
from wideberth.runtime.evidence import MediaEncoder, Recorder, may_keep
from wideberth.runtime.incidents import Incidents
from wideberth.runtime.preview import PreviewRenderer
from wideberth.runtime.spec import faults_of_camera
from wideberth.site.scene import Scene, is_same_shape
from wideberth.video.clip_stream import ClipStream
from wideberth.video.live import LiveSource
from wideberth.video.recording import Recording
from wideberth.video.sources import as_live, live_address, open_origin
from wideberth.video.writer import VideoWriter

REPORT_EVERY_S = 0.2
PIECE_BYTES = 1 << 20
LESSONS_AT_ONCE, FIRST_STUDY_S = 4, 2.0
"""A camera that starts reads its lessons first, or all that they hold back would alarm; but only for so long."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Shared:
    """What the cameras of one worker have in common."""

    turn: Callable[[Callable[[], None]], AbstractContextManager]
    """Waits for a core, and meanwhile calls its argument now and then."""
    cores_each: Callable[[], int]
    encoder: MediaEncoder
    previews: Executor
    is_remote: bool
    """Whether the driver's files may be out of reach."""


class CameraWorker:
    """`run` takes a thread, which obeys commands between frames. Only it reports progress, so silence means stuck."""

    def __init__(self, start: m.Start, report: Callable[[m.Message], None], shared: Shared) -> None:
        self._start, self._report, self._shared = start, report, shared
        self._commands: deque[m.Command] = deque()
        self._stopping = False
        self._progress, self._reading, self._reported_s = m.Progress(start.settings.revision), m.Reading(), -math.inf
        self._live: LiveCamera | None = None
        self._learner = Learner()
        self._sources: list[LiveSource] = []
        """The one that is watched, and any that is only for clips."""
        self._recorder: Recorder | None = None
        self._video: tuple[Overlay, VideoWriter] | None = None
        self._incidents, self._renderer, self._outputs = Incidents(), PreviewRenderer(), ExitStack()

    def send(self, command: m.Command) -> None:
        if isinstance(command, m.RenderPreview):
            self._shared.previews.submit(self._render, command)
        elif isinstance(command, m.Stop):
            self._stopping = True
        else:
            self._commands.append(command)

    def run(self) -> None:
        self._spec = spec = self._start.settings.spec.open()
        cv2.setNumThreads(spec.threads)
        self._privacy = Privacy(spec.camera, spec.detector)
        self._obey(m.Disarm(self._start.settings.disarmed_for_s))
        if spec.storage:
            self._recorder = Recorder(spec, self._shared.encoder, self._report)
        with faults_of_camera(spec.name), self._outputs:
            source = self._open()
            if isinstance(source, Recording):
                self._watch_recording(source)
            else:
                self._watch_live(source)

    def _open(self) -> Recording | LiveSource:
        spec = self._spec
        source = open_origin(spec.source.reach(is_remote=self._shared.is_remote), spec.camera, spec.threads)
        return as_live(source, spec.camera, spec.threads) if spec.is_endless else source

    def _watch_recording(self, recording: Recording) -> None:
        spec = self._spec
        pipeline = Pipeline(spec.camera, spec.name, model=spec.detector, size_px=recording.size_px)
        time_s, recorder = 0.0, self._recorder
        recording.tape, recording.cores = recorder.buffer if recorder else None, self._shared.cores_each()
        for count, frame in enumerate(recording.frames(), 1):
            with self._shared.turn(lambda: None):
                result = pipeline.process(frame)
            self._draw(result, pipeline.scene)
            time_s = frame.time_s
            if count > self._start.frames_heard:
                self._add(result, pipeline.scene)
                if time.monotonic() - self._reported_s >= REPORT_EVERY_S:  # its events are old news, and can gather
                    self._report_recording(m.Reading(time_s, frame.number, gaps_s=recording.gaps_s))
            if recorder:
                recorder.tick(time_s)
            if self._stopping:
                break
        if recorder:
            recorder.tick(math.inf)
        self._progress.is_last = not self._stopping
        fault = None if self._stopping else recording.fault
        self._report_recording(m.Reading(time_s, fault=fault, gaps_s=recording.gaps_s))

    def _report_recording(self, reading: m.Reading) -> None:
        if self._recorder:  # a later worker will not make the pictures of what has been reported
            self._recorder.wait_until_made()
        self._send_progress(reading)

    def _watch_live(self, source: LiveSource) -> None:
        spec, start, learner = self._spec, self._start, self._learner
        pupil = learner if spec.is_endless else None  # only a service has verdicts to teach
        self._live = live = LiveCamera(spec.name, spec.camera, spec.detector, start.first_id, start.view, pupil)
        self._lag_s, until_s = 0.0, time.monotonic() + FIRST_STUDY_S
        learner.teach(start.lessons)
        while learner.is_studying and time.monotonic() < until_s:
            with self._shared.turn(lambda: None):
                learner.study(LESSONS_AT_ONCE)
        try:
            self._connect(source, start.time_s, start.frame_number)
            while not self._stopping:
                source = self._sources[0]
                # Both are read first: the last frame, or the keyframe, may come just after the wait.
                has_ended, self._awaited_keyframe = source.ended, source.awaits_keyframe
                has_frame = source.wait(REPORT_EVERY_S)
                while self._commands:
                    self._obey(self._commands.popleft())
                if learner.is_studying:
                    with self._shared.turn(self._report_live):
                        learner.study(LESSONS_AT_ONCE)
                if has_frame:  # it is taken only within the turn, so that waiting adds nothing to its age
                    with self._shared.turn(self._report_live):
                        self._judge_newest(live)
                if self._recorder:
                    self._recorder.tick(time.monotonic())
                self._report_live()
                if has_ended:
                    break
            self._progress.is_last = True
            self._report_live(at_once=True)
        finally:
            self._disconnect()
            if self._recorder:
                self._recorder.wait_until_made()

    def _connect(self, source: LiveSource, time_s: float, frame_number: int) -> None:
        spec, recorder = self._spec, self._recorder
        source.resume(time_s, frame_number)
        self._sources, self._connection, self._skipped, self._awaited_keyframe = [source], 0, 0, False
        if recorder:
            source.tape = recorder.buffer
            if spec.clip_source:
                address = live_address(spec.clip_source.reach(is_remote=self._shared.is_remote), spec.camera)
                self._sources.append(ClipStream(address, spec.camera.offline_seconds, recorder.clip_buffer))
        for each in self._sources:
            each.start()

    def _disconnect(self) -> None:
        if self._recorder:
            self._recorder.tick(math.inf)
        for source in self._sources:
            source.close()

    def _judge_newest(self, live: LiveCamera) -> None:
        source, progress = self._sources[0], self._progress
        if not (taken := source.take(0)):
            return
        (frame, connection), skipped = taken, source.skipped - self._skipped
        self._skipped, progress.skipped = self._skipped + skipped, progress.skipped + skipped
        if connection != self._connection:
            self._connection, progress.connections = connection, progress.connections + connection - self._connection
            live.restart()
        disarmed = [zone for zone, until_s in self._disarmed_until_s.items() if until_s > time.monotonic()]
        newest = live.judge(frame, skipped, disarmed)
        if newest.result and newest.scene:
            if newest.result.looked and frame.time:
                self._lag_s += 0.2 * (time.time() - frame.time.timestamp() - self._lag_s)
            self._add(newest.result, newest.scene)
            self._draw(newest.result, newest.scene)

    def _obey(self, command: m.Command) -> None:
        live = self._live
        match command:
            case m.Disarm(for_s):
                self._disarmed_until_s = {zone: time.monotonic() + left_s for zone, left_s in for_s.items()}
            case m.Teach(lessons):
                self._learner.teach(lessons)
            case m.AcceptView() if live and live.view:
                live.view.accept()
            case m.Record(event) if self._recorder and live and live.newest:
                self._recorder.record([event], live.newest)
            case m.Configure() if live:
                self._configure(live, command)

    def _configure(self, live: LiveCamera, settings: m.Configure) -> None:
        self._report_live(at_once=True)  # what has gathered goes under the old names
        before, spec = self._spec, settings.spec.open()
        self._spec, self._privacy = spec, Privacy(spec.camera, spec.detector)
        self._progress.revision = settings.revision
        self._obey(m.Disarm(settings.disarmed_for_s))
        if self._recorder:
            self._recorder.configure(spec)
        self._incidents.rename_zones(settings.renames.get("zones", {}))
        self._raise(live.configure(spec.name, spec.camera, spec.detector, settings.renames))
        # A squeezed stream is stretched to the shape of `frame_size` as it is decoded.
        drawn_px, size_px = spec.camera.frame_size, self._reading.size_px
        is_reshaped = drawn_px != before.camera.frame_size and not (
            drawn_px and size_px and is_same_shape(drawn_px, size_px)
        )
        if spec.connection != before.connection or is_reshaped:
            old = self._sources[0]
            self._disconnect()
            self._connect(as_live(self._open(), spec.camera), old.peek_s(), old.frames)
        for source in self._sources:
            source.timeout_s = spec.camera.offline_seconds

    def _add(self, result: FrameResult, scene: Scene) -> None:
        progress = self._progress
        progress.frames, progress.looks = progress.frames + 1, progress.looks + result.looked
        progress.scene_px = scene.size_px
        if result.looked or self._spec.every_frame:
            progress.observations.append((result.frame.number, result.observation))
        if result.looked:
            self._raise(result.events, result, scene)

    def _raise(self, events: list[Event], result: FrameResult | None = None, scene: Scene | None = None) -> None:
        if self._live:
            newest, now_s = self._live.newest, time.monotonic()
        else:  # a recording's incidents go by its own clock
            now_s = result.frame.time_s if result else 0.0
            newest = LiveFrame(result.frame, result, scene, now_s) if result else None
        if self._recorder and newest:
            zones = result.zones if result else ()
            events, incidents = self._incidents.update(events, zones, newest.frame.size_px, now_s, scene)
            self._progress.incidents += incidents
            if incidents:
                self._recorder.record([event for event in events if EVENT_KINDS[event.kind].opens_incident], newest)
        self._progress.events += events

    @property
    def _is_due(self) -> bool:
        return bool(self._progress.events) or time.monotonic() - self._reported_s >= REPORT_EVERY_S

    def _report_live(self, *, at_once: bool = False) -> None:
        assert self._live
        live, newest, (source, *others) = self._live, self._live.newest, self._sources
        zones = tuple(newest.result.zones) if newest and newest.result else None
        if at_once or self._is_due or zones != self._reading.zones:
            self._progress.view = view.take_changed_view() if (view := live.view) else None
            seen, self._progress.held = self._learner.take_seen(), self._learner.take_held()
            self._progress.seen = [close_up for close_up in seen if may_keep(self._spec.camera, close_up)]
            reading = m.Reading(
                time_s=source.peek_s(),
                frame_number=source.frames,
                size_px=newest.frame.size_px if newest else None,
                picture_age_s=time.monotonic() - newest.taken_s if newest else None,
                zones=zones,
                tamper=view.reason if view else None,
                blind_zones=view.blind_zones if view else frozenset(),
                is_view_checked=not view or view.is_proven,
                fault=source.fault or live.fault,
                awaits_keyframe=self._awaited_keyframe,
                delay_s=source.delay_s,
                lag_s=self._lag_s,
                missed_share=live.overload.missed_share,
                overloaded=live.overload.is_overloaded,
                clip_fault=others[0].fault if others else None,
                lessons=self._learner.in_force,
            )
            self._send_progress(reading)

    def _send_progress(self, reading: m.Reading) -> None:
        progress, self._progress = self._progress, m.Progress(self._progress.revision)
        progress.reading = self._reading = reading
        self._reported_s = time.monotonic()
        self._report(progress)

    def _render(self, wanted: m.RenderPreview) -> None:
        preview = None
        try:
            preview = self._renderer.render(self._live.newest if self._live else None, self._privacy, wanted)
        except Exception:
            log.exception("a live picture could not be made")
        self._report(m.PreviewRendered(wanted.request, preview))

    def _draw(self, result: FrameResult, scene: Scene) -> None:
        if self._spec.video:
            self._video = self._video or (Overlay(scene), self._outputs.enter_context(self._writing(self._spec.video)))
            overlay, writer = self._video
            writer.write(overlay.draw(self._privacy.view(result)), result.frame.time_s)

    @contextmanager
    def _writing(self, path: Path) -> Iterator[VideoWriter]:
        """Another machine makes the video there, and sends it to the driver when it is whole."""
        if not self._shared.is_remote:
            with closing(VideoWriter(path, self._spec.threads)) as writer:
                yield writer
            return
        with tempfile.TemporaryDirectory(prefix="wideberth-") as folder:
            with closing(VideoWriter(made := Path(folder, "video.mp4"), self._spec.threads)) as writer:
                yield writer
            with made.open("rb") as file:
                while data := file.read(PIECE_BYTES):
                    self._report(m.VideoPiece(file.tell() - len(data), data))
