"""What a camera's view looks like, in a form that light changes little, and how two such looks compare tile by tile."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from wideberth.core.frame import Frame

TILE_PX = 20
TILES = 63
"""About. The grid has the picture's shape."""
EDGE_SOFTNESS = 0.01
"""Edges much stronger than this count the same, so that a new shadow or a headlight does not drown the rest."""
SEARCH_PX = 14


@dataclass(frozen=True)
class Look:
    grey: np.ndarray
    """Small, and a whole number of tiles."""
    colourfulness: float = 0.0

    @classmethod
    def of(cls, frame: Frame, shape: tuple[int, ...] | None = None) -> "Look":
        """`shape` is that of the looks with which it will be compared."""
        aspect = np.clip(frame.size_px[0] / frame.size_px[1], 1 / 4, 4)
        height, width = shape or (TILE_PX * round((TILES * ratio) ** 0.5) for ratio in (1 / aspect, aspect))
        # The last halving is ours, so that sharpness does not depend on the size at which the camera sends.
        rgb = cv2.resize(frame.rgb((2 * width, 2 * height)), (width, height), interpolation=cv2.INTER_AREA)
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        return cls(grey, float(np.mean(cv2.mean(cv2.absdiff(rgb, cv2.merge([grey] * 3)))[:3])))

    @cached_property
    def _bands(self) -> tuple[np.ndarray, np.ndarray]:
        """Fine and coarse detail, relative to the local brightness."""
        levels = cv2.log(self.grey.astype(np.float32) + 16)
        sharp, soft = cv2.GaussianBlur(levels, (3, 3), 0.6), cv2.GaussianBlur(levels, (9, 9), 1.6)
        return sharp - soft, soft - cv2.blur(soft, (11, 11))

    @cached_property
    def edges(self) -> np.ndarray:
        return self._bands[0] / (np.abs(self._bands[0]) + EDGE_SOFTNESS)

    @cached_property
    def layout(self) -> np.ndarray:
        """What is left of the view when it is blurred."""
        return self._bands[1] / (np.abs(self._bands[1]) + 4 * EDGE_SOFTNESS)

    @cached_property
    def detail(self) -> np.ndarray:
        """Of each tile. One strong edge, as a cover's own or that of a clock in the corner, adds little."""
        return tile_means(np.abs(self.edges))

    @cached_property
    def energies(self) -> np.ndarray:
        """Of each tile's fine and coarse detail."""
        return np.sqrt([tile_means(band**2) for band in self._bands])

    @cached_property
    def contrast(self) -> np.ndarray:
        """Around each pixel, in grey levels, at about the width of a distant person. Noise adds little to it."""
        grey = self.grey.astype(np.float32)
        return cv2.blur(cv2.absdiff(cv2.GaussianBlur(grey, (5, 5), 1.0), cv2.blur(grey, (7, 7))), (7, 7))

    def shift_from(self, other: "Look") -> np.ndarray:
        """How far the whole view has moved, in pixels to the right and down. Zero if that cannot be told."""
        (x, y), strength = cv2.phaseCorrelate(other.edges, self.edges)
        return np.array([x, y]) if strength > 0.1 else np.zeros(2)

    def shifted(self, by_px: np.ndarray) -> "Look":
        if np.abs(by_px).max() < 0.5:
            return self
        matrix = np.column_stack([np.eye(2), np.rint(by_px)])
        moved = cv2.warpAffine(self.grey, matrix, self.grey.shape[::-1], None, cv2.INTER_NEAREST, cv2.BORDER_REFLECT)
        return Look(moved, self.colourfulness)

    def tile_shifts_from(self, other: "Look", tiles: np.ndarray) -> np.ndarray:
        """How far each of those tiles has moved, which shows a turn or a zoom too. NaN where it cannot be told."""
        shifts_px, side = np.full(tiles.shape, np.nan), TILE_PX + 2 * SEARCH_PX
        around = np.pad(self.edges, SEARCH_PX)
        for row, column in zip(*np.nonzero(tiles), strict=True):
            top, left = row * TILE_PX, column * TILE_PX
            tile = other.edges[top : top + TILE_PX, left : left + TILE_PX]
            scores = cv2.matchTemplate(around[top : top + side, left : left + side], tile, cv2.TM_CCOEFF_NORMED)
            if (best := scores.max()) > 0.55:  # along a kerb or a lane, every place fits: the nearest is taken
                shifts_px[row, column] = _DISTANCES_PX[scores > best - 0.08].min()
        return shifts_px


_DISTANCES_PX = np.hypot(*np.mgrid[-SEARCH_PX : SEARCH_PX + 1, -SEARCH_PX : SEARCH_PX + 1])


def tile_means(values: np.ndarray) -> np.ndarray:
    return cv2.resize(values, None, fx=1 / TILE_PX, fy=1 / TILE_PX, interpolation=cv2.INTER_AREA)


def likeness(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Each tile's correlation, whatever its sign: by infrared, leaves are brighter than the road."""
    return np.abs(tile_means(first * second)) / np.sqrt(tile_means(first**2) * tile_means(second**2) + 1e-6)
