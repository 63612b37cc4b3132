"""An int8 graph with the same outputs, in the shapes for which ONNX Runtime has fast kernels."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
import onnx
from onnx import helper, numpy_helper

DEPTHWISE_LANES = 16
PAIRED_PX = 4
KEEP_CHANNELS = ("QuantizeLinear", "DequantizeLinear", "Add", "Relu", "Resize")


class _Graph:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self.stored = {tensor.name: tensor for tensor in graph.initializer}
        self.makers = {name: node for node in graph.node for name in node.output}
        self.readers: dict[str, list[onnx.NodeProto]] = defaultdict(list)
        for node in graph.node:
            for name in node.input:
                self.readers[name].append(node)

    def is_int8(self, conv: onnx.NodeProto) -> bool:
        """With a kernel and a bias that are its own, and a scale for each channel."""
        makers = [self.makers.get(name) for name in conv.input[1:]]
        return len(makers) == 2 and all(
            maker and all(name in self.stored and self.stored[name].dims for name in maker.input)
            and all(len(self.readers[name]) == 1 for name in maker.input)
            for maker in makers
        )  # fmt: skip

    def shape(self, conv: onnx.NodeProto) -> list[int]:
        return list(self.stored[self.makers[conv.input[1]].input[0]].dims)

    def change_kernel(self, conv: onnx.NodeProto, change: Callable[[np.ndarray], np.ndarray]) -> None:
        self._change(self.makers[conv.input[1]].input[0], change)

    def repeat_outputs(self, conv: onnx.NodeProto, channels: int) -> None:
        """All but the kernel, which has its channels already."""
        for name in [*self.makers[conv.input[1]].input[1:], *self.makers[conv.input[2]].input]:
            self._change(name, lambda values: np.resize(values, channels))

    def _change(self, name: str, change: Callable[[np.ndarray], np.ndarray]) -> None:
        self.stored[name].CopyFrom(numpy_helper.from_array(change(numpy_helper.to_array(self.stored[name])), name))


def fit_to_kernels(graph: onnx.GraphProto) -> None:
    _pair_first_pixels(graph)
    _fill_depthwise_lanes(graph)
    del graph.value_info[:]


def _pair_first_pixels(proto: onnx.GraphProto) -> None:
    """Three channels fill no vector, and so the first layer would take a quarter of the time.

    It is given four pixels as one of twelve channels, and makes two side by side, which is how the next reads them.
    """
    graph, name = _Graph(proto), proto.input[0].name
    chain: list[onnx.NodeProto] = []
    while len(chain) < 6 and len(graph.readers[name]) == 1:
        chain += graph.readers[name]
        name = chain[-1].output[0]
    kinds = ["Transpose", "DequantizeLinear", "Conv", "QuantizeLinear", "DequantizeLinear", "Conv"]
    halving = {"group": 1, "strides": [2, 2], "kernel_shape": [3, 3], "pads": [1] * 4, "dilations": [1, 1]}
    if [node.op_type for node in chain] != kinds:
        return
    first, second = chain[2], chain[5]
    if not all(graph.is_int8(conv) and halving.items() <= _attributes(conv).items() for conv in (first, second)):
        return
    graph.change_kernel(first, lambda kernel: _in_blocks(kernel, PAIRED_PX))
    graph.repeat_outputs(first, graph.shape(first)[0])
    graph.change_kernel(second, lambda kernel: _in_blocks(kernel, 2))
    for conv in (first, second):
        _set_attributes(conv, strides=[2, 1], kernel_shape=[3, 2], pads=[1, 1, 1, 0])
    proto.initializer.append(numpy_helper.from_array(np.array([0, 0, -1, 3 * PAIRED_PX]), "blocks.shape"))
    chain[0].input[0] = "blocks"
    proto.node.insert(0, helper.make_node("Reshape", [proto.input[0].name, "blocks.shape"], ["blocks"]))


def _in_blocks(kernel: np.ndarray, block_px: int) -> np.ndarray:
    """A 3x3 kernel of stride 2, for a picture whose pixels lie side by side as the channels of blocks."""
    outputs, inputs = kernel.shape[:2]
    wide = np.zeros((block_px // 2, outputs, inputs, 3, 2 * block_px), kernel.dtype)
    for index, copy in enumerate(wide):
        copy[..., block_px + 2 * index - 1 : block_px + 2 * index + 2] = kernel
    return wide.reshape(-1, inputs, 3, 2, block_px).transpose(0, 4, 1, 2, 3).reshape(-1, block_px * inputs, 3, 2)


def _fill_depthwise_lanes(proto: onnx.GraphProto) -> None:
    """A depthwise layer is several times faster with spare channels, which no layer reads, than with odd lanes."""
    graph = _Graph(proto)
    for conv in filter(_is_depthwise, proto.node):
        makers, readers = _sharing_channels(graph, conv)
        if not makers or not all(graph.is_int8(it) for it in makers + readers):
            continue
        if any(graph.shape(it)[:2] != [_attributes(it)["group"], 1] for it in filter(_is_depthwise, makers)):
            continue  # groups of several channels
        channels = graph.shape(conv)[0] + -graph.shape(conv)[0] % DEPTHWISE_LANES
        for maker in makers:
            graph.change_kernel(maker, lambda kernel, to=channels: np.resize(kernel, (to, *kernel.shape[1:])))  # type: ignore[misc]
            graph.repeat_outputs(maker, channels)
            if _is_depthwise(maker):
                _set_attributes(maker, group=channels)
        for reader in readers:
            spare = [(0, 0), (0, channels - graph.shape(reader)[1]), (0, 0), (0, 0)]
            graph.change_kernel(reader, lambda kernel, spare=spare: np.pad(kernel, spare))  # type: ignore[misc]


def _sharing_channels(graph: _Graph, conv: onnx.NodeProto) -> tuple[list[onnx.NodeProto], list[onnx.NodeProto]]:
    """The convolutions that make this one's channels and those that mix them; none, if anything else uses them."""
    makers, readers, seen, waiting = [], [], set(), [conv.output[0]]
    while waiting:
        if (name := waiting.pop()) in seen:
            continue
        seen.add(name)
        maker = graph.makers.get(name)
        if maker is None or not graph.readers[name]:
            return [], []
        for node in (maker, *graph.readers[name]):
            if node.op_type in KEEP_CHANNELS or _is_depthwise(node):
                waiting += [node.output[0], *node.input[: 1 + (node.op_type == "Add")]]
            elif node.op_type != "Conv":
                return [], []
            elif node is not maker:
                readers.append(node)
        makers += [maker] * (maker.op_type == "Conv")
    return makers, readers


def _is_depthwise(node: onnx.NodeProto) -> bool:
    return node.op_type == "Conv" and _attributes(node).get("group", 1) > 1


def _attributes(node: onnx.NodeProto) -> dict:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def _set_attributes(node: onnx.NodeProto, **changes: int | list[int]) -> None:
    attributes = _attributes(node) | changes
    del node.attribute[:]
    node.attribute.extend(helper.make_attribute(name, value) for name, value in attributes.items())
