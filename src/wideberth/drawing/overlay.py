"""A camera's picture with its zones, people, predicted paths and distances, and the map beside it."""

import cv2
import numpy as np

from wideberth.core.result import FrameResult
from wideberth.core.track import Track
from wideberth.drawing.conflicts import draw_conflicts, draw_footprints
from wideberth.drawing.plan import Plan
from wideberth.drawing.style import CLOSE, LINE, PATH, PERSON, STATUS_COLOURS, VEHICLE, outline, pixel, tag
from wideberth.site.scene import Scene

MIN_SIDE_PX, MAX_SIDE_PX = 640, 1280
PLAN_WIDTH_SHARE = 0.75
TAG_STEP_PX = 20


class Overlay:
    def __init__(self, scene: Scene, *, with_plan: bool = True, size_px: tuple[int, int] | None = None) -> None:
        """Without `size_px`, the picture is scaled so that the lettering is readable and encoding stays cheap."""
        self._scene = scene
        self._scale = min(max(max(scene.size_px), MIN_SIDE_PX), MAX_SIDE_PX) / max(scene.size_px)
        width, height = (2 * max(round(side * self._scale / 2), 1) for side in scene.size_px)
        if size_px:
            (width, height), self._scale = size_px, size_px[0] / scene.size_px[0]
        self._size_px = width, height
        self._ahead_s = max((zone.warn_seconds for zone in scene.zones.values()), default=0.0)
        plan_size_px = 2 * round(PLAN_WIDTH_SHARE * height / 2), height
        self._plan = Plan(scene, scene.ground, plan_size_px) if scene.ground and with_plan else None

    def draw(self, view: FrameResult) -> np.ndarray:
        """RGB pixels."""
        canvas = view.frame.rgb(self._size_px).copy()
        self._draw_places(canvas, view)
        draw_footprints(canvas, view, self._from_metres, opacity=0.1)
        self._draw_tracks(canvas, view)
        draw_conflicts(canvas, view, self._from_metres)
        tag(canvas, f"{view.frame.time_s:.1f} s", (0, canvas.shape[0]), PERSON)
        return canvas if self._plan is None else np.hstack([canvas, self._plan.draw(view, self._ahead_s)])

    def _from_metres(self, metres_xy: np.ndarray) -> np.ndarray:
        assert self._scene.ground
        return self._scene.ground.to_pixels(metres_xy) * self._scale

    def _draw_places(self, canvas: np.ndarray, view: FrameResult) -> None:
        scene, scale = self._scene, self._scale
        for mask in scene.masks_xy:
            outline(canvas, mask * scale, STATUS_COLOURS["disarmed"], 0.5)
        if scene.distancing_area_xy is not None:
            outline(canvas, scene.distancing_area_xy * scale, CLOSE, 0.0)
        for zone in view.zones:
            corners, colour = scene.outlines_xy[zone.name] * scale, STATUS_COLOURS[zone.status]
            outline(canvas, corners, colour, 0.22 if zone.status in ("warning", "alarm") else 0.1)
            vehicles = zone.vehicles and f"{zone.vehicles} vehicle{'s' * (zone.vehicles > 1)}"
            inside = ", ".join(str(part) for part in (zone.occupancy, vehicles) if part)
            count = f" ({inside})" if inside else ""
            tag(canvas, f"{zone.name}: {zone.status}{count}", corners[corners[:, 1].argmax()] + [0, 18], colour)
        for name, ends in scene.lines_xy.items():
            start, end = ends * scale
            cv2.arrowedLine(
                canvas, pixel(start), pixel(end), LINE, 2, cv2.LINE_AA, tipLength=10 / np.hypot(*(end - start))
            )
            by_class, at_xy = view.class_counts[name], ends[ends[:, 1].argmax()] * scale
            at_xy[1] = min(at_xy[1], canvas.shape[0] - 1 - TAG_STEP_PX * len(by_class))
            for row, (category, counts) in enumerate(by_class.items(), 1):
                title, (rightwards, leftwards) = name if len(by_class) == 1 else f"{name}, {category}", counts.values()
                tag(
                    canvas,
                    f"{title}: {rightwards} L-R, {leftwards} R-L",
                    at_xy + np.array([0, TAG_STEP_PX * row]),
                    LINE,
                )

    def _draw_tracks(self, canvas: np.ndarray, view: FrameResult) -> None:
        feet = {track.id: np.multiply(track.foot_xy, self._scale) for track in view.tracks}
        for track in view.tracks:
            corners, foot = np.multiply(track.xyxy, self._scale), feet[track.id]
            colour = VEHICLE if track.is_vehicle else STATUS_COLOURS["alarm"] if track.lying else PERSON
            cv2.rectangle(canvas, pixel(corners[:2]), pixel(corners[2:]), colour, 1 + track.lying, cv2.LINE_AA)
            tag(canvas, _caption(track), corners[:2], colour)
            if not (track.feet_cut_off or track.lying):
                ahead = foot + np.multiply(track.velocity_px_s, self._ahead_s * self._scale)
                cv2.line(canvas, pixel(foot), pixel(ahead), PATH, 2, cv2.LINE_AA)
                cv2.circle(canvas, pixel(foot), 3, PATH, cv2.FILLED, cv2.LINE_AA)
        for (a, b), gap_m in view.close_m.items():
            if a in feet and b in feet:
                cv2.line(canvas, pixel(feet[a]), pixel(feet[b]), CLOSE, 2, cv2.LINE_AA)
                tag(canvas, f"{gap_m:.1f} m", (feet[a] + feet[b]) / 2 + [-20, 24], CLOSE)


def _caption(track: Track) -> str:
    words = track.id, track.label != "person" and track.label, track.riding and "riding", track.lying and "lying"
    return " ".join(str(word) for word in words if word)
