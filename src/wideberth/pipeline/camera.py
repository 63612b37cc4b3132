"""One camera: frames in, results out. It holds no global state, and reads no file but its model."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from numbers import Real
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from wideberth.core.card import ModelCard
from wideberth.core.documents import validate
from wideberth.core.errors import InputError, suggest
from wideberth.core.event import Event
from wideberth.core.frame import Frame
from wideberth.core.result import FrameResult
from wideberth.core.track import RIDER, VEHICLE, WORKER
from wideberth.drawing.overlay import Overlay
from wideberth.perception.detect.board import open_board
from wideberth.perception.detect.detector import Detector
from wideberth.perception.learning import Learner
from wideberth.perception.perception import Perception
from wideberth.pipeline.privacy import Privacy
from wideberth.rules.rule import Renames
from wideberth.rules.rulebook import PARTS, Rulebook
from wideberth.site.camera import Camera
from wideberth.site.scene import Scene
from wideberth.video.convert import Layout, check_size

Model = str | Path | Detector | Callable[[np.ndarray], Any]
"""A bundled model's name, a model file, a `Detector`, or a function from a picture to boxes."""


class Pipeline:
    """Follows the people in one camera's pictures and judges them by its rules. Call it from one thread at a time."""

    _perception: Perception
    _rules: Rulebook

    def __init__(
        self,
        camera: Mapping[str, Any] | Camera | None = None,
        name: str = "camera",
        *,
        model: Model | None = None,
        size_px: tuple[int, int] | None = None,
        first_id: int = 1,
        learner: Learner | None = None,
    ) -> None:
        """`camera` has a camera's keys, as in a site file, and needs no `source`. `model` overrides its own.

        The shapes are fitted to the first frame, or at once to `size_px`. Tracks are numbered from `first_id`.
        `learner` holds what operators' verdicts have taught this camera.
        """
        self.name, self._next_id, self._learner = name, first_id, learner
        self._camera, self._has_own_model = _as_camera(camera), model is not None
        self._detector = _as_detector(_model_of(self._camera) if model is None else model)
        check_model_fits(self._camera, self._detector.card)
        self._scene: Scene | None = None
        self._frames, self._time_s, self._after_break = 0, -math.inf, False
        if size_px:
            self._start(size_px)

    @property
    def scene(self) -> Scene:
        """The shapes in the pixels of the frames."""
        if self._scene is None:
            raise RuntimeError("a pipeline has no scene until it knows the size of its frames")
        return self._scene

    def process(
        self,
        picture: np.ndarray | Frame,
        time_s: float | None = None,
        *,
        time: datetime | None = None,
        disarmed: Collection[str] = (),
    ) -> FrameResult:
        """Judge the next picture: RGB bytes of shape (height, width, 3), taken at `time_s` seconds on any clock.

        `time` is the time of day, which schedules need. `disarmed` names zones that are switched off for now.
        """
        frame = picture if isinstance(picture, Frame) else self._as_frame(picture, time_s, time)
        if self._scene is None:
            self._start(frame.size_px)
        if frame.size_px != self.scene.size_px:  # a stream may change its resolution on the way
            frame = replace(frame, size_px=self.scene.size_px)
        self._frames, self._time_s, self._rules.camera = frame.number, frame.time_s, self.name
        seen = self._perception.observe(frame, self._rules.standing.awaited)
        if seen.looked and (disarmed or self._after_break):
            names = frozenset([disarmed] if isinstance(disarmed, str) else disarmed)
            seen, self._after_break = replace(seen, after_break=self._after_break, disarmed=names), False
        self._next_id = max([self._next_id, *(track.id + 1 for track in seen.tracks)])
        judgement = self._rules.update(seen)
        return FrameResult(
            frame=frame,
            observation=seen,
            tracks=[track for track in seen.tracks if track.is_probable],
            painter=self._painter,
            **{part: getattr(judgement, part) for part in PARTS},
        )

    def reconfigure(
        self,
        camera: Mapping[str, Any] | Camera,
        detector: Model | None = None,
        renames: Renames | None = None,
        *,
        size_px: tuple[int, int] | None = None,
    ) -> list[Event]:
        """Take other settings or another model. Tracks, line counts and open visits go on.

        `renames` is like `{"zones": {"old": "new"}, "lines": {}}`. Returns the `exit` of each visit to a zone that
        is gone. A new `size_px` is a break in the video. Settings that are refused change nothing.
        """
        settings, has_own_model = _as_camera(camera), self._has_own_model or detector is not None
        if detector is None:
            is_same = (settings.model, settings.board) == (self._camera.model, self._camera.board)
            detector = self._detector if has_own_model or is_same else _model_of(settings)
        detector = _as_detector(detector)
        check_model_fits(settings, detector.card)
        for key in set(renames or ()) - {"zones", "lines"}:
            raise InputError(f"renames: unknown key '{key}'; write them as {{'zones': {{'old': 'new'}}}}")
        scene = self._scene and Scene.fit(settings, size_px or self._scene.size_px)
        self._camera, self._detector, self._has_own_model = settings, detector, has_own_model
        if scene is None:
            return []
        if scene.size_px == self.scene.size_px:
            self._perception.reconfigure(scene, detector)
        else:
            self._perception, self._after_break = self._new_perception(scene), True
        self._scene, self._painter, self._rules.camera = scene, _Painter(settings, scene, detector), self.name
        return self._rules.configure(scene, renames or {}).events

    def restart(self) -> None:
        """Call after a break in the video. Open visits end at the next look, and anyone in a zone alarms afresh."""
        if self._scene:
            self._perception.restart()
            self._after_break = True

    def _start(self, size_px: tuple[int, int]) -> None:
        scene = Scene.fit(self._camera, size_px)
        self._perception = self._new_perception(scene)
        self._rules, self._painter = Rulebook(scene, self.name), _Painter(self._camera, scene, self._detector)
        self._scene = scene

    def _new_perception(self, scene: Scene) -> Perception:
        return Perception(scene, self._detector, first_id=self._next_id, learner=self._learner)

    def _as_frame(self, picture: np.ndarray, time_s: float | None, time: datetime | None) -> Frame:
        if not isinstance(time_s, Real) or not math.isfinite(time_s):
            raise InputError(f"time_s must be the picture's time in seconds, not {time_s!r}")
        if time_s < self._time_s:
            raise InputError(
                f"time_s went back from {self._time_s:g} to {time_s:g}; another video needs a new Pipeline"
            )
        if time is None and self._camera.start_time:
            time = self._camera.start_time + timedelta(seconds=float(time_s))
        if time is not None and time.tzinfo is None:
            time = time.astimezone()
        frame = Layout.of(self._camera).frame(self._frames + 1, float(time_s), _as_rgb(picture), time)
        if self._scene and frame.size_px != self._scene.size_px:  # refuses another aspect ratio
            drawn_px = self._camera.frame_size or self._scene.size_px
            Scene.fit(self._camera.model_copy(update={"frame_size": drawn_px}), frame.size_px)
        return frame


