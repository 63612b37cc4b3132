"""One camera's way from frames to vehicles' tracks, and where the detector looks for them."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from wideberth.core.detections import MAX_IOU, Detections
from wideberth.core.frame import Frame
from wideberth.core.region import Region
from wideberth.core.track import VEHICLE, Box, Track
from wideberth.geometry.boxes import pairwise_iou
from wideberth.perception.detect.detector import Detector
from wideberth.perception.detect.mosaic import detect_in_regions
from wideberth.perception.detection_filter import DetectionFilter
from wideberth.perception.region_detector import DARK_LEVEL
from wideberth.perception.roi.cadence import INTERVAL_S, MIN_INTERVAL_S
from wideberth.perception.roi.regions import join
from wideberth.perception.traffic.foreground import Foreground
from wideberth.perception.traffic.tracker import VehicleTracker
from wideberth.perception.traffic.vehicle import Vehicle, around
from wideberth.site.scene import Scene

MIN_SCORE = 0.12
SHOWN_PX = (64.0, 88.0, 48.0)
"""How long a vehicle is in the detector's input. After a miss it is tried at the next."""
LEAST_SCALE, LARGEST_PX = 0.7, 150.0
"""A large blob may be several vehicles, so it keeps this much of the foreground's scale, up to that size."""
CONTEXT, MAX_ENLARGEMENT = 0.25, 5.0
TRUSTED_PX = 24
"""A smaller box loses score in proportion. Enlarged enough, a shoe looks like a car."""
SLOW_IOU = 0.5
AT_ONCE_PX = 40
"""A smaller blob is shown only once the flow has followed it."""
ALLOWANCE_PX_S = 350_000
"""In input pixels. A jam, rain or trees would otherwise be searched without rest."""
SCAN_AREA_PX, SCAN_EVERY_S = 512 * 352, 10.0
"""The whole picture is searched for those that never move."""


