"""Decoded pictures as upright RGB, at the size that is wanted."""

from datetime import datetime

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from wideberth.core.errors import InputError
from wideberth.core.frame import Frame, resize
from wideberth.site.camera import MAX_SIDE_PX

PLANAR_FORMATS = ("yuv420p", "yuvj420p")


def check_size(width_px: int, height_px: int) -> None:
    if max(width_px, height_px) > MAX_SIDE_PX:
        raise InputError(f"pictures of {width_px}x{height_px} are past the limit of {MAX_SIDE_PX} pixels a side")


class Converter:
    """Wraps the decoded pictures of one stream. It keeps FFmpeg's conversion tables, which are slow to set up."""

    def __init__(self) -> None:
        self._reformatters: dict[tuple[int, int], VideoReformatter] = {}

    def frame(self, picture: av.VideoFrame, number: int, time_s: float, time: datetime | None = None) -> Frame:
        turns = round(picture.rotation / 90) % 4  # PyAV reports a phone's rotation flag but does not apply it

        def turned(width: int, height: int) -> tuple[int, int]:
            return (height, width) if turns % 2 else (width, height)

        made: dict[tuple[int, int], np.ndarray] = {}

        def rgb(size_px: tuple[int, int]) -> np.ndarray:
            if size_px not in made:
                made[size_px] = np.ascontiguousarray(np.rot90(self._rgb(picture, turned(*size_px)), turns))
            return made[size_px]

        def luma(size_px: tuple[int, int]) -> np.ndarray:
            return np.rot90(resize(_pixels(picture.planes[0]), turned(*size_px)), turns).copy()

        planar = picture.format.name in PLANAR_FORMATS
        return Frame(number, time_s, turned(picture.width, picture.height), rgb, time, luma if planar else None)

    def _rgb(self, picture: av.VideoFrame, size_px: tuple[int, int]) -> np.ndarray:
        if picture.format.name in PLANAR_FORMATS and size_px[0] < picture.width:
            picture = _shrink(picture, size_px)
        reformatter = self._reformatters.setdefault((picture.width, picture.height), VideoReformatter())
        return resize(reformatter.reformat(picture, format="rgb24", threads=1).to_ndarray(), size_px)


def _shrink(picture: av.VideoFrame, size_px: tuple[int, int]) -> av.VideoFrame:
    """Scale the planes before converting colour: they hold half the bytes, and OpenCV scales faster than FFmpeg."""
    small = av.VideoFrame(size_px[0] + size_px[0] % 2, size_px[1] + size_px[1] % 2, picture.format.name)
    small.colorspace, small.color_range = picture.colorspace, picture.color_range
    for source, target in zip(picture.planes, small.planes, strict=True):
        _pixels(target)[:] = resize(_pixels(source), (target.width, target.height))
    return small


def _pixels(plane: av.video.plane.VideoPlane) -> np.ndarray:
    return np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width]  # type: ignore[call-overload]
