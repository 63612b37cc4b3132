"""A calibration that makes the people in the picture absurdly tall or small."""

import math
from collections import deque
from statistics import median

import numpy as np

from wideberth.core.event import Event
from wideberth.core.observation import Observation
from wideberth.core.result import Judgement
from wideberth.core.track import Point
from wideberth.geometry.pinhole import SANE_STATURES_M, Pinhole, shows_stature
from wideberth.rules.rule import Renames
from wideberth.site.scene import Scene

MEASUREMENTS_EACH, MIN_MEASUREMENTS, MAX_MEASUREMENTS = 3, 6, 30
"""So it takes two people at least: one may be a toddler, or on a scaffold."""
ABSURD_SHARE = 0.8


class StatureRule:
    """Measures people each time that they have moved by their own height, which no post or insect on the lens does."""

    def __init__(self) -> None:
        self._camera: Pinhole | None = None
        self._statures_m: deque[float] = deque(maxlen=MAX_MEASUREMENTS)
        self._measured: dict[int, tuple[Point, int]] = {}
        self._told = False

    def configure(self, scene: Scene, renames: Renames) -> Judgement:
        if scene.pinhole != self._camera:
            self._statures_m.clear()
            self._measured, self._told = {}, False
        self._camera, self._size_px = scene.pinhole, scene.size_px
        return Judgement()

    def update(self, seen: Observation) -> Judgement:
        if self._camera is None or self._told:
            return Judgement()
        people, due = seen.people, []
        self._measured = {track.id: self._measured.get(track.id, (track.foot_xy, 0)) for track in people}
        for track in people:
            foot_xy, count = self._measured[track.id]
            moved = count < MEASUREMENTS_EACH and math.dist(foot_xy, track.foot_xy) >= track.height_px
            if moved and not (track.unseen_s or track.riding) and shows_stature(track.xyxy, self._size_px):
                self._measured[track.id] = track.foot_xy, count + 1
                due.append(track.xyxy)
        if not due:
            return Judgement()
        boxes = np.array(due)[~self._camera.looks_down_on(np.array(due))]
        self._statures_m.extend(math.inf if math.isnan(m) else m for m in self._camera.statures_m(boxes).tolist())
        absurd = [m for m in self._statures_m if not SANE_STATURES_M[0] <= m <= SANE_STATURES_M[1]]
        self._told = len(absurd) >= max(MIN_MEASUREMENTS, ABSURD_SHARE * len(self._statures_m))
        if not self._told:
            return Judgement()
        stature_m = median(absurd)
        reason = (
            f"people would be {stature_m:.2g} m tall" if stature_m < 100 else "people would be giants, or in the sky"
        )
        return Judgement(events=[Event(kind="calibration_fault", time_s=seen.time_s, reason=reason)])
