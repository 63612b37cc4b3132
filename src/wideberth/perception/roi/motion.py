"""Where the picture has changed."""

import cv2
import numpy as np

from wideberth.core.frame import Frame

MAX_THUMBNAIL_SIDE_PX = 320
CHANGE_SHARE = 0.1
"""Of the picture's mean brightness, so that a dark scene is watched as keenly as a bright one."""
MIN_CHANGE = 5
MIN_AREA_PX = 3
_JOIN = np.ones((5, 3), np.uint8)


class MotionDetector:
    def __init__(self, size_px: tuple[int, int]) -> None:
        self._factor = 1
        while max(size_px) / self._factor > MAX_THUMBNAIL_SIDE_PX:
            self._factor *= 2  # halving is the fastest way to shrink
        self._size_px = max(size_px[0] // self._factor, 1), max(size_px[1] // self._factor, 1)
        self._reference: np.ndarray | None = None
        self._changed: np.ndarray = np.zeros(self._size_px[::-1], np.uint8)

    def moving_shares(self, xyxy: np.ndarray) -> np.ndarray:
        """The share of each box that had changed at the last call of `changes`."""
        boxes = (xyxy / self._factor).clip(0, np.subtract(self._size_px * 2, 1)).astype(int).tolist()
        return np.array([cv2.mean(self._changed[y1 : y2 + 1, x1 : x2 + 1])[0] for x1, y1, x2, y2 in boxes])

    def changes(self, frame: Frame, known_xyxy: np.ndarray) -> np.ndarray:
        """Boxes around what has changed since the last call, outside the boxes that are known to move."""
        reference, self._reference = self._reference, frame.grey(self._size_px)
        if reference is None:
            return np.zeros((0, 4))
        least = max(MIN_CHANGE, CHANGE_SHARE * cv2.mean(reference)[0])
        self._changed = cv2.threshold(cv2.absdiff(self._reference, reference), least, 1, cv2.THRESH_BINARY)[1]
        changed = self._changed.copy()
        for x1, y1, x2, y2 in (known_xyxy / self._factor).clip(0).astype(int).tolist():
            changed[y1 : y2 + 1, x1 : x2 + 1] = 0
        if cv2.countNonZero(changed) < MIN_AREA_PX:
            return np.zeros((0, 4))
        outlines = cv2.findContours(cv2.dilate(changed, _JOIN), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        boxes = [
            (x, y, x + width, y + height)
            for x, y, width, height in map(cv2.boundingRect, outlines)
            if cv2.countNonZero(changed[y : y + height, x : x + width]) >= MIN_AREA_PX
        ]
        return np.array(boxes, float).reshape(-1, 4) * self._factor
