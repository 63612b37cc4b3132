"""Padding, inference and NMS: the one path from pixels to boxes, for the runtime and the workshop."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError

from wideberth.core.card import CARD_KEY, ModelCard, Preprocessing
from wideberth.core.detections import MAX_DETECTIONS, MAX_IOU, Detections
from wideberth.core.errors import InputError
from wideberth.core.frame import Frame, resize
from wideberth.core.track import VEHICLE
from wideberth.geometry.boxes import nms, pairwise_iou
from wideberth.perception.detect.class_names import VEHICLE_NAMES
from wideberth.perception.detect.engines import open_engine
from wideberth.perception.detect.foreign import adopt
from wideberth.perception.detect.pyramid import fuse, level_scales

BUNDLED = Path(__file__).parents[2] / "bundled"
PAD_GREY = (114, 114, 114)
VOTE_IOU = 0.7
SURE_SHARE = 0.85
LEVEL_MIN_SCORE, LEVEL_MAX_IOU = 0.05, 0.65
"""A level keeps weak and overlapping boxes, which the other levels may bear out."""
MAX_CANDIDATES = 2000


def find_model(name: str | Path, folder: Path = Path()) -> Path:
    """The file of a bundled model's name, or of a path from `folder`."""
    bundled = {path.stem: path for path in BUNDLED.glob("*.onnx")}
    if str(name) in bundled:
        return bundled[str(name)]
    path = folder / Path(name).expanduser()
    if not path.is_file():
        raise InputError(f"{path}: no such model file; the bundled models are: {', '.join(sorted(bundled))}")
    if path.suffix == ".safetensors":
        raise InputError(
            f"{path}: holds weights for training; make a model file with `wideberth export {path} --out model.onnx`, "
            "or a faster one with `wideberth quantize`"
        )
    return path


def letterbox(frame: Frame, scale: float | None, spec: Preprocessing) -> tuple[np.ndarray, np.ndarray]:
    """The model's input, and the factors by which the frame's x and y were scaled. It pads right and below."""
    width, height = frame.size_px
    if spec.whole_pictures:
        scale = 1.0
    elif spec.fixed_size_px:
        scale = min(spec.fixed_size_px[0] / width, spec.fixed_size_px[1] / height)
    elif scale is None:
        scale = spec.picture_side_px / max(width, height)
    size = frame.scaled_size_px(scale)
    padded = spec.fixed_size_px or tuple(side + -side % spec.multiple_px for side in size)
    pixels = frame.rgb(size)
    if padded != size:
        pixels = cv2.copyMakeBorder(
            pixels, 0, padded[1] - size[1], 0, padded[0] - size[0], cv2.BORDER_CONSTANT, value=PAD_GREY
        )
    return np.ascontiguousarray(pixels)[None], np.array(size) / frame.size_px


def _checked_rows(boxes: ArrayLike) -> np.ndarray:
    refusal = InputError("a detector must give rows of x1, y1, x2, y2 and, if it likes, a score from 0 to 1")
    try:
        rows = np.asarray(boxes, float)
    except TypeError, ValueError:
        raise refusal from None
    if not rows.size:
        return np.zeros((0, 5))
    if rows.ndim != 2 or rows.shape[1] not in (4, 5) or not np.isfinite(rows).all():
        raise refusal
    rows = rows if rows.shape[1] == 5 else np.column_stack([rows, np.ones(len(rows))])
    if (rows[:, 2:4] < rows[:, :2]).any() or rows[:, 4].min() < 0 or rows[:, 4].max() > 1:
        raise refusal
    return rows


