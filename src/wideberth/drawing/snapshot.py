"""A stored snapshot, with what raised its event drawn on it."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from wideberth.core.errors import InputError
from wideberth.core.event import Event
from wideberth.core.kinds import EVENT_KINDS
from wideberth.core.pictures import encode_picture, read_picture
from wideberth.drawing.style import PERSON, STATUS_COLOURS, outline, pixel, tag
from wideberth.site.camera import Camera
from wideberth.site.scene import Scene

MIN_SIDE_PX, MAX_SIDE_PX = 640, 1280
JPEG_QUALITY = 80
BOX_MARGIN_PX = 3


def marked_snapshot(
    path: Path,
    event: Event,
    camera: Camera | None,
    size_px: tuple[int, int],
    outline_xy: Sequence[Sequence[float]] | None = None,
) -> bytes:
    """A JPEG of a size that suits a phone. Privacy was applied before the snapshot was stored.

    The boxes and `outline_xy` lie in a frame of `size_px`, which may be larger than the snapshot. With no
    `outline_xy`, the zone or line is drawn as the camera has it now.
    """
    rgb = read_picture(path)
    zoom = min(max(*rgb.shape[:2], MIN_SIDE_PX), MAX_SIDE_PX) / max(rgb.shape[:2])
    canvas = cv2.resize(rgb, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)
    scale = canvas.shape[1] / (size_px[0] or rgb.shape[1])
    shape_xy = np.array(outline_xy) if outline_xy else _present_shape(event, camera, size_px)
    if shape_xy is not None:
        status = "warning" if EVENT_KINDS[event.kind].severity == "warning" else "alarm"
        outline(canvas, shape_xy * scale, STATUS_COLOURS[status], 0.16)
    for box in event.boxes or ([event.box] if event.box else []):
        corners = np.multiply(box, scale)
        cv2.rectangle(canvas, pixel(corners[:2] - BOX_MARGIN_PX), pixel(corners[2:] + BOX_MARGIN_PX), PERSON, 2)
    if event.time:
        tag(canvas, f"{event.time:%Y-%m-%d %H:%M:%S}", (0, canvas.shape[0]), PERSON)
    return encode_picture(canvas, ".jpg", cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY)


def blank_snapshot(text: str) -> bytes:
    """A JPEG that shows nothing of the site."""
    canvas = np.full((MIN_SIDE_PX * 9 // 16, MIN_SIDE_PX, 3), 60, np.uint8)
    tag(canvas, text, (20, len(canvas) / 2), PERSON)
    return encode_picture(canvas, ".jpg")


def _present_shape(event: Event, camera: Camera | None, size_px: tuple[int, int]) -> np.ndarray | None:
    if camera and all(size_px):
        with suppress(InputError):  # its shapes have since been drawn on another picture
            scene = Scene.fit(camera, size_px)
            return scene.outlines_xy.get(event.zone) if event.zone else scene.lines_xy.get(event.line or "")
    return None
