"""One picture of a source."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

import cv2
import numpy as np

ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


@dataclass(frozen=True, slots=True)
class Frame:
    """Pixels are converted only on request, and only at the size asked for: most frames are never looked at."""

    number: int
    """Counted from 1."""
    time_s: float
    size_px: tuple[int, int]
    """Width and height when upright."""
    rgb: Callable[[tuple[int, int]], np.ndarray]
    """Upright RGB pixels at a width and height. The caller must not write to them."""
    time: datetime | None = None
    """The time of day, where it is known."""
    luma: Callable[[tuple[int, int]], np.ndarray] | None = None
    """A short cut for `grey`, where the source has one."""
    part: Callable[[tuple[float, float, float, float], tuple[int, int]], np.ndarray] | None = None
    """A short cut for `crop`, where the source has one. Its box is in shares of the width and height."""
    flaw: str | None = None
    """What a live source has noticed of its stream: corrupt, frozen, or unchanged, which may yet prove frozen."""

    def crop(self, xyxy: tuple[int, int, int, int], size_px: tuple[int, int]) -> np.ndarray:
        """The RGB pixels of a box within the picture, at a width and height. The caller must not write to them."""
        (left, top, right, bottom), (width, height) = xyxy, self.size_px
        if self.part:
            return self.part((left / width, top / height, right / width, bottom / height), size_px)
        return resize(self.rgb(self.size_px)[top:bottom, left:right], size_px)

    def grey(self, size_px: tuple[int, int]) -> np.ndarray:
        return self.luma(size_px) if self.luma else cv2.cvtColor(self.rgb(size_px), cv2.COLOR_RGB2GRAY)

    def scaled_size_px(self, scale: float) -> tuple[int, int]:
        return max(round(self.size_px[0] * scale), 1), max(round(self.size_px[1] * scale), 1)

    @classmethod
    def from_pixels(cls, number: int, time_s: float, pixels: np.ndarray, time: datetime | None = None) -> Frame:
        return cls(number, time_s, (pixels.shape[1], pixels.shape[0]), lambda size: resize(pixels, size), time)


def rotate(pixels: np.ndarray, quarter_turns: int) -> np.ndarray:
    """Anticlockwise. OpenCV turns a picture several times faster than NumPy copies a turned view."""
    return cv2.rotate(pixels, ROTATIONS[quarter_turns]) if quarter_turns else np.ascontiguousarray(pixels)


def resize(pixels: np.ndarray, size_px: tuple[int, int]) -> np.ndarray:
    """Scale without aliasing. Halving and then interpolating is several times faster than one area filter."""
    height, width = pixels.shape[:2]
    while width >= 2 * size_px[0] and height >= 2 * size_px[1]:
        height, width = height // 2, width // 2
        pixels = cv2.resize(pixels[: 2 * height, : 2 * width], (width, height), None, 0, 0, cv2.INTER_AREA)
    return pixels if (width, height) == size_px else cv2.resize(pixels, size_px)
