"""The second look: stronger judges than the detector, of one box at a time.

A small network answers every question. A large one, which takes six times as long and errs differently, is kept for
when it matters whether the small one is right.
"""

import json
import threading
from functools import cache
from statistics import fmean

import cv2
import numpy as np

from wideberth.core.frame import Frame, rotate
from wideberth.core.region import ON_END_TURNS
from wideberth.core.track import LYING_ASPECT
from wideberth.core.verdict import CROP_PX, CROP_SHARE, Verdict
from wideberth.geometry.boxes import are_wider
from wideberth.perception.detect.detector import BUNDLED
from wideberth.perception.detect.engines import OnnxRuntime

FOLDER = BUNDLED / "second-look"
SMALL_FILE, FEATURES_FILE, ANSWERS_FILE = "small.onnx", "features.onnx", "answers.json"
"""The large network is the last two: features, and linear answers on them."""
_LOADING = threading.Lock()


class SecondLook:
    def __init__(self) -> None:
        self._small, self._large = (OnnxRuntime(FOLDER / name, 1) for name in (SMALL_FILE, FEATURES_FILE))
        answers = json.loads((FOLDER / ANSWERS_FILE).read_text())
        self._weights, self._biases = np.array(answers["weights"], np.float32), np.array(answers["biases"])

    def judge(self, frame: Frame, xyxy: np.ndarray) -> Verdict:
        """Real people who lie are rare in its training, so whether a wide box holds anyone is asked with it on end."""
        crop = square_around(frame, xyxy)
        verdict = self._verdict(crop)
        if not are_wider(xyxy[None], LYING_ASPECT).item():
            return verdict
        return verdict._replace(person=fmean(self._verdict(rotate(crop, turns)).person for turns in ON_END_TURNS))

    def _verdict(self, crop: np.ndarray) -> Verdict:
        return Verdict(*self._small.run(crop[None])[1][0].tolist())

    def opinion(self, frame: Frame, xyxy: np.ndarray) -> Verdict:
        """The large network's."""
        rgb = cv2.cvtColor(square_around(frame, xyxy), cv2.COLOR_RGBA2RGB)
        return Verdict(*(self._weights @ self._large.run(rgb[None])[0][0] + self._biases).tolist())

    def features(self, crop: np.ndarray) -> np.ndarray:
        """A vector whose cosine with another's says how alike two crops look."""
        return np.asarray(self._small.run(crop[None])[0][0])


def bundled_second_look() -> SecondLook:
    """One for all the cameras of a process, though they start together."""
    with _LOADING:
        return _load()


@cache
def _load() -> SecondLook:
    return SecondLook()


def square_around(frame: Frame, xyxy: np.ndarray, side_px: int = CROP_PX) -> np.ndarray:
    """RGB, and a fourth channel that marks the box. Past the picture's border, its last pixels are repeated."""
    middle, reach = (xyxy[:2] + xyxy[2:]) / 2, max(CROP_SHARE * (xyxy[2:] - xyxy[:2]).max() / 2, 4.0)
    middle = middle.clip(0, frame.size_px)
    low, high = (2 * np.rint((middle + step) / 2).astype(int) for step in (-reach, reach))
    (x1, y1), (x2, y2) = seen = np.maximum(low, 0), np.minimum(high, frame.size_px)
    (left, top), (right, bottom) = np.rint((seen - low) * side_px / (high - low)).astype(int).tolist()
    pixels = frame.crop((int(x1), int(y1), int(x2), int(y2)), (right - left, bottom - top))
    pixels = cv2.copyMakeBorder(pixels, top, side_px - bottom, left, side_px - right, cv2.BORDER_REPLICATE)
    box = np.zeros((side_px, side_px), np.uint8)
    (left, top), (right, bottom) = np.rint((xyxy.reshape(2, 2) - low) * side_px / (high - low)).astype(int).clip(0)
    box[top:bottom, left:right] = 255
    return cv2.merge([pixels, box])
