"""Roboflow 100's construction-safety as pedestrians and workers, by road-work's rule. docs/models.md has its source."""

from pathlib import Path

import numpy as np

from wideberth.core.files import write_atomically
from wideberth.core.frame import Frame
from wideberth.core.pictures import encode_picture, read_picture
from wideberth.geometry.boxes import shares_within
from wideberth.workshop.data.dataset import Dataset, Picture
from wideberth.workshop.data.formats.coco import write_coco
from wideberth.workshop.data.labels import read_classes

DATA = Path(__file__).parents[1] / "data"
SOURCE, OUT = DATA / "PROYECTO_DS" / "construction-safety-2", DATA / "construction-safety"
SCORED_ON = ("ppe_0029", "ppe_0650", "ppe_0665", "ppe_0738", "ppe_0864", "ppe_1212")
"""These are also among road-work's validation and test pictures."""
GEAR = {"helmet": "gear", "vest": "gear"}
HELD_SHARE = 0.7
SIDE_PX = 704
"""Training never shows anyone larger, and the originals would fill 4 GB of its cache."""


def derive(picture: Picture) -> Picture:
    """A smaller copy, and from person (0) and gear (1) to pedestrian (0) and worker (1)."""
    frame, path = Frame.from_pixels(1, 0.0, read_picture(picture.path)), OUT / "images" / picture.path.name
    scale = min(SIDE_PX / max(frame.size_px), 1.0)
    size_px = frame.scaled_size_px(scale)
    write_atomically(path, encode_picture(frame.rgb(size_px), ".jpg"))
    people, xyxy = picture.class_ids == 0, (picture.boxes_xyxy * scale).clip(0, size_px * 2)
    holds_gear = (shares_within(xyxy[~people], xyxy[people]) > HELD_SHARE).any(0)
    return Picture(path, *size_px, xyxy[people], holds_gear.astype(np.int64), picture.ignored[people])


if __name__ == "__main__":
    pictures = [
        derive(picture)
        for split in ("train", "test")
        for picture in read_classes(SOURCE / split, None, None, ["person", "gear"], GEAR).pictures
        if not picture.path.name.startswith(SCORED_ON)
    ]
    write_coco(Dataset(("pedestrian", "worker"), tuple(pictures)), [picture.path.name for picture in pictures], OUT)
