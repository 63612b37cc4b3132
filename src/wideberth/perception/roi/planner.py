"""When the detector looks, and at what.

People who are being followed get a region each. Movement elsewhere gets regions too, within an allowance. The rules'
ground is scanned at intervals regardless, and less often the whole picture: someone may be too dim or slow to count as
movement. In a large picture that ground is also gone over tile by tile, at the camera's own resolution.

A model of one size gets the same regions, each small enough for its canvas, and its scans as tiles over a few looks.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from wideberth.core.card import Preprocessing
from wideberth.core.frame import Frame
from wideberth.core.region import Region
from wideberth.geometry.boxes import intersections
from wideberth.perception.roi.cadence import INTERVAL_S, Cadence
from wideberth.perception.roi.motion import MotionDetector
from wideberth.perception.roi.passes import Passes
from wideberth.perception.roi.regions import (
    around_area,
    around_movement,
    around_people,
    fitted,
    input_area_px,
    join,
    tiles,
)
from wideberth.perception.roi.scales import LARGEST_FOUND_PX, Scales
from wideberth.site.scene import Scene

SCAN_EVERY_S = 0.8
"""With two hurried looks to confirm a find, that alarms within a second."""
SCAN_AT_LEAST_EVERY_S = 1.0
"""On a slow stream or an overloaded machine, where scans would otherwise take every look."""
FINEST_EVERY_S = 4.0
MOVEMENT_PX_S = 300_000
"""The allowance for movement, in input pixels. Traffic, rain or trees would otherwise be searched without rest."""
MAX_REGIONS = 40
MAX_FOLLOWING_PX = 400_000
SUDDEN_SHARE = 0.5
NEARLY_WHOLE_SHARE = 0.7
TURN_CELLS = 48
"""Movement takes turns by place, on a grid this many cells across."""
TRAFFIC_AREA_PX = 512 * 352


@dataclass(frozen=True)
class Look:
    regions: list[Region] = field(default_factory=list)
    """Around people and movement."""
    expected_xyxy: np.ndarray = field(default_factory=lambda: np.zeros((0, 4)))
    scans: list[Region] = field(default_factory=list)
    """Ground that is searched whatever happens on it."""
    is_full_scan: bool = False
    """Whether the first of those is the whole picture."""


class Planner:
    def __init__(self, scene: Scene, motion: MotionDetector, spec: Preprocessing, *, traffic: bool = False) -> None:
        """For a detector that takes whole pictures only, every look is a full scan.

        With `traffic`, so is every look at which something moves: vehicles are too fast to be followed by regions.
        """
        self.scales = Scales(scene.size_px, scene.smallest_person_px, spec)
        self.passes = passes = Passes(spec, scene.size_px) if spec.fixed_size_px else None
        if passes:
            self.scales.limit(passes.affordable(self.scales.finest))
        self._size_px, self._ruled_xyxy, self._motion = scene.size_px, scene.ruled_xyxy(), motion
        self._takes_regions, self._canvas_px = spec.takes_regions, spec.fixed_size_px
        self._traffic_scale = min(math.sqrt(TRAFFIC_AREA_PX / math.prod(scene.size_px)), 1.5) if traffic else 0.0
        self._cadence = Cadence()
        self._scanned_s = self._finest_s = -math.inf
        self._movement_px_s = passes.movement_px_s if passes else float(MOVEMENT_PX_S)
        # Passes take their time one after another, so little of it can be saved up.
        self._allowance_px = self._most_px = self._movement_px_s * (2 * INTERVAL_S if passes else 1.0)
        self._searched_s = np.full((TURN_CELLS, TURN_CELLS), -math.inf)
        self._was_sudden = self._stirred = False
        self._near_rules = np.array([around_area(self._ruled_xyxy, 2.0, scene.size_px).xyxy])
        is_large = self.scales.finest < 0.8 * self.scales.native
        ground = around_area(self._ruled_xyxy, self.scales.native, scene.size_px)
        self._tiles = (passes.tiles if passes else tiles)(ground) if is_large else []
        self._tiles_seen = 0

    def plan(self, frame: Frame, expect: Callable[[float], np.ndarray], *, hurry: bool) -> Look | None:
        """How to look at this frame, if at all. `expect` gives, for a time, the rows that `around_people` takes."""
        time_s = frame.time_s
        if (self.passes and not self.passes.allows(time_s)) or not self._cadence.takes(time_s, hurry=hurry):
            return None
        self._motion.see(frame)
        self._allowance_px = min(self._allowance_px + self._movement_px_s * self._cadence.step_s, self._most_px)
        due = self._cadence.is_last_before(self._scanned_s + SCAN_EVERY_S, self._scanned_s + SCAN_AT_LEAST_EVERY_S)
        expected = expect(time_s)
        regions = self._fitted(around_people(expected, self.scales, self._size_px))
        moved = self._motion.movement(np.array([it.xyxy for it in regions]).reshape(-1, 4), resting_too=due)
        self._stirred |= bool(regions or len(moved))
        if not self._takes_regions:
            if not (due or self._stirred):
                return None
            self._scanned_s, self._stirred = time_s, False
            return Look(scans=[self._whole(1.0)], is_full_scan=True)

        whole = self._is_sudden(moved) or bool(self._traffic_scale and (due or self._stirred))
        regions = join(regions, self._canvas_px) if len(regions) <= MAX_REGIONS else regions
        if regions and self._is_scan_cheaper(regions, expected):
            regions, whole = [], True
        if self.passes:
            scans, whole = self._scans_in_turn(self.passes, time_s, whole=whole, due=due)
        else:
            scans, whole = self._scans(time_s, whole=whole, due=due) if whole or due else ([], False)
        if len(moved) and self._allowance_px > 0:
            regions += self._search(moved, time_s, scans[0] if scans else None)
        return Look(regions, expected[:, :4], scans, whole) if regions or scans else None

    @property
    def _scan_px(self) -> float:
        return self._whole(self.scales.working).input_area_px

    def _whole(self, scale: float) -> Region:
        return Region((0, 0, *self._size_px), scale)

    def _fitted(self, regions: list[Region]) -> list[Region]:
        return [fitted(region, self._canvas_px) for region in regions] if self._canvas_px else regions

    def _is_scan_cheaper(self, regions: list[Region], expected_xyxy: np.ndarray) -> bool:
        """Than following everyone, as in a crowd or when either takes a pass. It must show them large enough."""
        if self.passes:
            return self.scales.suits(expected_xyxy, 0.7 * self.passes.whole.scale)
        is_crowd = input_area_px(regions) > max(1.5 * self._scan_px, MAX_FOLLOWING_PX / 2)
        return is_crowd and self.scales.suits(expected_xyxy, self.scales.working)

    def _is_sudden(self, moved_xyxy: np.ndarray) -> bool:
        """Whether most of the picture has just begun to change."""
        most = (moved_xyxy[:, 2:] - moved_xyxy[:, :2]).prod(1).sum() > SUDDEN_SHARE * math.prod(self._size_px)
        sudden, self._was_sudden = most and not self._was_sudden, most
        return bool(sudden)

    def _search(self, moved_xyxy: np.ndarray, time_s: float, scan: Region | None) -> list[Region]:
        """Regions around movement, paid for from the allowance. What has waited longest near a rule goes first."""
        cells = ((moved_xyxy[:, :2] + moved_xyxy[:, 2:]) / 2 / self._size_px * TURN_CELLS).astype(int)
        cells = cells.clip(0, TURN_CELLS - 1)
        sides = moved_xyxy[:, 2:] - moved_xyxy[:, :2]
        urgency = np.minimum(time_s - self._searched_s[cells[:, 1], cells[:, 0]], 10.0)
        urgency *= np.where(intersections(moved_xyxy, self._near_rules)[:, 0] > 0, 4, 1)
        urgency *= np.where(sides[:, 1] > sides[:, 0], 2, 1)  # as people are, and vehicles are not
        order = np.argsort(-urgency, kind="stable")[:MAX_REGIONS]
        chosen: list[Region] = []
        for region in self._fitted(around_movement(moved_xyxy[order], self.scales, self._size_px)):
            if self._allowance_px > 0 and not any(other.shows(region) for other in [*chosen, *filter(None, [scan])]):
                chosen.append(region)
                self._allowance_px -= region.input_area_px
                x1, y1, x2, y2 = (np.divide(region.xyxy, self._size_px * 2) * TURN_CELLS).astype(int).tolist()
                self._searched_s[y1 : y2 + 1, x1 : x2 + 1] = time_s
        joined = join(chosen, self._canvas_px)
        self._allowance_px += input_area_px(chosen) - input_area_px(joined)
        return joined

    def _scans_in_turn(self, passes: Passes, time_s: float, *, whole: bool, due: bool) -> tuple[list[Region], bool]:
        if due and not passes.is_in_round:
            passes.begin_round(self._scans(time_s, whole=False, due=True)[0])
        scans, self._stirred = passes.next_scans(whole=whole), False
        return scans, passes.whole in scans

    def _scans(self, time_s: float, *, whole: bool, due: bool) -> tuple[list[Region], bool]:
        # Someone too tall for the scale is too near to have come without any movement.
        scale = max(self.scales.working, 0.0 if self.passes else self._traffic_scale)
        may_be_near = self._stirred and (due or not whole)
        is_finest = time_s - self._finest_s >= FINEST_EVERY_S
        if is_finest:
            self._finest_s, scale, may_be_near = time_s, max(scale, self.scales.finest), True
        part = around_area(self._ruled_xyxy, scale, self._size_px)
        whole |= is_finest or part.input_area_px > NEARLY_WHOLE_SHARE * self._scan_px
        scans = [self._whole(scale) if whole else part]
        if self.passes:
            scans = self.passes.pyramid(scans[0])
        elif may_be_near and scale * self._size_px[1] > 1.3 * LARGEST_FOUND_PX:
            scans.append(self._whole(self.scales.coarse))
        # Whoever comes later stands out from the background, so only the first round of tiles is in a hurry.
        if self._tiles and due and (is_finest or self._tiles_seen < len(self._tiles)):
            for _ in range(min(self.passes.far_tiles, len(self._tiles)) if self.passes else 1):
                scans.append(self._tiles[self._tiles_seen % len(self._tiles)])
                self._tiles_seen += 1
        self._scanned_s, self._stirred = time_s if due else self._scanned_s, False
        return scans, whole
