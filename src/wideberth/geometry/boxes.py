"""Axis-aligned boxes as rows of x1, y1, x2, y2."""

import cv2
import numpy as np


def areas(xyxy: np.ndarray) -> np.ndarray:
    return (xyxy[:, 2] - xyxy[:, 0]) * (xyxy[:, 3] - xyxy[:, 1])


def longest_sides(xyxy: np.ndarray) -> np.ndarray:
    """A person's size, whether they stand or lie."""
    return np.maximum(xyxy[:, 2] - xyxy[:, 0], xyxy[:, 3] - xyxy[:, 1])


def are_wider(xyxy: np.ndarray, aspect: float) -> np.ndarray:
    """Whether each box's width is over this many times its height."""
    return np.asarray(xyxy[:, 2] - xyxy[:, 0] > aspect * (xyxy[:, 3] - xyxy[:, 1]))


def grown(xyxy: np.ndarray, share: float) -> np.ndarray:
    """On every side, by this share of the longest."""
    return np.asarray(xyxy + longest_sides(xyxy)[:, None] * (-share, -share, share, share))


def intersections(a_xyxy: np.ndarray, b_xyxy: np.ndarray) -> np.ndarray:
    """The area that each box of `a` shares with each box of `b`."""
    # An axis at a time: NumPy is several times slower over a last axis of two.
    a, b = a_xyxy.T[:, :, None], np.ascontiguousarray(b_xyxy.T)
    widths, heights = (np.minimum(a[axis + 2], b[axis + 2]) - np.maximum(a[axis], b[axis]) for axis in (0, 1))
    return np.maximum(widths, 0, out=widths) * np.maximum(heights, 0, out=heights)


def pairwise_iou(a_xyxy: np.ndarray, b_xyxy: np.ndarray) -> np.ndarray:
    shared = intersections(a_xyxy, b_xyxy)
    return shared / np.maximum(areas(a_xyxy)[:, None] + areas(b_xyxy) - shared, 1e-9)


def shares_within(a_xyxy: np.ndarray, b_xyxy: np.ndarray) -> np.ndarray:
    """The share of each box of `a` that lies within each box of `b`."""
    return intersections(a_xyxy, b_xyxy) / np.maximum(areas(a_xyxy), 1.0)[:, None]


def feet_xy(xyxy: np.ndarray) -> np.ndarray:
    """The middle of each lower edge: where a person touches the ground."""
    return np.column_stack([(xyxy[:, 0] + xyxy[:, 2]) / 2, xyxy[:, 3]])


def to_xywh(xyxy: np.ndarray) -> np.ndarray:
    return np.concatenate([xyxy[..., :2], xyxy[..., 2:] - xyxy[..., :2]], axis=-1)


def nms(xyxy: np.ndarray, scores: np.ndarray, groups: np.ndarray, max_iou: float) -> np.ndarray:
    """Non-maximum suppression within each group: the indices of the boxes to keep, best first."""
    kept = cv2.dnn.NMSBoxesBatched(to_xywh(xyxy).tolist(), scores.tolist(), groups.tolist(), 0.0, max_iou)
    return np.array(kept, np.intp)
