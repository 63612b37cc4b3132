"""Many regions of a picture, each at its own scale, in one pass of the detector, or in few if it takes one size."""

import math
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from wideberth.core.detections import Detections
from wideberth.core.frame import Frame, rotate
from wideberth.core.region import Region
from wideberth.core.track import LYING_ASPECT
from wideberth.perception.detect.detector import PAD_GREY, Detector

BRIGHT_LEVEL, MAX_GAIN = 120, 8.0
WIDTH_CELLS = 3
"""For an engine that prepares itself anew for each size, canvases are this many cells wide times a power of two."""
TRIED_CELLS = 10
_INWARD = np.array([1, 1, -1, -1])


def detect_in_regions(
    detector: Detector,
    frame: Frame,
    regions: Sequence[Region],
    min_score: float,
    max_iou: float,
    *,
    is_dark: bool = False,
    people_only: bool = False,
) -> tuple[Detections, np.ndarray, int]:
    """Boxes in the frame's pixels, which of them a region's edge cuts, and the number of passes."""
    crops, sizes = zip(*(_in_pixels(region, frame.size_px) for region in regions), strict=True)
    spec, turns = detector.card.preprocessing, [region.quarter_turns for region in regions]
    sizes = tuple(size[::-1] if turn else size for size, turn in zip(sizes, turns, strict=True))
    if spec.fixed_size_px:
        # Rounding the crops may have added a pixel or two.
        sizes = tuple((min(w, spec.fixed_size_px[0]), min(h, spec.fixed_size_px[1])) for w, h in sizes)
        corners, (width, height) = pack_canvases(sizes, spec.fixed_size_px)
    else:
        corners, (width, height) = pack(sizes, spec.multiple_px, few_sizes=detector.prepares_each_size)
    canvas = np.full((height, width, 3), PAD_GREY[0], np.uint8)
    for crop, (x, y), (w, h), turn in zip(crops, corners, sizes, turns, strict=True):
        pixels = rotate(frame.crop(crop, (h, w)), turn) if turn else frame.crop(crop, (w, h))
        canvas[y : y + h, x : x + w] = _brightened(pixels) if is_dark else pixels
    pass_px = spec.fixed_size_px[1] if spec.fixed_size_px else height
    found = Detections.empty()
    for top in range(0, height, pass_px):
        sheet = Frame.from_pixels(1, 0.0, canvas[top : top + pass_px])
        more = detector.detect(sheet, 1.0, min_score, max_iou, people_only=people_only)
        more.xyxy[:, 1::2] += top
        found = found + more if top else more
    if not len(found):
        return found, np.zeros(0, bool), height // pass_px

    tiles = np.array([(x, y, x + w, y + h) for (x, y), (w, h) in zip(corners, sizes, strict=True)])
    centres = (found.xyxy[:, None, :2] + found.xyxy[:, None, 2:]) / 2
    rows, owners = np.nonzero(((centres >= tiles[:, :2]) & (centres < tiles[:, 2:])).all(2))
    room_px, sides_px = (found.xyxy[rows] - tiles[owners]) * _INWARD, (tiles[:, 2:] - tiles[:, :2])[owners]
    if any(turns):
        turned, (widths, heights) = np.array(turns)[owners, None], (sides_px - room_px[:, :2] - room_px[:, 2:]).T
        room_px = np.take_along_axis(room_px, (np.arange(4) - turned) % 4, 1)
        sides_px = np.where(turned, sides_px[:, ::-1], sides_px)
        kept = (turned[:, 0] == 0) | (heights > LYING_ASPECT * widths)
        rows, owners, room_px, sides_px = rows[kept], owners[kept], room_px[kept], sides_px[kept]
    found, sources = found[rows], np.array(crops)[owners]
    cut = ((room_px < spec.edge_px) & (sources != (0, 0, *frame.size_px))).any(1)
    factors = (sources[:, 2:] - sources[:, :2]) / sides_px
    xyxy = sources + np.maximum(room_px, 0) * factors[:, (0, 1, 0, 1)] * _INWARD
    return Detections(xyxy, found.scores, found.class_ids), cut, height // pass_px


