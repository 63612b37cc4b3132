"""When the detector looks, and at what.

People who are being followed get a patch each. Movement elsewhere gets patches too, within an allowance. The rules'
area is swept at intervals regardless, and less often the whole picture: someone may be too dim or slow to count as
movement.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from wideberth.core.frame import Frame
from wideberth.core.region import Region
from wideberth.perception.roi.cadence import Cadence
from wideberth.perception.roi.motion import MotionDetector
from wideberth.perception.roi.regions import around_area, around_movement, around_people, input_area_px, join
from wideberth.perception.roi.scales import LARGEST_FOUND_PX, Scales
from wideberth.site.scene import Scene

SWEEP_EVERY_S = 0.8
"""With two hurried looks to confirm a find, that alarms within a second."""
SWEEP_AT_LEAST_EVERY_S = 1.0
"""On a slow stream or an overloaded machine, where sweeps would otherwise take every look."""
FINEST_EVERY_S = 4.0
MOVEMENT_SWEEPS_PER_S = 1.5
"""The allowance for movement, in whole pictures. Traffic, rain or trees would otherwise be searched without rest."""
MAX_PATCHES = 40
SUDDEN_SHARE = 0.5
NEARLY_WHOLE_SHARE = 0.7


@dataclass(frozen=True)
class Sweep:
    scale: float
    part: Region | None = None
    """If not the whole picture."""
    coarse_scale: float | None = None
    """Of a second sweep, for people too tall for the first."""


@dataclass(frozen=True)
class Look:
    patches: list[Region] = field(default_factory=list)
    expected_xyxy: np.ndarray = field(default_factory=lambda: np.zeros((0, 4)))
    sweep: Sweep | None = None


class Planner:
    def __init__(self, scene: Scene, *, patches: bool = True) -> None:
        """Without `patches`, as for a model that takes one size only, every look is a sweep."""
        self.scales, self.change = Scales(scene.size_px, scene.smallest_person_px), MotionDetector(scene.size_px)
        self._size_px, self._ruled_xyxy, self._patches = scene.size_px, scene.ruled_xyxy(), patches
        self._cadence = Cadence()
        self._swept_s = self._finest_s = -math.inf
        self._allowance = 1.0
        self._was_sudden = self._stirred = False

    def plan(self, frame: Frame, expect: Callable[[float], np.ndarray], *, hurry: bool) -> Look | None:
        """How to look at this frame, if at all. `expect` gives, for a time, the rows that `around_people` takes."""
        time_s = frame.time_s
        if not self._cadence.takes(time_s, hurry=hurry):
            return None
        self._allowance = min(self._allowance + MOVEMENT_SWEEPS_PER_S * self._cadence.step_s, 1.0)
        expected = expect(time_s)
        people = around_people(expected, self.scales.finest, self._size_px)
        moved = self.change.changes(frame, np.array([patch.xyxy for patch in people]).reshape(-1, 4))
        self._stirred |= bool(people or len(moved))
        whole = self._is_sudden(moved)
        due = self._cadence.is_last_before(self._swept_s + SWEEP_EVERY_S, self._swept_s + SWEEP_AT_LEAST_EVERY_S)
        if not self._patches:
            if not (due or self._stirred):
                return None
            self._swept_s, self._stirred = time_s, False
            return Look(sweep=Sweep(1.0))

        patches = join(people) if len(people) <= MAX_PATCHES else people
        if len(patches) > MAX_PATCHES or self._share_of_sweep(patches) > 1.5:
            patches, whole = [], True
        part = self._part_to_sweep(time_s) if due else None
        whole |= due and part is None
        if len(moved) and self._allowance > 0 and not whole:
            movement = self._search(moved)
            patches, whole = patches + movement, not movement
        sweep = self._sweep(time_s, None if whole else part) if whole or due else None
        return Look(patches, expected[:, :4], sweep) if patches or sweep else None

    def _is_sudden(self, moved_xyxy: np.ndarray) -> bool:
        """Whether most of the picture has just begun to change."""
        most = (moved_xyxy[:, 2:] - moved_xyxy[:, :2]).prod(1).sum() > SUDDEN_SHARE * math.prod(self._size_px)
        sudden, self._was_sudden = most and not self._was_sudden, most
        return bool(sudden)

    def _search(self, moved_xyxy: np.ndarray) -> list[Region]:
        """Patches around movement, paid for from the allowance. None at all where a sweep serves better."""
        working = self.scales.working
        patches = around_movement(moved_xyxy, working, self._size_px)
        patches = join(patches) if len(patches) <= MAX_PATCHES else patches
        share, tallest_px = self._share_of_sweep(patches), (moved_xyxy[:, 3] - moved_xyxy[:, 1]).max() * working
        if share > NEARLY_WHOLE_SHARE or len(patches) > MAX_PATCHES or tallest_px > LARGEST_FOUND_PX:
            patches, share = [], 1.0
        self._allowance -= share
        return patches

    def _part_to_sweep(self, time_s: float) -> Region | None:
        part = around_area(self._ruled_xyxy, self.scales.working, self._size_px)
        enough = time_s - self._finest_s < FINEST_EVERY_S and self._share_of_sweep([part]) < NEARLY_WHOLE_SHARE
        return part if enough else None

    def _sweep(self, time_s: float, part: Region | None) -> Sweep:
        # Someone too tall for the scale is too near to have come without any movement.
        scale, may_be_near = self.scales.working, self._stirred
        if time_s - self._finest_s >= FINEST_EVERY_S:
            self._finest_s, scale, may_be_near = time_s, self.scales.finest, True
        self._swept_s, self._stirred = time_s, False
        too_fine = scale * self._size_px[1] > 1.3 * LARGEST_FOUND_PX
        return Sweep(scale, part, self.scales.coarse if too_fine and may_be_near else None)

    def _share_of_sweep(self, patches: list[Region]) -> float:
        return input_area_px(patches) / (math.prod(self._size_px) * self.scales.working**2)
