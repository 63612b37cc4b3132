"""Colours and lettering, shared by the picture and the map."""

import cv2
import numpy as np

Colour = tuple[int, int, int]

STATUS_COLOURS: dict[str, Colour] = {
    "clear": (46, 204, 113),
    "warning": (255, 183, 0),
    "alarm": (255, 82, 82),
    "disarmed": (150, 150, 150),
    "unknown": (170, 130, 220),
}
PERSON: Colour = (255, 255, 255)
VEHICLE: Colour = (255, 225, 120)
PATH: Colour = (90, 200, 255)
LINE: Colour = (200, 140, 255)
CLOSE: Colour = (255, 110, 200)
INK: Colour = (24, 26, 30)
FONT, FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.45


def pixel(point_xy: np.ndarray | tuple[float, float]) -> tuple[int, int]:
    return round(float(point_xy[0])), round(float(point_xy[1]))


def tag(canvas: np.ndarray, text: str, at_xy: np.ndarray | tuple[float, float], colour: Colour) -> None:
    """Dark text on a coloured plate whose lower left corner is at the point, moved to stay in the picture."""
    (width, height), _ = cv2.getTextSize(text, FONT, FONT_SCALE, 1)
    x, y = pixel(at_xy)
    x, y = max(min(x, canvas.shape[1] - width - 6), 0), min(max(y, height + 6), canvas.shape[0] - 1)
    cv2.rectangle(canvas, (x, y - height - 6), (x + width + 6, y), colour, cv2.FILLED)
    cv2.putText(canvas, text, (x + 3, y - 4), FONT, FONT_SCALE, INK, 1, cv2.LINE_AA)


def outline(canvas: np.ndarray, corners_xy: np.ndarray, colour: Colour, opacity: float) -> None:
    """A polygon with a see-through fill."""
    corners = np.rint(corners_xy).astype(np.int32)
    left, top = corners.min(0).clip(0)
    right, bottom = corners.max(0).clip(0) + 1
    region = canvas[top:bottom, left:right]
    if region.size and opacity:
        filled = cv2.fillPoly(region.copy(), [corners - [left, top]], colour)
        region[:] = cv2.addWeighted(filled, opacity, region, 1 - opacity, 0)
    cv2.polylines(canvas, [corners], True, colour, 2 if opacity > 0.15 else 1, cv2.LINE_AA)
