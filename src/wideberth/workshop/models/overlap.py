"""Differentiable overlap of xyxy boxes. The leading dimensions broadcast."""

import torch
from torch import Tensor

EPSILON = 1e-7


def iou(a: Tensor, b: Tensor) -> Tensor:
    shared, union = _shared_and_union(a, b)
    return shared / union


def giou(a: Tensor, b: Tensor) -> Tensor:
    """IoU less the empty share of the enclosing box, which leaves a gradient between boxes that do not touch."""
    shared, union = _shared_and_union(a, b)
    hull = _area(torch.minimum(a[..., :2], b[..., :2]), torch.maximum(a[..., 2:], b[..., 2:])) + EPSILON
    return shared / union - (hull - union) / hull


def share_within(a: Tensor, b: Tensor) -> Tensor:
    """How much of `a` lies inside `b`."""
    return _shared_and_union(a, b)[0] / (_area(a[..., :2], a[..., 2:]) + EPSILON)


def _shared_and_union(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    shared = _area(torch.maximum(a[..., :2], b[..., :2]), torch.minimum(a[..., 2:], b[..., 2:]))
    return shared, _area(a[..., :2], a[..., 2:]) + _area(b[..., :2], b[..., 2:]) - shared + EPSILON


def _area(low: Tensor, high: Tensor) -> Tensor:
    sides = (high - low).clamp(min=0)
    return sides[..., 0] * sides[..., 1]
