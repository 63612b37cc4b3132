"""One camera's way from frames to tracks."""

import itertools
from collections.abc import Collection
from weakref import WeakSet

import numpy as np

from wideberth.core.detections import Detections
from wideberth.core.frame import Frame
from wideberth.core.observation import Observation
from wideberth.core.track import WORKER
from wideberth.perception.detect.detector import Detector
from wideberth.perception.detection_filter import DetectionFilter
from wideberth.perception.holding import Holding
from wideberth.perception.learning import Learner
from wideberth.perception.region_detector import RegionDetector
from wideberth.perception.roi.background import Background
from wideberth.perception.roi.cadence import Pace
from wideberth.perception.roi.motion import MotionDetector
from wideberth.perception.roi.planner import Look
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
        self._background, self._learner = Background(self._motion), learner
        self._verification, self._holding = Verification(self.people), Holding(self.people, self._background)
        self._risen: WeakSet[Tracklet] = WeakSet()
        """Those who were taken for background, and have been taken out of it."""
        self._pace = Pace.USUAL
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
        self._regions = RegionDetector(scene, detector, self._motion, self._background)
        self._verification.wants_workers = any(WORKER in zone.allow for zone in scene.zones.values())
        self._filter = DetectionFilter(scene)
        self._second_look = bundled_second_look() if detector.card.second_look else None

    def observe(self, frame: Frame, awaited: Collection[int] = ()) -> Observation:
        """Times must not go back. `awaited` asks for a look at these ids soon, as when a rule wants confirmation."""
        found = self._regions.find(frame, self.people.expect, self._pace, awaited)
        if found is not None:
            self._follow(*found, frame)
            self._learn_background(frame.time_s)
            self._pace = (
                Pace.HURRIED if self.people.is_unsure else Pace.AT_REST if self.people.is_at_rest else Pace.USUAL
            )
        tracks, looked = self.people.tracks(frame.time_s), found is not None
        if self._traffic:
            # Vehicles keep their own pace. Their looks count as the rules' only while nobody would be judged unseen.
            stirred = looked or self._motion.is_stirred(frame.time_s)
            looked |= self._traffic.look(frame, tracks, stirred=stirred) and not tracks
            tracks += self._traffic.tracks(frame.time_s)
        return Observation(frame.time_s, self._filter.place(tracks), looked, frame.time)

    def restart(self) -> None:
        """Drop everyone, as after a break in the video."""
        self.people.forget()
        self._pace = Pace.USUAL
        if self._traffic:
            self._traffic.forget()

    def _follow(self, look: Look, found: Detections, frame: Frame) -> None:
        people = self._holding.unexplained(self._filter.unmasked(found))
        appearances = describe(frame, people.xyxy, self._motion.brightness)
        cues = Cues(appearances, self._background.foreground_shares(people.xyxy), self._filter.is_absurd(people))

        def verify() -> bool:
            self._holding.hold_the_vanished()
            if self._second_look:
                self._verification.ask(self._second_look, frame)
            if self._learner:
                self._learner.review(self.people, frame)
            return self._second_look is not None

        self.people.update(people, frame.time_s, cues, verify, look.resting)

    def _learn_background(self, time_s: float) -> None:
        confirmed = [it for it in self.people.tracklets if it.id]
        for tracklet in confirmed:
            if tracklet not in self._risen:
                self._risen.add(tracklet)
                if not tracklet.first.foreground >= UNCHANGED_SHARE:  # it is NaN at the first look
                    self._background.doubt(np.array([tracklet.first.xyxy]))
        in_front = [it.xyxy for it in confirmed if it.is_plain or it.has_moved]
        self._background.learn(time_s, in_front, [it.xyxy for it in confirmed])
