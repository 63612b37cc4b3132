"""One camera: frames in, views out. It holds no global state and does no I/O."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from wideberth.core.card import ModelCard
from wideberth.core.errors import InputError, suggest
from wideberth.core.event import ZoneState
from wideberth.core.frame import Frame
from wideberth.core.view import View
from wideberth.detect.detector import Detector
from wideberth.pipeline.finder import Finder
from wideberth.rules.admission import Admission
from wideberth.rules.rulebook import Rulebook
from wideberth.site.scene import Scene
from wideberth.site.schema import Camera
from wideberth.track.appearance import describe
from wideberth.track.tracker import Tracker


def check_model_fits(camera: Camera, card: ModelCard) -> None:
    if not card.people:
        raise InputError(
            f"the model '{card.name}' has no class of people among {card.classes}, so it would never alarm"
        )
    for name, zone in camera.zones.items():
        for label in set(zone.allow) - set(card.people):
            hint = suggest(label, card.people)
            raise InputError(f"zone '{name}' allows '{label}', which the model '{card.name}' does not know; {hint}")


class CameraPipeline:
    def __init__(self, name: str, camera: Camera, detector: Detector, size_px: tuple[int, int]) -> None:
        check_model_fits(camera, detector.card)
        self.name, self.scene = name, Scene.fit(camera, size_px)
        self._tracker = Tracker(size_px, detector.card.classes)
        self._finder = Finder(self.scene, detector, self._tracker.settings.min_score)
        self._admission, self._rules = Admission(self.scene), Rulebook(self.scene)
        self._zones: list[ZoneState] = self._rules.zones.states()

    def process(self, frame: Frame, disarmed: Collection[str] = ()) -> View:
        """Judge the next frame. Times must not go back."""
        if frame.size_px != self.scene.size_px:  # a stream may change its resolution on the way
            frame = replace(frame, size_px=self.scene.size_px)
        hurry = self._tracker.is_unsure or self._rules.zones.awaits_look
        finding = self._finder.find(frame, self._tracker.expect, hurry=hurry)
        rules, events = self._rules, []
        if finding is None:
            tracks = self._admission.place(self._tracker.tracks(frame.time_s))
        else:
            people = self._admission.unmasked(finding.people)
            appearances = describe(
                finding.rgb, people.xyxy * np.tile(np.divide(finding.rgb.shape[1::-1], frame.size_px), 2)
            )
            doubts = self._finder.doubts(people) + self._admission.is_absurd(people)
            tracks = self._tracker.update(people, frame.time_s, appearances, doubts)
            tracks = self._admission.place(tracks)
            raised = rules.update(tracks, frame.time_s, frame.time, disarmed)
            events = [replace(event, camera=self.name, time=frame.time) for event in raised]
            self._zones = rules.zones.states()
        return View(
            frame, tracks, events, self._zones, rules.lines.counts, rules.distances.close_m, finding is not None
        )

    def restart(self) -> None:
        """Call after a break in the video. Anyone who is in a zone then alarms afresh."""
        self._tracker.forget()
        self._rules.restart()
