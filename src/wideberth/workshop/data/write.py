"""A dataset as a new folder of pictures and labels."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path

from wideberth.core.errors import InputError, suggest
from wideberth.core.files import write_atomically
from wideberth.workshop.data.dataset import Dataset
from wideberth.workshop.data.formats.coco import write_coco
from wideberth.workshop.data.formats.cvat import write_cvat
from wideberth.workshop.data.formats.voc import write_voc
from wideberth.workshop.data.formats.yolo import NOT_LABELS, write_data_yaml, write_yolo
from wideberth.workshop.folders import check_empty

WRITERS = {"coco": write_coco, "voc": write_voc, "yolo": write_yolo, "cvat": write_cvat}
STEPS_PER_PICTURE, MIN_STEPS, MAX_STEPS = 3, 400, 6000
FINE_TUNING = """
# A short fine-tuning of the bundled model. More steps give a better one.
start_from: person
steps: {steps}
batch: 16
size_px: 224
warmup_steps: 20
learning_rate: 0.0015
ema_steps: 50
augment: {{heights_px: [16, 200]}}
# It is pruned already. A goal such as --ratio 8 prunes it further.
compress: {{share: 0, by_loss: true}}"""


def write_dataset(dataset: Dataset, folder: Path, label_format: str) -> None:
    """The pictures are copied to `folder`/images."""
    if label_format not in WRITERS:
        raise InputError(f"unknown format '{label_format}'; {suggest(label_format, WRITERS)}")
    check_empty(folder)
    names = _distinct_names(dataset)
    (folder / "images").mkdir(parents=True)
    for picture, name in zip(dataset.pictures, names, strict=True):
        shutil.copyfile(picture.path, folder / "images" / name)
    WRITERS[label_format](dataset, names, folder)


def write_splits(parts: Mapping[str, Dataset], folder: Path, label_format: str) -> Path:
    """A folder for each part, and a recipe that trains on them, which is returned."""
    check_empty(folder)
    for name, part in parts.items():
        write_dataset(part, folder / name, label_format)
    classes = parts["train"].classes
    if label_format == "yolo":
        write_data_yaml(classes, {name: f"{name}/images" for name in parts}, folder / "data.yaml")
    lines = [f"name: {json.dumps(folder.resolve().name.lstrip('.') or 'model', ensure_ascii=False)}"]
    lines += [f"classes: {json.dumps(classes, ensure_ascii=False)}", "train:", "  - labels: train"]
    lines += [f"{name}:\n  labels: {name}" for name in parts if name != "train"]
    steps = min(max(STEPS_PER_PICTURE * len(parts["train"].pictures), MIN_STEPS), MAX_STEPS)
    lines.append(FINE_TUNING.format(steps=steps))
    write_atomically(folder / "recipe.yaml", "\n".join([*lines, ""]).encode())
    return folder / "recipe.yaml"


def _distinct_names(dataset: Dataset) -> list[str]:
    """Label files are named by the stem alone, and pictures from two folders may share one."""
    names, taken = [], set(NOT_LABELS)
    for number, picture in enumerate(dataset.pictures):
        stem = picture.path.stem
        while stem.casefold() in taken:
            stem = f"{number}-{stem}"
        taken.add(stem.casefold())
        names.append(stem + picture.path.suffix)
    return names
