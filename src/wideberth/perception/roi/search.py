"""Which movement is searched. Traffic, rain or trees would otherwise be searched without rest."""

import math

import numpy as np

from wideberth.core.region import Region
from wideberth.geometry.boxes import intersections
from wideberth.perception.roi.cadence import INTERVAL_S
from wideberth.perception.roi.passes import Passes
from wideberth.perception.roi.regions import around_area, around_movement, fitted, input_area_px, join
from wideberth.perception.roi.scales import Scales
from wideberth.site.scene import Scene

MOVEMENT_PX_S = 200_000
"""The allowance, in input pixels."""
LEAST_BATCH_S = 0.25
"""A pass has a cost of its own, so with nobody to follow, this much of the allowance is saved up for one."""
MAX_REGIONS = 40
TURN_CELLS = 48
"""Movement takes turns by place, on a grid this many cells across."""


class MovementSearch:
    def __init__(self, scene: Scene, scales: Scales, passes: Passes | None) -> None:
        self._size_px, self._scales = scene.size_px, scales
        self._canvas_px = passes.canvas_px if passes else None
        self._rate_px_s = passes.movement_px_s if passes else float(MOVEMENT_PX_S)
        # Passes take their time one after another, so little of it can be saved up.
        self._allowance_px = self._most_px = self._rate_px_s * (2 * INTERVAL_S if passes else 1.5)
        self._searched_s = np.full((TURN_CELLS, TURN_CELLS), -math.inf)
        self._near_rules = np.array([around_area(scene.ruled_xyxy(), 2.0, scene.size_px).xyxy])
        self._cells_per_px = TURN_CELLS / np.array(scene.size_px)

    def earn(self, step_s: float) -> None:
        self._allowance_px = min(self._allowance_px + self._rate_px_s * step_s, self._most_px)

    def can_afford(self, *, alone: bool) -> bool:
        return self._allowance_px > alone * LEAST_BATCH_S * self._rate_px_s

    def regions(self, moved_xyxy: np.ndarray, time_s: float, others: list[Region]) -> list[Region]:
        """Around movement that `others` do not show. What has waited longest near a rule goes first."""
        sides = moved_xyxy[:, 2:] - moved_xyxy[:, :2]
        cells = np.minimum(((moved_xyxy[:, :2] + sides / 2) * self._cells_per_px).astype(int), TURN_CELLS - 1)
        urgency = np.minimum(time_s - self._searched_s[cells[:, 1], cells[:, 0]], 10.0)
        urgency *= 1 + 3 * (intersections(moved_xyxy, self._near_rules)[:, 0] > 0)
        urgency *= 1 + (sides[:, 1] > sides[:, 0])  # as people are, and vehicles are not
        order = np.argsort(-urgency, kind="stable")[:MAX_REGIONS]
        chosen: list[Region] = []
        across, down = self._cells_per_px.tolist()
        for wanted in around_movement(moved_xyxy[order], self._scales, self._size_px):
            region = fitted(wanted, self._canvas_px) if self._canvas_px else wanted
            if self._allowance_px > 0 and not any(other.shows(region) for other in chosen + others):
                chosen.append(region)
                self._allowance_px -= region.input_area_px
                x1, y1, x2, y2 = region.xyxy
                self._searched_s[int(y1 * down) : int(y2 * down) + 1, int(x1 * across) : int(x2 * across) + 1] = time_s
        joined = join(chosen, self._canvas_px)
        self._allowance_px += input_area_px(chosen) - input_area_px(joined)
        return joined
