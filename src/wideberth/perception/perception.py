"""One camera's way from frames to tracks."""

import itertools
from weakref import WeakSet

import numpy as np

from wideberth.core.frame import Frame
from wideberth.core.observation import Observation
from wideberth.perception.detect.detector import Detector
from wideberth.perception.detection_filter import DetectionFilter
from wideberth.perception.learning import Learner
from wideberth.perception.region_detector import Finding, RegionDetector
from wideberth.perception.roi.motion import MotionDetector
from wideberth.perception.second_look import bundled_second_look
from wideberth.perception.track.appearance import describe
from wideberth.perception.track.realness import bundled_fit
from wideberth.perception.track.tracker import SMALL_PX, Cues, Tracker
from wideberth.perception.track.tracklet import UNCHANGED_SHARE, Tracklet
from wideberth.perception.traffic.traffic import Traffic
from wideberth.perception.verification import Verification
from wideberth.site.scene import Scene


class Perception:
    def __init__(self, scene: Scene, detector: Detector, *, first_id: int = 1, learner: Learner | None = None) -> None:
        """Tracks are numbered from `first_id`, so that a camera that is taken over uses no id twice."""
        self._ids, classes = itertools.count(first_id), detector.card.classes
        self.people = Tracker(scene.size_px, classes, fitted=bundled_fit(), ids=self._ids)
        self._traffic: Traffic | None = None
        self._motion = MotionDetector(scene.size_px)
        self._verification, self._learner = Verification(self.people, self._motion), learner
        self._risen: WeakSet[Tracklet] = WeakSet()
        """Those who were taken for background, and have been taken out of it."""
        self.reconfigure(scene, detector)

    def reconfigure(self, scene: Scene, detector: Detector) -> None:
        """Take other shapes or another model, for a picture of the same size. Tracks go on."""
        classes = detector.card.classes
        self.people.use_classes(classes, int(detector.is_person.argmax()))
        self.people.calibration = detector.card.calibration
        self.people.small_px = min(scene.smallest_person_px or SMALL_PX, SMALL_PX)
        if scene.wants_vehicles and self._traffic:
            self._traffic.reconfigure(scene, detector)
        else:
            self._traffic = Traffic(scene, detector, self._ids) if scene.wants_vehicles else None
        self._regions, self._filter = RegionDetector(scene, detector, self._motion), DetectionFilter(scene)
        self._second_look = bundled_second_look() if detector.card.second_look else None

    def observe(self, frame: Frame, *, hurry: bool = False) -> Observation:
        """Times must not go back. `hurry` asks for a look soon, as when a rule awaits confirmation."""
        hurry = hurry or self.people.is_unsure
        finding = self._regions.find(frame, self.people.expect, hurry=hurry)
        if finding is not None:
            self._follow(finding, frame)
            self._learn_background(frame.time_s)
        tracks, looked = self.people.tracks(frame.time_s), finding is not None
        if self._traffic:
            # Vehicles keep their own pace. Their looks count as the rules' only while nobody would be judged unseen.
            looked |= self._traffic.look(frame, tracks, stirred=looked) and not tracks
            tracks += self._traffic.tracks(frame.time_s)
        return Observation(frame.time_s, self._filter.place(tracks), looked, frame.time)

    def restart(self) -> None:
        """Drop everyone, as after a break in the video."""
        self.people.forget()
        if self._traffic:
            self._traffic.forget()

    def _follow(self, finding: Finding, frame: Frame) -> None:
        people = self._filter.unmasked(finding.people)
        appearances = describe(frame, people.xyxy, self._motion.brightness)
        cues = Cues(appearances, self._motion.foreground_shares(people.xyxy), self._filter.is_absurd(people))

        def verify() -> bool:
            self._verification.hold_the_vanished()
            if self._second_look:
                self._verification.ask(self._second_look, frame)
            if self._learner:
                self._learner.review(self.people, frame)
            return self._second_look is not None

        self.people.update(people, frame.time_s, cues, verify)

    def _learn_background(self, time_s: float) -> None:
        in_front = []
        for tracklet in self.people.tracklets:
            if tracklet.id and tracklet.has_moved and tracklet not in self._risen:
                self._risen.add(tracklet)
                if tracklet.first.foreground < UNCHANGED_SHARE:
                    self._motion.forget(np.array([tracklet.first.xyxy]))
            if tracklet.is_plain or (tracklet.id and tracklet.has_moved):
                in_front.append(tracklet.last.xyxy)
        self._motion.learn(time_s, np.reshape(in_front, (-1, 4)))
