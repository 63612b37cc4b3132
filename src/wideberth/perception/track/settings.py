"""The tracker's constants. Lengths are in body heights and times in seconds, so one set fits every camera."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Noise:
    """How boxes err and how people move, as standard deviations. `bench/fit.py` fits them by likelihood."""

    side: float = 0.034
    end: float = 0.026
    width: float = 0.115
    """Of a box's middle, its top or bottom, and its width."""
    crowded: float = 1.4
    weak: float = 0.42
    """How fast those grow as others cover the box, and as its score falls."""
    first_speed: float = 1.3
    first_depth_speed: float = 0.25
    side_acceleration: float = 0.307
    depth_acceleration: float = 0.088
    """Depth is up and down the picture, where the ground is foreshortened."""
    height_drift: float = 0.03
    width_drift: float = 0.08

    def of_boxes(self, scores: np.ndarray, covered: np.ndarray) -> np.ndarray:
        """What multiplies the usual errors."""
        return np.asarray((1 + self.crowded * covered) * (0.8 / np.minimum(scores, 0.8)) ** self.weak)


@dataclass(frozen=True)
class TrackerSettings:
    min_score: float = 0.1
    start_score: float = 0.3
    """A box between the two may carry a track on, but starts none."""
    part_log_odds: float = 3.0
    """What a box loses if it looks like a part of another."""
    start_iou: float = 0.52
    """A box that overlaps a stronger or a matched one by more is the same person."""

    tentative_s: float = 0.42
    memory_s: float = 3.0
    """For how long a track that goes unseen can be picked up again: before it is confirmed, and after."""
    sought_s: float = 1.5
    """For how long the detector keeps looking where it should be, and a weak box may bring it back."""
    shown_s: float = 0.45
    hidden_shown_s: float = 1.4
    """For how long it is reported from prediction alone: in the open, and behind someone."""
    hidden_cover: float = 0.3

    merge_gain: float = 0.05
    """How much more IoU a box must have with two tracks than with one, to be taken for both."""
    hidden_feet_share: float = 0.17
    """A box that ends this far short of the feet has them hidden."""

    # Matching. Costs are negative log-likelihoods.
    max_cost: float = 19.0
    tentative_cost: float = 2.4
    weak_weight: float = 1.4
    appearance_weight: float = 18.5
    usual_difference: float = 0.13
    """Between two sightings of one person; only more than this costs."""
