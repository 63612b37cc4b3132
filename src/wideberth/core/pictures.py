"""Picture files."""

import os
import re
from pathlib import Path

import cv2
import numpy as np

from wideberth.core.errors import InputError
from wideberth.core.files import list_files

PICTURE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff"})
MAX_PIXELS = int(os.environ.get("OPENCV_IO_MAX_IMAGE_PIXELS", 2**30))
"""OpenCV holds a picture's header against this before it decodes anything."""


def read_picture(path: Path) -> np.ndarray:
    """Upright RGB pixels, with the EXIF orientation applied."""
    pixels = _decode(path, cv2.IMREAD_COLOR)
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels)


def check_picture(path: Path) -> None:
    """Raises what `read_picture` would. A JPEG is read to its end, but few of its pixels are made."""
    try:
        _decode(path, cv2.IMREAD_REDUCED_GRAYSCALE_8)
    except InputError:
        read_picture(path)  # one under 8 pixels wide cannot be reduced


def _decode(path: Path, mode: int) -> np.ndarray:
    try:
        data = np.fromfile(path, np.uint8)
        pixels = cv2.imdecode(data, mode) if len(data) else None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except cv2.error as error:
        if "CV_IO_MAX_IMAGE" in str(error):
            raise InputError(f"{path}: larger than the limit of {MAX_PIXELS // 10**6:,} million pixels") from None
        pixels = None
    if pixels is None:
        raise InputError(f"{path}: not a picture that can be read")
    return pixels


def encode_picture(rgb: np.ndarray, suffix: str, *options: int) -> bytes:
    """The bytes of a file with that suffix. `options` are OpenCV's."""
    return cv2.imencode(suffix, cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def list_pictures(folder: Path, *, recursive: bool = False) -> list[Path]:
    """The pictures in a folder in counting order: 2 comes before 10."""
    found = (path for path in list_files(folder, recursive=recursive) if path.suffix.lower() in PICTURE_SUFFIXES)
    return sorted(found, key=counting_order)


def counting_order(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))
