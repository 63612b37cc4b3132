"""When the detector looks, and at what: a region for each person who is followed, movement, and scans.

A model of one size gets the same regions, each small enough for its canvas, and its scans as tiles over a few looks.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from wideberth.core.card import ModelCard
from wideberth.core.frame import Frame
from wideberth.core.region import Region
from wideberth.geometry.boxes import areas, grown, intersections
from wideberth.perception.roi.background import Background
from wideberth.perception.roi.cadence import Cadence, Pace
from wideberth.perception.roi.motion import MotionDetector
from wideberth.perception.roi.passes import Passes
from wideberth.perception.roi.regions import around_people, fitted, input_area_px, join
from wideberth.perception.roi.scales import Scales
from wideberth.perception.roi.scans import Scans
from wideberth.perception.roi.search import MAX_REGIONS, MovementSearch
from wideberth.perception.roi.turned_views import TurnedViews
from wideberth.perception.track.tracker import Expected
from wideberth.perception.track.tracklet import Tracklet
from wideberth.site.scene import Scene

SCAN_EVERY_S = 0.8
"""With two hurried looks to confirm a find, that alarms within a second."""
SCAN_AT_LEAST_EVERY_S = 1.0
"""On a slow stream or an overloaded machine, where scans would otherwise take every look."""
REST_S = 0.125
"""After a look at someone who is steady, which spares them the hurried looks that others need."""
BESIDE_HEIGHTS = 0.1
CROWD_PX = 200_000
SUDDEN_SHARE = 0.5


@dataclass(frozen=True)
class Look:
    regions: list[Region] = field(default_factory=list)
    """Around people and movement."""
    expected_xyxy: np.ndarray = field(default_factory=lambda: np.zeros((0, 4)))
    scans: list[Region] = field(default_factory=list)
    is_survey: bool = False
    """Whether everyone on the rules' ground has now been looked for."""
    resting: frozenset[Tracklet] = frozenset()
    """Those whom it leaves out."""
    turned: list[Region] = field(default_factory=list)


class Planner:
    def __init__(self, scene: Scene, motion: MotionDetector, background: Background, card: ModelCard) -> None:
        """For a detector that takes whole pictures only, every look is a full scan."""
        spec = card.preprocessing
        self.scales = Scales(scene.size_px, scene.smallest_person_px, spec)
        self.passes = Passes(spec, scene.size_px) if spec.fixed_size_px else None
        if self.passes:
            self.scales.limit(self.passes.affordable(self.scales.finest))
        self._size_px, self._motion, self._background = scene.size_px, motion, background
        self._takes_regions, self._canvas_px = spec.takes_regions, spec.fixed_size_px
        self._search = MovementSearch(scene, self.scales, self.passes)
        self._scans, self._cadence = Scans(scene, motion, self.scales, self.passes), Cadence()
        self._scanned_s, self._was_sudden = -math.inf, False
        # On their side, animals and cars look like people, so only a model with a second look is shown turned views.
        turns = card.second_look and not spec.fixed_size_px
        self._turned_views = TurnedViews(scene.size_px, motion, background, self.scales) if turns else None

    def plan(
        self, frame: Frame, expect: Callable[[float], Expected], pace: Pace, awaited: Collection[int]
    ) -> Look | None:
        """How to look at this frame, if at all. `awaited` holds the ids at which a rule wants a look soon."""
        time_s, pace = frame.time_s, Pace.HURRIED if awaited else pace
        hurry = pace is Pace.HURRIED
        if (self.passes and not self.passes.allows(time_s)) or not self._cadence.takes(time_s, hurry=hurry):
            return None
        self._motion.see(frame)
        self._search.earn(self._cadence.step_s)
        stirred = self._motion.is_stirred(time_s)
        due = self._cadence.is_last_before(self._scanned_s + SCAN_EVERY_S, self._scanned_s + SCAN_AT_LEAST_EVERY_S)
        due &= not (self.passes and self.passes.is_in_round)
        self._scanned_s = time_s if due else self._scanned_s
        if pace is Pace.AT_REST and not (due or stirred or (self.passes and self.passes.is_in_round)):
            return None
        people = expect(time_s)
        expected = people.xyxy
        if not self._takes_regions:
            return Look(scans=[self._scans.whole(1.0)], is_survey=True) if due or stirred or len(expected) else None

        # A scan would find those who rest, and in a coarser box than their own region gives.
        may_rest = len(expected) and not due and not (self.passes and self.passes.is_in_round)
        resting = _resting(people, time_s, awaited) if may_rest else np.zeros(len(expected), bool)
        regions = self._around(people, ~resting)
        moved = np.zeros((0, 4))
        if due or (stirred and self._search.can_afford(alone=not len(expected))):
            followed = np.array([region.xyxy for region in regions + self._around(people, resting)])
            moved = self._motion.movement(followed, self._background.foreground if due else None)
        whole = self._is_sudden(moved)
        regions = join(regions, self._canvas_px) if len(regions) <= MAX_REGIONS else regions
        if regions and self._is_scan_cheaper(regions, expected):
            regions, whole = [], True

        scans = []
        if self.passes:
            if due:
                self.passes.begin_round(self._scans.choose(time_s, whole=False, due=True, stirred=stirred))
            scans = self.passes.next_scans(whole=whole)
        elif whole or due:
            scans = self._scans.choose(time_s, whole=whole, due=due, stirred=stirred)
            parts = None if whole else self._scans.changed_parts(frame, scans[0], expected, regions)
            if parts is not None:
                regions, scans = regions + parts, scans[1:]
        if len(moved) and self._search.can_afford(alone=False):
            regions += self._search.regions(moved, time_s, regions + scans[:1])
        if not (regions or scans or due):
            return None
        left_out = frozenset(() if whole else compress(people.tracklets, resting))
        turned = self._turned_views.regions(people, is_scan=due) if self._turned_views else []
        return Look(regions, expected, scans, due or whole, left_out, turned)

    def _around(self, people: Expected, chosen: np.ndarray) -> list[Region]:
        if not chosen.any():
            return []
        regions = around_people(people.xyxy[chosen], people.errors_px[chosen], self.scales, self._size_px)
        return [fitted(region, self._canvas_px) for region in regions] if self._canvas_px else regions

    def _is_scan_cheaper(self, regions: list[Region], expected_xyxy: np.ndarray) -> bool:
        """Than following everyone, as in a crowd or when either takes a pass. It must show them large enough."""
        if self.passes:
            return self.scales.suits(expected_xyxy, 0.7 * self.passes.whole.scale)
        is_crowd = input_area_px(regions) > max(1.5 * self._scans.whole(self.scales.working).input_area_px, CROWD_PX)
        return is_crowd and self.scales.suits(expected_xyxy, self.scales.working)

    def _is_sudden(self, moved_xyxy: np.ndarray) -> bool:
        """Whether most of the picture has just begun to change."""
        if not len(moved_xyxy):
            self._was_sudden &= not self._search.can_afford(alone=True)  # or else it was only not looked for
            return False
        most = bool(areas(moved_xyxy).sum() > SUDDEN_SHARE * math.prod(self._size_px))
        sudden, self._was_sudden = most and not self._was_sudden, most
        return sudden


def _resting(people: Expected, time_s: float, awaited: Collection[int]) -> np.ndarray:
    resting = np.array(
        [time_s - it.looked_s < REST_S and it.is_steady and it.id not in awaited for it in people.tracklets]
    )
    if resting.any():  # someone who is left out would leave their box to a neighbour's track
        resting &= ~intersections(grown(people.xyxy, BESIDE_HEIGHTS), people.xyxy[~resting]).any(1)
    return resting
