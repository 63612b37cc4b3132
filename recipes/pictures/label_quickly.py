"""Step 2 without a GPU, by rules and the bundled networks."""

import sys

import numpy as np
from listing import COMPLETE, OUT, TRAFFIC, Box, Entry, read_listing, write_labelled

from wideberth import Detector
from wideberth.core.frame import Frame
from wideberth.core.pictures import read_picture
from wideberth.perception.second_look import bundled_second_look


def doubt_people(entry: Entry, detector: Detector) -> None:
    """Whoever is missed here is learnt as nobody, so a weak box will do if the second look agrees."""
    frame = Frame.from_pixels(1, 0.0, read_picture(OUT / entry.file_name))
    found = detector.detect(frame, 1.0, 0.08, people_only=True)
    entry.boxes += [
        Box("person", xyxy.tolist(), ignored=True)
        for xyxy, score in zip(found.xyxy, found.scores, strict=True)
        if score >= 0.45 or bundled_second_look().judge(frame, xyxy).person > 1
    ]


def sits_squarely(person: Box, wheels: np.ndarray) -> bool:
    """Half of those who merely overlap a two-wheeler stand behind it."""
    (x1, y1, x2, y2), sides = person.xyxy, wheels[:, 2:] - wheels[:, :2]
    across, down = ((((x1 + x2) / 2, y2) - wheels[:, :2]) / sides).T
    ratios = sides[:, 1] / (y2 - y1)
    return bool(((abs(across - 0.5) < 0.17) & (down > 0.55) & (down < 0.95) & (ratios > 0.45) & (ratios < 1)).any())


def mark(entry: Entry, name: str) -> None:
    entry.mark_unboxed_riders(name)
    wheels = entry.xyxy("two-wheeler")
    for box in [box for box in entry.boxes if box.label == "person" and not box.ignored]:
        x1, y1, x2, y2 = box.xyxy
        if name in ("voc", COMPLETE) and len(wheels) and entry.is_astride(box):
            entry.boxes.append(Box("rider" if sits_squarely(box, wheels) else "unsure", box.xyxy))
        elif name in ("voc", "forklifts", COMPLETE) and entry.is_at_the_wheel(box):
            entry.boxes.append(Box("driver", box.xyxy))
        box.ignored = name == "coco-outlines" and x2 - x1 > 1.5 * (y2 - y1)  # mostly crowds, which it does not flag


if __name__ == "__main__":
    detector = Detector.load()
    for name in sys.argv[1:] or [path.name.split(".")[0] for path in OUT.glob("*.given.json")]:
        entries = read_listing(OUT / f"{name}.given.json")
        for entry in entries:
            if name in TRAFFIC or name == "street-vehicles":
                doubt_people(entry, detector)
            mark(entry, name)
        write_labelled(entries, name)
