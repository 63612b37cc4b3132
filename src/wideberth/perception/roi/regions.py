"""The patches worth a look: around people who are being followed, and around movement."""

import numpy as np

from wideberth.core.region import Region
from wideberth.perception.roi.scales import LARGEST_FOUND_PX

FOLLOW_HEIGHT_PX = 80.0
"""Each followed person is shown to the detector this tall, however near or far they are."""
MAX_ENLARGEMENT = 1.6
"""Beyond the finest scale of a sweep."""
CONTEXT = (0.3, 0.14)
"""Body heights of surroundings, beside and above a person."""
MOVEMENT_CONTEXT_PX = (20, 32)
"""In the detector's input. What moves may be only an arm or the legs."""
AREA_CONTEXT_PX = 48
JOIN_GAIN = 1.05


def around_people(expected_xyxy: np.ndarray, finest: float, size_px: tuple[int, int]) -> list[Region]:
    """`expected_xyxy` has a row for each person: the box, then how far off it may be in x and y."""
    boxes = expected_xyxy[:, :4]
    sizes_px = np.maximum((boxes[:, 2:] - boxes[:, :2]).max(1, keepdims=True), 1.0)
    margins_px = sizes_px * CONTEXT + np.minimum(expected_xyxy[:, 4:], sizes_px * [0.5, 0.25])
    return _patches(boxes, margins_px, np.minimum(FOLLOW_HEIGHT_PX / sizes_px[:, 0], MAX_ENLARGEMENT * finest), size_px)


def around_movement(moved_xyxy: np.ndarray, scale: float, size_px: tuple[int, int]) -> list[Region]:
    return _patches(moved_xyxy, np.divide(MOVEMENT_CONTEXT_PX, scale), np.full(len(moved_xyxy), scale), size_px)


def around_area(ground_xyxy: np.ndarray, scale: float, size_px: tuple[int, int]) -> Region:
    """All of anyone who stands on this ground, or just beside it."""
    grown = ground_xyxy + np.array([-AREA_CONTEXT_PX, -LARGEST_FOUND_PX, AREA_CONTEXT_PX, AREA_CONTEXT_PX / 2]) / scale
    x1, y1, x2, y2 = grown.clip(0, size_px * 2).tolist()
    return Region((x1, y1, x2, y2), scale)


def join(patches: list[Region]) -> list[Region]:
    """Make one patch of any two that cost about as much together as apart."""
    joined: list[Region] = []
    waiting = list(patches)
    while waiting:
        patch = waiting.pop()
        (x1, y1, x2, y2), scale, area_px = patch.xyxy, patch.scale, patch.input_area_px
        for index, other in enumerate(joined):
            left, top, right, bottom = other.xyxy
            if left - x2 > x2 - x1 + right - left or x1 - right > x2 - x1 + right - left:
                continue  # most pairs are far apart, and this is a hot loop
            both = Region((min(x1, left), min(y1, top), max(x2, right), max(y2, bottom)), max(scale, other.scale))
            alike = both.scale < 1.6 * min(scale, other.scale)
            if alike and both.input_area_px <= JOIN_GAIN * (area_px + other.input_area_px):
                waiting.append(both)
                del joined[index]
                break
        else:
            joined.append(patch)
    return joined


def input_area_px(patches: list[Region]) -> float:
    return sum(patch.input_area_px for patch in patches)


def _patches(xyxy: np.ndarray, margins_px: np.ndarray, scales: np.ndarray, size_px: tuple[int, int]) -> list[Region]:
    grown = np.column_stack([xyxy[:, :2] - margins_px, xyxy[:, 2:] + margins_px]).clip(0, size_px * 2)
    return [
        Region((x1, y1, x2, y2), scale)
        for (x1, y1, x2, y2), scale in zip(grown.tolist(), scales.tolist(), strict=True)
        if min(x2 - x1, y2 - y1) * scale >= 8
    ]
