"""The small copy of a camera's picture on which change is measured."""

import math

import numpy as np

SIDE_PX = 320
MAX_SHRINKING = 4
"""Someone 30 pixels tall must still be a few pixels of it."""


class Thumbnail:
    def __init__(self, frame_px: tuple[int, int]) -> None:
        self.factor = min(2 ** max(math.ceil(math.log2(max(frame_px) / SIDE_PX)), 0), MAX_SHRINKING)
        self.size_px = max(frame_px[0] // self.factor, 1), max(frame_px[1] // self.factor, 1)
        self._last = np.subtract(self.size_px * 2, 1)

    def blank(self) -> np.ndarray:
        return np.zeros(self.size_px[::-1], np.uint8)

    def parts(self, xyxy: np.ndarray) -> list[tuple[slice, slice]]:
        """The rows and columns of boxes in the frame's pixels."""
        if not len(xyxy):
            return []
        boxes = np.minimum(np.maximum(xyxy / self.factor, 0), self._last).astype(int).tolist()
        return [(slice(y1, y2 + 1), slice(x1, x2 + 1)) for x1, y1, x2, y2 in boxes]

    def without(self, mask: np.ndarray, xyxy: np.ndarray) -> np.ndarray:
        """Clears the boxes in place."""
        for part in self.parts(xyxy):
            mask[part] = 0
        return mask
