"""Many points against many polygons at once. Per-object calls would cost more than the detector's convolutions."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

BORDER_SHARE = 0.015
"""A corner this near the picture's border, as a share of its side, was meant to be on it."""
MARGIN_PX = 0.01
_FAR = 1e9


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def _complex(points_xy: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(points_xy, float).view(complex)[..., 0]


class Polygons:
    """Polygons drawn on one picture.

    Where a polygon runs along the picture's border it has no edge: the place goes on out of sight. Points
    beyond the border, such as the feet of someone close to the camera, count as standing on it.
    """

    def __init__(self, polygons: Sequence[Sequence[Sequence[float]] | np.ndarray], size_px: tuple[int, int]) -> None:
        self._size = np.array(size_px, float)
        corners = [np.array(polygon, float) for polygon in polygons]
        self._counts = [len(polygon) for polygon in corners]
        self._first_edges = np.cumsum([0, *self._counts])[:-1]
        self._edges = [range(first, first + n) for first, n in zip(self._first_edges, self._counts, strict=True)]
        corners = [self._snap(polygon) for polygon in corners]
        self.bounds_xyxy: list[list[float]] = [[*xy.min(0).tolist(), *xy.max(0).tolist()] for xy in corners]
        starts = np.concatenate([np.zeros((0, 2)), *corners])
        ends = np.concatenate([np.zeros((0, 2)), *(np.roll(polygon, -1, axis=0) for polygon in corners)])
        steps, on_border = ends - starts, self._along_border(starts, ends, 0.0).any(1)
        self._rows = tuple(np.column_stack([starts, steps, ends[:, 1]]).T.copy())
        self._rises, self._border_penalty = steps[:, 1] > 0, np.where(on_border, _FAR**2, 0.0)
        self._inverse_lengths = 1 / np.maximum((steps**2).sum(1), 1e-12)
        self._starts, self._walls = _complex(starts), np.where(on_border, 0, _complex(steps))
        self._limits = self._size - MARGIN_PX
        self._right, self._bottom = self._limits.tolist()

    def __len__(self) -> int:
        return len(self._first_edges)

    def depths_px(self, points_xy: np.ndarray) -> np.ndarray:
        """How far inside each polygon each point is, negative outside: shape (points, polygons)."""
        if not len(self):
            return np.zeros((len(points_xy), 0))
        points = self._in_picture(points_xy)
        (start_x, start_y, step_x, step_y, end_y), y = self._rows, points[:, 1:]
        dx, dy = points[:, :1] - start_x, y - start_y
        along = np.minimum(np.maximum((dx * step_x + dy * step_y) * self._inverse_lengths, 0.0), 1.0)
        off_x, off_y = dx - along * step_x, dy - along * step_y
        squares = off_x * off_x + off_y * off_y + self._border_penalty
        distances = np.sqrt(np.minimum.reduceat(squares, self._first_edges, axis=1))
        # A ray from a point inside crosses an odd number of edges.
        crossed = ((y < start_y) ^ (y < end_y)) & ((dy * step_x > dx * step_y) == self._rises)
        return np.where(np.logical_xor.reduceat(crossed, self._first_edges, axis=1), distances, -distances)

    def contain(self, points_xy: np.ndarray) -> np.ndarray:
        """Whether each point is in any of the polygons."""
        return np.asarray((self.depths_px(points_xy) > 0).any(1))

    def steps_to_edge(self, polygons: Sequence[int], starts_xy: np.ndarray, steps_xy: np.ndarray) -> np.ndarray:
        """For n polygons, each with a start (n, 2) and k steps (n, k, 2): how many steps reach its edge (n, k)."""
        counts = [self._counts[polygon] for polygon in polygons]
        edges = np.array([edge for polygon in polygons for edge in self._edges[polygon]])[:, None]
        # As complex numbers, a cross product is one multiplication: the imaginary part of conj(a) b.
        walls, rays = self._walls[edges], _complex(steps_xy).conj().repeat(counts, axis=0)
        offsets = _complex(self._in_picture(starts_xy))[:, None].repeat(counts, axis=0) - self._starts[edges]
        with np.errstate(divide="ignore", invalid="ignore"):
            turns = (rays * walls).imag
            along_ray, along_edge = (walls.conj() * offsets).imag / turns, (rays * offsets).imag / turns
        shares = np.where((np.minimum(along_ray, along_edge) >= 0) & (along_edge <= 1), along_ray, np.inf)
        return np.minimum.reduceat(shares, [0, *accumulate(counts[:-1])], axis=0)

    def nearest_in_picture(self, point_xy: tuple[float, float]) -> tuple[float, float]:
        """Where a point counts as standing."""
        return min(max(point_xy[0], MARGIN_PX), self._right), min(max(point_xy[1], MARGIN_PX), self._bottom)

    def _in_picture(self, points_xy: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(points_xy, MARGIN_PX), self._limits)

    def _along_border(self, starts: np.ndarray, ends: np.ndarray, share: float) -> np.ndarray:
        """For each edge and axis, whether both its ends are at the same border."""
        reach = share * self._size
        return (np.maximum(starts, ends) <= reach) | (np.minimum(starts, ends) >= self._size - reach)

    def _snap(self, corners: np.ndarray) -> np.ndarray:
        """Close the sliver between the border and an edge that was clicked just short of it."""
        along = self._along_border(corners, np.roll(corners, -1, axis=0), BORDER_SHARE)
        along &= ~along.all(0)  # a polygon that lies wholly in the sliver would collapse
        snapped = np.where(corners < self._size / 2, np.minimum(corners, 0), np.maximum(corners, self._size))
        return np.where(along | np.roll(along, 1, axis=0), snapped, corners)
