"""A close-up of one box, and what is known of it. Pictures are kept and never features, which change with weights."""

from dataclasses import dataclass, field
from typing import Literal

import cv2
import numpy as np

from wideberth.core.errors import InputError
from wideberth.core.frame import Frame
from wideberth.core.pictures import encode_picture
from wideberth.core.track import Box

SURROUND_SHARE = 1.6
"""Of the box's longest side: more than the second look is shown, so that another network may ask for more."""
MAX_SIDE_PX, JPEG_QUALITY = 224, 90
SNAPSHOT_SIDE_PX = 1280
"""Verdicts are given on snapshots. No close-up is sharper than one of those, so that like is compared with like."""
MIN_BOX_PX = 16
"""In a snapshot. Anything smaller is a blob, and like every other."""

Teaches = Literal["not_a_person", "allowed_person", "plainly_seen"]
"""An operator's verdict, or that the camera itself saw someone walk by. All but the first are people."""


@dataclass(frozen=True, slots=True)
class CloseUp:
    jpeg: bytes = field(repr=False)
    window: Box
    """The part of the camera's picture that it shows. Both boxes are in shares of that picture's width and height."""
    box: Box

    @classmethod
    def cut(cls, frame: Frame, box: Box) -> CloseUp | None:
        """None if too little of the box shows to learn from."""
        size_px, sharpness = np.tile(frame.size_px, 2), min(1.0, SNAPSHOT_SIDE_PX / max(frame.size_px))
        xyxy = np.clip(box, 0, 1) * size_px
        middle, sides_px = (xyxy[:2] + xyxy[2:]) / 2, xyxy[2:] - xyxy[:2]
        if not (sides_px.min() >= 2 and sharpness * sides_px.max() >= MIN_BOX_PX):
            return None
        reach_px = SURROUND_SHARE * sides_px.max() / 2
        # Even, as the planes of a video's colours need.
        window = (2 * np.rint(np.concatenate([middle - reach_px, middle + reach_px]) / 2)).clip(0, size_px).astype(int)
        scale = min(sharpness, MAX_SIDE_PX / (2 * reach_px))
        width, height = np.ceil(scale * (window[2:] - window[:2])).astype(int).tolist()
        rgb = frame.crop(tuple(window.tolist()), (width, height))
        jpeg = encode_picture(rgb, ".jpg", cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY)
        return cls(jpeg, tuple((window / size_px).tolist()), tuple((xyxy / size_px).tolist()))

    @property
    def own_box(self) -> np.ndarray:
        """In shares of the close-up itself."""
        corner, far_corner = np.reshape(self.window, (2, 2))
        return np.asarray(((np.reshape(self.box, (2, 2)) - corner) / (far_corner - corner)).ravel())

    def opened(self) -> tuple[Frame, np.ndarray]:
        """Its pixels, and the box in them."""
        bgr = cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR)
        if bgr is None:
            raise InputError("a stored close-up is damaged")
        frame = Frame.from_pixels(1, 0.0, cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
        return frame, self.own_box * np.tile(frame.size_px, 2)


@dataclass(frozen=True, slots=True)
class Lesson:
    id: str
    """For a verdict, that of the event on which it was given."""
    teaches: Teaches
    unix_s: float
    """When the picture was taken."""
    close_up: CloseUp


def in_shares(xyxy: Box | list[float], size_px: tuple[int, int]) -> Box:
    (left, top, right, bottom), (width, height) = xyxy, size_px
    return left / width, top / height, right / width, bottom / height
