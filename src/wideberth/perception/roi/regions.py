"""The regions worth a look: around people who are being followed, around movement, and over the rules' ground."""

import math

import numpy as np

from wideberth.core.region import Region
from wideberth.geometry.boxes import intersections, longest_sides
from wideberth.perception.roi.scales import LARGEST_FOUND_PX, Scales

LEAST_FOLLOW_HEIGHT_PX = 56.0
"""A followed person who is far away is shown to the detector only this tall."""
MAX_ENLARGEMENT = 1.6
CONTEXT = (0.3, 0.14)
"""Body heights of surroundings, beside and above a person."""
MOVEMENT_CONTEXT_PX = (20, 28)
"""In the detector's input. What moves may be only an arm or the legs."""
AREA_CONTEXT_PX = 48
TILE_PX, TILE_OVERLAP_PX = (512, 384), (40, 96)
JOIN_GAIN = 1.05


def around_people(boxes: np.ndarray, errors_px: np.ndarray, scales: Scales, size_px: tuple[int, int]) -> list[Region]:
    """`errors_px` is how far off each box may be in x and y."""
    sizes_px = np.maximum(longest_sides(boxes)[:, None], 1.0)
    margins_px = sizes_px * CONTEXT + np.minimum(errors_px, sizes_px * [0.5, 0.25])
    # No finer than they need: a magnified region also shows the limbs of those who pass in front as people.
    most = (LEAST_FOLLOW_HEIGHT_PX / sizes_px[:, 0]).clip(
        MAX_ENLARGEMENT * scales.finest, MAX_ENLARGEMENT * scales.native
    )
    return _regions(boxes, margins_px, np.minimum(scales.follow_height_px / sizes_px[:, 0], most), size_px)


def around_movement(moved_xyxy: np.ndarray, scales: Scales, size_px: tuple[int, int]) -> list[Region]:
    """Each at a scale that would suit a person as tall as what moved."""
    heights_px = moved_xyxy[:, 3] - moved_xyxy[:, 1]
    # Specks beside a large movement are its hands and its shadow, and take its scale.
    beside = intersections(moved_xyxy, moved_xyxy + 0.2 * heights_px[:, None] * [-1, -1, 1, 1]) > 0
    heights_px = (beside * heights_px).max(1)
    wanted = (1.2 * scales.search_height_px / heights_px).clip(scales.working, scales.native)
    wanted = np.minimum(wanted, 0.8 * LARGEST_FOUND_PX / heights_px)
    return _regions(moved_xyxy, MOVEMENT_CONTEXT_PX / wanted[:, None], wanted, size_px)


def around_area(ground_xyxy: np.ndarray, scale: float, size_px: tuple[int, int]) -> Region:
    """All of anyone who stands on this ground, or just beside it."""
    grown = ground_xyxy + np.array([-AREA_CONTEXT_PX, -LARGEST_FOUND_PX, AREA_CONTEXT_PX, AREA_CONTEXT_PX / 2]) / scale
    x1, y1, x2, y2 = grown.clip(0, size_px * 2).tolist()
    return Region((x1, y1, x2, y2), scale)


def tiles(
    area: Region, size_px: tuple[int, int] = TILE_PX, overlaps_px: tuple[float, float] = TILE_OVERLAP_PX
) -> list[Region]:
    """The area in pieces of a bounded cost. They overlap by more than anyone who is too small for a full scan."""
    spans = []
    for start, end, tile_px, overlap_px in zip(area.xyxy[:2], area.xyxy[2:], size_px, overlaps_px, strict=True):
        overlap = min(overlap_px / area.scale, (end - start) / 2)
        count = math.ceil((end - start - overlap) * area.scale / (tile_px - overlap_px))
        edges = np.linspace(start, end - overlap, max(count, 1) + 1).tolist()
        spans.append([(edges[index], edges[index + 1] + overlap) for index in range(len(edges) - 1)])
    return [Region((x1, y1, x2, y2), area.scale) for y1, y2 in spans[1] for x1, x2 in spans[0]]


def fitted(region: Region, canvas_px: tuple[int, int]) -> Region:
    """Shown smaller, if it must be, to fit on a canvas."""
    x1, y1, x2, y2 = region.xyxy
    return Region(region.xyxy, min(region.scale, canvas_px[0] / (x2 - x1), canvas_px[1] / (y2 - y1)))


def join(regions: list[Region], canvas_px: tuple[int, int] | None = None) -> list[Region]:
    """Make one region of any two that cost about as much together as apart, and still fit on a canvas."""
    joined: list[Region] = []
    waiting = list(regions)
    while waiting:
        region = waiting.pop()
        (x1, y1, x2, y2), scale, area_px = region.xyxy, region.scale, region.input_area_px
        for index, other in enumerate(joined):
            left, top, right, bottom = other.xyxy
            if left - x2 > x2 - x1 + right - left or x1 - right > x2 - x1 + right - left:
                continue  # most pairs are far apart, and this is a hot loop
            both = Region((min(x1, left), min(y1, top), max(x2, right), max(y2, bottom)), max(scale, other.scale))
            alike = both.scale < 1.6 * min(scale, other.scale)
            is_cheap = alike and both.input_area_px <= JOIN_GAIN * (area_px + other.input_area_px)
            if is_cheap and (canvas_px is None or fitted(both, canvas_px) == both):
                waiting.append(both)
                del joined[index]
                break
        else:
            joined.append(region)
    return joined


def input_area_px(regions: list[Region]) -> float:
    return sum(region.input_area_px for region in regions)


def _regions(xyxy: np.ndarray, margins_px: np.ndarray, scales: np.ndarray, size_px: tuple[int, int]) -> list[Region]:
    grown = np.column_stack([xyxy[:, :2] - margins_px, xyxy[:, 2:] + margins_px]).clip(0, size_px * 2)
    return [
        Region((x1, y1, x2, y2), scale)
        for (x1, y1, x2, y2), scale in zip(grown.tolist(), scales.tolist(), strict=True)
        if min(x2 - x1, y2 - y1) * scale >= 8
    ]
