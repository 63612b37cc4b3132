"""The bird's-eye map: zones, people and vehicles on a metre grid."""

import cv2
import numpy as np
import shapely

from wideberth.core.result import FrameResult
from wideberth.drawing.conflicts import FAR_PX, draw_conflicts, draw_footprints
from wideberth.drawing.style import CLOSE, INK, LINE, PATH, PERSON, STATUS_COLOURS, outline, pixel, tag
from wideberth.geometry.ground import GroundPlane
from wideberth.site.scene import Scene

GRID, MIN_GRID_PX = (52, 56, 64), 14
MAX_COARSENING = 20.0
"""The map ends where a pixel covers this many times the ground that it does at the picture's foot."""


class Plan:
    def __init__(self, scene: Scene, ground: GroundPlane, size_px: tuple[int, int]) -> None:
        self._ground, self._size_px = ground, size_px
        columns, rows = np.meshgrid(*(np.linspace(0, side, 25) for side in scene.size_px))
        samples = np.column_stack([columns.ravel(), rows.ravel()])
        coarseness = ground.metres_per_px(samples)[:, 1]
        usable = np.isfinite(coarseness)
        samples = samples[coarseness <= MAX_COARSENING * coarseness[usable].min(initial=np.inf)]
        visible = shapely.MultiPoint(samples).convex_hull.buffer(0.01)
        self._turn, self._px_per_m, self._shift_px = np.eye(2), 20.0, np.zeros(2)
        if len(samples):  # a calibration for another picture may show no ground at all
            self._frame(samples)
        self._zones = {name: self._clipped(shapely.Polygon(xy), visible) for name, xy in scene.outlines_xy.items()}
        self._background = np.full((size_px[1], size_px[0], 3), INK, np.uint8)
        power_m = 10.0 ** max(np.floor(np.log10(MIN_GRID_PX / self._px_per_m)), 0)
        step_m = next(power_m * step for step in (1, 2, 5, 10) if power_m * step * self._px_per_m >= MIN_GRID_PX)
        for offset in np.arange(0, max(size_px), step_m * self._px_per_m).astype(int):
            self._background[offset : offset + 1] = self._background[:, offset : offset + 1] = GRID
        for part in self._clipped(visible, visible):
            outline(self._background, part, STATUS_COLOURS["disarmed"], 0.1)
        for ends in scene.lines_xy.values():
            for part in self._clipped(shapely.LineString(ends), visible):
                cv2.line(self._background, pixel(part[0]), pixel(part[-1]), LINE, 2, cv2.LINE_AA)
        tag(self._background, f"grid: {step_m:g} m", (6, size_px[1] - 6), STATUS_COLOURS["disarmed"])

    def draw(self, view: FrameResult, ahead_s: float) -> np.ndarray:
        canvas = self._background.copy()
        for zone in view.zones:
            for part in self._zones[zone.name]:
                outline(canvas, part, STATUS_COLOURS[zone.status], 0.3)
        draw_footprints(canvas, view, self._from_metres, opacity=0.5)
        spots = {}
        for track in view.people:
            if track.metres is not None:
                now, ahead = self._to_map(np.array(track.foot_xy) + np.outer([0, ahead_s], track.velocity_px_s))
                spots[track.id] = pixel(np.nan_to_num(now, nan=FAR_PX).clip(-FAR_PX, FAR_PX))
                if (np.abs(ahead) < FAR_PX).all():
                    cv2.line(canvas, spots[track.id], pixel(ahead), PATH, 1, cv2.LINE_AA)
        for a, b in view.close_m:
            if a in spots and b in spots:
                cv2.line(canvas, spots[a], spots[b], CLOSE, 2, cv2.LINE_AA)
        draw_conflicts(canvas, view, self._from_metres)
        for spot in spots.values():
            cv2.circle(canvas, spot, 4, PERSON, cv2.FILLED, cv2.LINE_AA)
        return canvas

    def _frame(self, samples_xy: np.ndarray) -> None:
        """Turn the map, and mirror it if need be, so that its right and down are the picture's, and fill it."""
        here, right, down = self._ground.unproject(samples_xy.mean(0) + np.array([[0, 0], [1e-3, 0], [0, 1e-3]]))
        left_turn, _, right_turn = np.linalg.svd(np.nan_to_num(np.column_stack([right - here, down - here])))
        self._turn = left_turn @ right_turn
        seen = self._ground.unproject(samples_xy) @ self._turn
        low, high = seen.min(0), seen.max(0)
        self._px_per_m = float((0.92 * np.array(self._size_px) / np.maximum(high - low, 0.1)).min())
        self._shift_px = np.array(self._size_px) / 2 - (low + high) / 2 * self._px_per_m

    def _from_metres(self, metres_xy: np.ndarray) -> np.ndarray:
        return np.asarray(metres_xy @ self._turn * self._px_per_m + self._shift_px)

    def _to_map(self, pixels_xy: np.ndarray) -> np.ndarray:
        return self._from_metres(self._ground.unproject(pixels_xy))

    def _clipped(self, shape: shapely.Geometry, visible: shapely.Geometry) -> list[np.ndarray]:
        parts = (self._to_map(shapely.get_coordinates(part)) for part in shapely.get_parts(shape & visible))
        return [part for part in parts if len(part) > 1 and np.isfinite(part).all()]
