"""Step 2 without a GPU: only marks what cannot be trusted. The bundled models were trained on these labels."""

import numpy as np
from listing import OUT, TRAFFIC, Box, Entry, read_listing, write_listing

from wideberth import Detector
from wideberth.core.frame import Frame
from wideberth.core.pictures import read_picture
from wideberth.geometry.boxes import shares_within


def mark(entry: Entry, name: str, detector: Detector) -> None:
    wheels = entry.xyxy("two-wheeler")
    if name in TRAFFIC or name == "street-vehicles":
        found = detector.detect(Frame.from_pixels(1, 0.0, read_picture(OUT / entry.file_name)), 1.0, 0.45)
        doubtful = found.xyxy[detector.is_person[found.class_ids]].tolist()
        entry.boxes += [Box("person", xyxy, ignored=True) for xyxy in doubtful]
    entry.ignore_unboxed_riders(name)
    for box in [box for box in entry.boxes if box.label == "person"]:
        x1, y1, x2, y2 = box.xyxy
        if name == "voc" and entry.is_astride(box):
            entry.boxes.append(Box("rider", box.xyxy))
        cabs = entry.xyxy("vehicle")
        cabs = cabs[~(cabs[:, None] == wheels).all(2).any(1)]
        inside = (shares_within(np.array([box.xyxy]), cabs)[0] > 0.95) & (y2 < 0.25 * cabs[:, 1] + 0.75 * cabs[:, 3])
        if name in ("voc", "forklifts") and inside.any():
            entry.boxes.append(Box("driver", box.xyxy))
        box.ignored |= name == "coco-outlines" and x2 - x1 > 1.5 * (y2 - y1)  # mostly crowds, which it does not flag


if __name__ == "__main__":
    detector = Detector.load()
    for path in OUT.glob("*.given.json"):
        name, entries = path.name.split(".")[0], read_listing(path)
        for entry in entries:
            mark(entry, name, detector)
        write_listing(entries, OUT / f"{name}.json")
