"""Evening out the ranges of a tensor's channels, which int8 gives one scale, without changing what the model computes.

One channel thirty times louder than the rest leaves them a few levels each. Its maker's weights are scaled down and its
readers' up (Nagel et al., 2019), and the difficulty is shared between values and weights (Xiao et al., 2022).
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field

import numpy as np
import onnx

from wideberth.workshop.int8.tensors import Weights, flows

SCALE_FREE_OPERATIONS = ("Relu", "LeakyRelu", "Add", "Resize", "MaxPool")
"""Scaling a channel of their inputs scales that channel of their output alike."""
QUIETEST_SHARE = 0.3
"""Of the median range. A channel that was nearly silent on these pictures may not be on others."""


@dataclass
class _Stretch:
    """The tensors between some convolutions and the next."""

    makers: list[onnx.NodeProto] = field(default_factory=list)
    readers: list[onnx.NodeProto] = field(default_factory=list)
    is_closed: bool = True
    """Whether nothing else makes or reads them."""


def equalize(model: onnx.ModelProto, batches: Sequence[np.ndarray]) -> onnx.ModelProto:
    """Batch normalisation must have been folded into the convolutions. `batches` are typical inputs."""
    model = deepcopy(model)
    weights = Weights(model.graph)
    stretches = _find_stretches(model.graph, set(weights.kernels))
    peaks: dict[str, np.ndarray] = {}
    for tensors in flows(model, (conv.input[0] for stretch in stretches for conv in stretch.readers), batches):
        peaks = {
            name: np.maximum(peaks.get(name, 0), np.abs(values).max((0, 2, 3))) for name, values in tensors.items()
        }
    for stretch in stretches:
        factors = _floored(np.max([peaks[conv.input[0]] for conv in stretch.readers], 0))
        kernels = [weights.kernels[conv.output[0]] for conv in stretch.readers]
        # Each output channel has a scale of its own, so only kernels that mix channels can come to harm.
        if mixing := [np.abs(kernel) for kernel in kernels if kernel.shape[1] == len(factors)]:
            shares = [(kernel / kernel.max((1, 2, 3), keepdims=True).clip(1e-12)).mean((0, 2, 3)) for kernel in mixing]
            factors = np.sqrt(factors / _floored(np.max(shares, 0)))
        factors /= np.median(factors)
        for kernel in kernels:
            by_group = factors.reshape(-1, kernel.shape[1], 1, 1)
            kernel *= by_group.repeat(len(kernel) // len(by_group), 0)
        for conv in stretch.makers:
            weights.kernels[conv.output[0]] /= factors[:, None, None, None]
            weights.biases[conv.output[0]] /= factors
    weights.store()
    return model


def _floored(ranges: np.ndarray) -> np.ndarray:
    return np.asarray(ranges.clip(QUIETEST_SHARE * np.median(ranges[ranges > 0]) if ranges.any() else 1.0))


def _find_stretches(graph: onnx.GraphProto, made_by_convs: set[str]) -> list[_Stretch]:
    """The closed ones."""
    of_tensor: dict[str, _Stretch] = {}
    for node in graph.node:
        used = [of_tensor.get(name) for name in node.input[: 1 if node.op_type == "Resize" else None]]
        known = [stretch for stretch in used if stretch]
        if node.output[0] in made_by_convs:
            for stretch in known:
                stretch.readers.append(node)
            of_tensor[node.output[0]] = _Stretch([node])
        elif node.op_type in SCALE_FREE_OPERATIONS and len(known) == len(used):
            joined = of_tensor[node.output[0]] = known[0]
            for other in (stretch for stretch in known if stretch is not joined):
                joined.makers += other.makers
                joined.readers += other.readers
                joined.is_closed &= other.is_closed
                of_tensor |= {name: joined for name, stretch in of_tensor.items() if stretch is other}
        elif node.op_type != "Shape":
            for stretch in known:
                stretch.is_closed = False
    distinct = {id(stretch): stretch for stretch in of_tensor.values()}
    return [stretch for stretch in distinct.values() if stretch.is_closed and stretch.readers]
