"""Vehicles' footprints, collision warnings and near misses, on the picture or on the map."""

from collections.abc import Callable

import cv2
import numpy as np

from wideberth.core.result import FrameResult
from wideberth.drawing.style import STATUS_COLOURS, VEHICLE, outline, pixel, tag

FAR_PX = 100_000
"""Beyond this a point is behind the camera or on the horizon, and OpenCV's integers would overflow."""

ToCanvas = Callable[[np.ndarray], np.ndarray]
"""From rows of metres to rows of pixels."""


def draw_footprints(canvas: np.ndarray, view: FrameResult, to_canvas: ToCanvas, opacity: float) -> None:
    threatening = {vehicle for _, vehicle in view.collisions}
    for number, footprint in view.footprints.items():
        corners = to_canvas(footprint.corners_m(view.frame.time_s))
        if (np.abs(corners) < FAR_PX).all():
            colour = STATUS_COLOURS["alarm"] if number in threatening else VEHICLE
            outline(canvas, corners, colour, opacity)
            if footprint.speed_km_h and (corners.mean(0) >= 0).all() and (corners.mean(0) < canvas.shape[1::-1]).all():
                tag(canvas, f"{footprint.speed_km_h:.0f} km/h", corners[corners[:, 1].argmax()] + [0, 20], colour)


def draw_conflicts(canvas: np.ndarray, view: FrameResult, to_canvas: ToCanvas) -> None:
    colour = STATUS_COLOURS["alarm"]
    for (_, vehicle), (left_s, spot_m) in view.collisions.items():
        front_m = view.footprints[vehicle].corners_m(view.frame.time_s)[:2].mean(0)
        front, spot = ends = to_canvas(np.array([front_m, spot_m]))
        if (np.abs(ends) < FAR_PX).all():
            cv2.line(canvas, pixel(front), pixel(spot), colour, 2, cv2.LINE_AA)
            cv2.drawMarker(canvas, pixel(spot), colour, cv2.MARKER_TILTED_CROSS, 14, 2, cv2.LINE_AA)
            tag(canvas, f"{left_s:.1f} s", spot + np.array([12, -8]), colour)
    for event in view.near_misses:
        if (np.abs(spot := to_canvas(np.array([event.metres]))[0]) < FAR_PX).all():
            cv2.circle(canvas, pixel(spot), 12, colour, 2, cv2.LINE_AA)
            tag(canvas, f"near miss: {event.distance_m:.1f} m", spot + np.array([14, -10]), colour)
