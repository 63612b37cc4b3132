"""Old against new, on pictures that the new model has not seen and under conditions that it may have forgotten."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from wideberth.core.frame import Frame
from wideberth.core.pictures import read_picture
from wideberth.geometry.boxes import pairwise_iou, shares_within
from wideberth.geometry.matching import match
from wideberth.perception.detect.detector import Detector
from wideberth.perception.roi.scales import Scales
from wideberth.workshop.data.dataset import Dataset

SURE_SCORE = 0.47
MIN_IOU = 0.5
MAX_MORE_FALSE_SHARE = 0.05
"""Of the people present. A model that boxes everything would find everyone."""


@dataclass(frozen=True)
class Condition:
    repaint: Callable[[np.ndarray], np.ndarray] = lambda rgb: rgb
    zoom: float = 1.0


AS_FILMED = Condition()
CONDITIONS = {
    "as filmed": AS_FILMED,
    "darkened": Condition(lambda rgb: cv2.convertScaleAbs(rgb, alpha=0.4)),
    "grey": Condition(lambda rgb: cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)),
    "people smaller": Condition(zoom=0.6),
    "people larger": Condition(zoom=1.6),
}


@dataclass(frozen=True)
class Tally:
    people: int
    found: int
    false: int

    def is_no_worse_than(self, old: Tally) -> bool:
        return self.found >= old.found and self.false <= old.false + MAX_MORE_FALSE_SHARE * self.people


def tally(detector: Detector, dataset: Dataset, condition: Condition = AS_FILMED) -> Tally:
    """At the scale of the runtime's finest sweep, and the score that confirms a track."""
    people = hits = false = 0
    for picture in dataset.pictures:
        frame = Frame.from_pixels(1, 0.0, condition.repaint(read_picture(picture.path)))
        found = detector.detect(frame, Scales(frame.size_px).finest * condition.zoom, SURE_SCORE)
        xyxy, real = found.xyxy[detector.is_person[found.class_ids]], picture.boxes_xyxy[~picture.ignored]
        spare = np.delete(xyxy, match(1 - pairwise_iou(xyxy, real), 1 - MIN_IOU)[0], axis=0)
        excused = (shares_within(spare, picture.boxes_xyxy[picture.ignored]) > MIN_IOU).any(1)
        people, hits, false = people + len(real), hits + len(xyxy) - len(spare), false + int((~excused).sum())
    return Tally(people, hits, false)