def draw(rgb: np.ndarray, result: FrameResult, *, with_map: bool = False) -> np.ndarray:
    """A copy of the picture with the result's zones, lines, tracks and distances on it, and its private parts hidden.

    `with_map` puts the bird's-eye map beside it, if the ground is calibrated.
    """
    return result.painter(rgb, result, with_map)


class _Painter:
    def __init__(self, camera: Camera, scene: Scene, detector: Detector) -> None:
        self._camera, self._scene, self._detector = camera, scene, detector
        self._overlays: dict[tuple[tuple[int, int], bool], Overlay] = {}

    def __call__(self, rgb: np.ndarray, result: FrameResult, with_map: bool) -> np.ndarray:
        frame = Layout.of(self._camera).frame(result.frame.number, result.frame.time_s, _as_rgb(rgb), result.frame.time)
        if (key := (frame.size_px, with_map)) not in self._overlays:
            self._overlays = {key: Overlay(self._scene, with_plan=with_map, size_px=frame.size_px)}
        shown = replace(result, frame=replace(frame, size_px=self._scene.size_px))
        return self._overlays[key].draw(Privacy(self._camera, self._detector).view(shown))


def check_model_fits(camera: Camera, card: ModelCard) -> None:
    if not card.people:
        raise InputError(
            f"the model '{card.name}' has no class of people among {card.classes}, so it would never alarm"
        )
    if camera.wants_vehicles and VEHICLE not in card.classes:
        raise InputError(f"the rules ask for vehicles, and the model '{card.name}' has no class '{VEHICLE}'")
    known = {*card.people, RIDER, *[WORKER] * card.second_look}
    for name, zone in camera.zones.items():
        for label in set(zone.allow) - known:
            hint = suggest(label, known)
            raise InputError(f"zone '{name}' allows '{label}', which the model '{card.name}' does not know; {hint}")


def _as_camera(camera: Mapping[str, Any] | Camera | None) -> Camera:
    if isinstance(camera, Camera):
        return camera
    if not isinstance(camera, Mapping | None):
        raise InputError(f"a camera's keys must be a dict, such as {{'zones': ...}}, not a {type(camera).__name__}")
    return validate(Camera, {"source": "frames", **(camera or {})}, Path("camera"))


def _model_of(camera: Camera) -> Model:
    return open_board(camera.board, Path(camera.model).expanduser()) if camera.board else camera.model


def _as_detector(model: Model) -> Detector:
    if not isinstance(model, Detector):
        model = Detector.from_function(model) if callable(model) else Detector.load(model)
    return model.pooling_vehicles


def _as_rgb(picture: np.ndarray) -> np.ndarray:
    if not isinstance(picture, np.ndarray):
        raise InputError(f"a picture must be a NumPy array, not {type(picture).__name__}")
    if (
        picture.dtype != np.uint8
        or picture.ndim < 2
        or not picture.size
        or picture.shape[2:] not in ((), (1,), (3,), (4,))
    ):
        raise InputError(
            f"a picture must be uint8 of shape (height, width, 3), not {picture.dtype} of shape {picture.shape}"
        )
    check_size(picture.shape[1], picture.shape[0])
    if picture.shape[2:] == (3,):
        # NumPy takes several times longer than OpenCV to pack the usual `bgr[..., ::-1]`.
        return cv2.cvtColor(picture[..., ::-1], cv2.COLOR_BGR2RGB) if picture.strides[2] < 0 else picture
    return cv2.cvtColor(picture, cv2.COLOR_RGBA2RGB if picture.shape[2:] == (4,) else cv2.COLOR_GRAY2RGB)
