"""One camera's live pictures. They are made only when asked for, and once however many people are looking."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wideberth.core.result import FrameResult
from wideberth.draw.plan import Plan
from wideberth.pipeline.live import LiveCamera, Sight
from wideberth.service.darkroom import as_jpeg
from wideberth.site.scene import Scene

SIDES_PX = (480, 800, 1280)
MAP_SIZE_PX = (480, 480)


@dataclass(frozen=True)
class LivePicture:
    number: int
    size_px: tuple[int, int]
    age_s: float
    jpeg: bytes
    map_jpeg: bytes | None
    contents: dict[str, Any]
    """The shapes and the people in it, in pixels of the source frame."""


class Easel(ThreadPoolExecutor):
    """One thread for all of a worker's cameras, so that viewers never take more than one core from their watching."""

    def __init__(self) -> None:
        super().__init__(1, "pictures")


class LivePictures:
    def __init__(self, camera: LiveCamera) -> None:
        self._camera = camera
        self._made: dict[object, tuple[object, bytes]] = {}
        self._plan: tuple[Scene, Plan] | None = None

    def newest(self, wanted_side_px: int, after: int | None, with_map: bool) -> LivePicture | None:
        """None if there is no frame, or none but the one numbered `after`."""
        sight, privacy = self._camera.sight, self._camera.privacy
        if sight is None or sight.frame.number == after:
            return None
        frame, tracks = sight.frame, sight.view.tracks if sight.view else ()
        side_px = next((side for side in SIDES_PX if side >= wanted_side_px), SIDES_PX[-1])
        return LivePicture(
            number=frame.number,
            size_px=frame.size_px,
            age_s=time.monotonic() - sight.taken_s,
            jpeg=self._once(side_px, (frame.number, privacy), lambda: privacy.picture(frame, tracks, side_px)),
            map_jpeg=self._map(sight) if with_map else None,
            contents=_contents(sight.view, sight.scene) if sight.view and sight.scene else {},
        )

    def _map(self, sight: Sight) -> bytes | None:
        view, scene = sight.view, sight.scene
        if view is None or scene is None or scene.ground is None:
            return None
        unknown = {zone.name for zone in self._camera.status().zones if zone.status == "unknown"}
        zones = [replace(zone, status="disarmed") if zone.name in unknown else zone for zone in view.zones]  # grey
        if self._plan is None or self._plan[0] is not scene:
            self._plan = scene, Plan(scene, scene.ground, MAP_SIZE_PX)
        plan, ahead_s = self._plan[1], max((zone.warn_seconds for zone in scene.zones.values()), default=0.0)
        return self._once("map", (sight.frame.number, unknown), lambda: plan.draw(replace(view, zones=zones), ahead_s))

    def _once(self, key: object, version: object, draw: Callable[[], np.ndarray]) -> bytes:
        if key not in self._made or self._made[key][0] != version:
            self._made[key] = version, as_jpeg(draw())
        return self._made[key][1]


def _contents(view: FrameResult, scene: Scene) -> dict[str, Any]:
    return {
        "zones": {name: outline.round(1).tolist() for name, outline in scene.outlines_xy.items()},
        "masks": [mask.round(1).tolist() for mask in scene.masks_xy],
        "lines": {
            name: {"ends": ends.round(1).tolist(), **view.line_counts[name]} for name, ends in scene.lines_xy.items()
        },
        "tracks": [
            {
                "id": track.id,
                "label": track.label,
                "box": [round(value, 1) for value in track.xyxy],
                "velocity_px_s": None if track.feet_cut_off else [round(value, 1) for value in track.velocity_px_s],
                "metres": track.metres,
            }
            for track in view.tracks
        ],
        "close": [{"tracks": pair, "distance_m": round(gap_m, 2)} for pair, gap_m in list(view.close_m.items())],
    }
