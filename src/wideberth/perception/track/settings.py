"""The tracker's constants. Lengths are in body heights and times in seconds, so one set fits every camera."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrackerSettings:
    # Beginning a track. A detection's belief is its score less any doubts.
    min_score: float = 0.158
    """Weaker detections are not looked at. Those above it may carry a track on."""
    start_score: float = 0.352
    start_iou: float = 0.52
    """A box that overlaps a stronger or a matched one by more is the same person."""
    neutral_score: float = 0.25
    """A track gains evidence from each belief above this, and loses it from each below."""
    covered_discount: float = 0.18
    confirm_evidence: float = 0.39
    sure_score: float = 0.468
    """A track is confirmed only once it has been believed this much."""

    # For how long a track that goes unseen is kept.
    trial_s: float = 0.42
    """Before it is confirmed."""
    shown_s: float = 0.45
    hidden_shown_s: float = 1.4
    merged_shown_s: float = 3.0
    """Reported from prediction alone: in the open, behind someone, and within someone else's box."""
    hidden_cover: float = 0.3
    sought_s: float = 1.5
    """The detector keeps looking where it should be."""
    weak_reach_s: float = 1.1
    memory_s: float = 3.0
    """It can be picked up again: by any box, and by one that could start a track."""

    # Standard errors of a box's middle, top or bottom, and width, and what multiplies them.
    side_noise: float = 0.034
    end_noise: float = 0.026
    width_noise: float = 0.115
    crowded_noise: float = 2.388
    weak_noise_power: float = 0.42
    merged_noise: float = 1.9
    merge_gain: float = 0.052
    """How much more IoU a box must have with two tracks than with one, to be taken for both."""
    hidden_share: float = 0.17
    hidden_noise: float = 30.0
    hidden_feet_s: float = 3.0
    """A box that ends this share short of the feet has a bottom this much noisier, for up to this long."""
    outlier_sigmas: float = 1.8
    jump_power: float = 4.0
    move_power: float = 0.7
    """How steeply an outlying side is distrusted: the first time, and when it is repeated."""

    # How people move. Depth is up and down the picture, where the ground is foreshortened.
    first_speed: float = 1.3
    first_depth_speed: float = 0.25
    side_acceleration: float = 0.307
    depth_acceleration: float = 0.088
    height_drift: float = 0.03
    width_drift: float = 0.08
    border_drift: float = 0.4
    coast_s: float = 3.3
    """The time in which an unseen person's speed falls to about a third."""

    # Matching. Costs are negative log-likelihoods.
    max_cost: float = 18.992
    trial_cost: float = 2.4
    weak_weight: float = 1.4
    appearance_weight: float = 18.532
    usual_difference: float = 0.13
    """Between two sightings of one person; only more than this costs."""
    appearance_s: float = 1.5
