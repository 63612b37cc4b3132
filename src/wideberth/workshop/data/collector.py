"""What every reader shares: it finds the picture, checks the boxes against it, and notes faults by file and line."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wideberth.core.errors import InputError
from wideberth.workshop.data.dataset import Dataset, Picture, plain_name
from wideberth.workshop.data.locate import Locator
from wideberth.workshop.data.orientation import Header, read_header

MAX_FILE_BYTES = 1_000_000_000
MAX_CLASSES = 5000
MAX_OVERHANG_SHARE = 0.05
MAX_ASPECT_CHANGE = 0.02


@dataclass(frozen=True)
class Place:
    file: Path
    spot: str = ""
    """Such as "line 3" or "annotation 12"."""

    def __str__(self) -> str:
        return f"{self.file}, {self.spot}" if self.spot else str(self.file)


@dataclass(frozen=True)
class Fault:
    place: Place
    message: str
    is_error: bool
    """An error lost a label. A warning did not, but deserves a look."""

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"


@dataclass(frozen=True)
class Label:
    place: Place
    name: str
    xyxy: Sequence[float]
    ignored: bool = False


class Collector:
    def __init__(self, pictures_folder: Path | None = None) -> None:
        self.locator = Locator(pictures_folder)
        self.faults: list[Fault] = []
        self._class_ids: dict[str, int] = {}
        self._pictures: dict[Path, Picture] = {}

    def dataset(self) -> Dataset:
        return Dataset(tuple(self._class_ids), tuple(self._pictures.values()))

    def warn(self, place: Place, message: str) -> None:
        self.faults.append(Fault(place, message, is_error=False))

    @contextmanager
    def at(self, place: Place) -> Iterator[Place]:
        """A fault in the block is noted, and reading goes on after it."""
        try:
            yield place
        except InputError:
            raise
        except KeyError as error:
            self.faults.append(Fault(place, f"{error} is missing", is_error=True))
        except (ValueError, TypeError, AttributeError, OverflowError) as error:
            self.faults.append(Fault(place, str(error), is_error=True))

    def declare(self, names: Iterable[str]) -> list[int]:
        """The number of each class, given in the order of first mention."""
        ids = [self._class_ids.setdefault(plain_name(name), len(self._class_ids)) for name in names]
        if len(self._class_ids) > MAX_CLASSES:
            raise InputError(f"the labels have more than the limit of {MAX_CLASSES} classes")
        return ids

    def add(self, place: Place, path: Path, stated_px: tuple[float, float] | None, labels: Sequence[Label]) -> None:
        """`stated_px` is the size on which the boxes were drawn, or 0 if unknown. With None they are in shares."""
        if path in self._pictures:
            raise ValueError(f"{path} is labelled twice")
        header = read_header(path)
        drawn_xyxy = np.array([label.xyxy for label in labels], float).reshape(-1, 2, 2)
        if stated_px is not None and drawn_xyxy.max(initial=0) <= 1 and (drawn_xyxy % 1).any():
            raise ValueError("its boxes lie within one pixel: they must be in pixels, not shares of the picture")
        boxes = self._to_upright(place, header, stated_px, np.sort(drawn_xyxy, 1).reshape(-1, 4))
        limits = np.tile(header.upright_px, 2)
        rows: dict[tuple[float, ...], None] = {}
        for label, box, seen in zip(labels, boxes.tolist(), boxes.clip(0, limits).tolist(), strict=True):
            row = (*seen, *self.declare([label.name]), label.ignored)
            if seen[0] >= seen[2] or seen[1] >= seen[3]:
                self.warn(label.place, "the box covers nothing of the picture, and is left out")
            elif row in rows:
                self.warn(label.place, "the box is given twice, and is kept once")
            else:
                rows[row] = None
                if box != seen and (np.abs(np.subtract(box, seen)) > MAX_OVERHANG_SHARE * limits).any():
                    self.warn(label.place, "the box reaches far outside the picture, and is cut to it")
        table = np.array(list(rows), np.float32).reshape(-1, 6)
        self._pictures[path] = Picture(
            path, *header.upright_px, table[:, :4], table[:, 4].astype(np.int64), table[:, 5] > 0
        )

    def _to_upright(
        self, place: Place, header: Header, stated_px: tuple[float, float] | None, boxes: np.ndarray
    ) -> np.ndarray:
        """Some tools show a phone's picture upright and some as it is stored. The stated size tells which."""
        sized = stated_px is not None and min(stated_px) > 0
        if header.orientation != 1 and not (sized and header.stored_px != header.upright_px) and len(boxes):
            self.warn(place, f"the picture has EXIF orientation {header.orientation}; its boxes are taken as upright")
        if stated_px is None:
            return boxes * np.tile(header.upright_px, 2)
        if not sized:
            return boxes
        for size_px in (header.upright_px, header.stored_px):
            factors = np.divide(size_px, stated_px)
            if abs(factors[0] / factors[1] - 1) <= MAX_ASPECT_CHANGE:
                if size_px != stated_px:
                    self.warn(place, f"{_mismatch(header, stated_px)}; the boxes are scaled to it")
                scaled = boxes * np.tile(factors, 2)
                return scaled if size_px == header.upright_px else header.to_upright(scaled)
        raise ValueError(f"{_mismatch(header, stated_px)}, which is another shape")


def _mismatch(header: Header, stated_px: tuple[float, float]) -> str:
    return "the labels are for {:g}x{:g} pixels and the picture has {}x{}".format(*stated_px, *header.upright_px)


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES // 1_000_000} MB")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def to_class_name(value: object) -> str:
    name = "" if value is None or isinstance(value, list | dict) else plain_name(str(value))
    if not name:
        raise ValueError("a class has no name")
    if re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", name):
        raise ValueError(f"the class name {name!r} holds a control character")
    return name


def to_number(value: object) -> float:
    """A decimal comma is read as a point: no tool writes thousands separators in a label file."""
    try:
        number = float(str(value).replace(",", "."))
    except ValueError:
        number = math.nan
    if not abs(number) < 1e9:
        raise ValueError(f"'{str(value)[:40]}' is not a number that can be a coordinate")
    return number


def is_set(flag: object) -> bool:
    return str(flag).strip().lower() in ("1", "1.0", "true", "yes")


def around(points: Sequence[float]) -> tuple[float, float, float, float]:
    """The box of a polygon given as x, y, x, y, ..."""
    return min(points[::2]), min(points[1::2]), max(points[::2]), max(points[1::2])
