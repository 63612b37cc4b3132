"""A stored snapshot, with what raised its event drawn on it."""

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


def marked_snapshot(path: Path, event: Event, camera: Camera | None) -> bytes:
    """A JPEG of a size that suits a phone. Privacy was applied before the snapshot was stored."""
    rgb = read_picture(path)
    size_px = rgb.shape[1], rgb.shape[0]
    scale = min(max(max(size_px), MIN_SIDE_PX), MAX_SIDE_PX) / max(size_px)
    canvas = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    colour = STATUS_COLOURS["warning" if EVENT_KINDS[event.kind].severity == "warning" else "alarm"]
    if camera:
        with suppress(InputError):  # its shapes have since been drawn on another picture
            scene = Scene.fit(camera, size_px)
            for shape_xy in (scene.outlines_xy.get(event.zone or ""), scene.lines_xy.get(event.line or "")):
                if shape_xy is not None:
                    outline(canvas, shape_xy * scale, colour, 0.16)
    for box in event.boxes or ([event.box] if event.box else []):
        corners = np.multiply(box, scale)
        cv2.rectangle(canvas, pixel(corners[:2] - BOX_MARGIN_PX), pixel(corners[2:] + BOX_MARGIN_PX), PERSON, 2)
    if event.time:
        tag(canvas, f"{event.time:%Y-%m-%d %H:%M:%S}", (0, canvas.shape[0]), PERSON)
    return encode_picture(canvas, ".jpg", cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY)
