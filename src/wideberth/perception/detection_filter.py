"""Which detections are taken seriously, and where on the ground a track stands."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wideberth.core.detections import Detections
from wideberth.core.track import Track
from wideberth.geometry.boxes import feet_xy, longest_sides
from wideberth.geometry.ground import GroundPlane
from wideberth.geometry.polygons import Polygons
from wideberth.site.scene import Scene

PLAUSIBLE_SIZE_M = (0.3, 8.0)
"""Wide on purpose: a crawling child is small, and someone on scaffolding seems to stand far away and so looks huge."""
PERSON_M, LEAST_PERSON_PX = 1.75, 20


class DetectionFilter:
    def __init__(self, scene: Scene) -> None:
        self._ground, self._height_px = scene.ground, scene.size_px[1]
        self._judges_sizes = scene.ground is not None and _could_show_people(scene.ground, scene)
        self._masks = Polygons(scene.masks_xy, scene.size_px)

    def unmasked(self, found: Detections) -> Detections:
        return found[~self._masks.contain(feet_xy(found.xyxy))] if len(self._masks) else found

    def is_absurd(self, found: Detections) -> np.ndarray:
        """True where the longest side is absurd for the place on the ground, as of an insect on the lens."""
        if self._ground is None or not (self._judges_sizes and len(found)):
            return np.zeros(len(found), bool)
        feet = feet_xy(found.xyxy)
        sizes_m = longest_sides(found.xyxy) * self._ground.metres_per_px(feet).min(1)
        absurd = (sizes_m < PLAUSIBLE_SIZE_M[0]) | (sizes_m > PLAUSIBLE_SIZE_M[1])  # NaN above the horizon is neither
        return np.asarray(absurd & (feet[:, 1] < self._height_px - 1))

    def place(self, tracks: Sequence[Track]) -> list[Track]:
        """The tracks with their places in metres, where those can be known."""
        if self._ground is None or not tracks:
            return list(tracks)
        places = self._ground.to_metres(np.array([track.foot_xy for track in tracks])).tolist()
        return [
            track if track.feet_cut_off or math.isnan(x) else replace(track, metres=(x, y))
            for track, (x, y) in zip(tracks, places, strict=True)
        ]


def _could_show_people(ground: GroundPlane, scene: Scene) -> bool:
    """A calibration by which people would be specks or giants is wrong, and must silence nothing."""
    x1, y1, x2, y2 = scene.ruled_xyxy()
    height_px = PERSON_M / ground.metres_per_px(np.array([[(x1 + x2) / 2, (y1 + 2 * y2) / 3]])).min()
    return bool(LEAST_PERSON_PX < height_px < scene.size_px[1])
