"""YOLO text: a row of class, centre and size in shares of the picture, with classes.txt or data.yaml."""

import io
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from ruamel.yaml import YAML

from wideberth.core.documents import read_yaml
from wideberth.core.errors import InputError
from wideberth.core.files import list_files, write_atomically
from wideberth.core.pictures import list_pictures
from wideberth.workshop.data.collector import Collector, Label, Place, around, read_bytes, to_class_name, to_number
from wideberth.workshop.data.dataset import Dataset
from wideberth.workshop.data.locate import swap_folder

DATA_FILES = ("data.yaml", "data.yml", "dataset.yaml", "dataset.yml")
CLASS_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels", *DATA_FILES)
NOT_LABELS = ("classes", "train", "val", "valid", "test", "trainval", "readme", "license", "notes")
SPLITS = ("train", "val", "test")
MAX_SHARE = 1.5
Names = dict[int, str]


def find_class_lists(files: Sequence[Path]) -> dict[Path, Path | None]:
    """For each folder of the files: the list in it, or up to two above it."""
    list_in = cache(lambda folder: find_named(folder, CLASS_LISTS))
    return {
        folder: next(filter(None, map(list_in, (folder, *folder.resolve().parents[:2]))), None)
        for folder in dict.fromkeys(file.parent for file in files)
    }


def find_named(folder: Path, names: Sequence[str]) -> Path | None:
    """The first of `names`, which are in lower case, that the folder has."""
    return next(filter(None, map(_by_name(folder).get, names)), None)


def is_label_file(path: Path) -> bool:
    return path.suffix.lower() == ".txt" and path.name.lower().split(".")[0] not in NOT_LABELS


def read_yolo_files(files: Sequence[Path], collector: Collector) -> None:
    names_of, class_lists = cache(lambda path: _read_names(path, collector)), find_class_lists(files)
    for path in files:
        if (class_list := class_lists[path.parent]) is None:
            raise InputError(f"{path.parent}: YOLO labels need a classes.txt or a data.yaml that names the classes")
        with collector.at(Place(path)) as place:
            labels = _read_rows(path, names_of(class_list), collector)
            collector.add(place, collector.locator.find(path.stem, path), None, labels)


def read_data_yaml(path: Path, split: str | None, collector: Collector) -> None:
    """A listed picture without a label file shows nothing, as YOLO's own tools take it."""
    names, document = _read_names(path, collector), read_yaml(path)
    if split and not document.get(split):
        raise InputError(f"{path}: has no `{split}` pictures")
    pictures: dict[Path, None] = {}
    for key in [split] if split else SPLITS:
        entries = document.get(key) or []
        for entry in entries if isinstance(entries, list) else [entries]:
            with collector.at(Place(path, key)):
                pictures |= dict.fromkeys(_listed_pictures(path.parent, str(document.get("path") or ""), str(entry)))
    texts_in = cache(_by_name)
    label_files = {picture: _label_file(picture, texts_in) for picture in pictures}
    if pictures and not any(label_files.values()):
        raise InputError(
            f"{path}: no picture has a label file, beside it or in `labels` beside its `images`; "
            f"the first is {next(iter(pictures))}"
        )
    for picture, label_file in label_files.items():
        with collector.at(Place(label_file or path)) as place:
            collector.add(place, picture, None, _read_rows(label_file, names, collector) if label_file else [])


def _by_name(folder: Path) -> dict[str, Path]:
    """In lower case, since Windows tells no cases apart."""
    return {path.name.lower(): path for path in list_files(folder)}


def _label_file(picture: Path, texts_in: Callable[[Path], dict[str, Path]]) -> Path | None:
    folders = swap_folder(picture.absolute().parent, "images", "labels"), picture.parent
    return next(filter(None, (texts_in(folder).get(f"{picture.stem.lower()}.txt") for folder in folders)), None)


