"""COCO JSON."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from wideberth.core.errors import InputError
from wideberth.core.files import write_atomically
from wideberth.geometry.boxes import to_xywh
from wideberth.workshop.data.collector import Collector, Label, Place, is_set, read_bytes, to_class_name, to_number
from wideberth.workshop.data.dataset import Dataset


def read_coco(path: Path, collector: Collector) -> None:
    categories, images, annotations = _load(path)
    names = _class_names(path, categories, annotations, collector)
    listed = {_key(image.get("id")) for image in images}
    labels = defaultdict(list)
    for number, box in enumerate(annotations, 1):
        with collector.at(Place(path, f"annotation {number}")) as place:
            category, picture = _key(box["category_id"]), _key(box["image_id"])
            if category not in names or picture not in listed:
                raise ValueError("it names a category or an image that is not listed")
            numbers = [to_number(value) for value in box["bbox"]]
            if len(numbers) != 4 or min(numbers[2:]) < 0:
                raise ValueError(f"the box {numbers[:5]} is not x, y, width and height")
            x, y, width, height = numbers
            ignored = is_set(box.get("iscrowd")) or is_set(box.get("ignore"))
            labels[picture].append(Label(place, names[category], (x, y, x + width, y + height), ignored))
    for number, image in enumerate(images, 1):
        with collector.at(Place(path, f"image {number}")) as place:
            if (picture := _key(image["id"])) not in listed:
                raise ValueError(f"the id {image['id']} is used twice")
            listed.remove(picture)
            size_px = to_number(image.get("width") or 0), to_number(image.get("height") or 0)
            collector.add(place, collector.locator.find(str(image["file_name"]), path), size_px, labels[picture])


def write_coco(dataset: Dataset, names: Sequence[str], folder: Path) -> None:
    images: list[dict] = []
    annotations: list[dict] = []
    for number, (picture, name) in enumerate(zip(dataset.pictures, names, strict=True), 1):
        images.append(
            {"id": number, "file_name": f"images/{name}", "width": picture.width_px, "height": picture.height_px}
        )
        boxes = to_xywh(picture.boxes_xyxy.astype(float)).round(2).tolist()
        for box, class_id, ignored in zip(boxes, picture.class_ids.tolist(), picture.ignored.tolist(), strict=True):
            row = {"image_id": number, "category_id": class_id + 1, "bbox": box, "area": round(box[2] * box[3], 2)}
            annotations.append({"id": len(annotations) + 1} | row | {"iscrowd": int(ignored)})
    categories = [{"id": number, "name": name} for number, name in enumerate(dataset.classes, 1)]
    document = {"info": {}, "categories": categories, "images": images, "annotations": annotations}
    write_atomically(folder / "labels.json", json.dumps(document).encode())


def _key(identifier: object) -> str:
    """1, "1" and 1.0, which pandas makes of it, are one id."""
    return str(identifier).removesuffix(".0")


def _load(path: Path) -> list[list[dict]]:
    data = read_bytes(path)
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from None
    parts = []
    for key in ("categories", "images", "annotations"):
        part = document.get(key) if isinstance(document, dict) else None
        if not isinstance(part, list) or not all(isinstance(row, dict) for row in part):
            raise InputError(f"{path}: not COCO labels: it has no list of {key}")
        parts.append(part)
    return parts


def _class_names(path: Path, categories: list[dict], annotations: list[dict], collector: Collector) -> dict[str, str]:
    used = {_key(box.get("category_id")) for box in annotations}
    parents = {str(row.get("supercategory")) for row in categories if row.get("supercategory") != row.get("name")}
    names = {}
    for number, category in enumerate(categories, 1):
        with collector.at(Place(path, f"category {number}")):
            key, name = _key(category["id"]), to_class_name(category["name"])
            if key in names:
                raise ValueError(f"the id {key} is used twice")
            if not (key == "0" and key not in used and name in parents):  # Roboflow lists the project as class 0
                names[key] = name
    collector.declare(names.values())
    return names
