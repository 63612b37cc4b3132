"""Which pictures come from one video. Two frames of it on both sides of a split would flatter every score."""

import re
from collections.abc import Hashable, Sequence
from pathlib import Path

import cv2
import numpy as np

from wideberth.core.errors import InputError, suggest
from wideberth.core.frame import resize
from wideberth.core.parallel import map_in_order
from wideberth.core.pictures import counting_order, read_picture

GROUPINGS = ("auto", "name", "folder", "looks", "stretch", "picture")
STRETCHES = 10
ROBOFLOW_SUFFIX = re.compile(r"_(jpe?g|png|webp|bmp)\.rf\.[0-9a-z]+$", re.IGNORECASE)
STILL_CAMERA = re.compile(r"(_?(img|dscn?|dscf|pxl|dji|p|image|photo|picture))?[\d\W_]*", re.IGNORECASE)
THUMBNAIL_PX = (16, 12)
MIN_LIKENESS = 0.9
BLOCK_PICTURES = 512
MAX_COMPARED_PICTURES = 200_000


def group_by_video(paths: Sequence[Path], grouping: str = "auto") -> np.ndarray:
    """A group number for each picture. `auto` joins those with one name apart from a frame number, or one look."""
    if grouping not in GROUPINGS:
        raise InputError(f"unknown grouping '{grouping}'; {suggest(grouping, GROUPINGS)}")
    keys: Sequence[Hashable] = paths
    if grouping == "folder":
        keys = [path.parent for path in paths]
    elif grouping == "stretch":
        places = {path: place for place, path in enumerate(sorted(paths, key=counting_order))}
        keys = [places[path] * STRETCHES // len(paths) for path in paths]
    elif grouping in ("auto", "name"):
        many_folders = len({path.parent for path in paths}) > 3  # more than an earlier train, val and test
        keys = [_video_name(path, many_folders) for path in paths]
    numbers: dict[Hashable, int] = {}
    groups = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    if grouping in ("auto", "looks"):
        _join_lookalikes(paths, groups)
    return groups


def _video_name(path: Path, many_folders: bool) -> Hashable:
    stem = ROBOFLOW_SUFFIX.sub("", path.stem)
    video = stem.rstrip("0123456789")
    if stem.isdigit() or video.lower().strip("_- ") == "frame":
        return (path.parent, video) if many_folders or video else stem
    # IMG_0042 is a photograph, and a hash only happens to end in a digit.
    is_still = STILL_CAMERA.fullmatch(stem) or re.fullmatch("[0-9a-f]{8,}", stem)
    return stem if is_still else video


def _join_lookalikes(paths: Sequence[Path], groups: np.ndarray) -> None:
    if len(paths) > MAX_COMPARED_PICTURES:
        raise InputError(f"at most {MAX_COMPARED_PICTURES:,} pictures can be compared by their looks; group by name")
    looks = np.stack(list(map_in_order(_look, paths)))
    for start in range(0, len(paths), BLOCK_PICTURES):
        for index, alike in enumerate(looks[start : start + BLOCK_PICTURES] @ looks.T > MIN_LIKENESS, start):
            if len(others := np.setdiff1d(groups[alike], groups[index])):
                groups[np.isin(groups, others)] = groups[index]


def _look(path: Path) -> np.ndarray:
    """A unit vector that ignores brightness and contrast, and the light sky that most outdoor pictures share."""
    grey = cv2.cvtColor(resize(read_picture(path), (64, 48)), cv2.COLOR_RGB2GRAY)
    thumbnail = resize(grey, THUMBNAIL_PX).astype(np.float32)
    thumbnail -= thumbnail.mean(1, keepdims=True)
    return thumbnail.ravel() / max(float(np.linalg.norm(thumbnail)), 1e-6)
