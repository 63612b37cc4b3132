"""A picture's size and EXIF orientation, read from its header alone."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

MIRRORED_AXES = {2: [0], 3: [0, 1], 4: [1], 6: [0], 7: [0, 1], 8: [1]}
"""For each orientation, the axes that are mirrored after any swap of x and y."""


@dataclass(frozen=True)
class Header:
    stored_px: tuple[int, int]
    orientation: int

    @property
    def upright_px(self) -> tuple[int, int]:
        return self.stored_px[::-1] if self.orientation >= 5 else self.stored_px

    def to_upright(self, stored_xyxy: np.ndarray) -> np.ndarray:
        corners = stored_xyxy.reshape(-1, 2, 2)[..., :: -1 if self.orientation >= 5 else 1].copy()
        for axis in MIRRORED_AXES.get(self.orientation, []):
            corners[..., axis] = self.upright_px[axis] - corners[..., axis]
        return np.sort(corners, 1).reshape(-1, 4)


def read_header(path: Path) -> Header:
    try:
        quiet = warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning)
        with quiet, Image.open(path) as picture:
            # Pillow turns a TIFF upright by itself, and would decode a whole PNG to look for a tag that is not there.
            orientation = picture.getexif().get(ExifTags.Base.Orientation) if "exif" in picture.info else 1
            return Header(picture.size, orientation if isinstance(orientation, int) and 1 <= orientation <= 8 else 1)
    except FileNotFoundError:
        raise ValueError(f"the picture {path} is missing") from None
    except Image.DecompressionBombError:
        limit = 2 * (Image.MAX_IMAGE_PIXELS or 0) // 10**6
        raise ValueError(f"{path} is larger than the limit of {limit} million pixels") from None
    except OSError, SyntaxError, ValueError:
        raise ValueError(f"{path} is not a picture that can be read") from None
