"""One vehicle, one track. Its foreground falls into pieces, its shadow travels too, and the detector boxes parts."""

import numpy as np

from wideberth.geometry.boxes import intersections, pairwise_iou, shares_within
from wideberth.perception.traffic.vehicle import Vehicle, around, with_margin

SAME_IOU, SURELY_SAME_IOU = 0.6, 0.75
PART_SHARE, PART_IOU = 0.7, 0.15
"""A box with the first share of it in another is a part of that, unless it is as small as a car before a lorry."""
ALIKE_SHARE, ALIKE_SIZES_S = 0.2, 0.1
JOIN_MISSES = 3
LEAST_STATURES = 0.6
DETACHED_SCORE = 0.2
"""A shadow is no vehicle for having lost its own. To stand alone, the detector must box it with this score."""


def without_doubles(vehicles: list[Vehicle], xyxy: np.ndarray) -> list[Vehicle]:
    """Among those that touch and move alike: join pieces, drop doubles, and mark the less likely as attached."""
    for it in vehicles:
        it.is_attached &= it.boxed_s < it.seen_s or it.standing < DETACHED_SCORE
    if len(vehicles) < 2:
        return vehicles
    ious, parts = pairwise_iou(xyxy, xyxy), shares_within(xyxy, xyxy) > PART_SHARE
    nested, near = parts | parts.T, intersections(with_margin(xyxy), xyxy) > 0
    velocities = np.array([it.velocity_px_s for it in vehicles])
    slack = ALIKE_SHARE * np.abs(velocities) + ALIKE_SIZES_S / 2 * np.array([it.size_px for it in vehicles])
    alike = np.abs(velocities[:, None] - velocities) <= slack[:, None] + slack
    is_new = np.array([not (it.steps or it.is_moving or it.boxings) for it in vehicles])
    related = ((near | near.T) & alike) | (nested & (is_new | is_new[:, None])) | (ious > SURELY_SAME_IOU)
    ranks = [(it.score * min(it.boxings / 3, 1), -it.born_s, it.size_px, row) for row, it in enumerate(vehicles)]
    gone: set[Vehicle] = set()
    for row, other in np.argwhere(related).tolist():
        lesser, better = vehicles[row], vehicles[other]
        if ranks[row] >= ranks[other] or lesser in gone or better in gone or lesser.is_covered or better.is_covered:
            continue
        # One that the detector has only just set apart gets the time to bear that out.
        is_on_trial = lesser.boxings == 1 and not lesser.misses
        if not better.boxings and lesser.steps and better.is_moving and better.misses < JOIN_MISSES:
            better.place(around(better.xyxy, lesser.xyxy))
        elif not (
            ious[row, other] > SAME_IOU
            or (nested[row, other] and ious[row, other] > PART_IOU and not is_on_trial)
            or (parts[row, other] and (not lesser.boxings or lesser.misses or lesser.seen_s < better.seen_s))
        ):
            if better.boxings and better.is_moving:
                lesser.attach()
            continue
        better.inherit(lesser)
        gone.add(lesser)
    return [it for it in vehicles if it not in gone]


def at_feet_of(xyxy: np.ndarray, people_xyxy: np.ndarray) -> np.ndarray:
    """Which boxes are a person's foot, bag or shadow. A vehicle that stood there would be larger."""
    heights_px = people_xyxy[:, 3] - people_xyxy[:, 1]
    ground = people_xyxy + heights_px[:, None] * [-0.3, 0.7, 0.3, 0.3]
    is_small = (xyxy[:, None, 2:] - xyxy[:, None, :2]).max(2) < LEAST_STATURES * heights_px
    return np.asarray(((intersections(xyxy, ground) > 0) & is_small).any(1))
