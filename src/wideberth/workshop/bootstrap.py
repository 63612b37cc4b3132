"""How far mAP50 would move on other pictures like these: a circular block bootstrap (Politis and Romano, 1992).

Neighbours in a list are often frames of one video, so pictures are drawn in runs. Every model gets the same draws, so
the difference between two has an interval of its own, which is narrower than either's.
"""

from collections.abc import Sequence

import numpy as np

from wideberth.core.detections import Detections
from wideberth.geometry.boxes import areas, intersections, pairwise_iou
from wideberth.workshop.data.dataset import Dataset, Picture

DRAWS = 400
RECALLS = np.linspace(0, 1, 101)
MIN_IOU, MAX_BOXES = 0.5, 100
"""COCO's, the second for each picture and class."""


def interval(draws: Sequence[float], less: Sequence[float] | None = None) -> tuple[float, float] | None:
    """The middle 95% of the draws, or of their differences from another model's. None if either has none."""
    if not draws or (less is not None and not less):
        return None
    low, high = np.percentile(np.subtract(draws, less or 0), [2.5, 97.5]).round(4).tolist()
    return low, high


def draw_ap50(dataset: Dataset, found: Sequence[Detections]) -> np.ndarray:
    total = len(dataset.pictures)
    run, rng = max(round(total ** (1 / 3)), 1), np.random.default_rng(0)
    starts = rng.integers(total, size=(DRAWS, -(-total // run), 1))
    drawn = ((starts + np.arange(run)) % total).reshape(DRAWS, -1)[:, :total]
    return weighted_ap50(dataset, found, np.array([np.bincount(row, minlength=total) for row in drawn]))


def weighted_ap50(dataset: Dataset, found: Sequence[Detections], copies: np.ndarray) -> np.ndarray:
    """mAP50 for each row of `copies`, which says how often each picture counts. Rows that hold no box are left out."""
    pairs = zip(dataset.pictures, found, strict=True)
    judged = np.array([(number, *row) for number, pair in enumerate(pairs) for row in _judge(*pair)]).reshape(-1, 4)
    judged = judged[np.argsort(-judged[:, 2], kind="stable")]
    owners = np.concatenate([np.full((~it.ignored).sum(), number) for number, it in enumerate(dataset.pictures)])
    class_ids = np.concatenate([picture.class_ids[~picture.ignored] for picture in dataset.pictures])
    sums, classes = np.zeros((2, len(copies)))
    for class_id in np.unique(class_ids):
        rows = judged[judged[:, 1] == class_id]
        numbers, hits = rows[:, 0].astype(int), np.flatnonzero(rows[:, 3])
        labelled = copies[:, owners[class_ids == class_id]].sum(1)
        for draw in np.flatnonzero(labelled):
            weights = copies[draw, numbers]
            right = weights[hits].cumsum()
            precisions = np.append(right / np.maximum(weights.cumsum()[hits], 1), 0)
            envelope = np.maximum.accumulate(precisions[::-1])[::-1]
            sums[draw] += envelope[np.searchsorted(right / labelled[draw], RECALLS)].mean()
        classes += labelled > 0
    return sums[classes > 0] / classes[classes > 0]


def _judge(picture: Picture, found: Detections) -> list[tuple[int, float, bool]]:
    """The class and score of each box that counts, and whether it is right."""
    found, rows = found[np.argsort(-found.scores, kind="stable")], []
    for class_id in np.unique(found.class_ids):
        own = found[np.flatnonzero(found.class_ids == class_id)[:MAX_BOXES]]
        truth, crowds = (
            picture.boxes_xyxy[(picture.class_ids == class_id) & mask] for mask in (~picture.ignored, picture.ignored)
        )
        overlaps, right = pairwise_iou(own.xyxy, truth), np.zeros(len(own), bool)
        for index in np.flatnonzero((overlaps >= MIN_IOU).any(1)):
            if overlaps[index].max() >= MIN_IOU:
                right[index] = True
                overlaps[:, overlaps[index].argmax()] = 0
        counts = right | ~(intersections(own.xyxy, crowds) >= MIN_IOU * areas(own.xyxy)[:, None]).any(1)
        rows += [(class_id, *pair) for pair in zip(own.scores[counts], right[counts], strict=True)]
    return rows
