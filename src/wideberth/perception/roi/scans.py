"""Ground that is searched whatever moves on it: someone may be too dim or too slow to count as movement."""

import math

import numpy as np

from wideberth.core.frame import Frame
from wideberth.core.region import Region
from wideberth.geometry.boxes import grown, intersections, shares_within
from wideberth.perception.roi.motion import MotionDetector
from wideberth.perception.roi.passes import Passes
from wideberth.perception.roi.regions import around_area, around_movement, input_area_px, join, tiles
from wideberth.perception.roi.scales import LARGEST_FOUND_PX, Scales
from wideberth.site.scene import Scene

FINEST_AFTER_S, FINEST_EVERY_S = 1.5, 12.0
"""The wait doubles from the first to the second: whoever was there at the start has changed nothing."""
NEARLY_WHOLE_SHARE = 0.7
MAX_CHANGES = 40


class Scans:
    def __init__(self, scene: Scene, motion: MotionDetector, scales: Scales, passes: Passes | None) -> None:
        self._size_px, self._ruled_xyxy = scene.size_px, scene.ruled_xyxy()
        self._motion, self._scales, self._passes = motion, scales, passes
        self._finest_s, self._finest_wait_s = -math.inf, FINEST_AFTER_S / 2
        ground = around_area(self._ruled_xyxy, scales.native, scene.size_px)
        is_large = scales.finest < 0.8 * scales.native
        self._tiles = (passes.tiles if passes else tiles)(ground) if is_large else []
        self._tiles_seen = 0

    def whole(self, scale: float) -> Region:
        return Region((0, 0, *self._size_px), scale)

    def choose(self, time_s: float, *, whole: bool, due: bool, stirred: bool) -> list[Region]:
        """The rules' ground or the whole picture first, then a coarser level and far tiles if they are wanted."""
        # Someone too tall for the scale is too near to have come without any movement.
        scale, may_be_near = self._scales.working, stirred and (due or not whole)
        if is_finest := time_s >= self._finest_s + self._finest_wait_s:
            self._finest_s, scale, may_be_near = time_s, self._scales.finest, True
            self._finest_wait_s = min(2 * self._finest_wait_s, FINEST_EVERY_S)
        part = around_area(self._ruled_xyxy, scale, self._size_px)
        whole |= is_finest or part.input_area_px > NEARLY_WHOLE_SHARE * self.whole(scale).input_area_px
        scans = [self.whole(scale) if whole else part]
        if self._passes:
            scans = self._passes.pyramid(scans[0])
        elif may_be_near and scale * self._size_px[1] > 1.3 * LARGEST_FOUND_PX:
            scans.append(self.whole(self._scales.coarse))
        # Whoever comes later stands out from the background, so only the first round of tiles is in a hurry.
        if self._tiles and due and (is_finest or self._tiles_seen < len(self._tiles)):
            for _ in range(min(self._passes.far_tiles, len(self._tiles)) if self._passes else 1):
                scans.append(self._tiles[self._tiles_seen % len(self._tiles)])
                self._tiles_seen += 1
        return scans

    def changed_parts(
        self, frame: Frame, scan: Region, people_xyxy: np.ndarray, followed: list[Region]
    ) -> list[Region] | None:
        """Regions that show all that the scan just chosen would show anew, if they cost less than it."""
        changed = self._motion.faint_change(frame, grown(people_xyxy, 0.12))
        if changed is None or frame.time_s == self._finest_s or self._finest_wait_s <= FINEST_AFTER_S:
            return None
        if followed and len(changed):
            shown = shares_within(changed, np.array([region.xyxy for region in followed])).max(1)
            changed = changed[shown < 0.9]
        on_ground = intersections(changed, np.array([scan.xyxy]))[:, 0] > 0
        for wanted in (changed, changed[on_ground])[: 2 - on_ground.all()]:
            if len(wanted) <= MAX_CHANGES:
                regions = around_movement(wanted, self._scales, self._size_px) if len(wanted) else []
                # A large change may be many small ones.
                regions = join([Region(it.xyxy, max(it.scale, scan.scale)) for it in regions])
                if input_area_px(regions) < NEARLY_WHOLE_SHARE * scan.input_area_px:
                    return regions
        return None
