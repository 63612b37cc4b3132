"""Labelled pictures, whichever format they came in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from unicodedata import normalize

import numpy as np


def plain_name(name: str) -> str:
    """Class names that look alike are alike, whichever spaces and accents a keyboard gave them."""
    return " ".join(normalize("NFC", name).split())


@dataclass(frozen=True)
class Picture:
    path: Path
    width_px: int
    height_px: int
    boxes_xyxy: np.ndarray
    class_ids: np.ndarray
    ignored: np.ndarray
    """True for a crowd or a doubtful box: finding it is neither rewarded nor punished."""


@dataclass(frozen=True)
class Dataset:
    classes: tuple[str, ...]
    pictures: tuple[Picture, ...]

    def with_classes(self, classes: Sequence[str], rename: Mapping[str, str] | None = None) -> Dataset:
        """The same pictures numbered by another class list. Boxes of any other class become background."""
        names = [(rename or {}).get(name, name) for name in self.classes]
        new_ids = np.array([classes.index(name) if name in classes else -1 for name in names], np.int64)
        pictures = []
        for picture in self.pictures:
            ids = new_ids[picture.class_ids]
            keep = ids >= 0
            pictures.append(
                replace(
                    picture, boxes_xyxy=picture.boxes_xyxy[keep], class_ids=ids[keep], ignored=picture.ignored[keep]
                )
            )
        return Dataset(tuple(classes), tuple(pictures))
