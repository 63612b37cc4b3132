"""The ground plane: pixels to metres."""

from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np

from wideberth.geometry.polygons import cross

MAX_METRES_PER_PX = 2.0
"""Towards the horizon one pixel spans more ground than this, and a position there means nothing."""


@dataclass(frozen=True)
class GroundPlane:
    homography: np.ndarray
    """Pixels to metres, signed so that the third coordinate is positive below the horizon."""
    fit_error_m: float | None = None
    """The root-mean-square miss at the given points. Four points always fit exactly, so they give none."""

    @classmethod
    def from_points(cls, pixels_xy: np.ndarray, metres_xy: np.ndarray) -> GroundPlane:
        """Fit four or more points whose places on the ground are known. Raises ValueError if they fix no plane."""
        if len(pixels_xy) < 4:
            raise ValueError(f"needs four or more points, and has {len(pixels_xy)}")
        for name, points in (("pixels", pixels_xy), ("metres", metres_xy)):
            if not _spread_out(points):
                raise ValueError(f"the {name} are degenerate: four must be apart, with no three of them on one line")
        # Survey coordinates run to millions, which OpenCV's single precision would round to half a metre.
        origin = metres_xy.mean(0)
        homography = cv2.findHomography(pixels_xy, metres_xy - origin)[0]
        depths = np.zeros(1) if homography is None else pixels_xy @ homography[2, :2] + homography[2, 2]
        if not ((depths > 0).all() or (depths < 0).all()):
            raise ValueError("the points fit no flat ground; are two of them swapped?")
        homography = np.array([[1, 0, origin[0]], [0, 1, origin[1]], [0, 0, 1]]) @ homography * np.sign(depths[0])
        misses = _project(homography, pixels_xy) - metres_xy
        return cls(homography, float(np.sqrt((misses**2).sum(1).mean())) if len(pixels_xy) > 4 else None)

    @classmethod
    def from_rectangle(cls, corners_xy: np.ndarray, marks_xy: np.ndarray, marked_m: float) -> GroundPlane:
        """Fit the corners of a rectangle of unknown size, in order around it, and three marks.

        The second and third marks are each `marked_m` from the first, one along either side.
        """
        square = cls.from_points(corners_xy, np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]]))
        marks = _project(square.homography, marks_xy)
        squared_steps = (marks[1:] - marks[0]) ** 2
        shares = squared_steps / np.maximum(squared_steps.sum(1, keepdims=True), 1e-12)
        # Each marked step has a known length, which gives two linear equations in the squares of the two sides.
        if abs(np.linalg.det(shares)) > 0.5:
            squared_sides = np.linalg.solve(squared_steps, np.full(2, marked_m**2))
            if (squared_sides > 0).all():
                return cls(np.diag([*np.sqrt(squared_sides), 1.0]) @ square.homography)
        raise ValueError("from the first mark, the second must lie along one side and the third along the other")

    def rescaled(self, factors_xy: np.ndarray) -> GroundPlane:
        """The same ground, for a picture whose pixel coordinates are multiplied by these factors."""
        return GroundPlane(self.homography / [*factors_xy, 1.0], self.fit_error_m)

    def unproject(self, pixels_xy: np.ndarray) -> np.ndarray:
        """Places on the ground, however near the horizon; NaN above it."""
        return _project(self.homography, pixels_xy)

    def to_metres(self, pixels_xy: np.ndarray) -> np.ndarray:
        """Places on the ground; NaN at and above the horizon."""
        metres, depths = _project_with_depths(self.homography, pixels_xy)
        slopes = self.homography[:2, 1] - metres * self.homography[2, 1]
        return np.where(np.hypot(slopes[:, :1], slopes[:, 1:]) <= MAX_METRES_PER_PX * depths, metres, np.nan)

    def to_pixels(self, metres_xy: np.ndarray) -> np.ndarray:
        """Places in the picture; NaN behind the camera."""
        return _project(np.linalg.inv(self.homography), metres_xy)

    def metres_per_px(self, pixels_xy: np.ndarray) -> np.ndarray:
        """The ground that one step of a pixel covers at each point: sideways, and up or down."""
        metres, depths = _project_with_depths(self.homography, pixels_xy)
        slopes = self.homography[:2, :2] - metres[:, :, None] * self.homography[2, :2]
        return np.hypot(slopes[:, 0], slopes[:, 1]) / depths


def _project(homography: np.ndarray, points_xy: np.ndarray) -> np.ndarray:
    return _project_with_depths(homography, points_xy)[0]


def _project_with_depths(homography: np.ndarray, points_xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mapped = points_xy @ homography[:, :2].T + homography[:, 2]
    depths = mapped[:, 2:]
    return mapped[:, :2] / np.where(depths > 0, depths, np.nan), depths


def _spread_out(points_xy: np.ndarray) -> bool:
    """Whether some four points have no three nearly on a line, which is when they fix a homography."""
    centred = points_xy - points_xy.mean(0)
    _, spreads, axes = np.linalg.svd(centred, full_matrices=False)
    if spreads[1] <= 0.005 * spreads[0]:
        return False
    # Measured against the spread along each axis, since a long thin strip of road is a fine calibration.
    points = np.unique(centred @ axes.T / spreads * np.sqrt(len(centred)), axis=0)
    triples = np.array(list(combinations(range(len(points)), 3)))
    a, b, c = points[triples.T]
    wide = np.zeros((len(points),) * 3, bool)
    wide[*triples.T] = np.abs(cross(b - a, c - a)) > 0.05
    pairs = combinations(range(len(points)), 2)
    return any((wide[i, j, :, None] & wide[i, j] & wide[i] & wide[j]).any() for i, j in pairs)
