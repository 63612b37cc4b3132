"""What a camera's view looks like, in a form that light changes little, and how two such looks compare tile by tile."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from wideberth.core.frame import Frame

TILE_PX = 20
TILES = 63
"""About. The grid has the picture's shape."""
EDGE_SOFTNESS = 0.01
"""Edges much stronger than this count the same, so that a new shadow or a headlight does not drown the rest."""
SEARCH_PX = 14


class Texture:
    """One band of detail, scaled so that strong edges do not drown weak ones."""

    def __init__(self, band: np.ndarray, softness: float) -> None:
        self.values = band / (np.abs(band) + softness)
        self.energy = np.sqrt(tile_means(band * band))
        """Of each tile, before scaling."""
        self._powers = tile_means(self.values * self.values)
        self._likenesses: WeakKeyDictionary[Texture, np.ndarray] = WeakKeyDictionary()

    def likeness(self, other: Texture) -> np.ndarray:
        """Each tile's correlation, whatever its sign: by infrared, leaves are brighter than the road."""
        if (found := self._likenesses.get(other)) is None:
            shared = np.abs(tile_means(self.values * other.values))
            found = self._likenesses[other] = shared / np.sqrt(self._powers * other._powers + 1e-6)
        return found


@dataclass(frozen=True)
class Look:
    grey: np.ndarray
    """Small, and a whole number of tiles."""
    colourfulness: float = 0.0

    @classmethod
    def of(cls, frame: Frame, shape: tuple[int, ...] | None = None) -> Look:
        """`shape` is that of the looks with which it will be compared."""
        aspect = np.clip(frame.size_px[0] / frame.size_px[1], 1 / 4, 4)
        height, width = shape or (TILE_PX * round((TILES * ratio) ** 0.5) for ratio in (1 / aspect, aspect))
        # The last halving is ours, so that sharpness does not depend on the size at which the camera sends.
        rgb = cv2.resize(frame.rgb((2 * width, 2 * height)), (width, height), interpolation=cv2.INTER_AREA)
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        return cls(grey, cv2.norm(rgb, cv2.merge([grey] * 3), cv2.NORM_L1) / rgb.size)

    @cached_property
    def _textures(self) -> tuple[Texture, Texture]:
        """Fine and coarse detail, relative to the local brightness."""
        levels = cv2.log(self.grey.astype(np.float32) + 16)
        sharp, soft = cv2.GaussianBlur(levels, (3, 3), 0.6), cv2.GaussianBlur(levels, (9, 9), 1.6)
        return Texture(sharp - soft, EDGE_SOFTNESS), Texture(soft - cv2.blur(soft, (11, 11)), 4 * EDGE_SOFTNESS)

    @property
    def edges(self) -> Texture:
        return self._textures[0]

    @property
    def layout(self) -> Texture:
        """What is left of the view when it is blurred."""
        return self._textures[1]

    @cached_property
    def detail(self) -> np.ndarray:
        """Of each tile. One strong edge, as a cover's own or that of a clock in the corner, adds little."""
        return tile_means(np.abs(self.edges.values))

    @cached_property
    def highlight(self) -> float:
        """The grey level that a tenth of the picture exceeds."""
        return quantile(self.grey[::4, ::4], 0.9)

    @cached_property
    def contrast(self) -> np.ndarray:
        """Around each pixel, in grey levels, at about the width of a distant person. Noise adds little to it."""
        grey = self.grey.astype(np.float32)
        return cv2.blur(cv2.absdiff(cv2.GaussianBlur(grey, (5, 5), 1.0), cv2.blur(grey, (7, 7))), (7, 7))

    def shift_from(self, other: Look) -> np.ndarray:
        """How far the whole view has moved, in pixels to the right and down. Zero if that cannot be told."""
        (x, y), strength = cv2.phaseCorrelate(other.edges.values, self.edges.values)
        return np.array([x, y]) if strength > 0.1 else np.zeros(2)

    def shifted(self, by_px: np.ndarray) -> Look:
        if np.abs(by_px).max() < 0.5:
            return self
        matrix = np.column_stack([np.eye(2), np.rint(by_px)])
        moved = cv2.warpAffine(self.grey, matrix, self.grey.shape[::-1], None, cv2.INTER_NEAREST, cv2.BORDER_REFLECT)
        return Look(moved, self.colourfulness)

    def tile_shifts_from(self, other: Look, tiles: np.ndarray) -> np.ndarray:
        """How far each of those tiles has moved, which shows a turn or a zoom too. NaN where it cannot be told."""
        shifts_px, side = np.full(tiles.shape, np.nan), TILE_PX + 2 * SEARCH_PX
        around = np.pad(self.edges.values, SEARCH_PX)
        for row, column in zip(*np.nonzero(tiles), strict=True):
            top, left = row * TILE_PX, column * TILE_PX
            tile = other.edges.values[top : top + TILE_PX, left : left + TILE_PX]
            scores = cv2.matchTemplate(around[top : top + side, left : left + side], tile, cv2.TM_CCOEFF_NORMED)
            if (best := scores.max()) > 0.55:  # along a kerb or a lane, every place fits: the nearest is taken
                shifts_px[row, column] = _DISTANCES_PX[scores > best - 0.08].min()
        return shifts_px


_DISTANCES_PX = np.hypot(*np.mgrid[-SEARCH_PX : SEARCH_PX + 1, -SEARCH_PX : SEARCH_PX + 1])


def tile_means(values: np.ndarray) -> np.ndarray:
    return cv2.resize(values, None, fx=1 / TILE_PX, fy=1 / TILE_PX, interpolation=cv2.INTER_AREA)


def quantile(values: np.ndarray, share: float = 0.5) -> float:
    """NumPy's own takes ten times as long over a few values."""
    ordered, (row, part) = np.sort(values, axis=None), divmod(share * (values.size - 1), 1)
    pair = ordered[int(row) : int(row) + 2].tolist()
    return float(pair[0] + part * (pair[-1] - pair[0]))
