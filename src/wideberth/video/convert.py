"""Decoded pictures as upright RGB, at the size that is wanted."""

from dataclasses import dataclass
from datetime import datetime
from functools import cache

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from wideberth.core.errors import InputError
from wideberth.core.frame import Frame, resize
from wideberth.site.camera import MAX_SIDE_PX, Camera
from wideberth.site.scene import is_same_shape, is_squeezed_from

PLANAR_FORMATS = ("yuv420p", "yuvj420p")
FULL_RANGE = 2
BT_601_WEIGHTS = 0.299, 0.114
LUMA_WEIGHTS = {1: (0.2126, 0.0722), 7: (0.212, 0.087), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}
"""Of red and blue, by FFmpeg's numbers for BT.709, SMPTE 240M and BT.2020."""
MAX_PIXEL_ASPECT = 4
ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


def check_size(width_px: int, height_px: int) -> None:
    if max(width_px, height_px) > MAX_SIDE_PX:
        raise InputError(f"pictures of {width_px}x{height_px} are past the limit of {MAX_SIDE_PX} pixels a side")


@dataclass(frozen=True)
class Layout:
    """What a camera's keys say about how its stored pixels become the picture."""

    rotate: int = 0
    drawn_px: tuple[int, int] | None = None
    squeezed: bool = False

    @classmethod
    def of(cls, camera: Camera) -> "Layout":
        return cls(camera.rotate, camera.frame_size, camera.squeezed)

    def turns(self, flagged_degrees: float = 0) -> int:
        """Quarter turns anticlockwise, as FFmpeg's rotation flag and NumPy count them."""
        return round((flagged_degrees - self.rotate) / 90) % 4

    def unsqueezed_px(self, stored_px: tuple[int, int], turns: int, pixel_aspect: float = 1.0) -> tuple[int, int]:
        """The picture's size with square pixels, before it is turned. The detector misses people who are too thin."""
        width, height = stored_px
        flagged_px = round(width * pixel_aspect), height
        drawn_px = self.drawn_px and _turned(self.drawn_px, turns)
        if drawn_px is None or is_same_shape(flagged_px, drawn_px):
            return flagged_px
        if is_same_shape(stored_px, drawn_px):  # the shapes were drawn on the pixels as they are stored
            return stored_px
        if is_squeezed_from(stored_px, drawn_px) or self.squeezed:
            return round(height * drawn_px[0] / drawn_px[1]), height
        return flagged_px

    def frame(self, number: int, time_s: float, pixels: np.ndarray, time: datetime | None = None) -> Frame:
        """Of RGB pixels that did not come from a decoder."""
        turns = self.turns()
        pixels = resize(pixels, self.unsqueezed_px((pixels.shape[1], pixels.shape[0]), turns))
        return Frame.from_pixels(number, time_s, _upright(pixels, turns), time)


def pixel_aspect(*holders: av.VideoStream | av.VideoCodecContext) -> float:
    """A pixel's width over its height, from the first that states a believable one."""
    stated = (float(holder.sample_aspect_ratio or 0) for holder in holders)
    return next((aspect for aspect in stated if 1 / MAX_PIXEL_ASPECT <= aspect <= MAX_PIXEL_ASPECT), 1.0)


def _turned(size_px: tuple[int, int], turns: int) -> tuple[int, int]:
    return (size_px[1], size_px[0]) if turns % 2 else size_px


def _upright(pixels: np.ndarray, turns: int) -> np.ndarray:
    """OpenCV turns a picture several times faster than NumPy copies a turned view."""
    return cv2.rotate(pixels, ROTATIONS[turns]) if turns else np.ascontiguousarray(pixels)


class Converter:
    """Wraps the decoded pictures of one stream. It keeps FFmpeg's conversion tables, which are slow to set up."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._reformatters: dict[tuple[int, int], VideoReformatter] = {}

    def frame(
        self, picture: av.VideoFrame, aspect: float, number: int, time_s: float, time: datetime | None = None
    ) -> Frame:
        """PyAV reports a phone's rotation flag and the pixels' `aspect`, but applies neither."""
        turns = self._layout.turns(picture.rotation)
        whole_px = _turned(self._layout.unsqueezed_px((picture.width, picture.height), turns, aspect), turns)
        made: dict[tuple[int, int], np.ndarray] = {}

        def rgb(size_px: tuple[int, int]) -> np.ndarray:
            if size_px not in made:
                made[size_px] = _upright(self._rgb(picture, _turned(size_px, turns)), turns)
            return made[size_px]

        def luma(size_px: tuple[int, int]) -> np.ndarray:
            return _upright(resize(_pixels(picture.planes[0]), _turned(size_px, turns)), turns).copy()

        planes: list[np.ndarray] = []

        def part(shares: tuple[float, float, float, float], size_px: tuple[int, int]) -> np.ndarray:
            planes[:] = planes or [_pixels(plane) for plane in picture.planes]
            for _ in range(turns):
                shares = 1 - shares[3], shares[0], 1 - shares[1], shares[2]
            yuv = cv2.merge([resize(_slice(plane, shares), _turned(size_px, turns)) for plane in planes])
            is_full_range = picture.color_range == FULL_RANGE or picture.format.name == "yuvj420p"
            return _upright(cv2.transform(yuv, _yuv_to_rgb(picture.colorspace, is_full_range)), turns)

        short_cuts = (luma, part) if picture.format.name in PLANAR_FORMATS else (None, None)
        return Frame(number, time_s, whole_px, rgb, time, *short_cuts)

    def _rgb(self, picture: av.VideoFrame, size_px: tuple[int, int]) -> np.ndarray:
        if picture.format.name in PLANAR_FORMATS and size_px[0] * size_px[1] < picture.width * picture.height:
            picture = _shrink(picture, size_px)
        reformatter = self._reformatters.setdefault((picture.width, picture.height), VideoReformatter())
        return resize(reformatter.reformat(picture, format="rgb24", threads=1).to_ndarray(), size_px)


def _slice(plane: np.ndarray, shares: tuple[float, float, float, float]) -> np.ndarray:
    height, width = plane.shape
    left, top = min(round(shares[0] * width), width - 1), min(round(shares[1] * height), height - 1)
    return plane[top : max(round(shares[3] * height), top + 1), left : max(round(shares[2] * width), left + 1)]


@cache
def _yuv_to_rgb(colorspace: int, is_full_range: bool) -> np.ndarray:
    red, blue = LUMA_WEIGHTS.get(colorspace, BT_601_WEIGHTS)
    green = 1 - red - blue
    from_u, from_v = 2 * (1 - blue), 2 * (1 - red)
    matrix = np.array([[1, 0, from_v], [1, -from_u * blue / green, -from_v * red / green], [1, from_u, 0]])
    matrix *= 1 if is_full_range else (255 / 219, 255 / 224, 255 / 224)
    return np.column_stack([matrix, -matrix @ (0 if is_full_range else 16, 128, 128)]).astype(np.float32)


def _shrink(picture: av.VideoFrame, size_px: tuple[int, int]) -> av.VideoFrame:
    """Scale the planes before converting colour: they hold half the bytes, and OpenCV scales faster than FFmpeg."""
    small = av.VideoFrame(size_px[0] + size_px[0] % 2, size_px[1] + size_px[1] % 2, picture.format.name)
    small.colorspace, small.color_range = picture.colorspace, picture.color_range
    for source, target in zip(picture.planes, small.planes, strict=True):
        _pixels(target)[:] = resize(_pixels(source), (target.width, target.height))
    return small


def _pixels(plane: av.video.plane.VideoPlane) -> np.ndarray:
    return np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width]  # type: ignore[call-overload]
