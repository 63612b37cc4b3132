"""Judging logged tracks by other rules."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from wideberth.core.event import Event
from wideberth.core.observation import Observation
from wideberth.geometry.polygons import Polygons
from wideberth.perception.detection_filter import DetectionFilter
from wideberth.rules.rulebook import Rulebook
from wideberth.site.camera import Camera
from wideberth.site.scene import Scene
from wideberth.store.track_log import Look


def replay(camera: Camera, name: str, looks: Iterable[Look]) -> Iterator[tuple[Event, tuple[int, int]]]:
    """The events that these settings would have raised, each with the size of the picture in which its box lies."""
    judge: _Judge | None = None
    for seen, size_px in looks:
        if judge and seen.time_s < judge.last.time_s:  # the camera was started afresh, with a new clock and new ids
            yield from judge.finish()
            judge = None
        if judge is None:
            judge = _Judge(camera, name, size_px)
        elif size_px != judge.size_px:
            yield from judge.finish()
            judge.fit(size_px)
        yield from judge.judge(seen)


class _Judge:
    def __init__(self, camera: Camera, name: str, size_px: tuple[int, int]) -> None:
        self._camera, self.last = camera, Observation(0.0, ())
        self._rules = Rulebook(Scene.fit(camera, size_px), name)
        self.fit(size_px)

    def fit(self, size_px: tuple[int, int]) -> None:
        self.size_px, self._scene = size_px, Scene.fit(self._camera, size_px)
        self._masks, self._filter = Polygons(self._scene.masks_xy, size_px), DetectionFilter(self._scene)
        self._rules.configure(self._scene, {})

    def judge(self, seen: Observation) -> list[tuple[Event, tuple[int, int]]]:
        if seen.tracks and len(self._masks):
            masked = self._masks.contain(np.array([track.foot_xy for track in seen.tracks]))
            # One who is not seen walks on behind a mask, as a live tracker's prediction does.
            kept = zip(seen.tracks, masked, strict=True)
            seen = replace(seen, tracks=[track for track, hidden in kept if not hidden or track.unseen_s])
        if self._scene.ground:
            seen = replace(seen, tracks=self._filter.place(seen.tracks))
        self.last = seen
        return [(event, self.size_px) for event in self._rules.update(seen).events]

    def finish(self) -> list[tuple[Event, tuple[int, int]]]:
        """End the visits that are open."""
        return self.judge(replace(self.last, tracks=(), after_break=True))