def _in_pixels(region: Region, frame_px: tuple[int, int]) -> tuple[tuple[int, int, int, int], tuple[int, int]]:
    """Its crop, on the even pixels where a camera's colour samples begin, and its size on the canvas."""
    x1, y1, x2, y2 = region.xyxy
    left, top = 2 * int(x1 / 2), 2 * int(y1 / 2)
    right, bottom = min(2 * math.ceil(x2 / 2), frame_px[0]), min(2 * math.ceil(y2 / 2), frame_px[1])
    size_px = max(round((right - left) * region.scale), 1), max(round((bottom - top) * region.scale), 1)
    return (left, top, right, bottom), size_px


def _brightened(rgb: np.ndarray) -> np.ndarray:
    """Eight-bit arithmetic leaves the network few levels for a dark region."""
    mean, deviation = cv2.meanStdDev(rgb[::4, ::4, 1])
    gain = min(BRIGHT_LEVEL / (mean.item() + 2.5 * deviation.item() + 1), MAX_GAIN)
    return cv2.convertScaleAbs(rgb, alpha=gain) if gain > 1 else rgb


def pack(
    sizes_px: Sequence[Sequence[int]], multiple_px: int, *, few_sizes: bool = False
) -> tuple[list[tuple[int, int]], tuple[int, int]]:
    """Each rectangle's corner, and the size of the smallest canvas found."""
    order = sorted(range(len(sizes_px)), key=lambda index: -sizes_px[index][1])
    least_px = max(max(width for width, _ in sizes_px), math.sqrt(sum(map(math.prod, sizes_px))) / 1.5)
    least = math.ceil(least_px / multiple_px)
    if few_sizes:
        narrowest = WIDTH_CELLS * 2 ** max(math.ceil(math.log2(least / WIDTH_CELLS)), 0)
        cells: Iterable[int] = (narrowest, 2 * narrowest, 4 * narrowest)
    else:
        cells = range(least, least + max(TRIED_CELLS - len(order) // 2, 3))  # many regions fill any canvas well
    layouts = []
    for width_px in (count * multiple_px for count in cells):
        corners, bottom_px = _on_shelves(sizes_px, order, width_px)
        layouts.append((corners, (width_px, bottom_px + -bottom_px % multiple_px)))
    return min(layouts, key=lambda layout: math.prod(layout[1]))


def pack_canvases(
    sizes_px: Sequence[Sequence[int]], canvas_px: tuple[int, int]
) -> tuple[list[tuple[int, int]], tuple[int, int]]:
    """As `pack`, on canvases of one size that lie one below another. No rectangle lies across two."""
    order = sorted(range(len(sizes_px)), key=lambda index: -sizes_px[index][1])
    corners, bottom_px = _on_shelves(sizes_px, order, *canvas_px)
    return corners, (canvas_px[0], bottom_px + -bottom_px % canvas_px[1])


def _on_shelves(
    sizes_px: Sequence[Sequence[int]], order: list[int], width_px: int, canvas_height_px: int = 0
) -> tuple[list[tuple[int, int]], int]:
    """Tallest first. The room left under a short one is a shelf too."""
    corners, bottom_px = [(0, 0)] * len(order), 0
    rooms: list[tuple[int, int, int, int]] = []
    for index in order:
        width, height = sizes_px[index]
        for place, room in enumerate(rooms):
            if width <= room[2] and height <= room[3]:
                x, y, room_width, room_height = rooms.pop(place)
                break
        else:
            if canvas_height_px and 0 < (rest_px := -bottom_px % canvas_height_px) < height:
                rooms.append((0, bottom_px, width_px, rest_px))
                bottom_px += rest_px
            x, y, room_width, room_height = 0, bottom_px, width_px, height
            bottom_px += height
        corners[index] = x, y
        rooms.append((x + width, y, room_width - width, room_height))
        if room_height - height >= sizes_px[order[-1]][1]:
            rooms.append((x, y + height, width, room_height - height))
    return corners, bottom_px
