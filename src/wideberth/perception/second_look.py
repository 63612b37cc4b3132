"""The second look: a stronger judge than the detector, of one box at a time."""

import json
from functools import cache

import cv2
import numpy as np

from wideberth.core.frame import Frame
from wideberth.core.verdict import CROP_PX, CROP_SHARE, Verdict
from wideberth.perception.detect.detector import BUNDLED
from wideberth.perception.detect.engines import open_engine

FOLDER = BUNDLED / "second-look"
FEATURES_FILE, ANSWERS_FILE = "features.onnx", "answers.json"


class SecondLook:
    """Frozen features, and on them one linear answer to each question."""

    def __init__(self) -> None:
        self._engine = open_engine(FOLDER / FEATURES_FILE, "onnxruntime")
        answers = json.loads((FOLDER / ANSWERS_FILE).read_text())
        self._weights, self._biases = np.array(answers["weights"], np.float32), np.array(answers["biases"])

    def judge(self, frame: Frame, xyxy: np.ndarray) -> Verdict:
        return Verdict(*self.answer(self.features(square_around(frame, xyxy))).tolist())

    def features(self, crop: np.ndarray) -> np.ndarray:
        return np.asarray(self._engine.run(np.ascontiguousarray(crop[None, ..., :3]))[0][0])

    def answer(self, features: np.ndarray) -> np.ndarray:
        return np.asarray(features @ self._weights.T + self._biases)


@cache
def bundled_second_look() -> SecondLook:
    """One for all the cameras of a process."""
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
