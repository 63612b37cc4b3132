"""COCO train2017, put together from two copies: its pictures squeezed to squares, and its boxes in shares."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from listing import DATA, Box

PICTURES = DATA / "cnn-edge-detection/train2017"
LABELS = DATA / "Interactive_ABCs_with_American_Sign_Language_using_Yolov5/coco"
SQUARE_PX = 256
NAMES = {0: ["person"], 1: ["two-wheeler"], 3: ["vehicle", "two-wheeler"]} | {id_: ["vehicle"] for id_ in (2, 5, 7)}
NAMES |= {id_: ["thing"] for id_ in (6, *range(9, 25), 28, 56, 57, 58, 59, 77)}
CROWD = 11
"""From about this many of a kind, the labellers drew one crowd region around the rest, which the copy lacks."""


def pictures() -> Iterator[tuple[Path, list[Box]]]:
    """All that show people or vehicles, and every other one of those that show only look-alikes."""
    for number, path in enumerate(sorted((LABELS / "labels/train2017").glob("*.txt"))):
        boxes = [
            Box(label, [x - width / 2, y - height / 2, x + width / 2, y + height / 2])
            for class_id, x, y, width, height in _rows(path.stem).tolist()
            for label in NAMES.get(int(class_id), [])
        ]
        labels = [box.label for box in boxes]
        boxes += [Box(kind, [0, 0, 1, 1], True) for kind in ("person", "vehicle") if labels.count(kind) >= CROWD]
        if {"person", "vehicle"} & set(labels) or (labels and number % 2):
            yield PICTURES / f"{path.stem}.jpg", boxes


def size_px(path: Path) -> tuple[int, int]:
    """Undoes the squeeze. Neither copy says how large the picture was, but its boxes were in hundredths of a pixel."""
    rows, (shapes, counts) = _rows(path.stem), _usual_shapes()
    starts_and_sides = np.vstack([rows[:, 1:3] - rows[:, 3:] / 2, rows[:, 3:]])
    hundredths = 100 * np.arange(shapes.max() + 1)[:, None, None] * starts_and_sides
    misfits = (np.abs(hundredths - hundredths.round()) > 0.06).sum(1)
    shape = shapes[np.argmax(np.log(counts) - 5 * (misfits[shapes[:, 0], 0] + misfits[shapes[:, 1], 1]))]
    width, height = (SQUARE_PX * shape / max(shape.min(), shape.max() / 1.8)).round()
    return int(width), int(height)


def _rows(name: str) -> np.ndarray:
    return np.array((LABELS / f"labels/train2017/{name}.txt").read_text().split(), float).reshape(-1, 5)


@cache
def _usual_shapes() -> tuple[np.ndarray, np.ndarray]:
    return np.unique(np.loadtxt(LABELS / "train2017.shapes", int), axis=0, return_counts=True)