class Detector:
    def __init__(
        self, run: Callable[[np.ndarray], Sequence[np.ndarray]], card: ModelCard, *, prepares_each_size: bool = False
    ) -> None:
        """`run` takes RGB bytes (1, height, width, 3) and gives boxes (1, n, 4) and scores (1, n, classes)."""
        self._run, self.card, self.prepares_each_size = run, card, prepares_each_size
        self.is_person = np.array([name in card.people for name in card.classes])
        # One person is one box, whichever of the people classes it is given.
        self._groups = np.where(self.is_person, -1, np.arange(len(card.classes)))
        self._is_vehicle = np.array([name.lower() in VEHICLE_NAMES for name in card.classes]) & ~self.is_person
        # A box has its likeliest class. But one around a motorcycle is also around its rider, so it may be both.
        self._rivals = self._is_vehicle == self._is_vehicle[:, None]

    @classmethod
    def load(cls, model: str | Path = "person", threads: int = 1, engine: str | None = None) -> Detector:
        path = find_model(model)
        opened = open_engine(path, engine, threads)
        if (card_json := opened.metadata(CARD_KEY)) is None:
            return cls(*adopt(opened, path))
        try:
            return cls(
                opened.run, ModelCard.model_validate_json(card_json), prepares_each_size=opened.prepares_each_size
            )
        except ValidationError:
            raise InputError(f"{path}: its model card is damaged, or is from a newer Wideberth") from None

    @classmethod
    def from_function(cls, find: Callable[[np.ndarray], ArrayLike]) -> Detector:
        """Your own detector of people. It is shown whole RGB pictures, and gives a row for each person: x1, y1, x2, y2
        in pixels and, if it has one, a score from 0 to 1.
        """

        def run(batch: np.ndarray) -> list[np.ndarray]:
            rows = _checked_rows(find(batch[0]))
            return [rows[None, :, :4], rows[None, :, 4:]]

        whole = Preprocessing(multiple_px=1, whole_pictures=True)
        name = getattr(find, "__name__", type(find).__name__)
        return cls(
            run,
            ModelCard(name=name, architecture="function", classes=["person"], people=["person"], preprocessing=whole),
        )

    @cached_property
    def pooling_vehicles(self) -> Detector:
        """This detector with its cars, buses and the like as the one class `vehicle`, which is what rules ask for."""
        is_vehicle = self._is_vehicle
        if all(name == VEHICLE for name in compress(self.card.classes, is_vehicle)):
            return self

        def run(batch: np.ndarray) -> list[np.ndarray]:
            boxes, scores = self._run(batch)
            return [boxes, np.dstack([scores[..., ~is_vehicle], scores[..., is_vehicle].max(2)])]

        card = self.card.model_copy(update={"classes": [*compress(self.card.classes, ~is_vehicle), VEHICLE]})
        return Detector(run, card, prepares_each_size=self.prepares_each_size)

    def __call__(self, rgb: np.ndarray, min_score: float = 0.3) -> Detections:
        """What is in one picture, given as RGB bytes of shape (height, width, 3). Class ids index `card.classes`."""
        if not isinstance(rgb, np.ndarray) or rgb.dtype != np.uint8 or rgb.shape[2:] != (3,) or not rgb.size:
            raise InputError("a picture is a NumPy array of RGB bytes (uint8), of shape (height, width, 3)")
        return self.detect_picture(rgb, min_score)

    def detect(
        self,
        frame: Frame,
        scale: float | None = None,
        min_score: float = 0.3,
        max_iou: float = MAX_IOU,
        *,
        people_only: bool = False,
    ) -> Detections:
        """Boxes in the frame's pixels, best first. `scale` is input pixels per pixel of the frame."""
        batch, factors_xy = letterbox(frame, scale, self.card.preprocessing)
        boxes, class_scores = (output[0] for output in self._run(batch))
        if self.card.when_unsure:
            class_scores = self._one_class_a_person(class_scores)
        # NumPy is slow at a maximum over each short row, so only the few cells that pass get one.
        rows, class_ids = np.divmod(np.flatnonzero(class_scores >= min_score), class_scores.shape[1])
        if not len(rows):
            return Detections.empty()
        wanted = (class_scores[rows] * self._rivals[class_ids]).argmax(1) == class_ids
        if people_only:
            wanted &= self.is_person[class_ids]
        rows, class_ids = rows[wanted], class_ids[wanted]
        scores = class_scores[rows, class_ids]
        if len(rows) > MAX_CANDIDATES:
            best = np.argpartition(-scores, MAX_CANDIDATES)[:MAX_CANDIDATES]
            rows, scores, class_ids = rows[best], scores[best], class_ids[best]
        xyxy = np.minimum(np.maximum(boxes[rows] / (*factors_xy, *factors_xy), 0), frame.size_px * 2)
        is_box = np.minimum(xyxy[:, 2] - xyxy[:, 0], xyxy[:, 3] - xyxy[:, 1]) >= 1
        return self.merge(Detections(xyxy, scores.astype(float), class_ids)[is_box], max_iou)

    def _one_class_a_person(self, class_scores: np.ndarray) -> np.ndarray:
        """Doubt about what someone is must neither hide them nor let them in, so the classes of people are pooled."""
        people = class_scores * self.is_person
        pooled, likeliest = people.sum(1), people.argmax(1)
        fallback = self.card.classes.index(self.card.when_unsure or "")
        chosen = np.where(people.max(1) >= SURE_SHARE * pooled, likeliest, fallback)
        scores = class_scores - people
        scores[np.arange(len(scores)), chosen] = np.minimum(pooled, 1)
        return np.asarray(scores)

    def detect_picture(self, rgb: np.ndarray, min_score: float = 0.3, side_px: int | None = None) -> Detections:
        """A model that knows only small objects sees the picture ever smaller, until any object fits.

        `side_px` replaces the card's `picture_side_px`.
        """
        frame, spec = Frame.from_pixels(1, 0.0, rgb), self.card.preprocessing
        side_px = side_px or spec.picture_side_px
        if spec.largest_object_px is None:
            return self.detect(frame, side_px / max(frame.size_px), min_score)
        scales = level_scales(frame.size_px, side_px, spec.largest_object_px, spec.level_step)
        top = frame.rgb(frame.scaled_size_px(min(scales[0], 1)))  # a large photograph is shrunk only once
        # Every other level is mirrored, so that neighbours make different mistakes.
        frames = (
            replace(frame, rgb=lambda size_px: resize(top, size_px)),
            replace(frame, rgb=lambda size_px: cv2.flip(resize(top, size_px), 1)),
        )
        levels = []
        for index, scale in enumerate(scales):
            found = self.detect(frames[index % 2], scale, min(min_score, LEVEL_MIN_SCORE), LEVEL_MAX_IOU)
            if index % 2:
                found.xyxy[:, [0, 2]] = frame.size_px[0] - found.xyxy[:, [2, 0]]
            levels.append(found)
        found = fuse(levels, spec.largest_object_px / scales, self._groups)
        return found[found.scores >= min_score]

    def merge(self, found: Detections, max_iou: float = MAX_IOU) -> Detections:
        """Keep one box for each object, moved to the mean of those that agree with it, which steadies the feet."""
        if len(found) < 2:
            return found
        groups = self._groups[found.class_ids]
        kept = nms(found.xyxy, found.scores, groups + 1, max_iou)[:MAX_DETECTIONS]
        agree = (pairwise_iou(found.xyxy[kept], found.xyxy) > VOTE_IOU) & (groups[kept, None] == groups)
        votes = agree * found.scores**2
        return Detections(votes @ found.xyxy / votes.sum(1, keepdims=True), found.scores[kept], found.class_ids[kept])
