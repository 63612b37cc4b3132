"""Decoded pictures as upright RGB, at the size that is wanted."""

import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from wideberth.core.errors import InputError
from wideberth.core.frame import Frame, resize, rotate
from wideberth.site.camera import MAX_SIDE_PX, Camera
from wideberth.site.scene import is_same_shape, is_squeezed_from

PLANAR_FORMATS = ("yuv420p", "yuvj420p")
FULL_RANGE = 2
BT_601_WEIGHTS = 0.299, 0.114
LUMA_WEIGHTS = {1: (0.2126, 0.0722), 7: (0.212, 0.087), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}
"""Of red and blue, by FFmpeg's numbers for BT.709, SMPTE 240M and BT.2020."""
MAX_PIXEL_ASPECT = 4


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
    def of(cls, camera: Camera) -> Layout:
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
        return Frame.from_pixels(number, time_s, rotate(pixels, turns), time)


def pixel_aspect(*holders: av.VideoStream | av.VideoCodecContext) -> float:
    """A pixel's width over its height, from the first that states a believable one."""
    stated = (float(holder.sample_aspect_ratio or 0) for holder in holders)
    return next((aspect for aspect in stated if 1 / MAX_PIXEL_ASPECT <= aspect <= MAX_PIXEL_ASPECT), 1.0)


def _turned(size_px: tuple[int, int], turns: int) -> tuple[int, int]:
    return (size_px[1], size_px[0]) if turns % 2 else size_px


class Converter:
    """Wraps the decoded pictures of one stream. It keeps FFmpeg's conversion tables, which are slow to set up."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._reformatters: defaultdict[tuple[int, int], VideoReformatter] = defaultdict(VideoReformatter)
        self._lock = threading.Lock()

    def frame(
        self,
        picture: av.VideoFrame,
        aspect: float,
        number: int,
        time_s: float,
        time: datetime | None = None,
        flaw: str | None = None,
    ) -> Frame:
        """PyAV reports a phone's rotation flag and the pixels' `aspect`, but applies neither."""
        turns = self._layout.turns(picture.rotation)
        whole_px = _turned(self._layout.unsqueezed_px((picture.width, picture.height), turns, aspect), turns)
        pixels = _Pixels(picture, turns, self._rgb)
        luma, part = (pixels.luma, pixels.part) if picture.format.name in PLANAR_FORMATS else (None, None)
        return Frame(number, time_s, whole_px, pixels.rgb, time, luma, part, flaw)

    def _rgb(self, picture: av.VideoFrame, size_px: tuple[int, int]) -> np.ndarray:
        if picture.format.name in PLANAR_FORMATS and size_px[0] * size_px[1] < picture.width * picture.height:
            picture = _shrink(picture, size_px)
        with self._lock:  # viewers and snapshots ask from their own threads, and FFmpeg serves one at a time
            converted = self._reformatters[picture.width, picture.height].reformat(picture, format="rgb24", threads=1)
        return resize(converted.to_ndarray(), size_px)


class _Pixels:
    """Of one picture. Parts and thumbnails come straight from its planes."""

    def __init__(
        self, picture: av.VideoFrame, turns: int, convert: Callable[[av.VideoFrame, tuple[int, int]], np.ndarray]
    ) -> None:
        self._picture, self._turns, self._convert = picture, turns, convert
        self._made: dict[tuple[int, int], np.ndarray] = {}

    @cached_property
    def _planes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """With the matrix that turns them into RGB."""
        picture = self._picture
        y, u, v = map(_pixels, picture.planes)
        is_full_range = picture.color_range == FULL_RANGE or picture.format.name == "yuvj420p"
        return y, u, v, _yuv_to_rgb(picture.colorspace, is_full_range)

    def rgb(self, size_px: tuple[int, int]) -> np.ndarray:
        if size_px not in self._made:
            self._made[size_px] = rotate(self._convert(self._picture, _turned(size_px, self._turns)), self._turns)
        return self._made[size_px]

    def luma(self, size_px: tuple[int, int]) -> np.ndarray:
        plane = self._planes[0]
        small = rotate(resize(plane, _turned(size_px, self._turns)), self._turns)
        return small if small.base is None else small.copy()  # a view would keep the decoder's buffer

    def part(self, shares: tuple[float, float, float, float], size_px: tuple[int, int]) -> np.ndarray:
        y, u, v, to_rgb = self._planes
        for _ in range(self._turns):
            shares, size_px = (1 - shares[3], shares[0], 1 - shares[1], shares[2]), (size_px[1], size_px[0])
        luma, chroma = _window(y, shares), _window(u, shares)
        yuv = cv2.merge((resize(y[luma], size_px), resize(u[chroma], size_px), resize(v[chroma], size_px)))
        return rotate(cv2.transform(yuv, to_rgb), self._turns)


def _window(plane: np.ndarray, shares: tuple[float, float, float, float]) -> tuple[slice, slice]:
    height, width = plane.shape
    left, top = min(round(shares[0] * width), width - 1), min(round(shares[1] * height), height - 1)
    return slice(top, max(round(shares[3] * height), top + 1)), slice(left, max(round(shares[2] * width), left + 1))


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
    return np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width]
