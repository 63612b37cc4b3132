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
            weights = [weight for weight in group["params"] if weight.grad is not None]
            for weight in weights:
                if not self.state[weight]:
                    moments = {key: torch.zeros_like(weight) for key in ("mean", "squares")}
                    self.state[weight].update(moments, step=torch.zeros(()))
            # Lists at a time, because on a GPU each call costs more than its arithmetic.
            if decaying := [weight for weight in weights if weight.ndim > 1]:
                torch._foreach_mul_(decaying, 1 - group["lr"] * group["weight_decay"])
            if weights:
                torch._foreach_lerp_(self._states(weights, "mean"), [weight.grad for weight in weights], 1 - MOMENTUM)
            mixing: dict[tuple[int, int], list[Tensor]] = {}
            others = []
            for weight in weights:
                if weight.ndim > 1 and min(weight.shape[:2]) >= MIN_MIXED_CHANNELS:
                    mixing.setdefault((len(weight), weight[0].numel()), []).append(weight)
                else:
                    others.append(weight)
            for alike in mixing.values():
                self._muon(alike, group["lr"])
            if others:
                self._adam(others, group["lr"])

    def _states(self, weights: list[Any], key: str) -> list[Tensor]:
        return [self.state[weight][key] for weight in weights]

    def _muon(self, weights: list[Any], rate: float) -> None:
        ahead = torch._foreach_lerp([weight.grad for weight in weights], self._states(weights, "mean"), MOMENTUM)
        matrices = _orthogonalise(torch.stack([gradient.flatten(1) for gradient in ahead]))
        # Scaled to the size of AdamW's steps, so that one learning rate serves both.
        for weight, matrix in zip(weights, matrices, strict=True):
            weight.sub_(matrix.reshape(weight.shape), alpha=rate * 0.2 * max(matrix.shape) ** 0.5)

    def _adam(self, weights: list[Any], rate: float) -> None:
        gradients, squares = [weight.grad for weight in weights], self._states(weights, "squares")
        steps = [step.add_(1).item() for step in self._states(weights, "step")]
        torch._foreach_lerp_(squares, torch._foreach_mul(gradients, gradients), 1 - SQUARES_MOMENTUM)
        roots = torch._foreach_sqrt(torch._foreach_div(squares, [1 - SQUARES_MOMENTUM**step for step in steps]))
        torch._foreach_add_(roots, 1e-8)
        rates = [-rate / (1 - MOMENTUM**step) for step in steps]
        torch._foreach_addcdiv_(weights, self._states(weights, "mean"), roots, rates)


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Push a stack's singular values towards 1 by Newton-Schulz, so that rare directions learn as fast as common."""
    if matrix.shape[1] > matrix.shape[2]:
        return _orthogonalise(matrix.mT).mT
    matrix = matrix / (matrix.norm(dim=(1, 2), keepdim=True) + 1e-7)
    if matrix.shape[2] < WIDE * matrix.shape[1]:
        for _ in range(STEPS):
            matrix = _step(matrix @ matrix.mT) @ matrix
        return matrix
    # The steps commute, so a wide matrix, as of a 3x3 convolution, need only be multiplied once, by their product.
    gram = matrix @ matrix.mT
    product = step = _step(gram)
    for _ in range(STEPS - 1):
        gram = step @ gram @ step
        step = _step(gram)
        product = step @ product
    return product @ matrix


def _step(gram: Tensor) -> Tensor:
    factor = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
    factor.diagonal(dim1=1, dim2=2).add_(3.4445)
    return factor
