"""Reading labels in whichever format they are."""

import logging
from collections.abc import Mapping
from pathlib import Path

from wideberth.core.errors import InputError
from wideberth.core.files import list_files
from wideberth.core.parallel import map_in_order
from wideberth.core.pictures import check_picture
from wideberth.workshop.data.collector import Collector, Fault, Place
from wideberth.workshop.data.dataset import Dataset, Picture
from wideberth.workshop.data.formats import yolo
from wideberth.workshop.data.formats.coco import read_coco
from wideberth.workshop.data.formats.cvat import read_cvat
from wideberth.workshop.data.formats.voc import read_voc
from wideberth.workshop.data.formats.xml_files import parse_xml

logger = logging.getLogger(__name__)
SEE_ALL = "`wideberth data check` lists them"


def read_labels(path: Path, pictures: Path | None = None, split: str | None = None) -> Dataset:
    """Refuses labels with an error, and logs the first of any warnings."""
    dataset, faults = inspect_labels(path, pictures, split)
    if errors := [fault for fault in faults if fault.is_error]:
        raise InputError(f"{errors[0]}" + (f" ({len(errors)} errors in all; {SEE_ALL})" if errors[1:] else ""))
    if faults:
        logger.warning("warning: %s%s", faults[0], f" ({len(faults)} warnings in all; {SEE_ALL})" if faults[1:] else "")
    return dataset


def read_classes(
    path: Path, pictures: Path | None, split: str | None, classes: list[str], rename: Mapping[str, str] | None = None
) -> Dataset:
    """Numbered by `classes`, of which the labels must have one."""
    dataset = read_labels(path, pictures, split)
    if not {(rename or {}).get(name, name) for name in dataset.classes} & set(classes):
        raise InputError(f"{path}: has the classes {list(dataset.classes)} and none of {classes}")
    return dataset.with_classes(classes, rename)


def inspect_labels(
    path: Path, pictures: Path | None = None, split: str | None = None, *, decode: bool = False
) -> tuple[Dataset, list[Fault]]:
    """All that can be read, and every fault. `split` chooses a part of a data.yaml, and means nothing elsewhere.

    Only the pictures' headers are read, unless `decode` is set.
    """
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if pictures and not pictures.is_dir():
        raise InputError(f"{pictures}: no such folder of pictures")
    if split and split not in yolo.SPLITS:
        raise InputError(f"unknown split '{split}'; use train, val or test")
    collector, files = Collector(pictures), _label_files(path)
    match files[0].suffix.lower():
        case ".json":
            read_coco(files[0], collector)
        case ".yaml" | ".yml":
            yolo.read_data_yaml(files[0], split, collector)
        case ".xml":
            for file in files:
                _read_xml(file, collector)
        case ".txt":
            yolo.read_yolo_files(files, collector)
        case _:
            raise InputError(f"{path}: not a label file; give COCO JSON, VOC or CVAT XML, YOLO text, or their folder")
    dataset = collector.dataset()
    if not dataset.pictures and not any(fault.is_error for fault in collector.faults):
        raise InputError(f"{path}: lists no pictures")
    spellings: dict[str, str] = {}
    for name in dataset.classes:
        if (other := spellings.setdefault(name.casefold(), name)) != name:
            collector.warn(Place(path), f"'{other}' and '{name}' are two classes; a recipe's `rename` can join them")
    if not decode:
        return dataset, collector.faults
    damage = list(map_in_order(_damage, dataset.pictures))
    sound = tuple(picture for picture, fault in zip(dataset.pictures, damage, strict=True) if fault is None)
    return Dataset(dataset.classes, sound), [*collector.faults, *filter(None, damage)]


def _damage(picture: Picture) -> Fault | None:
    """By the decoder that training uses."""
    try:
        check_picture(picture.path)
    except InputError:
        return Fault(Place(picture.path), "the picture is damaged or cut short", is_error=True)
    return None


def _read_xml(path: Path, collector: Collector) -> None:
    with collector.at(Place(path)):
        root = parse_xml(path)
        if root.tag not in ("annotation", "annotations"):
            raise ValueError(f"neither VOC nor CVAT labels: it starts with <{root.tag}>")
        (read_voc if root.tag == "annotation" else read_cvat)(path, root, collector)


def _label_files(path: Path) -> list[Path]:
    """Of one kind, and at least one."""
    if path.name.lower() in set(yolo.CLASS_LISTS) - set(yolo.DATA_FILES):
        path = path.parent
    if not path.is_dir():
        return [path]
    if data_file := yolo.find_named(path, yolo.DATA_FILES):
        return [data_file]
    # Label Studio adds a notes.json to its YOLO export.
    files = sorted(file for file in list_files(path, recursive=True) if file.name != "notes.json")
    kinds = {suffix: [file for file in files if file.suffix.lower() == suffix] for suffix in (".json", ".xml")}
    texts = list(filter(yolo.is_label_file, files))
    if not any(kinds.values()) or any(yolo.find_class_lists(texts).values()):
        kinds[".txt"] = texts
    sets = [found for found in kinds.values() if found]
    if not sets:
        raise InputError(f"{path}: holds no label files")
    if sets[1:] or kinds[".json"][1:]:
        other = sets[1][0] if sets[1:] else sets[0][1]
        raise InputError(f"{path}: holds more than one set of labels, such as {sets[0][0]} and {other}; name one")
    return sets[0]
