"""Muon (Jordan et al., 2024) for weights that mix channels, AdamW for the rest.

`torch.optim.Muon` takes only matrices and works in bfloat16, which most CPUs emulate slowly.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM, SQUARES_MOMENTUM = 0.9, 0.99
MIN_MIXED_CHANNELS = 16
STEPS, WIDE = 5, 2


class Muon(torch.optim.Optimizer):
    def __init__(self, groups: Iterable[dict[str, Any]], weight_decay: float) -> None:
        super().__init__(groups, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None:
                    if weight.ndim > 1:
                        weight.mul_(1 - group["lr"] * group["weight_decay"])
                    weight.sub_(self._direction(weight, weight.grad), alpha=group["lr"])

    def _direction(self, weight: Tensor, gradient: Tensor) -> Tensor:
        state = self.state[weight]
        if not state:
            state.update(mean=torch.zeros_like(weight), squares=torch.zeros_like(weight), step=torch.zeros(()))
        mean = state["mean"].lerp_(gradient, 1 - MOMENTUM)
        if weight.ndim > 1 and min(weight.shape[:2]) >= MIN_MIXED_CHANNELS:
            matrix = gradient.lerp(mean, MOMENTUM).flatten(1)
            # Scaled to the size of AdamW's steps, so that one learning rate serves both.
            return (_orthogonalise(matrix) * 0.2 * max(matrix.shape) ** 0.5).view(weight.shape)
        step = state["step"].add_(1).item()
        squares = state["squares"].lerp_(gradient.square(), 1 - SQUARES_MOMENTUM)
        return mean / (1 - MOMENTUM**step) / ((squares / (1 - SQUARES_MOMENTUM**step)).sqrt() + 1e-8)


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Push every singular value towards 1 by Newton-Schulz steps, so that rare directions learn as fast as common."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalise(matrix.T).T.contiguous()
    matrix = matrix / (matrix.norm() + 1e-7)
    if matrix.shape[1] < WIDE * matrix.shape[0]:
        for _ in range(STEPS):
            matrix = _step(matrix @ matrix.T) @ matrix
        return matrix
    # The steps commute, so a wide matrix, as of a 3x3 convolution, need only be multiplied once, by their product.
    gram = matrix @ matrix.T
    product = step = _step(gram)
    for _ in range(STEPS - 1):
        gram = step @ gram @ step
        step = _step(gram)
        product = step @ product
    return product @ matrix


def _step(gram: Tensor) -> Tensor:
    factor = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
    factor.diagonal().add_(3.4445)
    return factor
