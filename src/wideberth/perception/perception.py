"""One camera's way from frames to tracks."""

import numpy as np

from wideberth.core.frame import Frame
from wideberth.core.observation import Observation
from wideberth.perception.detect.detector import Detector
from wideberth.perception.detection_filter import DetectionFilter
from wideberth.perception.region_detector import RegionDetector
from wideberth.perception.track.appearance import describe
from wideberth.perception.track.tracker import Tracker
from wideberth.site.scene import Scene


class Perception:
    def __init__(self, scene: Scene, detector: Detector, *, first_id: int = 1) -> None:
        """Tracks are numbered from `first_id`, so that a camera that is taken over uses no id twice."""
        self._tracker = Tracker(scene.size_px, detector.card.classes, first_id=first_id)
        self.reconfigure(scene, detector)

    def reconfigure(self, scene: Scene, detector: Detector) -> None:
        """Take other shapes or another model, for a picture of the same size. Tracks go on."""
        self._tracker.use_classes(detector.card.classes)
        self._regions = RegionDetector(scene, detector, self._tracker.settings.min_score)
        self._filter = DetectionFilter(scene)

    def observe(self, frame: Frame, *, hurry: bool = False) -> Observation:
        """Times must not go back. `hurry` asks for a look soon, as when a rule awaits confirmation."""
        finding = self._regions.find(frame, self._tracker.expect, hurry=hurry or self._tracker.is_unsure)
        if finding is None:
            tracks = self._tracker.tracks(frame.time_s)
        else:
            people = self._filter.unmasked(finding.people)
            to_rgb = np.tile(np.divide(finding.rgb.shape[1::-1], frame.size_px), 2)
            doubts = self._regions.doubts(people) + self._filter.is_absurd(people)
            tracks = self._tracker.update(people, frame.time_s, describe(finding.rgb, people.xyxy * to_rgb), doubts)
        return Observation(frame.time_s, self._filter.place(tracks), finding is not None, frame.time)

    def restart(self) -> None:
        """Drop everyone, as after a break in the video."""
        self._tracker.forget()
