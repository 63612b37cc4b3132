"""One picture seen at several sizes, for a model that knows only small objects."""

import math
from collections.abc import Sequence

import numpy as np

from wideberth.core.detections import MAX_DETECTIONS, MAX_IOU, Detections
from wideberth.geometry.boxes import nms, pairwise_iou

USUAL_ASPECT = 16 / 9
FIRST_STEP = 2
"""At least. A second level nearer to the first would cost more than all the others together, and add little."""
BEST_SIZE = 0.6
"""As a share of the largest object that a model was taught."""
SPREAD_BELOW, SPREAD_ABOVE = 0.55, 0.5
"""How fast trust in a level falls as it shows an object smaller or larger than that, in natural logarithms."""
SAME_IOU = 0.6


def level_scales(size_px: tuple[int, int], side_px: int, largest_px: int, step: float) -> np.ndarray:
    """From a longest side of `side_px`, down to where no object can be over `largest_px`."""
    # A panorama would otherwise be a strip in which nobody is tall enough.
    stretch = np.clip(math.sqrt(max(size_px) / min(size_px) / USUAL_ASPECT), 1, 2)
    sides_px = [side_px * stretch]
    while sides_px[-1] > largest_px:
        sides_px.append(sides_px[-1] / (step if sides_px[1:] else max(step, FIRST_STEP)))
    return np.array(sides_px) / max(size_px)


def fuse(levels: Sequence[Detections], largest_px: np.ndarray, class_groups: np.ndarray) -> Detections:
    """One box for each object, best first. `largest_px` is the largest object of each level, in the picture's pixels.

    An object's score is the mean over the levels that show it at a good size, whether they found it or not. So the
    head or the legs of someone large, which pass for a person at one level only, score low.
    """
    found = sum(levels, Detections.empty())
    if not len(found):
        return found
    from_level = np.repeat(np.eye(len(levels)), [len(level) for level in levels], axis=0)
    misfit = np.log((found.xyxy[:, 2:] - found.xyxy[:, :2]).max(1)[:, None] / (BEST_SIZE * largest_px))
    penalty = (misfit / np.where(misfit < 0, SPREAD_BELOW, SPREAD_ABOVE)) ** 2 / 2
    trust = np.exp(penalty.min(1, keepdims=True) - penalty)
    own_trust, groups = (trust * from_level).sum(1).clip(1e-6), class_groups[found.class_ids]

    leaders = nms(found.xyxy, found.scores * own_trust, groups + 1, MAX_IOU)[:MAX_DETECTIONS]
    overlaps = pairwise_iou(found.xyxy[leaders], found.xyxy) * (groups[leaders, None] == groups)
    member_scores = ((overlaps > SAME_IOU) & (overlaps == overlaps.max(0, initial=0.0))) * found.scores
    level_scores = np.stack([(member_scores * mask).max(1) for mask in from_level.T], 1)
    scores = np.average(level_scores, 1, trust[leaders])
    votes = member_scores**2 * own_trust
    class_ids = (member_scores * own_trust @ (found.class_ids[:, None] == np.arange(len(class_groups)))).argmax(1)
    fused = Detections(votes @ found.xyxy / votes.sum(1, keepdims=True), scores, class_ids)
    return fused[np.argsort(-scores, kind="stable")]
