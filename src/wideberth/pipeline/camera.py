"""One camera: frames in, views out. It holds no global state and does no I/O."""

from collections.abc import Collection
from dataclasses import replace

from wideberth.core.card import ModelCard
from wideberth.core.errors import InputError, suggest
from wideberth.core.event import ZoneState
from wideberth.core.frame import Frame
from wideberth.core.result import FrameResult
from wideberth.perception.detect.detector import Detector
from wideberth.perception.perception import Perception
from wideberth.rules.rulebook import Rulebook
from wideberth.site.camera import Camera
from wideberth.site.scene import Scene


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
        self._perception, self._rules = Perception(self.scene, detector), Rulebook(self.scene)
        self._zones: list[ZoneState] = self._rules.zones.states()

    def process(self, frame: Frame, disarmed: Collection[str] = ()) -> FrameResult:
        """Judge the next frame. Times must not go back."""
        if frame.size_px != self.scene.size_px:  # a stream may change its resolution on the way
            frame = replace(frame, size_px=self.scene.size_px)
        seen = self._perception.observe(frame, hurry=self._rules.zones.awaits_look)
        rules, events, tracks = self._rules, [], list(seen.tracks)
        if seen.looked:
            raised = rules.update(tracks, frame.time_s, frame.time, disarmed)
            events = [replace(event, camera=self.name, time=frame.time) for event in raised]
            self._zones = rules.zones.states()
        return FrameResult(frame, tracks, events, self._zones, rules.lines.counts, rules.distances.close_m, seen.looked)

    def restart(self) -> None:
        """Call after a break in the video. Anyone who is in a zone then alarms afresh."""
        self._perception.restart()
        self._rules.restart()
