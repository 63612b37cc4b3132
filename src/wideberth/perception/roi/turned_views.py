"""Turned views, which show the detector those who lie as if they stood.

On end, a coat that was always there passes for a person with both networks, and so does a headlight's glare. So only
what is followed, or has come and settled, gets one.
"""

import numpy as np

from wideberth.core.region import Region
from wideberth.core.track import LYING_ASPECT
from wideberth.geometry.boxes import are_wider, areas, longest_sides, pairwise_iou
from wideberth.perception.roi.background import Background
from wideberth.perception.roi.motion import MotionDetector
from wideberth.perception.roi.regions import around_people
from wideberth.perception.roi.scales import Scales
from wideberth.perception.track.tracker import Expected

LEAST_SETTLED_PX, MAX_SETTLED = 48, 2
SETTLED_IOU = 0.8
"""Between two scans. What is far away and evenly lit hardly changes from one look to the next."""


class TurnedViews:
    def __init__(
        self, size_px: tuple[int, int], motion: MotionDetector, background: Background, scales: Scales
    ) -> None:
        self._size_px, self._motion, self._background, self._scales = size_px, motion, background, scales
        self._still_xyxy = np.zeros((0, 4))

    def regions(self, people: Expected, *, is_scan: bool) -> list[Region]:
        may_lie = [not it.is_fixture and (it.is_probable or not it.has_moved) for it in people.tracklets]
        xyxy = people.xyxy[may_lie][are_wider(people.xyxy[may_lie], LYING_ASPECT)]
        if is_scan:
            xyxy = np.vstack([xyxy, self._settled(people.xyxy[[it.is_probable for it in people.tracklets]])])
        regions = around_people(xyxy, np.zeros((len(xyxy), 2)), self._scales, self._size_px) if len(xyxy) else []
        return [turned for region in regions for turned in region.on_its_sides]

    def _settled(self, known_xyxy: np.ndarray) -> np.ndarray:
        """The largest wide things that are no background, and lie where they did at the last scan."""
        still = self._motion.still(self._background.foreground, known_xyxy)
        still = still[are_wider(still, LYING_ASPECT) & (longest_sides(still) >= LEAST_SETTLED_PX)]
        settled, self._still_xyxy = still[(pairwise_iou(still, self._still_xyxy) > SETTLED_IOU).any(1)], still
        return settled[np.argsort(-areas(settled))[:MAX_SETTLED]]
