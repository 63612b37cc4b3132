"""The scale at which the whole of a camera's picture is searched for newcomers.

Cost grows with the square of the scale, so the working scale follows the smaller people in that camera. People too
small to be found cannot say so: it starts at the finest scale, and the planner goes back to that now and then.
"""

import math
from collections import deque

import numpy as np

WANTED_HEIGHT_PX = 36.0
"""Of the smaller people, in the detector's input."""
LARGEST_FOUND_PX = 200.0
FINEST_SIDE_PX, FINEST_AREA_PX = 768, 768 * 576
MAX_AREA_PX = 3840 * 2160
COARSE_SIDE_PX = 160
STEP = 2 ** (1 / 3)
"""Scales come from a ladder, because some engines prepare themselves anew for each size."""
SMALL_PERCENTILE = 10
MIN_SIGHTINGS = 5
MEMORY_SIGHTINGS = 200


class Scales:
    def __init__(self, size_px: tuple[int, int], smallest_person_px: float | None = None) -> None:
        area_px = size_px[0] * size_px[1]
        self.finest = min(1.0, FINEST_SIDE_PX / max(size_px), math.sqrt(FINEST_AREA_PX / area_px))
        self.native = 1.0
        """At which parts of the picture are searched for far people."""
        if smallest_person_px:
            self.finest = min(WANTED_HEIGHT_PX / smallest_person_px, 3.0, math.sqrt(MAX_AREA_PX / area_px))
            self.native = max(self.finest, 1.0)
        self.coarse = min(COARSE_SIDE_PX / min(size_px), self.finest)
        self.working = self.finest
        self._fixed = smallest_person_px is not None
        self._heights_px: deque[float] = deque(maxlen=MEMORY_SIGHTINGS)

    def suits(self, xyxy: np.ndarray) -> bool:
        """Whether a full scan shows nearly all of these people large enough."""
        small = (xyxy[:, 3] - xyxy[:, 1]) * self.working < 0.7 * WANTED_HEIGHT_PX
        return bool(small.sum() <= len(small) * SMALL_PERCENTILE / 100)

    def learn(self, heights_px: np.ndarray) -> None:
        """Note the heights of the people in view at a scan."""
        self._heights_px.extend(heights_px.tolist())
        if self._fixed or not len(heights_px) or len(self._heights_px) < MIN_SIGHTINGS:
            return
        small_px = np.percentile(self._heights_px, SMALL_PERCENTILE)
        # Never under a third of the finest scale: after a day of callers at the door, someone may stand at the gate.
        wanted = max(WANTED_HEIGHT_PX / small_px, self.finest / 3)
        if not 0.85 < self.working / wanted < 1.1 * STEP:
            rung = self.finest / STEP ** max(0, math.floor(math.log(self.finest / wanted, STEP) + 0.25))
            self.working = max(rung, self.working / STEP**2)  # down by degrees: the first few people may all be near
