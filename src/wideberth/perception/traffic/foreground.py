"""What is passing, against a background that is seconds old.

The people's motion detector remembers for long, on a thumbnail. Far vehicles need more pixels, and a background that
forgets at once whatever has stopped or driven off.
"""

import math

import cv2
import numpy as np

from wideberth.core.frame import Frame

SIDE_PX = 640
MIN_CHANGE, NOISE_TIMES = 6, 4
"""A change is this many grey levels, or this many times the picture's noise."""
BACKGROUND_S, SETTLED_LOOKS = 1.0, 5
"""A change that keeps still for so many looks is background. The plain side of a van keeps still for fewer."""
MIN_FILL, MIN_STIRRED = 0.3, 0.1
TIGHTENED_SHARE = 0.12
MAX_BLOBS = 40
_SPECK, _GAP = np.ones((2, 2), np.uint8), np.ones((3, 3), np.uint8)


class Foreground:
    """It works on a smaller grey picture. Boxes in and out are in the frame's pixels."""

    def __init__(self, size_px: tuple[int, int]) -> None:
        self.scale = min(SIDE_PX / max(size_px), 1.0)
        self._size_px = max(round(size_px[0] * self.scale), 1), max(round(size_px[1] * self.scale), 1)
        blank = np.zeros(self._size_px[::-1], np.uint8)
        self.grey: np.ndarray = blank
        self.grey_before: np.ndarray = blank
        self.mask: np.ndarray = blank
        self._mask_before: np.ndarray = blank
        self._stirred: np.ndarray = blank
        self._still_looks: np.ndarray = blank
        self.brightness = 0.0
        self._background: np.ndarray | None = None

    def see(self, frame: Frame) -> None:
        self.grey_before, self.grey, self._mask_before = self.grey, frame.grey(self._size_px), self.mask
        if self._background is None:
            self.grey_before, self._background = self.grey, self.grey.astype(np.float32)
        # Cameras change their exposure as a lorry passes.
        changes = np.sort(self.grey[::16, ::16] - self._background[::16, ::16], axis=None)
        lower, shift, upper = (float(changes[len(changes) * quarter // 4]) for quarter in (1, 2, 3))
        least = max(MIN_CHANGE, NOISE_TIMES * min(upper - shift, shift - lower))
        self.brightness = cv2.mean(self.grey[::16, ::16])[0]
        usual = cv2.convertScaleAbs(self._background, beta=shift)
        # A camera on a pole shakes, so a pixel may show what its neighbour usually does.
        lightest, darkest = cv2.dilate(usual, _GAP), cv2.erode(usual, _GAP)
        beyond = cv2.add(cv2.subtract(self.grey, lightest), cv2.subtract(darkest, self.grey))
        changed = cv2.threshold(beyond, least, 1, cv2.THRESH_BINARY)[1]
        self.mask = cv2.morphologyEx(cv2.erode(changed, _SPECK), cv2.MORPH_CLOSE, _GAP)
        self.mask = cv2.dilate(self.mask, _SPECK, anchor=(0, 0))
        self._stirred = cv2.threshold(cv2.absdiff(self.grey, self.grey_before), least, 1, cv2.THRESH_BINARY)[1]

    def learn(self, step_s: float, moving_xyxy: np.ndarray) -> None:
        """Follow the light, and take in the changes that have settled outside these boxes."""
        assert self._background is not None
        still = self._stirred ^ 1
        for part in self._parts(moving_xyxy):
            still[part] = 0
        self._still_looks = cv2.add(self._still_looks, still) * still
        settled = cv2.threshold(self._still_looks, SETTLED_LOOKS - 1, 1, cv2.THRESH_BINARY)[1]
        cv2.accumulateWeighted(self.grey, self._background, 1 - math.exp(-step_s / BACKGROUND_S), self.mask ^ 1)
        cv2.accumulateWeighted(self.grey, self._background, 1.0, settled & self.mask)

    def blobs(self, without_xyxy: np.ndarray, least_px: int) -> np.ndarray:
        """Boxes of the largest solid things that move. Where something has gone, nothing does."""
        if not cv2.countNonZero(self.mask):
            return np.zeros((0, 4))
        mask = self.mask.copy()
        for part in self._parts(without_xyxy):
            mask[part] = 0
        outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        sized = [
            box for box in map(cv2.boundingRect, outlines) if max(box[2:]) >= least_px and min(box[2:]) >= least_px / 2
        ]
        boxes = []
        for x, y, width, height in sorted(sized, key=lambda box: -box[2] * box[3])[:MAX_BLOBS]:
            part = np.s_[y : y + height, x : x + width]
            area = cv2.countNonZero(mask[part])
            if area > MIN_FILL * width * height and cv2.countNonZero(self._stirred[part]) > MIN_STIRRED * area:
                boxes.append((x, y, x + width, y + height))
        return np.reshape(boxes, (-1, 4)) / self.scale

    def shares(self, xyxy: np.ndarray) -> list[float]:
        """Of each box, that is foreground."""
        return [cv2.countNonZero(mask := self.mask[part]) / mask.size for part in self._parts(xyxy)]

    def held(self, points_xy: np.ndarray) -> np.ndarray:
        """Whether each point was foreground at the look before."""
        x, y = np.moveaxis((points_xy * self.scale).astype(int).clip(0, np.subtract(self._size_px, 1)), -1, 0)
        return np.asarray(self._mask_before[y, x] > 0)

    def tightened(self, xyxy: np.ndarray) -> np.ndarray:
        """Each box without the road around a passing vehicle. The detector's boxes are often much too large."""
        tight = xyxy.copy()
        for box, part in zip(tight, self._parts(xyxy), strict=True):
            if cv2.countNonZero(mask := self.mask[part]) > TIGHTENED_SHARE * mask.size:
                x, y, width, height = cv2.boundingRect(mask)
                box[:] = np.add([x, y, x + width, y + height], [part[1].start, part[0].start] * 2) / self.scale
        return tight

    def _parts(self, xyxy: np.ndarray) -> list[tuple[slice, slice]]:
        boxes = np.minimum(np.maximum(xyxy * self.scale, 0), np.subtract(self._size_px * 2, 1)).astype(int).tolist()
        return [(slice(y1, y2 + 1), slice(x1, x2 + 1)) for x1, y1, x2, y2 in boxes]
