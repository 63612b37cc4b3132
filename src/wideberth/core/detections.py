"""What a detector found in one picture."""

from dataclasses import dataclass

import numpy as np

MAX_IOU = 0.55
"""Two boxes that overlap by more are taken for one object."""
MAX_DETECTIONS = 300


@dataclass(frozen=True, slots=True)
class Detections:
    xyxy: np.ndarray
    scores: np.ndarray
    class_ids: np.ndarray

    def __post_init__(self) -> None:
        if self.xyxy.shape != (len(self.scores), 4) or len(self.class_ids) != len(self.scores):
            raise ValueError("detections need one box, score and class each")

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: np.ndarray) -> Detections:
        return Detections(self.xyxy[rows], self.scores[rows], self.class_ids[rows])

    def __add__(self, other: Detections) -> Detections:
        return Detections(
            np.concatenate([self.xyxy, other.xyxy]),
            np.concatenate([self.scores, other.scores]),
            np.concatenate([self.class_ids, other.class_ids]),
        )

    @property
    def heights_px(self) -> np.ndarray:
        return self.xyxy[:, 3] - self.xyxy[:, 1]

    @classmethod
    def empty(cls) -> Detections:
        return cls(np.zeros((0, 4)), np.zeros(0), np.zeros(0, np.intp))
