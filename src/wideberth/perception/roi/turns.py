"""Who can sit a look out. Following people is most of what a camera costs, and one in doubt must not hurry all."""

import math
from collections.abc import Collection

import numpy as np

from wideberth.geometry.boxes import feet_xy, grown, intersections, longest_sides
from wideberth.perception.track.tracker import Expected
from wideberth.site.scene import Scene

NEAR_REST_S, FAR_REST_S = 0.125, 0.26
"""After a look at someone. The first spares them only the hurried looks, and the second every other one."""
NEAR_HEIGHTS, NEAR_S = 1.0, 3.0
"""Someone is near a rule within this many body heights, plus the way that they go in this time."""
BESIDE_HEIGHTS = 0.1


class Turns:
    def __init__(self, scene: Scene) -> None:
        self._ruled_xyxy = scene.ruled_boxes()

    def resting(self, expected: Expected, time_s: float, awaited: Collection[int]) -> np.ndarray:
        """Which of them need no look now. `awaited` holds the ids of which a rule wants one."""
        sought, xyxy = expected.tracklets, expected.xyxy
        since_s = np.array(
            [time_s - it.looked_s if it.is_steady and it.id not in awaited else math.inf for it in sought]
        )
        if not (since_s < FAR_REST_S).any():
            return np.zeros(len(sought), bool)
        reach_px = NEAR_HEIGHTS * longest_sides(xyxy) + NEAR_S * expected.speeds_px_s
        reached = np.tile(feet_xy(xyxy), 2) + reach_px[:, None] * (-1, -1, 1, 1)
        resting = since_s < np.where(intersections(reached, self._ruled_xyxy).any(1), NEAR_REST_S, FAR_REST_S)
        # Someone who is left out would leave their box to a neighbour's track.
        return np.asarray(resting & ~intersections(grown(xyxy, BESIDE_HEIGHTS), xyxy[~resting]).any(1))
