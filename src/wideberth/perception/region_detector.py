"""Finding the people in a frame, when and where the planner says."""

from collections.abc import Callable, Collection
from functools import partial

import numpy as np

from wideberth.core.detections import MAX_IOU, Detections
from wideberth.core.frame import Frame
from wideberth.core.region import Region
from wideberth.geometry.boxes import longest_sides, pairwise_iou
from wideberth.perception.detect.detector import Detector
from wideberth.perception.detect.mosaic import detect_in_regions
from wideberth.perception.roi.background import Background
from wideberth.perception.roi.cadence import Pace
from wideberth.perception.roi.motion import MotionDetector
from wideberth.perception.roi.planner import Look, Planner
from wideberth.perception.roi.scales import LARGEST_FOUND_PX
from wideberth.perception.track.tracker import Expected
from wideberth.site.scene import Scene

LEAST_PX = 24
"""In the detector's input. Anything smaller cannot be told from a person."""
DARK_LEVEL = 45
SURE_SCORE = 0.5
SAME_PERSON_IOU = 0.5
FOLLOWED_IOU = 0.6


class RegionDetector:
    def __init__(self, scene: Scene, detector: Detector, motion: MotionDetector, background: Background) -> None:
        self._detector, self._card, self._motion = detector, detector.card, motion
        self._new_planner = partial(Planner, scene, motion, background, detector.card)
        self._planner = self._new_planner()

    def find(
        self, frame: Frame, expect: Callable[[float], Expected], pace: Pace, awaited: Collection[int]
    ) -> tuple[Look, Detections] | None:
        look = self._planner.plan(frame, expect, pace, awaited)
        if look is None:
            return None
        try:
            return look, self._look(frame, look)
        except Exception:
            # A new planner scans the very next frame, so none passes for judged until the detector works again.
            self._planner = self._new_planner()
            raise

    def _look(self, frame: Frame, look: Look) -> Detections:
        people = self._in_regions(frame, look) if look.regions else Detections.empty()
        if look.turned:  # in a pass of their own, so that they move nobody else in the mosaic
            found, cut = self._detect(frame, look.turned, FOLLOWED_IOU)
            people = self._detector.merge(people + found[~cut], FOLLOWED_IOU)
        if look.scans and len(scanned := self._scan(frame, look.scans)):
            if self._planner.passes:
                scanned = scanned[~self._planner.passes.are_shown(scanned.xyxy, look.regions)]
            # A region shows its person at a better scale, so a scan only adds those whom no region found.
            people += scanned[pairwise_iou(scanned.xyxy, people.xyxy).max(1, initial=0.0) < SAME_PERSON_IOU]
        if self._card.max_iou < 1:
            people = self._detector.merge(people, self._card.max_iou)
        if len(people):
            people = people[longest_sides(people.xyxy) * self._planner.scales.native >= LEAST_PX]
            if look.is_survey:
                self._planner.scales.learn(people.heights_px[people.scores >= SURE_SCORE])
        return people

    def _detect(self, frame: Frame, regions: list[Region], max_iou: float) -> tuple[Detections, np.ndarray]:
        """People, and which of them a region's edge cuts."""
        is_dark = self._motion.brightness < DARK_LEVEL
        min_score, max_iou = self._card.min_score, min(max_iou, self._card.max_iou)
        found, cut, passes = detect_in_regions(
            self._detector, frame, regions, min_score, max_iou, is_dark=is_dark, people_only=True
        )
        if self._planner.passes:
            self._planner.passes.spend(passes, frame.time_s)
        return found, cut

    def _in_regions(self, frame: Frame, look: Look) -> Detections:
        found, cut = self._detect(frame, look.regions, FOLLOWED_IOU)
        if cut.any():
            # A box that a region's edge cuts is part of a neighbour, unless it is the expected person outgrowing it.
            expected = pairwise_iou(found.xyxy, look.expected_xyxy) > SAME_PERSON_IOU
            found = found[~cut | (expected & ~expected[~cut].any(0)).any(1)]
        return self._detector.merge(found, FOLLOWED_IOU) if look.regions[1:] else found

    def _scan(self, frame: Frame, scans: list[Region]) -> Detections:
        if not self._detector.card.preprocessing.takes_regions:
            return self._detector.detect(frame, None, self._card.min_score, people_only=True)
        if self._planner.passes:  # the tiles overlap, and each finds people of any size that it holds
            found, cut = self._detect(frame, scans, MAX_IOU)
            return self._detector.merge(found[~cut])
        working, everything = self._planner.scales.working, Detections.empty()
        for scan in scans:
            found, cut = self._detect(frame, [scan], MAX_IOU)
            # A coarser scan is only for those who are too large for the usual one.
            too_large = longest_sides(found.xyxy) * max(working, scans[0].scale) > LARGEST_FOUND_PX
            everything += found[~cut & (too_large | (scan.scale >= working))]
        return self._detector.merge(everything) if scans[1:] else everything
