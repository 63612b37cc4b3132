"""A camera above flat ground: what gives heights, where a ground plane gives only places."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wideberth.geometry.boxes import feet_xy
from wideberth.geometry.ground import GroundPlane

STATURE_M = 1.72
"""The mean of adult men and women, in shoes."""
SANE_STATURES_M = (0.8, 3.2)
"""A calibration by which most people fall outside this is wrong, whoever they are and wherever the camera hangs."""
BODY_DEPTH_M = 0.3
"""Seen from above, a box runs from the nearer foot to the back of the head, which is this much farther away."""
FOCAL_SPREAD = 0.7
"""The standard deviation of the logarithm of a lens's focal length, in lengths of the picture's longer side."""
MAX_ELEVATION = np.radians(60)
"""Seen from higher than this, a box says little of how tall someone is."""
MAX_WIDTH_SHARE, BORDER_PX = 0.9, 3


@dataclass(frozen=True, eq=False)
class Pinhole:
    matrix: np.ndarray
    """From metres (x, y, up, 1) to pixels, signed so that the third coordinate is positive in front."""

    @classmethod
    def from_pose(cls, focal_px: float, centre_xy: np.ndarray, tilt: float, roll: float, height_m: float) -> Pinhole:
        """Above the origin, facing along y, and tilted down. Angles are in radians."""
        forward = np.array([0, np.cos(tilt), -np.sin(tilt)])
        right, down = np.array([1.0, 0, 0]), np.array([0, -np.sin(tilt), -np.cos(tilt)])
        axes = np.array(
            [right * np.cos(roll) + down * np.sin(roll), down * np.cos(roll) - right * np.sin(roll), forward]
        )
        return cls(_intrinsics(focal_px, centre_xy) @ np.column_stack([axes, -height_m * axes[:, 2]]))

    @classmethod
    def from_ground(cls, ground: GroundPlane, size_px: tuple[int, int]) -> Pinhole:
        """The likeliest camera that sees the ground so. Places stay exactly the ground's; heights are estimates."""
        to_pixels = np.linalg.inv(ground.homography)
        spreads = np.linspace(-3, 3, 241)
        lenses = np.array(
            [_intrinsics(max(size_px) * np.exp(FOCAL_SPREAD * s), np.divide(size_px, 2)) for s in spreads]
        )
        # Through the right lens, the ground's two axes come out equally long and at right angles.
        axes = np.linalg.inv(lenses) @ to_pixels[:, :2]
        lengths = np.linalg.svd(axes, compute_uv=False)
        best = np.argmin((np.log(lengths[:, 0] / lengths[:, 1]) / 0.02) ** 2 + spreads**2)
        up = lenses[best] @ np.cross(*axes[best].T) / np.sqrt(lengths[best].prod())
        # The user's axes may be left-handed, and the camera is above the ground either way.
        up *= -np.sign(ground.homography[2] @ up)
        return cls(np.insert(to_pixels, 2, up, axis=1))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pinhole) and np.array_equal(self.matrix, other.matrix)

    @cached_property
    def ground(self) -> GroundPlane:
        return GroundPlane(np.linalg.inv(self.matrix[:, [0, 1, 3]]))

    @cached_property
    def position_m(self) -> np.ndarray:
        return np.asarray(-np.linalg.solve(self.matrix[:, :3], self.matrix[:, 3]))

    @property
    def height_m(self) -> float:
        return float(self.position_m[2])

    def looks_down_on(self, xyxy: np.ndarray) -> np.ndarray:
        """Whether each box is seen from too nearly overhead to show a height."""
        away_m = self.ground.unproject(feet_xy(xyxy)) - self.position_m[:2]
        return np.asarray(np.arctan2(self.height_m, np.hypot(*away_m.T)) > MAX_ELEVATION)

    def project(self, metres_xy: np.ndarray, up_m: float | np.ndarray = 0.0) -> np.ndarray:
        """Pixels of points above the ground, in an array of any shape; NaN behind the camera."""
        mapped = metres_xy @ self.matrix[:, :2].T + np.multiply.outer(up_m, self.matrix[:, 2]) + self.matrix[:, 3]
        return np.asarray(mapped[..., :2] / np.where(mapped[..., 2:] > 0, mapped[..., 2:], np.nan))

    def heights_m(self, metres_xy: np.ndarray, tops_y: np.ndarray) -> np.ndarray:
        """How tall something at each place must be to reach this row of the picture."""
        rows = self.matrix[1] - tops_y[:, None] * self.matrix[2]
        return np.asarray(-((rows[:, :2] * metres_xy).sum(1) + rows[:, 3]) / rows[:, 2])

    def stand(self, xyxy: np.ndarray, body_depth_m: float | np.ndarray = BODY_DEPTH_M) -> tuple[np.ndarray, np.ndarray]:
        """For boxes of upright people: the place under the middle of each, and that under the box's top."""
        feet = feet_xy(xyxy)
        # Away from the picture's middle people lean outwards, and a box is centred on the waist, not on the feet.
        waists = self.project(self.ground.unproject(feet), STATURE_M / 2)
        feet[:, 0] -= np.clip(waists[:, 0] - feet[:, 0], *np.outer([-0.5, 0.5], xyxy[:, 2] - xyxy[:, 0]))
        away = feet[:, 1:] * self.matrix[2, :2] - self.matrix[1, :2]
        half_step = away * body_depth_m / 2 / np.linalg.norm(away, axis=1, keepdims=True)
        middles = self.ground.unproject(feet) + half_step
        return middles, middles + half_step

    def statures_m(self, xyxy: np.ndarray) -> np.ndarray:
        """How tall the upright people in these boxes are; NaN above the horizon."""
        # The body's depth is in metres of a right calibration, and must not hide that this one is ten times too small.
        plain_m = np.abs(self.heights_m(self.ground.unproject(feet_xy(xyxy)), xyxy[:, 1]))
        depths_m = BODY_DEPTH_M * np.minimum(plain_m / STATURE_M, 1)[:, None]
        return np.abs(self.heights_m(self.stand(xyxy, depths_m)[1], xyxy[:, 1]))


def shows_stature(xyxy: Sequence[float], size_px: tuple[int, int]) -> bool:
    """Whether a person's box is upright, and wholly in the picture."""
    left, top, right, bottom = xyxy
    whole = min(left, top, size_px[0] - right, size_px[1] - bottom) > BORDER_PX
    return whole and right - left <= MAX_WIDTH_SHARE * (bottom - top)


def _intrinsics(focal_px: float, centre_xy: np.ndarray) -> np.ndarray:
    return np.array([[focal_px, 0, centre_xy[0]], [0, focal_px, centre_xy[1]], [0, 0, 1]])
