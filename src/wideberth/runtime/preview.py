"""One camera's live pictures. They are made only when asked for, and once however many people are looking."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from wideberth.core.result import FrameResult
from wideberth.drawing.plan import Plan
from wideberth.pipeline.live import LiveFrame
from wideberth.pipeline.privacy import Privacy
from wideberth.runtime.evidence import as_jpeg
from wideberth.runtime.messages import Preview, RenderPreview
from wideberth.site.scene import Scene

SIDES_PX = (480, 800, 1280)
MAP_SIZE_PX = (480, 480)


class PreviewRenderer:
    def __init__(self) -> None:
        self._made: dict[object, tuple[object, bytes]] = {}
        self._plan: tuple[Scene, Plan] | None = None

    def render(self, newest: LiveFrame | None, privacy: Privacy, wanted: RenderPreview) -> Preview | None:
        """None if there is no frame, or none but the one that the viewer has."""
        if newest is None or newest.frame.number == wanted.after:
            return None
        frame, result, scene = newest.frame, newest.result, newest.scene
        side_px = next((side for side in SIDES_PX if side >= wanted.side_px), SIDES_PX[-1])
        return Preview(
            number=frame.number,
            size_px=frame.size_px,
            age_s=time.monotonic() - newest.taken_s,
            jpeg=self._once(side_px, (frame.number, privacy), lambda: privacy.picture(frame, newest.tracks, side_px)),
            map_jpeg=self._map(result, scene, wanted.unknown_zones) if wanted.with_map and result and scene else None,
            contents=_contents(result, scene) if result and scene else {},
        )

    def _map(self, result: FrameResult, scene: Scene, unknown: frozenset[str]) -> bytes | None:
        if scene.ground is None:
            return None
        zones = [replace(zone, status="disarmed") if zone.name in unknown else zone for zone in result.zones]  # grey
        if self._plan is None or self._plan[0] is not scene:
            self._plan = scene, Plan(scene, scene.ground, MAP_SIZE_PX)
        plan, ahead_s = self._plan[1], max((zone.warn_seconds for zone in scene.zones.values()), default=0.0)
        shown = replace(result, zones=zones)
        return self._once("map", (result.frame.number, unknown), lambda: plan.draw(shown, ahead_s))

    def _once(self, key: object, version: object, draw: Callable[[], np.ndarray]) -> bytes:
        if key not in self._made or self._made[key][0] != version:
            self._made[key] = version, as_jpeg(draw())
        return self._made[key][1]


def _contents(result: FrameResult, scene: Scene) -> dict[str, Any]:
    return {
        "zones": {name: outline.round(1).tolist() for name, outline in scene.outlines_xy.items()},
        "masks": [mask.round(1).tolist() for mask in scene.masks_xy],
        "lines": {
            name: {"ends": ends.round(1).tolist(), **result.line_counts[name]} for name, ends in scene.lines_xy.items()
        },
        "tracks": [
            {
                "id": track.id,
                "label": track.label,
                "box": [round(value, 1) for value in track.xyxy],
                "velocity_px_s": None if track.feet_cut_off else [round(value, 1) for value in track.velocity_px_s],
                "metres": track.metres,
            }
            for track in result.tracks
        ],
        **_traffic(result, scene),
        "close": [{"tracks": pair, "distance_m": round(gap_m, 2)} for pair, gap_m in list(result.close_m.items())],
    }


def _traffic(result: FrameResult, scene: Scene) -> dict[str, Any]:
    def pixels(metres_xy: Any) -> list[list[float]]:
        """Without those behind the camera."""
        assert scene.ground
        points = scene.ground.to_pixels(np.array(metres_xy))
        return [point for point in points.round(1).tolist() if np.isfinite(point).all()]

    return {
        "footprints": [
            {"track": number, "corners": pixels(each.corners_m(result.frame.time_s)), "km_h": round(each.speed_km_h)}
            for number, each in result.footprints.items()
        ],
        "collisions": [
            {"tracks": pair, "ttc_s": round(left_s, 1), "at": at}
            for pair, (left_s, spot_m) in result.collisions.items()
            for at in pixels([spot_m])
        ],
        "near_misses": [
            {"tracks": event.tracks, "distance_m": round(event.distance_m or 0, 2), "at": at}
            for event in result.near_misses
            for at in pixels([event.metres])
        ],
    }
