"""The training pictures of the bundled models, as the scripts beside this one pass them on."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from wideberth.core.files import write_atomically
from wideberth.geometry.boxes import shares_within

ROOT = Path(__file__).parents[2]
DATA, SHARED = ROOT / "data", ROOT.parent / "shared" / "data" / "images"
OUT = DATA / "bundled"
COMPLETE = "coco-2017"
"""People labelled all its classes."""
TRAFFIC = {"junctions", "high-cameras", "roads", "bridge", "overpasses", "motorways"}
"""Their people have no boxes."""
UNBOXED_RIDERS = TRAFFIC | {"street-vehicles", "thermal"}
"""Their riders are inside the two-wheelers' boxes, and would otherwise be learnt as nobody."""
MACHINES_ONLY = {"junctions", "bridge"}
"""Their boxes end at the handlebars, and the riders are above them."""
TRAITS = ["lying", "rider", "worker", "driver", "unsure"]
"""A person's trait is a second box in the same place. Nothing is known of the traits of one who is `unsure`."""
CLASSES = ["person", "vehicle", "two-wheeler", "thing", *TRAITS]
"""A motorcycle is both a vehicle and a two-wheeler. A thing is an animal, furniture, or another look-alike."""


@dataclass
class Box:
    label: str
    xyxy: list[float]
    ignored: bool = False
    outline: list[float] | None = None


@dataclass
class Entry:
    file_name: str
    size_px: tuple[int, int]
    boxes: list[Box] = field(default_factory=list)

    def xyxy(self, *labels: str) -> np.ndarray:
        return np.array([box.xyxy for box in self.boxes if box.label in labels]).reshape(-1, 4)

    def sure_xyxy(self, label: str) -> np.ndarray:
        return np.array([box.xyxy for box in self.boxes if box.label == label and not box.ignored]).reshape(-1, 4)

    def is_astride(self, person: Box) -> bool:
        wheels, (_, top, _, bottom) = self.xyxy("two-wheeler"), person.xyxy
        overlapping = shares_within(np.array([person.xyxy]), wheels)[0] > 0.25
        return bool((overlapping & (wheels[:, 1] > top) & (bottom < wheels[:, 3] + 4)).any())

    def is_at_the_wheel(self, person: Box) -> bool:
        """Within a vehicle, and too short and squat to stand in front of it."""
        (x1, y1, x2, y2), cabs = person.xyxy, self.sure_xyxy("vehicle")
        cabs = cabs[~(cabs[:, None] == self.xyxy("two-wheeler")).all(2).any(1)]
        heights = cabs[:, 3] - cabs[:, 1]
        inside = (shares_within(np.array([person.xyxy]), cabs)[0] > 0.95) & (y2 < cabs[:, 3] - 0.25 * heights)
        return bool((inside & (y2 - y1 < 0.55 * heights)).any()) and y2 - y1 < 1.7 * (x2 - x1)

    def mark_unboxed_riders(self, set_name: str) -> None:
        """In traffic, a two-wheeler that is seen from the front or from behind is nearly all rider."""
        for x1, y1, x2, y2 in self.xyxy("two-wheeler").tolist() if set_name in UNBOXED_RIDERS else ():
            above_share, end_on_ratio = (0.55, 1.25) if set_name in MACHINES_ONLY else (0.0, 1.6)
            top = y1 - above_share * (y2 - y1)
            self.boxes.append(Box("person", [x1, top - 0.3 * (y1 - top), x2, y2], ignored=True))
            if set_name in TRAFFIC and y2 - y1 > end_on_ratio * (x2 - x1) and y2 - top > 32:
                self.boxes += [Box(label, [x1, top, x2, y2 - 0.2 * (y2 - top)]) for label in ("person", "rider")]


def write_listing(entries: list[Entry], path: Path) -> None:
    """As COCO JSON."""
    images, annotations = [], []
    for number, entry in enumerate(entries):
        width, height = entry.size_px
        images.append({"id": number, "file_name": entry.file_name, "width": width, "height": height})
        for box in entry.boxes:
            x1, y1, x2, y2 = np.clip(box.xyxy, 0, [width, height] * 2).round(1).tolist()
            if min(x2 - x1, y2 - y1) >= 2:
                row = {"id": len(annotations), "image_id": number, "category_id": CLASSES.index(box.label)}
                row |= {"bbox": [x1, y1, round(x2 - x1, 1), round(y2 - y1, 1)], "iscrowd": int(box.ignored)}
                annotations.append(row | ({"segmentation": [box.outline]} if box.outline else {}))
    categories = [{"id": index, "name": name} for index, name in enumerate(CLASSES)]
    write_atomically(
        path, json.dumps({"images": images, "annotations": annotations, "categories": categories}).encode()
    )


def write_labelled(entries: list[Entry], name: str) -> None:
    write_listing(entries, OUT / f"{name}.json")
    if name == COMPLETE:  # listed again, to be drawn more often
        write_listing([entry for entry in entries if len(entry.xyxy("lying", "rider"))], OUT / f"rare-{name}.json")


def read_listing(path: Path) -> list[Entry]:
    listing = json.loads(path.read_text())
    entries = [Entry(image["file_name"], (image["width"], image["height"])) for image in listing["images"]]
    for row in listing["annotations"]:
        x, y, width, height = row["bbox"]
        outline = row.get("segmentation", [None])[0]
        box = Box(CLASSES[row["category_id"]], [x, y, x + width, y + height], bool(row["iscrowd"]), outline)
        entries[row["image_id"]].boxes.append(box)
    return entries
