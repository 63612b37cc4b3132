"""Boxes that hold two people, or only part of one."""

import numpy as np

from wideberth.geometry.boxes import pairwise_iou, shares_within

MIN_WITHIN_SHARE = 0.5
LEVEL_SHARE = 0.08
"""Of the height, within which two tops or two bottoms are level."""
SPANNED_SHARE, SPANNING_IOU = 0.6, 0.6


def split_merged(
    expected_xyxy: np.ndarray, found_xyxy: np.ndarray, missing_xyxy: np.ndarray, min_gain: float
) -> list[tuple[int, int, np.ndarray]]:
    """Find the matched boxes that fit their track and a missing one together better than their track alone.

    Each row of `expected_xyxy` was matched with that row of `found_xyxy`. Gives the row, the missing track's index,
    and a box for each of the two: its expected one, moved by the sides of the merged box that are its own.
    """
    splits: list[tuple[int, int, np.ndarray]] = []
    within = shares_within(missing_xyxy, found_xyxy)
    for missing, row in enumerate(within.argmax(1).tolist()):
        if within[missing, row] < MIN_WITHIN_SHARE or any(row == taken for taken, _, _ in splits):
            continue
        pair, found = np.array([expected_xyxy[row], missing_xyxy[missing]]), found_xyxy[row]
        both = _outline(pair)
        fit_both, fit_alone = pairwise_iou(np.array([both, pair[0]]), found[None])[:, 0]
        if fit_both > fit_alone + min_gain:
            owned = (pair == both).reshape(2, 2, 2)  # person, near or far side, axis
            shifts = (owned * (found - both).reshape(2, 2)).sum(1) / np.maximum(owned.sum(1), 1)
            splits.append((row, missing, pair + np.tile(shifts, 2)))
    return splits


def are_one_person(xyxy: np.ndarray, min_iou: float) -> np.ndarray:
    """For each pair. A stride makes a box twice as wide, so one may also lie within another that is just as tall."""
    level = np.abs(xyxy[:, None, 1::2] - xyxy[:, 1::2]).max(2) < LEVEL_SHARE * (xyxy[:, 3] - xyxy[:, 1])
    return np.asarray((pairwise_iou(xyxy, xyxy) > min_iou) | (level & (shares_within(xyxy, xyxy) > 0.55)))


def part_shares(xyxy: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    """From 0 to 1: how far each box lies within a taller one of `wholes`, and is too squat for someone beyond it."""
    widths, heights = (xyxy[:, 2:] - xyxy[:, :2]).T
    within = (shares_within(xyxy, xyxy) * (wholes & (heights[:, None] < 0.8 * heights))).max(1)
    return np.asarray(within**2 * ((widths / heights - 0.4) / 0.3).clip(0, 1))


def span_others(xyxy: np.ndarray, known_xyxy: np.ndarray) -> np.ndarray:
    """Which boxes are only the outline of several known people. From afar, one behind another looks like one."""
    held = shares_within(known_xyxy, xyxy).T > SPANNED_SHARE
    spans = held.sum(1) > 1
    for row in np.flatnonzero(spans):
        outline = _outline(known_xyxy[held[row]])
        spans[row] = pairwise_iou(xyxy[[row]], outline[None]).item() > SPANNING_IOU
    return np.asarray(spans)


def _outline(xyxy: np.ndarray) -> np.ndarray:
    return np.concatenate([xyxy[:, :2].min(0), xyxy[:, 2:].max(0)])
