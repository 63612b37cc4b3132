"""The scale at which the whole of a camera's picture is searched for newcomers.

Cost grows with the square of the scale, so the working scale follows the smaller people in that camera. People too
small to be found cannot say so: it starts at the finest scale, and the planner goes back to that now and then.
"""

import math
from collections import deque

import numpy as np

from wideberth.core.card import Preprocessing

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
    def __init__(
        self, size_px: tuple[int, int], smallest_person_px: float | None = None, spec: Preprocessing | None = None
    ) -> None:
        spec = spec or Preprocessing()
        self.search_height_px, self.follow_height_px = spec.search_height_px, spec.follow_height_px
        area_px = size_px[0] * size_px[1]
        self.finest = min(1.0, FINEST_SIDE_PX / max(size_px), math.sqrt(FINEST_AREA_PX / area_px))
        self.native = 1.0
        """At which parts of the picture are searched for far people."""
        if smallest_person_px:
            self.finest = min(self.search_height_px / smallest_person_px, 3.0, math.sqrt(MAX_AREA_PX / area_px))
            self.native = max(self.finest, 1.0)
        self.coarse = min(COARSE_SIDE_PX / min(size_px), self.finest)
        self.working = self.finest
        self._fixed = smallest_person_px is not None
        self._heights_px: deque[float] = deque(maxlen=MEMORY_SIGHTINGS)

    def limit(self, finest: float) -> None:
        """Search the whole picture at this scale at most."""
        self.finest = self.working = finest
        self.native = max(self.native, finest)

    def suits(self, xyxy: np.ndarray, scale: float) -> bool:
        """Whether a full scan at this scale shows nearly all of these people large enough."""
        small = (xyxy[:, 3] - xyxy[:, 1]) * scale < 0.7 * self.search_height_px
        return bool(small.sum() <= len(small) * SMALL_PERCENTILE / 100)

    def learn(self, heights_px: np.ndarray) -> None:
        """Note the heights of the people in view at a scan."""
        self._heights_px.extend(heights_px.tolist())
        if self._fixed or not len(heights_px) or len(self._heights_px) < MIN_SIGHTINGS:
            return
        small_px = np.percentile(self._heights_px, SMALL_PERCENTILE)
        # Never under a third of the finest scale: after a day of callers at the door, someone may stand at the gate.
        wanted = max(self.search_height_px / small_px, self.finest / 3)
        if not 0.85 < self.working / wanted < 1.1 * STEP:
            rung = self.finest / STEP ** max(0, math.floor(math.log(self.finest / wanted, STEP) + 0.25))
            self.working = max(rung, self.working / STEP**2)  # down by degrees: the first few people may all be near
