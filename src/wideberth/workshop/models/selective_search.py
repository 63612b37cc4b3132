"""Region proposals by selective search (Uijlings et al., 2013): segment finely, then merge the most alike neighbours.

OpenCV has one, but only in its contrib build, which cannot be installed beside the plain build that the runtime uses.
"""

import heapq
from collections.abc import Iterator
from typing import Literal

import cv2
import numpy as np
from scipy.ndimage import find_objects
from skimage.segmentation import felzenszwalb

from wideberth.core.frame import resize

Search = Literal["single", "fast", "quality"]
MAX_PROPOSALS = 2000
COLOUR_BINS, ORIENTATIONS, TEXTURE_BINS = 25, 8, 10
MIN_REGION_PX = 50

Weights = tuple[int, int, int, int]
"""Of likeness in colour, likeness in texture, smallness, and how well the two fill their box."""
ALL, NO_COLOUR, SIZE, FILL = (1, 1, 1, 1), (0, 1, 1, 1), (0, 0, 1, 0), (0, 0, 0, 1)
HSV, LAB = cv2.COLOR_RGB2HSV_FULL, cv2.COLOR_RGB2Lab
STRATEGIES: dict[Search, tuple[list[int], list[int], list[Weights]]] = {
    "single": ([HSV], [100], [ALL]),
    "fast": ([HSV, LAB], [150, 300], [ALL, NO_COLOUR]),
    "quality": ([HSV, LAB, cv2.COLOR_RGB2YCrCb, cv2.COLOR_RGB2GRAY], [100, 150, 300], [ALL, NO_COLOUR, SIZE, FILL]),
}
"""Colour spaces, coarseness of the first segmentation, and measures of likeness. Every combination is run."""


def propose(rgb: np.ndarray, search: Search, scale: float = 1.0) -> np.ndarray:
    """Boxes as xyxy, found in the picture shrunk by `scale`. There is always one for the whole picture."""
    size_px = np.array(rgb.shape[1::-1])
    width, height = np.maximum(size_px * scale, 8).astype(int).tolist()
    rgb = resize(rgb, (width, height))
    found: list[tuple[int, int, int, int]] = []
    spaces, coarsenesses, measures = STRATEGIES[search]
    for space in spaces:
        pixels = np.atleast_3d(cv2.cvtColor(rgb, space))
        colours, textures = pixels.astype(int) * COLOUR_BINS // 256, _texture_bins(pixels)
        for coarseness in coarsenesses:
            labels = felzenszwalb(pixels, coarseness, 0.8, MIN_REGION_PX)
            histograms = _histograms(labels, colours, COLOUR_BINS), _histograms(labels, textures, TEXTURE_BINS)
            for weights in measures:
                found += _merged_boxes(labels, histograms, weights)
    boxes = np.unique(found, axis=0)
    boxes = boxes[np.linspace(0, len(boxes) - 1, min(len(boxes), MAX_PROPOSALS - 1)).astype(int)]
    boxes = np.unique(np.vstack([boxes, [0, 0, width, height]]), axis=0)
    return (boxes * np.tile(size_px / (width, height), 2)).astype(np.float32)


def _texture_bins(pixels: np.ndarray) -> np.ndarray:
    """How steeply each channel rises in each direction."""
    across, down = (np.atleast_3d(cv2.Scharr(pixels, cv2.CV_32F, *order)) for order in ((1, 0), (0, 1)))
    angles = np.arange(ORIENTATIONS, dtype=np.float32) * 2 * np.pi / ORIENTATIONS
    rises = np.concatenate([across * np.cos(angle) + down * np.sin(angle) for angle in angles], axis=2).clip(0)
    return (rises * TEXTURE_BINS / (rises.max((0, 1)) + 1)).astype(np.uint8)


def _histograms(labels: np.ndarray, bins: np.ndarray, count: int) -> np.ndarray:
    """A row for each region, which sums to 1."""
    first, regions = labels.ravel() * count, labels.max() + 1
    channels = [np.bincount(first + channel.ravel(), minlength=regions * count) for channel in bins.transpose(2, 0, 1)]
    rows = np.hstack([channel.reshape(regions, count) for channel in channels])
    return rows / rows.sum(1, keepdims=True)


def _merged_boxes(
    labels: np.ndarray, histograms: tuple[np.ndarray, np.ndarray], weights: Weights
) -> Iterator[tuple[int, int, int, int]]:
    """The box of every region, and of every union on the way to one."""
    areas = np.bincount(labels.ravel()).tolist()
    looks = list(np.hstack([weight * rows for weight, rows in zip(weights[:2], histograms, strict=True)]))
    boxes = [(columns.start, rows.start, columns.stop, rows.stop) for rows, columns in find_objects(labels + 1)]
    neighbours: dict[int, set[int]] = {region: set() for region in range(len(areas))}
    for first, second in ((labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1])):
        for a, b in set(zip(first[first != second].tolist(), second[first != second].tolist(), strict=True)):
            neighbours[a].add(b)
            neighbours[b].add(a)

    def pair(a: int, b: int) -> tuple[float, int, int, tuple[int, int, int, int]]:
        one, other = boxes[a], boxes[b]
        box = min(one[0], other[0]), min(one[1], other[1]), max(one[2], other[2]), max(one[3], other[3])
        area = areas[a] + areas[b]
        gap = (box[2] - box[0]) * (box[3] - box[1]) - area
        return (weights[2] * area + weights[3] * gap) / labels.size - np.minimum(looks[a], looks[b]).sum(), a, b, box

    queue = sorted(pair(a, b) for a, near in neighbours.items() for b in near if a < b)
    while queue:
        _, a, b, box = heapq.heappop(queue)
        if a in neighbours and b in neighbours:
            union = len(areas)
            areas.append(areas[a] + areas[b])
            looks.append((areas[a] * looks[a] + areas[b] * looks[b]) / areas[union])
            boxes.append(box)
            neighbours[union] = (neighbours.pop(a) | neighbours.pop(b)) - {a, b}
            for other in neighbours[union]:
                neighbours[other] = neighbours[other] - {a, b} | {union}
                heapq.heappush(queue, pair(other, union))
    yield from boxes
