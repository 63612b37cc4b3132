"""ONNX exports of YOLOv5, YOLOv8/11/26 and YOLOX, made to look like our own models.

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
from wideberth.perception.detect.class_names import COCO_NAMES
from wideberth.perception.detect.engines import Engine

DEFAULT_SIDE_PX = 640
KNOWN = "Wideberth's own, and YOLOv5, YOLOv8/11/26 and YOLOX exported for detection"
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


HEADS = ((8, 16, 32), (4, 8, 16, 32), (8, 16, 32, 64))
"""The strides of the usual head, and of those that Ultralytics calls p2 and p6."""
LAYOUTS = (
    *(_Layout("yolov8", strides, has_objectness=False, cells_last=True) for strides in HEADS),
    *(_Layout("yolov5", strides, boxes_per_cell=3) for strides in HEADS),
    _Layout("yolox", HEADS[0]),
)


@dataclass(frozen=True)
class _Reader:
    family: str
    classes: list[str]
    decode: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
    """From the model's output to boxes (n, 4) and scores (n, classes)."""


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
    reader = None
    if outputs[0].ndim == 3 and engine.metadata("task") in (None, "detect"):
        reader = _by_cell(engine, path, outputs[0], (width, height)) or _end_to_end(engine, path, outputs[0])
    if reader is None:
        raise InputError(
            f"{path}: unknown output layout {[out.shape for out in outputs]}; the known models are {KNOWN}"
        )

    def run(batch: np.ndarray) -> list[np.ndarray]:
        planes = batch.transpose(0, 3, 1, 2)
        planes = planes[:, ::-1] if reader.family == "yolox" else planes / np.float32(255)  # YOLOX takes raw BGR
        return [part[None] for part in reader.decode(engine.run(np.ascontiguousarray(planes, dtype))[0])]

    people = [name for name in reader.classes if name.lower() in PEOPLE_NAMES]
    spec = Preprocessing(fixed_size_px=(width, height))
    return run, ModelCard(
        name=path.stem, architecture=reader.family, classes=reader.classes, people=people, preprocessing=spec
    )


def _by_cell(engine: Engine, path: Path, output: np.ndarray, size_px: tuple[int, int]) -> _Reader | None:
    """For a model that gives a box for every cell. `output` is for a black picture."""
    fitting = (it for it in LAYOUTS if len(it.rows(output)) == it.boxes_per_cell * len(it.cells(*size_px)))
    if (layout := next(fitting, None)) is None:
        return None
    blank, first_class = layout.rows(output), 4 + layout.has_objectness
    if blank.shape[1] <= first_class or not 0 <= blank[:, 4:].min() <= blank[:, 4:].max() <= 1:
        return None
    in_pixels, cells = blank[:, 0].max() > size_px[0] / 2, layout.cells(*size_px)
    if not in_pixels and layout.family != "yolox":
        return None

    def decode(output: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = layout.rows(output)
        centres, sides = rows[:, :2], rows[:, 2:4]
        if not in_pixels:
            centres, sides = (centres + cells[:, :2]) * cells[:, 2:], np.exp(sides) * cells[:, 2:]
        scores = rows[:, 5:] * rows[:, 4:5] if layout.has_objectness else rows[:, 4:]
        return np.hstack([centres - sides / 2, centres + sides / 2]), scores

    return _Reader(layout.family, _class_names(engine, path, blank.shape[1] - first_class), decode)


def _end_to_end(engine: Engine, path: Path, output: np.ndarray) -> _Reader | None:
    """For one that gives its best boxes as x1, y1, x2, y2, score and class: YOLO26, or an export with NMS.

    Other families order or scale six such columns otherwise, so it must bear Ultralytics' metadata. RT-DETR does too,
    but its boxes are shares of the picture. NMS leaves only zeros for a black one.
    """
    blank = output[0].astype(np.float32)
    if engine.metadata("task") is None or blank.shape[1] != 6 or (blank[:, 5] % 1).any():
        return None
    if blank[:, :4].max(initial=0) <= 2 and "'nms': True" not in (engine.metadata("args") or ""):
        return None
    classes = _class_names(engine, path, len(_stored_names(engine)) or len(COCO_NAMES))

    def decode(output: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = output[0].astype(np.float32, copy=False)
        return rows[:, :4], rows[:, 4:5] * (rows[:, 5:] == np.arange(len(classes)))

    return _Reader("yolo-end-to-end", classes, decode)


def _stored_names(engine: Engine) -> list[str]:
    try:
        names = ast.literal_eval(engine.metadata("names") or "[]")
        return [str(names[index]) for index in range(len(names))]
    except ValueError, SyntaxError, TypeError, LookupError:
        return []


def _class_names(engine: Engine, path: Path, count: int) -> list[str]:
    listed = path.with_suffix(".txt")
    if listed.is_file():
        try:
            names = [line.strip() for line in listed.read_text("utf-8-sig").splitlines() if line.strip()]
        except UnicodeDecodeError:
            raise InputError(f"{listed}: not UTF-8 text") from None
    elif engine.metadata("names"):
        names = _stored_names(engine)
    else:
        names = list(COCO_NAMES) if count == len(COCO_NAMES) else []
    if len(names) != count:
        raise InputError(
            f"{path}: gives {count} classes and names {len(names)}; list them in {listed.name}, one a line"
        )
    return names
