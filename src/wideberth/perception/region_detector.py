"""Finding what is in a frame, when and where the planner says."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wideberth.core.detections import MAX_IOU, Detections
from wideberth.core.frame import Frame
from wideberth.core.region import Region
from wideberth.core.track import VEHICLE
from wideberth.geometry.boxes import pairwise_iou
from wideberth.perception.detect.detector import Detector
from wideberth.perception.detect.mosaic import detect_in_regions
from wideberth.perception.roi.motion import MotionDetector
from wideberth.perception.roi.planner import Look, Planner
from wideberth.perception.roi.scales import LARGEST_FOUND_PX
from wideberth.site.scene import Scene

MIN_SCORE = 0.15
"""Weaker boxes are not looked at. Those above it may carry a track on."""
LEAST_PX = 24
"""In the detector's input. Anything smaller cannot be told from a person."""
DARK_LEVEL = 45
SURE_SCORE = 0.5
SAME_PERSON_IOU = 0.5
FOLLOWED_IOU = 0.6


@dataclass(frozen=True)
class Finding:
    people: Detections
    vehicles: Detections | None
    """None unless they are wanted, and the whole picture was searched."""


class RegionDetector:
    def __init__(self, scene: Scene, detector: Detector, motion: MotionDetector) -> None:
        self._detector, self._motion, self._wants_vehicles = detector, motion, scene.wants_vehicles
        self._takes_regions = detector.card.preprocessing.takes_regions
        self._is_vehicle = np.array([name == VEHICLE for name in detector.card.classes])
        self._planner = Planner(scene, motion, detector.card.preprocessing)

    def find(self, frame: Frame, expect: Callable[[float], np.ndarray], *, hurry: bool) -> Finding | None:
        look = self._planner.plan(frame, expect, hurry=hurry)
        if look is None:
            return None
        people, vehicles = self._in_regions(frame, look) if look.regions else Detections.empty(), None
        if look.scans:
            found = self._scan(frame, look.scans)
            # A region shows its person at a better scale, so a scan only adds those whom no region found.
            scanned = self._people(found)
            people += scanned[pairwise_iou(scanned.xyxy, people.xyxy).max(1, initial=0.0) < SAME_PERSON_IOU]
            if self._wants_vehicles and look.is_full_scan:
                vehicles = found[self._is_vehicle[found.class_ids]]
        people = people[(people.xyxy[:, 2:] - people.xyxy[:, :2]).max(1) * self._planner.scales.native >= LEAST_PX]
        if look.scans:
            self._planner.scales.learn(people.heights_px[people.scores >= SURE_SCORE])
        return Finding(people, vehicles)

    def _detect(self, frame: Frame, regions: list[Region], max_iou: float) -> tuple[Detections, np.ndarray]:
        is_dark = self._motion.brightness < DARK_LEVEL
        found, cut, passes = detect_in_regions(self._detector, frame, regions, MIN_SCORE, max_iou, is_dark=is_dark)
        if self._planner.passes:
            self._planner.passes.spend(passes, frame.time_s)
        return found, cut

    def _people(self, found: Detections) -> Detections:
        return found[self._detector.is_person[found.class_ids]]

    def _in_regions(self, frame: Frame, look: Look) -> Detections:
        found, cut = self._detect(frame, look.regions, FOLLOWED_IOU)
        # A box that a region's edge cuts is part of a neighbour, unless it is the expected person outgrowing it.
        expected = pairwise_iou(found.xyxy, look.expected_xyxy) > SAME_PERSON_IOU
        wanted = ~cut | (expected & ~expected[~cut].any(0)).any(1)
        return self._detector.merge(self._people(found[wanted]), FOLLOWED_IOU)

    def _scan(self, frame: Frame, scans: list[Region]) -> Detections:
        if not self._takes_regions:
            return self._detector.detect(frame, None, MIN_SCORE)
        if self._planner.passes:  # the tiles overlap, and each finds people of any size that it holds
            found, cut = self._detect(frame, scans, MAX_IOU)
            return self._detector.merge(found[~cut])
        everything = Detections.empty()
        for scan in scans:
            found, cut = self._detect(frame, [scan], MAX_IOU)
            # A coarser scan is only for those who are too large for the first.
            sizes_px = (found.xyxy[:, 2:] - found.xyxy[:, :2]).max(1)
            everything += found[
                ~cut & ((scan.scale >= scans[0].scale) | (sizes_px * scans[0].scale > LARGEST_FOUND_PX))
            ]
        return self._detector.merge(everything) if scans[1:] else everything
