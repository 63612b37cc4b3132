"""Reading what flows through an ONNX graph, and changing its weights."""

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy

import numpy as np
import onnx
from onnx import numpy_helper

from wideberth.perception.detect.engines import OnnxRuntime


def flows(
    model: onnx.ModelProto, names: Iterable[str], batches: Sequence[np.ndarray]
) -> Iterator[dict[str, np.ndarray]]:
    """The named tensors, for each batch."""
    probe, wanted = deepcopy(model), sorted(set(names))
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in wanted)
    engine = OnnxRuntime(probe.SerializeToString(), 1)
    for batch in batches:
        yield dict(zip(wanted, engine.run(batch)[len(model.graph.output) :], strict=True))


class Weights:
    """Of a graph's 2D convolutions, each of which gets a kernel and a bias of its own. `store` writes them back."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self._graph, stored = graph, {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        self.convs = [
            node for node in graph.node if node.op_type == "Conv" and np.ndim(stored.get(node.input[1], 0)) == 4
        ]
        self.kernels = {conv.output[0]: stored[conv.input[1]].copy() for conv in self.convs}
        self.biases = {
            conv.output[0]: stored[conv.input[2]].copy() if conv.input[2:] else np.zeros(len(stored[conv.input[1]]))
            for conv in self.convs
        }

    def store(self) -> None:
        tensors = {tensor.name: deepcopy(tensor) for tensor in self._graph.initializer}
        for conv in self.convs:
            made = conv.output[0]
            conv.input[1:] = names = f"{made}.kernel", f"{made}.bias"
            for name, values in zip(names, (self.kernels[made], self.biases[made]), strict=True):
                tensors[name] = numpy_helper.from_array(values.astype(np.float32), name)
        needed = {name for node in self._graph.node for name in node.input}
        del self._graph.initializer[:]
        self._graph.initializer.extend(tensor for name, tensor in tensors.items() if name in needed)
