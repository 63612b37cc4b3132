"""Finding the people in a frame, when and where attention says."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wideberth.core.detections import MAX_IOU, Detections
from wideberth.core.frame import Frame
from wideberth.geometry.boxes import pairwise_iou, shares_within
from wideberth.perception.detect.detector import Detector
from wideberth.perception.detect.mosaic import detect_in_patches
from wideberth.perception.roi.planner import Look, Planner, Sweep
from wideberth.perception.roi.scales import LARGEST_FOUND_PX, WANTED_HEIGHT_PX
from wideberth.site.scene import Scene

PART_SHARE = 0.8
SURE_SCORE = 0.5
SAME_PERSON_IOU = 0.5
FOLLOWED_IOU = 0.601
SMALL_DOUBT, STILL_DOUBT, CORNER_DOUBT, SQUAT_DOUBT = 0.994, 0.15, 0.15, 0.15
MOVING_SHARE, CORNER_SHARE = 0.05, 0.04


@dataclass(frozen=True)
class Finding:
    people: Detections
    rgb: np.ndarray
    """The whole picture, perhaps shrunk."""


class RegionDetector:
    def __init__(self, scene: Scene, detector: Detector, min_score: float) -> None:
        self._detector, self._min_score, self._size_px = detector, min_score, np.array(scene.size_px)
        self._planner = Planner(scene, patches=detector.card.preprocessing.takes_regions)

    def find(self, frame: Frame, expect: Callable[[float], np.ndarray], *, hurry: bool) -> Finding | None:
        look = self._planner.plan(frame, expect, hurry=hurry)
        if look is None:
            return None
        finest = max((patch.scale for patch in look.patches), default=self._planner.scales.working)
        rgb = _pixels_for(frame, finest)
        people = self._in_patches(frame, rgb, look) if look.patches else Detections.empty()
        if look.sweep:
            swept = self._sweep(frame, look.sweep)
            # A patch shows its person at a better scale, so the sweep only adds those whom no patch found.
            people += swept[pairwise_iou(swept.xyxy, people.xyxy).max(1, initial=0.0) < SAME_PERSON_IOU]
            people = _without_parts(people, people[people.heights_px * look.sweep.scale > LARGEST_FOUND_PX])
            self._planner.scales.learn(people.heights_px[people.scores >= SURE_SCORE])
        return Finding(without_torsos(people), rgb)

    def doubts(self, people: Detections) -> np.ndarray:
        """What to take off each score before believing in a newcomer.

        Most false finds are tiny, never move, are wider than tall, or fill a corner, where nothing shows that they
        are not a close-up.
        """
        sizes_px = (people.xyxy[:, 2:] - people.xyxy[:, :2]).max(1) * self._planner.scales.finest
        small = (1 - sizes_px / WANTED_HEIGHT_PX).clip(0)
        still = (1 - self._planner.change.moving_shares(people.xyxy) / MOVING_SHARE).clip(0)
        gaps_px = np.minimum(people.xyxy[:, :2], self._size_px - people.xyxy[:, 2:])
        cornered = gaps_px.max(1) < CORNER_SHARE * people.heights_px
        squat = people.xyxy[:, 2] - people.xyxy[:, 0] > people.heights_px
        oddest = np.max([STILL_DOUBT * still, CORNER_DOUBT * cornered, SQUAT_DOUBT * squat], 0)
        return np.asarray(SMALL_DOUBT * small + oddest)

    def _in_patches(self, frame: Frame, rgb: np.ndarray, look: Look) -> Detections:
        found, cut = detect_in_patches(self._detector, rgb, frame.size_px, look.patches, self._min_score, FOLLOWED_IOU)
        # A box that a patch's edge cuts is part of a neighbour, unless it is the expected person outgrowing the patch.
        expected = pairwise_iou(found.xyxy, look.expected_xyxy) > SAME_PERSON_IOU
        wanted = ~cut | (expected & ~expected[~cut].any(0)).any(1)
        return self._detector.merge(found[wanted & self._detector.is_person[found.class_ids]], FOLLOWED_IOU)

    def _sweep(self, frame: Frame, sweep: Sweep) -> Detections:
        if sweep.part:
            rgb = _pixels_for(frame, sweep.scale)
            found, cut = detect_in_patches(self._detector, rgb, frame.size_px, [sweep.part], self._min_score, MAX_IOU)
            found = found[~cut]
        else:
            found = self._detector.detect(frame, sweep.scale, self._min_score)
        if sweep.coarse_scale:
            coarse = self._detector.detect(frame, sweep.coarse_scale, self._min_score)
            found = self._detector.merge(found + coarse[coarse.heights_px * sweep.scale > LARGEST_FOUND_PX])
        return found[self._detector.is_person[found.class_ids]]


def _pixels_for(frame: Frame, scale: float) -> np.ndarray:
    """The frame halved, which is quick, for as long as that leaves enough pixels for the scale."""
    return frame.rgb(frame.scaled_size_px(1.0 if scale > 0.55 else 0.5 if scale > 0.27 else 0.25))


def _without_parts(people: Detections, tall: Detections) -> Detections:
    """Seen too finely, someone near the camera falls into a head, a torso and legs, each weaker than the whole."""
    within = shares_within(people.xyxy, tall.xyxy) > PART_SHARE
    return people[np.asarray(~(within & (people.scores[:, None] < tall.scores)).any(1))]


def without_torsos(people: Detections) -> Detections:
    """The patch of someone far away magnifies whoever passes in front, whose upper half then looks like a person."""
    if len(people) < 2:
        return people
    xyxy = people.xyxy
    widths, heights = xyxy[:, 2] - xyxy[:, 0], people.heights_px
    # Someone beyond them, with their head as high in the picture, would be far narrower.
    squat = (heights[:, None] < 0.7 * heights) & (widths[:, None] > 0.45 * widths)
    level = np.abs(xyxy[:, 1:2] - xyxy[:, 1]) < 0.12 * heights
    return people[~(squat & level & (shares_within(xyxy, xyxy) > 0.7) & (people.scores > 0.4)).any(1)]
