"""Rounding weights so that their errors cancel on typical inputs (Frantar et al., GPTQ, 2022).

Neighbouring pixels are alike and far from zero, so errors from plain rounding add up, most of all in the first layers.
"""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view

from wideberth.workshop.int8.tensors import Weights, flows

LEVELS = 64
"""On each side of zero: ONNX Runtime's grid with `reduce_range`, on which it will find the weights already."""
MAX_INPUTS = 1200
"""Of one output. The work grows with their cube, and wider layers average their errors away."""
WINDOWS_PER_PICTURE = 1024
DAMPING = 0.01


def round_weights(model: onnx.ModelProto, batches: Sequence[np.ndarray]) -> onnx.ModelProto:
    """Still in float. Batch normalisation must have been folded into the convolutions."""
    model, rng = deepcopy(model), np.random.default_rng(0)
    weights = Weights(model.graph)
    convs = [conv for conv in weights.convs if weights.kernels[conv.output[0]][0].size <= MAX_INPUTS]
    moments: dict[str, np.ndarray] = {}
    for tensors in flows(model, (conv.input[0] for conv in convs), batches):
        for conv in convs:
            made = conv.output[0]
            windows = _windows(tensors[conv.input[0]][0], weights.kernels[made].shape[1:], rng)
            moments[made] = moments.get(made, 0.0) + (windows @ windows.transpose(0, 2, 1)).astype(float)
    for made, moment in moments.items():
        kernel = weights.kernels[made]
        rows = np.column_stack([kernel.reshape(len(kernel), -1), weights.biases[made]])
        rows = _rounded(rows.reshape(len(moment), -1, rows.shape[1]), moment).reshape(rows.shape)
        weights.kernels[made], weights.biases[made] = rows[:, :-1].reshape(kernel.shape), rows[:, -1]
    weights.store()
    return model


def _windows(features: np.ndarray, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Some of what a kernel of this shape reads, by group, input and place. The last input is the bias's 1."""
    padded = np.pad(features, [(0, 0), *((side // 2, side // 2) for side in shape[1:])])
    everywhere = sliding_window_view(padded, shape[1:], (1, 2))
    y, x = rng.integers(everywhere.shape[1:3], size=(WINDOWS_PER_PICTURE, 2)).T
    windows = np.moveaxis(everywhere[:, y, x], 1, -1).reshape(-1, int(np.prod(shape)), WINDOWS_PER_PICTURE)
    return np.concatenate([windows, np.ones_like(windows[:, :1])], 1)


def _rounded(rows: np.ndarray, moment: np.ndarray) -> np.ndarray:
    """By group, output and input. Each weight's error is made up for by those after it, and last by the bias."""
    rows, identity = rows.astype(float), np.eye(moment.shape[1])
    energy = np.einsum("gii->gi", moment)
    damping = DAMPING * (energy + 0.01 * energy.mean(1, keepdims=True))
    remedies = np.linalg.cholesky(np.linalg.inv(moment + damping[:, None] * identity))
    first, peaks = rows.copy(), np.abs(rows[..., :-1]).max(2)
    steps = np.maximum(peaks, 1e-30) / LEVELS
    for index in range(rows.shape[2] - 1):
        nearest = np.rint(rows[..., index] / steps).clip(-LEVELS, LEVELS) * steps
        # The largest weight sets the grid, so it stays.
        chosen = np.where(np.abs(first[..., index]) == peaks, first[..., index], nearest)
        remedy = remedies[:, None, index:, index] / remedies[:, None, index, index, None]
        rows[..., index:] -= (rows[..., index] - chosen)[..., None] * remedy
    return rows
