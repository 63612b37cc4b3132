"""ONNX exports of YOLOv5, YOLOv8/11 and YOLOX, made to look like our own models.

A layout is accepted only if the output's shape is exactly what that family gives for the input's size and the number
of classes. A near miss would run and raise no alarms, which is worse than a refusal.
"""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wideberth.core.card import PEOPLE_NAMES, ModelCard, Preprocessing
from wideberth.core.errors import InputError
from wideberth.perception.detect.engines import Engine

DEFAULT_SIDE_PX = 640
COCO_CLASSES = 80
KNOWN = "Wideberth's own, and YOLOv5, YOLOv8/11 and YOLOX detection exported without NMS"
Run = Callable[[np.ndarray], list[np.ndarray]]


@dataclass(frozen=True)
class _Layout:
    family: str
    strides: tuple[int, ...]
    boxes_per_cell: int = 1
    has_objectness: bool = True
    cells_last: bool = False

    def cells(self, width: int, height: int) -> np.ndarray:
        """The column, row and stride of every cell, in the order of the output."""
        grids = [np.indices((height // stride, width // stride)).reshape(2, -1) for stride in self.strides]
        return np.concatenate(
            [np.column_stack([x, y, np.full(len(x), s)]) for (y, x), s in zip(grids, self.strides, strict=True)]
        )

    def rows(self, output: np.ndarray) -> np.ndarray:
        return (output[0].T if self.cells_last else output[0]).astype(np.float32, copy=False)


LAYOUTS = (
    _Layout("yolov8", (8, 16, 32), has_objectness=False, cells_last=True),
    _Layout("yolov5", (8, 16, 32), boxes_per_cell=3),
    _Layout("yolov5", (8, 16, 32, 64), boxes_per_cell=3),
    _Layout("yolox", (8, 16, 32)),
)


def adopt(engine: Engine, path: Path) -> tuple[Run, ModelCard]:
    shapes = [port.shape for port in engine.inputs]
    if (
        len(shapes) != 1
        or len(shapes[0]) != 4
        or shapes[0][:2] not in ((1, 3), (None, 3))
        or engine.inputs[0].dtype.kind != "f"
    ):
        raise InputError(f"{path}: unknown input layout {shapes}; the known models are {KNOWN}")
    (_, _, height, width), dtype = shapes[0], engine.inputs[0].dtype
    width, height = width or DEFAULT_SIDE_PX, height or DEFAULT_SIDE_PX
    outputs = engine.run(np.zeros((1, 3, height, width), dtype))
    refusal = InputError(
        f"{path}: unknown output layout {[out.shape for out in outputs]}; the known models are {KNOWN}"
    )
    if outputs[0].ndim != 3 or engine.metadata("task") not in (None, "detect"):
        raise refusal
    fitting = (it for it in LAYOUTS if len(it.rows(outputs[0])) == it.boxes_per_cell * len(it.cells(width, height)))
    if (layout := next(fitting, None)) is None:
        raise refusal
    blank, first_class = layout.rows(outputs[0]), 4 + layout.has_objectness
    if blank.shape[1] <= first_class or not 0 <= blank[:, 4:].min() <= blank[:, 4:].max() <= 1:
        raise refusal
    in_pixels = blank[:, 0].max() > width / 2
    if not in_pixels and layout.family != "yolox":
        raise refusal
    classes, cells = _class_names(engine, path, blank.shape[1] - first_class), layout.cells(width, height)

    def run(batch: np.ndarray) -> list[np.ndarray]:
        planes = batch.transpose(0, 3, 1, 2)
        planes = planes[:, ::-1] if layout.family == "yolox" else planes / np.float32(255)  # YOLOX takes raw BGR
        rows = layout.rows(engine.run(np.ascontiguousarray(planes, dtype))[0])
        centres, sides = rows[:, :2], rows[:, 2:4]
        if not in_pixels:
            centres, sides = (centres + cells[:, :2]) * cells[:, 2:], np.exp(sides) * cells[:, 2:]
        scores = rows[:, 5:] * rows[:, 4:5] if layout.has_objectness else rows[:, 4:]
        return [np.hstack([centres - sides / 2, centres + sides / 2])[None], scores[None]]

    people = [name for name in classes if name.lower() in PEOPLE_NAMES]
    spec = Preprocessing(fixed_size_px=(width, height))
    return run, ModelCard(
        name=path.stem, architecture=layout.family, classes=classes, people=people, preprocessing=spec
    )


def _class_names(engine: Engine, path: Path, count: int) -> list[str]:
    listed = path.with_suffix(".txt")
    try:
        if listed.is_file():
            names = [line.strip() for line in listed.read_text("utf-8-sig").splitlines() if line.strip()]
        elif stored := engine.metadata("names"):
            names = ast.literal_eval(stored)
            names = [str(names[index]) for index in range(len(names))]
        elif count == COCO_CLASSES:
            names = ["person", *(f"coco-{index}" for index in range(1, count))]
        else:
            names = []
    except (ValueError, SyntaxError, TypeError, LookupError):
        names = []
    if len(names) != count:
        raise InputError(
            f"{path}: gives {count} classes and names {len(names)}; list them in {listed.name}, one a line"
        )
    return names
