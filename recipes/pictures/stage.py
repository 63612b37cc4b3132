"""Step 3: what no licensed set shows, staged from COCO's outlines.

People lie, glow in infrared, hide each other, and stand far off on a carriageway.
Whatever is done to people is also done to things, so that its traces are no sign of a person.
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from multiprocessing import Pool

import cv2
import numpy as np
from listing import OUT, TRAFFIC, Box, Entry, read_listing, write_listing

from wideberth.core.pictures import encode_picture, read_picture
from wideberth.geometry.boxes import shares_within

WIDEN = 1.2
"""coco-outlines was squeezed to squares."""
Rng = np.random.Generator
Staged = tuple[np.ndarray, list[Box]]


def is_whole(entry: Entry, box: Box, min_aspect: float) -> bool:
    x1, y1, x2, y2 = box.xyxy
    in_picture = min(x1, y1, entry.size_px[0] - x2, entry.size_px[1] - y2) > 3
    in_one_piece = box.outline and cv2.contourArea(points_of(box)) > 0.33 * (x2 - x1) * (y2 - y1)
    return bool(in_picture and in_one_piece and y2 - y1 > max(90, min_aspect * WIDEN * (x2 - x1)))


def points_of(box: Box) -> np.ndarray:
    x1, y1, x2, y2 = box.xyxy
    return np.reshape(box.outline or [x1, y1, x2, y1, x2, y2, x1, y2], (-1, 2)).astype(np.float32)


def mask_of(box: Box, size_px: tuple[int, int], rng: Rng) -> np.ndarray:
    """A thing has no outline, and gets a ragged one."""
    points = points_of(box)
    if not box.outline:
        angles = np.linspace(0, 2 * np.pi, 14, endpoint=False)
        ring = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(0.8, 1.15, (14, 1))
        points = points.mean(0) + ring * np.ptp(points, axis=0) / 2
    mask = cv2.fillPoly(np.zeros(size_px[::-1], np.uint8), [points.round().astype(np.int32)], 255)
    return cv2.GaussianBlur(cv2.erode(mask, np.ones((2, 2), np.uint8)), (0, 0), 0.8)


def pick(items: list, rng: Rng):
    return items[rng.integers(len(items))]


def opened(entry: Entry) -> Staged:
    return read_picture(OUT / entry.file_name).copy(), list(entry.boxes)


def paste(
    rgb: np.ndarray,
    source: tuple[Entry, Box],
    length_px: float,
    degrees: float,
    squash: float,
    at_xy: np.ndarray,
    rng: Rng,
) -> list[float] | None:
    """Turned, and foreshortened as the ground is. Gives its box, unless too little of it is in the picture."""
    (entry, box), size_px = source, rgb.shape[1::-1]
    points, cutout = points_of(box), np.dstack([opened(entry)[0], mask_of(box, entry.size_px, rng)])
    scale = length_px / np.ptp(points, axis=0).max()
    turn = cv2.getRotationMatrix2D((0, 0), degrees, scale)[:, :2]
    linear = np.diag([1, squash]) @ turn @ np.diag([WIDEN * rng.choice([-1, 1]), 1])
    matrix = np.column_stack([linear, at_xy - linear @ (points.min(0) + points.max(0)) / 2])
    if scale < 0.7:
        cutout = cv2.GaussianBlur(cutout, (0, 0), 0.4 / scale)
    moved = cv2.warpAffine(cutout, matrix, size_px).astype(np.float32)
    alpha = moved[..., 3:] / 255
    x, y, width, height = cv2.boundingRect((moved[..., 3] > 100).astype(np.uint8))
    if width * height < 0.5 * np.ptp(points @ linear.T, axis=0).prod():
        return None
    shadow = cv2.GaussianBlur(np.roll(alpha, int(length_px / 30) + 1, 0), (0, 0), 3)[..., None] * rng.uniform(0, 0.5)
    light = (rgb.mean() / 115) ** 0.6 * rng.uniform(0.7, 1.15)
    rgb[:] = (rgb * (1 - shadow) * (1 - alpha) + (moved[..., :3] * light).clip(0, 255) * alpha).astype(np.uint8)
    return [x, y, x + width, y + height]


def add(boxes: list[Box], xyxy: list[float] | None, labels: list[str], most_hidden: float = 0.5) -> None:
    if xyxy:
        hidden = shares_within(np.reshape([box.xyxy for box in boxes], (-1, 4)), np.array([xyxy]))[:, 0] > most_hidden
        boxes[:] = [replace(box, ignored=box.ignored or bool(h)) for box, h in zip(boxes, hidden, strict=True)]
        boxes += [Box(label, xyxy) for label in labels]


def lying(rng: Rng) -> Staged:
    rgb, boxes = opened(pick(GROUNDS, rng))
    size_px = np.array(rgb.shape[1::-1])
    for is_person in (False, False, True, True, rng.random() < 0.5):
        # Seen from above, someone may lie at any angle. Head up, that cannot be told from standing.
        degrees = rng.choice([-1, 1]) * (rng.normal(90, 18) if rng.random() < 0.65 else rng.uniform(40, 180))
        source, at_xy = pick(ANY_POSTURE if is_person else THINGS, rng), rng.uniform([0.1, 0.3], [0.9, 0.97]) * size_px
        xyxy = paste(rgb, source, rng.uniform(60, 190), degrees, rng.uniform(0.55, 1), at_xy, rng)
        add(boxes, xyxy, ["person", "lying"] if is_person else ["thing"])
    return rgb, boxes


def crowded(rng: Rng) -> Staged:
    """Someone behind keeps their whole box, since their feet are what an alarm needs."""
    rgb, boxes = opened(pick(GROUNDS, rng))
    size_px = np.array(rgb.shape[1::-1])
    for across in (0.25, 0.75):
        height_px, at_xy = rng.uniform(70, 170), np.array([across, rng.uniform(0.35, 0.65)]) * size_px
        add(boxes, paste(rgb, pick(THINGS, rng), height_px * 0.7, 0, 1, rng.random(2) * size_px, rng), ["thing"])
        side = rng.choice([-1, 1])
        for _ in range(rng.integers(2, 5)):
            add(boxes, paste(rgb, pick(STANDING, rng), height_px, 0, 1, at_xy, rng), ["person"], 0.85)
            at_xy = at_xy + height_px * np.array([side * rng.uniform(0.1, 0.3), rng.uniform(0, 0.14)])
            height_px *= rng.uniform(0.97, 1.15)
    return rgb, boxes


def scribble(rgb: np.ndarray, rng: Rng) -> None:
    """A post, a road marking or a caption: small, slim and plain against its ground, as a far person is."""
    foot_xy, height_px = rng.uniform([0, 0.1], 1) * rgb.shape[1::-1], np.exp(rng.uniform(np.log(18), np.log(90)))
    colour = (rng.choice([25, 70, 200, 240]) + rng.normal(0, rng.choice([3, 35]), 3)).clip(0, 255).tolist()
    head_xy, thickness = foot_xy - height_px * np.array([rng.normal(0, 0.12), 1]), rng.uniform(0.03, 0.2) * height_px
    foot, head = (point.astype(int).tolist() for point in (foot_xy, head_xy))
    if rng.random() < 0.2:
        text = "".join(rng.choice(list("AIKRXY1478 "), rng.integers(1, 5)))
        cv2.putText(rgb, text, foot, cv2.FONT_HERSHEY_SIMPLEX, min(height_px, 40) / 25, colour, 2, cv2.LINE_AA)
        return
    cv2.line(rgb, foot, head, colour, int(thickness) + 1, cv2.LINE_AA)
    if rng.random() < 0.5:  # a lamp or a sign on it
        corners = (head_xy + height_px * rng.normal(0, 0.12, (6, 2))).astype(np.int32)
        cv2.fillConvexPoly(rgb, cv2.convexHull(corners), colour, cv2.LINE_AA)


def afar(rng: Rng) -> Staged:
    """Nobody walks on the roads of the traffic sets, which would teach that nothing on a road is a person."""
    rgb, boxes = opened(pick(pick(ROADS, rng) if rng.random() < 0.7 else GROUNDS, rng))
    size_px = np.array(rgb.shape[1::-1])
    for _ in range(6):
        scribble(rgb, rng)
    for is_person in [False] * 6 + [True] * 5:
        length_px, at_xy = np.exp(rng.uniform(np.log(26), np.log(100))), rng.uniform([0.05, 0.2], 0.95) * size_px
        lies = rng.random() < 0.15
        degrees, squash = (rng.choice([-1, 1]) * rng.normal(90, 15), rng.uniform(0.6, 1)) if lies else (0, 1)
        squash *= 1 if is_person else rng.uniform(1, 3)  # so that being slim is no sign of a person
        # In a window, whose light they take.
        (left, top), (right, bottom) = (at_xy - length_px).clip(0).astype(int), (at_xy + length_px).astype(int)
        window, source = rgb[top:bottom, left:right], pick(STANDING if is_person else THINGS, rng)
        xyxy = paste(window, source, length_px / max(squash, 1), degrees, squash, at_xy - [left, top], rng)
        labels = ["person", "lying"][: 1 + lies] if is_person else ["thing"]
        add(boxes, xyxy and np.add(xyxy, [left, top] * 2).tolist(), labels)
    return rgb, boxes


def turned(rng: Rng) -> Staged:
    has_people = rng.random() < 0.7
    entry = pick(WITH_WHOLE_PEOPLE if has_people else GROUNDS, rng)
    rgb, size_px = opened(entry)[0], entry.size_px
    degrees = rng.choice([-1, 1]) * (rng.uniform(55, 125) if has_people or rng.random() < 0.5 else 90)
    matrix = cv2.getRotationMatrix2D(np.divide(size_px, 2), degrees, 1)
    boxes = []
    for box in entry.boxes:
        points = cv2.transform(points_of(box)[None], matrix)[0]
        xyxy, (x1, y1, x2, y2) = [*points.min(0), *points.max(0)], box.xyxy
        if box.label == "person":
            boxes.append(Box("person", xyxy, box.ignored or not box.outline))
            boxes.append(Box("lying" if y2 - y1 > 1.4 * WIDEN * (x2 - x1) else "unsure", xyxy, boxes[-1].ignored))
        elif box.label in ("thing", "vehicle"):
            boxes.append(Box(box.label, xyxy, box.ignored or box.label == "vehicle"))
    return cv2.warpAffine(rgb, matrix, size_px, borderValue=cv2.mean(rgb)), boxes


def infrared(rng: Rng) -> Staged:
    """Under an infrared lamp most cloth is pale, and to a thermal camera bodies glow. Both lose their pattern."""
    entry = pick(WITH_WHOLE_PEOPLE if rng.random() < 0.6 else OUTLINED if rng.random() < 0.4 else GROUNDS, rng)
    rgb, boxes = opened(entry)
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
    scene = (grey if rng.random() < 0.7 else 255 - grey) * rng.uniform(0.2, 0.6) + rng.uniform(0, 50)
    for box in boxes:
        if box.outline or (box.label in ("thing", "vehicle") and rng.random() < 0.6):
            alpha = mask_of(box, entry.size_px, rng) / np.float32(255)
            detail = (grey - cv2.GaussianBlur(grey, (0, 0), rng.uniform(2, 10))) * rng.uniform(0.15, 0.9)
            scene += alpha * (rng.uniform(120, 240) + detail - scene)
    return np.dstack([cv2.GaussianBlur(scene, (0, 0), rng.uniform(0.5, 1.3)).clip(0, 255).astype(np.uint8)] * 3), boxes


def stage(job: tuple[Callable[[Rng], Staged], int]) -> Entry:
    make, number = job
    rgb, boxes = make(np.random.default_rng([number, *make.__name__.encode()]))
    file_name = f"{make.__name__}/{number}.jpg"
    (OUT / file_name).write_bytes(encode_picture(rgb, ".jpg", cv2.IMWRITE_JPEG_QUALITY, 88))
    return Entry(file_name, rgb.shape[1::-1], [replace(box, outline=None) for box in boxes])


OUTLINED, VOC = read_listing(OUT / "coco-outlines.json"), read_listing(OUT / "voc.json")
ANY_POSTURE = [(entry, box) for entry in OUTLINED for box in entry.boxes if is_whole(entry, box, 1.2)]
STANDING = [pair for pair in ANY_POSTURE if is_whole(*pair, 2.1)]
WITH_WHOLE_PEOPLE = list({entry.file_name: entry for entry, _ in ANY_POSTURE}.values())
GROUNDS = [entry for entry in VOC + 3 * read_listing(OUT / "motorways.json") if not len(entry.xyxy("person"))]
ROADS = [read_listing(OUT / f"{name}.json") for name in sorted(TRAFFIC)]
THINGS = [(e, box) for e in GROUNDS for box in e.boxes if box.label == "thing" and box.xyxy[3] - box.xyxy[1] > 60]

if __name__ == "__main__":
    cv2.setNumThreads(1)
    share = float(sys.argv[1]) if sys.argv[1:] else 1.0
    with Pool() as pool:
        for make, count in ((lying, 2500), (crowded, 2000), (turned, 2000), (infrared, 2500), (afar, 3000)):
            (OUT / make.__name__).mkdir(exist_ok=True)
            entries = pool.map(stage, [(make, number) for number in range(round(count * share))])
            write_listing(entries, OUT / f"{make.__name__}.json")
