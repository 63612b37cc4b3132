"""More pictures from the same frames: people cut out, and stood where nobody walked and in front of each other.

A minute of footage shows few meetings and few places, and a pruned model forgets whatever it is not shown.
"""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from wideberth.core.files import OWNER_ONLY_FOLDER, write_atomically
from wideberth.core.pictures import encode_picture, read_picture
from wideberth.geometry.boxes import shares_within
from wideberth.workshop.data.dataset import Dataset, Picture
from wideberth.workshop.data.formats.coco import write_coco

PICTURES, PEOPLE_A_PICTURE = 200, 12
MEDIAN_FRAMES, MAX_CUTOUTS = 21, 1000
MIN_DIFFERENCE = 25
FILLED_SHARES = (0.3, 0.75)
"""Of its box. A figure with less has lost limbs, and one with more has brought along ground whose light changed."""
MEETING_SHARE = 0.6
HIDDEN_SHARE = 0.75
"""Someone of whose box more is covered is neither taught nor punished."""


def write_crowds(dataset: Dataset, folder: Path) -> bool:
    """Fill `folder` with labelled pictures. False if nobody stands out from the ground well enough."""
    rng = np.random.default_rng(0)
    # Pictures from the console's feedback may be of another size, or from another camera.
    sizes = [(picture.width_px, picture.height_px) for picture in dataset.pictures]
    usual = max(set(sizes), key=sizes.count)
    frames = [dataset.pictures[index] for index in rng.permutation(len(sizes)) if sizes[index] == usual]
    ground = np.median([read_picture(frame.path) for frame in frames[:MEDIAN_FRAMES]], 0).astype(np.uint8)
    cutouts = list(islice((cutout for frame in frames for cutout in _cut_out(frame, ground)), MAX_CUTOUTS))
    if not cutouts:
        return False
    folder.mkdir(OWNER_ONLY_FOLDER, exist_ok=True)
    names = [f"crowd-{number:03}.jpg" for number in range(PICTURES)]
    crowds = [_crowd(frame, cutouts, folder / "images" / name, rng) for frame, name in zip(cycle(frames), names)]
    write_coco(Dataset(dataset.classes, tuple(crowds)), names, folder)
    return True


def _cut_out(frame: Picture, ground: np.ndarray) -> Iterator[np.ndarray]:
    """Each whole, lone person as RGBA."""
    rgb, xyxy = read_picture(frame.path), frame.boxes_xyxy
    alone = (shares_within(xyxy, xyxy) > 0).sum(1) == 1
    whole = (xyxy[:, :2] > 2).all(1) & (xyxy[:, 2:] < [frame.width_px - 2, frame.height_px - 2]).all(1)
    large = (xyxy[:, 2:] - xyxy[:, :2]).min(1) >= 8
    for x1, y1, x2, y2 in xyxy[alone & whole & large & ~frame.ignored].round().astype(int):
        pixels = rgb[y1:y2, x1:x2]
        differs = (cv2.absdiff(pixels, ground[y1:y2, x1:x2]).max(2) > MIN_DIFFERENCE).astype(np.uint8)
        figure = cv2.morphologyEx(cv2.medianBlur(differs, 3), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
        if FILLED_SHARES[0] < figure.mean() < FILLED_SHARES[1] and figure.any(1).mean() > 0.9:
            yield np.dstack([pixels, cv2.GaussianBlur(figure * 255, (3, 3), 0.6)])


def _crowd(frame: Picture, cutouts: Sequence[np.ndarray], path: Path, rng: np.random.Generator) -> Picture:
    rgb, xyxy, ignored = read_picture(frame.path).copy(), frame.boxes_xyxy, frame.ignored
    size_px = np.array([frame.width_px, frame.height_px])
    for _ in range(PEOPLE_A_PICTURE):
        cutout = cutouts[int(rng.integers(len(cutouts)))][:, :: rng.choice([1, -1])]
        if (~ignored).any() and rng.random() < MEETING_SHARE:
            x1, y1, x2, y2 = rng.choice(xyxy[~ignored])
            height_px = (y2 - y1) * rng.uniform(0.9, 1.15)
            foot_xy = np.array([(x1 + x2) / 2, y2]) + height_px * rng.uniform([-0.45, 0], [0.45, 0.7])
        else:
            height_px, foot_xy = len(cutout) * rng.uniform(0.7, 1.7), rng.random(2) * size_px
        sides_px = np.ceil(np.array(cutout.shape[1::-1]) * height_px / len(cutout)).astype(int)
        corner = (foot_xy - sides_px * [0.5, 1]).astype(int)
        box = np.concatenate([corner, corner + sides_px])
        covered = shares_within(xyxy, box[None])[:, 0]
        if (corner < 0).any() or (box[2:] > size_px).any() or (xyxy[covered > 0, 3] > box[3]).any():
            continue
        rgba = cv2.resize(cutout, sides_px.tolist())
        part, alpha = rgb[box[1] : box[3], box[0] : box[2]], rgba[..., 3:] / 255
        # Other clothes, so that it learns people and not these people.
        colours = rgba[..., rng.permutation(3)] if rng.random() < 0.3 else rgba[..., :3]
        part[:] = part * (1 - alpha) + colours * alpha
        xyxy, ignored = np.vstack([xyxy, box]), np.append(ignored | (covered > HIDDEN_SHARE), False)
    write_atomically(path, encode_picture(rgb, ".jpg"))
    return Picture(path, frame.width_px, frame.height_px, xyxy, np.zeros(len(xyxy), int), ignored)
