"""What looks cost a model of one size: a whole pass for each canvas, however little is on it.

Such a model has a budget of passes a second. Ground is searched in tiles, a few at each look, and when people and
movement need more than is left, looks become rarer.
"""

import math
from collections import deque

import numpy as np

from wideberth.core.card import Preprocessing
from wideberth.core.region import Region
from wideberth.geometry.boxes import longest_sides, shares_within
from wideberth.perception.roi.cadence import INTERVAL_S
from wideberth.perception.roi.regions import fitted, tiles

SCAN_SHARE, FAR_SHARE, MOVEMENT_SHARE = 0.36, 0.05, 0.2
"""Of the budget. Following people has the rest."""
ROUND_LOOKS = 4
OVERLAP_SHARES, MAX_OVERLAP_PX = (0.22, 0.5), (88, 200)
"""Of a tile's sides. Whoever is taller than the overlap may be cut in every tile, and is left to a coarser level."""
LEVEL_STEP = 2.0
SHOWN_SHARE = 0.8
SLACK_S = 0.1
"""Time that may be made up for, since looks can only begin at a frame."""


class Passes:
    def __init__(self, spec: Preprocessing, size_px: tuple[int, int]) -> None:
        assert spec.fixed_size_px
        self.canvas_px, self._per_s = spec.fixed_size_px, spec.pass_budget_per_s
        self._least_px = spec.search_height_px
        self.whole = fitted(Region((0, 0, *size_px), math.inf), self.canvas_px)
        """The picture in one pass."""
        self.movement_px_s = MOVEMENT_SHARE * self._per_s * math.prod(self.canvas_px)
        self.far_tiles = math.ceil(FAR_SHARE * self._per_s)
        """How many tiles at the camera's own resolution a round can take along."""
        self._round_passes = SCAN_SHARE * self._per_s * ROUND_LOOKS * INTERVAL_S
        self._waiting: deque[Region] = deque()
        self._each_look = 0
        self._busy_until_s = -math.inf

    @property
    def is_in_round(self) -> bool:
        return bool(self._waiting)

    def allows(self, time_s: float) -> bool:
        return time_s >= self._busy_until_s

    def spend(self, count: int, time_s: float) -> None:
        self._busy_until_s = max(self._busy_until_s, time_s - SLACK_S) + count / self._per_s

    def affordable(self, scale: float) -> float:
        """The finest scale, up to this one, at which a round over the whole picture is within its share."""
        while scale > self.whole.scale and len(self.pyramid(Region(self.whole.xyxy, scale))) > self._round_passes:
            scale *= 0.95
        return max(scale, self.whole.scale)

    def tiles(self, area: Region) -> list[Region]:
        (width, height), (across, down) = self.canvas_px, OVERLAP_SHARES
        overlap_px = min(across * width, MAX_OVERLAP_PX[0]), min(down * height, MAX_OVERLAP_PX[1])
        return [fitted(tile, self.canvas_px) for tile in tiles(area, self.canvas_px, overlap_px)]

    def pyramid(self, area: Region) -> list[Region]:
        """Tiles that show all of anyone in the area: the whole picture first, and the finest last."""
        levels: list[Region] = []
        scale = area.scale
        while scale > 1.2 * self.whole.scale:
            levels = self.tiles(Region(self.whole.xyxy if levels else area.xyxy, scale)) + levels
            scale /= LEVEL_STEP
        return [self.whole, *levels]

    def are_shown(self, xyxy: np.ndarray, regions: list[Region]) -> np.ndarray:
        """Which boxes a region shows large enough. There, a tile's coarser opinion would only double people."""
        within = shares_within(xyxy, np.reshape([region.xyxy for region in regions], (-1, 4))) >= SHOWN_SHARE
        sizes_px = np.outer(longest_sides(xyxy), [region.scale for region in regions])
        return np.asarray((within & (sizes_px >= self._least_px)).any(1))

    def begin_round(self, scans: list[Region]) -> None:
        self._waiting.extend(scans)
        # The first comes at once, since until then nothing can be called clear.
        self._each_look = math.ceil(len(scans) / ROUND_LOOKS) if self._each_look else len(scans)

    def next_scans(self, *, whole: bool) -> list[Region]:
        """This look's part of the round. If the whole picture is among them, it comes first."""
        scans = [self._waiting.popleft() for _ in range(min(self._each_look, len(self._waiting)))]
        return [self.whole, *scans] if whole and self.whole not in scans else scans