def write_yolo(dataset: Dataset, names: Sequence[str], folder: Path) -> None:
    """The format cannot mark a box as ignored, so those are left out."""
    for picture, name in zip(dataset.pictures, names, strict=True):
        shares = picture.boxes_xyxy[~picture.ignored] / np.tile([picture.width_px, picture.height_px], 2)
        rows = np.column_stack([(shares[:, :2] + shares[:, 2:]) / 2, shares[:, 2:] - shares[:, :2]])
        text = "".join(
            "{} {:.6f} {:.6f} {:.6f} {:.6f}\n".format(class_id, *row)
            for class_id, row in zip(picture.class_ids[~picture.ignored], rows, strict=True)
        )
        write_atomically((folder / "labels" / name).with_suffix(".txt"), text.encode())
    write_atomically(folder / "labels" / "classes.txt", "".join(f"{name}\n" for name in dataset.classes).encode())


def write_data_yaml(classes: Sequence[str], folders: dict[str, str], path: Path) -> None:
    text = io.BytesIO()
    YAML().dump(folders | {"names": dict(enumerate(classes))}, text)
    write_atomically(path, text.getvalue())


def _read_rows(path: Path, names: Names, collector: Collector) -> list[Label]:
    labels = []
    for number, line in enumerate(_lines(path), 1):
        with collector.at(Place(path, f"line {number}")) as place:
            if values := _values(line):
                class_id, xyxy = _parse_row(values)
                if class_id not in names:
                    collector.warn(
                        place, f"class {class_id} is not in the class list, and is read as 'class {class_id}'"
                    )
                labels.append(Label(place, names.get(class_id, f"class {class_id}"), xyxy))
    return labels


def _values(line: str) -> list[float]:
    """Commas are decimal where spaces or semicolons already part the values, and part them otherwise."""
    line = line.partition("#")[0]
    words = [word for word in (word.strip(",") for word in line.replace(";", " ").split()) if word]
    return [to_number(word) for word in (words if len(words) >= 5 else line.replace(",", " ").split())]


def _parse_row(values: list[float]) -> tuple[int, Sequence[float]]:
    """A sixth value is a detector's score. Longer rows are polygons."""
    class_id, *shares = values
    if len(values) < 5 or (len(values) > 6 and len(shares) % 2):
        raise ValueError(f"expected a class and four numbers, and found {len(values)} values")
    if class_id < 0 or class_id % 1:
        raise ValueError(f"the class {class_id:g} is not a whole number from 0")
    if max(map(abs, shares)) > MAX_SHARE:
        raise ValueError(f"{max(shares, key=abs):g} is not a share of the picture, from 0 to 1")
    if len(values) > 6:
        return int(class_id), around(shares)
    x, y, width, height = shares[:4]
    if min(width, height) < 0:
        raise ValueError("the width or the height is negative")
    return int(class_id), (x - width / 2, y - height / 2, x + width / 2, y + height / 2)


def _read_names(path: Path, collector: Collector) -> Names:
    if path.suffix.lower() in (".yaml", ".yml"):
        document = read_yaml(path)
        listed = document.get("names") if isinstance(document, dict) else None
        pairs = enumerate(listed) if isinstance(listed, list) else listed.items() if isinstance(listed, dict) else ()
        names = {int(key): name for key, name in pairs if str(key).isdecimal()}
    else:
        lines = _lines(path)
        names = {number: name for number, name in enumerate(lines) if name.strip()}
        if names and max(names) >= len(names):
            blank = min(set(range(len(lines))) - set(names)) + 1
            raise InputError(f"{path}, line {blank}: an empty line among the classes leaves their numbers in doubt")
    if not names:
        raise InputError(f"{path}: names no classes")
    try:
        names = {number: to_class_name(name) for number, name in names.items()}
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    collector.declare(name for _, name in sorted(names.items()))
    return names


def _listed_pictures(folder: Path, root: str, entry: str) -> list[Path]:
    """Roboflow writes ../train/images for a folder beside the file, and `path` is often another machine's."""
    entry = entry.replace("\\", "/")
    for place in (folder / entry.removeprefix("../"), folder / root / entry, folder / entry):
        if place.is_dir():
            return list_pictures(place, recursive=True)
        if place.is_file():
            lines = [line.strip().replace("\\", "/") for line in _lines(place) if line.strip()]
            # CVAT puts data/ before paths that start beside the list.
            return [
                place.parent / (line if (place.parent / line).exists() else line.removeprefix("data/"))
                for line in lines
            ]
    raise ValueError(f"{folder / root / entry} is missing")


def _lines(path: Path) -> list[str]:
    try:
        return read_bytes(path).decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{path}: not text in UTF-8") from None
