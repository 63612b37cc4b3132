"""What people wear: enough to tell them apart after they have passed each other.

Histograms, not mean colours: a stride moves the body within its box, and means would mix in the background.
"""

import cv2
import numpy as np

from wideberth.core.frame import Frame

CROP_PX = (12, 30)
PART_ENDS_PX = (6, 15)
"""Head, torso and legs."""
BINS = np.array([6, 5, 5])
"""Of brightness, red against green, and blue against green."""
APPEARANCE_SIZE = (len(PART_ENDS_PX) + 1) * int(BINS.prod())
_TO_BINS = np.array([[2 / 9, 2 / 9, 2 / 9, 0], [2.5, -2.5, 0, 0.5], [0, -2.5, 2.5, 0.5]]) * BINS[:, None]
_PART_OFFSETS = np.digitize(np.arange(CROP_PX[1]), PART_ENDS_PX)[:, None] * BINS.prod()
# The middle of a box is the person, and its sides are mostly background.
_WEIGHTS = np.exp(-(np.linspace(-1.8, 1.8, CROP_PX[0]) ** 2) / 2)


def describe(frame: Frame, xyxy: np.ndarray, brightness: float) -> np.ndarray:
    """A unit vector for each box: the roots of its colour histograms."""
    if not len(xyxy):
        return np.zeros((0, APPEARANCE_SIZE))
    boxes = xyxy.clip(0, np.subtract(frame.size_px * 2, 1)).astype(int).tolist()
    crops = np.concatenate([frame.crop((x1, y1, x2 + 1, y2 + 1), CROP_PX) for x1, y1, x2, y2 in boxes])
    # Against the picture's brightness, so that dusk changes little; the root separates dark coats.
    tones = np.sqrt(crops * np.float32(1 / (brightness + 5)))
    levels = np.minimum(cv2.transform(tones, _TO_BINS).clip(0).astype(np.intp), BINS - 1)
    bins = (levels @ [BINS[1] * BINS[2], BINS[2], 1]).reshape(len(boxes), *CROP_PX[::-1]) + _PART_OFFSETS
    bins += APPEARANCE_SIZE * np.arange(len(boxes))[:, None, None]
    counts = np.bincount(bins.ravel(), np.tile(_WEIGHTS, len(crops)), len(boxes) * APPEARANCE_SIZE).reshape(
        len(boxes), -1
    )
    return np.sqrt(counts / counts.sum(1, keepdims=True))


def differences(known: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """From 0 for alike to 1. `known` holds averages of descriptions, which are no longer unit vectors."""
    return np.asarray(1 - known @ seen.T / np.linalg.norm(known, axis=1, keepdims=True))
