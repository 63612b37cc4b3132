"""The teacher sees one frame at a time. What happened before it, and elsewhere in the footage, corrects its labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wideberth.core.detections import Detections
from wideberth.geometry.boxes import nms, pairwise_iou

SURE_SCORE = 0.95
SAME_IOU, FIXED_IOU = 0.5, 0.7
FIXED_SHARE = 0.5
"""A box that stands in the same place in this share of the frames may be a poster, or a guard who never gets up."""
MAX_COMPARED_FRAMES = 200


@dataclass(frozen=True)
class Evidence:
    """About one frame."""

    taught: Detections
    tracked_xyxy: np.ndarray
    """The people whom the current model had followed up to it."""
    dismissed_xyxy: np.ndarray
    """What an operator said was no person."""


def clean(frames: Sequence[Evidence]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each frame's boxes, and which of them are doubtful. Training neither rewards nor punishes finding those."""
    others = frames[:: len(frames) // MAX_COMPARED_FRAMES + 1]
    labels = []
    for frame in frames:
        taught = frame.taught[nms(frame.taught.xyxy, frame.taught.scores, frame.taught.class_ids, FIXED_IOU)]
        recurrence = np.mean([_among(taught.xyxy, other.taught.xyxy, FIXED_IOU) for other in others], axis=0)
        sure = (taught.scores >= SURE_SCORE) | _among(taught.xyxy, frame.tracked_xyxy, SAME_IOU)
        missed_xyxy = frame.tracked_xyxy[~_among(frame.tracked_xyxy, taught.xyxy, SAME_IOU)]
        xyxy = np.concatenate([taught.xyxy, missed_xyxy])
        doubtful = np.concatenate([~sure | (recurrence > FIXED_SHARE), np.ones(len(missed_xyxy), bool)])
        kept = ~_among(xyxy, frame.dismissed_xyxy, SAME_IOU)
        labels.append((xyxy[kept], doubtful[kept]))
    return labels


def _among(xyxy: np.ndarray, others_xyxy: np.ndarray, min_iou: float) -> np.ndarray:
    return np.asarray((pairwise_iou(xyxy, others_xyxy) > min_iou).any(1))
