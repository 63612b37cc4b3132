"""The pictures on which recipes/intrusion/road-cameras-cpu.yaml is judged, all from cameras outside its training.

No set labels both people and vehicles, so each picture has a box to ignore over the whole of it for the other class.
Run gather.py first.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from gather import WORKERS, Found, P, V, labelled, yolo
from listing import DATA, OUT, SHARED, Box, Entry, read_listing, write_listing

from wideberth.core.files import write_atomically
from wideberth.core.pictures import encode_picture, read_picture
from wideberth.video.recording import VideoFile

FOLDER = DATA / "road-cameras"


def with_only(label: str, entry: Entry) -> Entry:
    unlabelled = Box(V if label == P else P, [0, 0, *entry.size_px], ignored=True)
    return Entry(entry.file_name, entry.size_px, [*(box for box in entry.boxes if box.label == label), unlabelled])


def left_out(name: str) -> Iterator[Entry]:
    for entry in read_listing(OUT / f"left-out-{name}.json")[::2]:
        yield with_only(V, Entry(f"../{OUT.name}/{entry.file_name}", entry.size_px, entry.boxes))


def footage(name: str, every: int) -> Iterator[Entry]:
    folder = SHARED.parent / "video" / name
    rows = np.loadtxt(folder / "gt.txt", delimiter=",")
    for frame in islice(VideoFile(folder / "video.mp4").frames(), 0, None, every):
        file_name = f"{name}-{frame.number}.jpg"
        write_atomically(FOLDER / file_name, encode_picture(frame.rgb(frame.size_px), ".jpg"))
        boxes = [Box(P, [x, y, x + w, y + h]) for x, y, w, h in rows[rows[:, 0] == frame.number, 2:6]]
        yield with_only(P, Entry(file_name, frame.size_px, boxes))


def copies(label: str, found: Iterator[Found]) -> Iterator[Entry]:
    for path, boxes in found:
        write_atomically(FOLDER / path.name, path.read_bytes())
        size_px = read_picture(path).shape[1::-1]
        boxes = [Box(box.label, np.multiply(box.xyxy, size_px * 2).tolist(), box.ignored) for box in boxes]
        yield with_only(label, Entry(path.name, size_px, boxes))


if __name__ == "__main__":
    parts = {
        "test": [
            *(entry for name in ("motorways", "junction", "avenue") for entry in left_out(name)),
            *footage("pets09-s2l1", 12),
            *footage("kitti-17", 8),
            *footage("tud-campus", 6),
        ],
        "val": [
            *copies(V, yolo("object_detected/datasets/car", [V] * 4, "[A-D]", 2)),
            *copies(P, labelled(SHARED / "road-work/val.json", None, WORKERS, every=2)),
        ],
    }
    for name, entries in parts.items():
        write_listing(entries, FOLDER / f"{name}.json")
        labels = [box.label for entry in entries for box in entry.boxes if not box.ignored]
        print(name, len(entries), "pictures,", labels.count(P), "people,", labels.count(V), "vehicles")