class Traffic:
    def __init__(self, scene: Scene, detector: Detector, ids: Iterator[int]) -> None:
        self._size_px, self._ids = scene.size_px, ids
        self.reconfigure(scene, detector)
        self.forget()

    def reconfigure(self, scene: Scene, detector: Detector) -> None:
        self._detector, self._filter = detector, DetectionFilter(scene)

    def forget(self) -> None:
        """Drop everything, as after a break in the video."""
        self._foreground, self._tracker = Foreground(self._size_px), VehicleTracker(self._size_px, self._ids)
        self._scanned_s, self._allowance_px = -math.inf, float(ALLOWANCE_PX_S)

    def look(self, frame: Frame, people: Sequence[Track], *, stirred: bool) -> bool:
        """Look if it is time to, and say whether it was. With no vehicle moving, that takes a `stirred` picture."""
        tracker, step_s = self._tracker, frame.time_s - self._tracker.time_s
        hurry = any(it.is_fast or it.born_s == tracker.time_s for it in tracker.vehicles)
        if step_s < (MIN_INTERVAL_S if hurry else INTERVAL_S - MIN_INTERVAL_S / 2):
            return False
        if not (stirred or hurry or (step_s >= INTERVAL_S and any(it.is_moving for it in tracker.vehicles))):
            return False
        self._allowance_px = min(self._allowance_px + ALLOWANCE_PX_S * step_s, ALLOWANCE_PX_S / 2)
        self._foreground.see(frame)
        people_xyxy = np.reshape([track.xyxy for track in people if track.is_probable and not track.riding], (-1, 4))
        tracker.carry(self._foreground, frame.time_s, people_xyxy)
        asked, regions = self._plan(frame.time_s)
        if regions:
            tracker.correct(*self._detect(frame, regions), asked)
        tracker.conclude()
        passing = np.array([it.is_moving for it in tracker.vehicles], bool)
        self._foreground.learn(step_s, tracker.boxes()[passing])
        return True

    def tracks(self, time_s: float) -> list[Track]:
        return self._tracker.tracks(time_s)

    def _plan(self, time_s: float) -> tuple[list[Vehicle], list[Region]]:
        """The large and the long overdue go first."""
        due = []
        for it, xyxy in zip(self._tracker.vehicles, self._tracker.boxes().tolist(), strict=True):
            lateness = min((time_s - it.asked_s) / _wait_s(it), 3)
            if lateness >= 1 and (it.steps or it.boxings or it.size_px * self._foreground.scale > AT_ONCE_PX):
                # A doubtful one may be a piece of a vehicle or one of several, and is shown each way in turn.
                whole = it.blob_xyxy if not it.is_probable and it.misses % 2 == 0 else None
                due.append((lateness * it.size_px, it, around(xyxy, whole or xyxy)))
        asked, regions = [], []
        for _, it, xyxy in sorted(due, key=lambda row: -row[0]):
            if self._allowance_px > 0:
                asked.append(it)
                regions.append(self._region(xyxy, SHOWN_PX[it.misses % len(SHOWN_PX)]))
                self._allowance_px -= regions[-1].input_area_px
        regions = join(regions)
        if time_s - self._scanned_s >= SCAN_EVERY_S:
            self._scanned_s = time_s
            regions.append(Region((0, 0, *self._size_px), min(math.sqrt(SCAN_AREA_PX / math.prod(self._size_px)), 1.5)))
        return asked, regions

    def _region(self, xyxy: Box, shown_px: float) -> Region:
        (x1, y1, x2, y2), (width, height) = xyxy, self._size_px
        size_px = max(x2 - x1, y2 - y1)
        scale = max(shown_px / size_px, min(LEAST_SCALE * self._foreground.scale, LARGEST_PX / size_px))
        room_px = CONTEXT * size_px
        box = max(x1 - room_px, 0), max(y1 - room_px, 0), min(x2 + room_px, width), min(y2 + room_px, height)
        return Region(box, min(scale, MAX_ENLARGEMENT))

    def _detect(self, frame: Frame, regions: list[Region]) -> tuple[Detections, Detections]:
        """The vehicles that were seen whole, and those that a region's edge cuts."""
        detector, spec = self._detector, self._detector.card.preprocessing
        if spec.fixed_size_px or not spec.takes_regions:
            self._allowance_px = -ALLOWANCE_PX_S * INTERVAL_S  # a pass costs the same, however little is in it
        if spec.takes_regions:
            is_dark = self._foreground.brightness < DARK_LEVEL
            found, cut, _ = detect_in_regions(detector, frame, regions, MIN_SCORE, MAX_IOU, is_dark=is_dark)
        else:
            found = detector.detect(frame, None, MIN_SCORE)
            cut = np.zeros(len(found), bool)
        is_vehicle = found.class_ids == detector.card.classes.index(VEHICLE)
        # Of a slow vehicle only the edges are foreground, so its box must not be cut down to that.
        slow = np.array([it.is_probable and not it.is_fast for it in self._tracker.vehicles], bool)
        is_slow = pairwise_iou(found.xyxy, self._tracker.boxes()[slow]).max(1, initial=0) > SLOW_IOU
        xyxy = np.where(is_slow[:, None], found.xyxy, self._foreground.tightened(found.xyxy))
        trust = np.minimum((xyxy[:, 2:] - xyxy[:, :2]).max(1) / TRUSTED_PX, 1)
        found = Detections(xyxy, found.scores * trust, found.class_ids)
        whole, parts = (self._filter.unmasked(detector.merge(found[is_vehicle & rows])) for rows in (~cut, cut))
        return whole, parts


def _wait_s(vehicle: Vehicle) -> float:
    if vehicle.is_covered or (not vehicle.has_changed and vehicle.boxings > 1):
        return math.inf
    if not vehicle.is_probable:
        return MIN_INTERVAL_S * 1.3 ** min(vehicle.misses + vehicle.boxings, 16)
    return min(0.1 + 0.4 * vehicle.outline_weight + 0.05 * vehicle.misses, 1.0)
