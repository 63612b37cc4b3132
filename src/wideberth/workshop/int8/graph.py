"""Static int8 for an exported graph."""

import tempfile
from collections import Counter
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization

from wideberth.perception.detect.engines import open_engine
from wideberth.workshop.export import INPUT_NAME
from wideberth.workshop.int8.equalize import equalize
from wideberth.workshop.int8.kernels import fit_to_kernels
from wideberth.workshop.int8.rounding import round_weights

QUANTIZED_OPERATIONS = ["Conv", "Add", "Relu", "Resize", "Concat", "MaxPool"]
COMPARED_PICTURES = 48
WHOLE_RANGE = {"rmin": np.float32(0), "rmax": np.float32(1)}
"""Of the input, whose quantized values are then the pixels themselves."""


class _Calibration(quantization.CalibrationDataReader):
    def __init__(self, batches: Iterable[np.ndarray]) -> None:
        self._batches = iter(batches)

    def get_next(self) -> dict[str, np.ndarray] | None:
        batch = next(self._batches, None)
        return None if batch is None else {INPUT_NAME: batch}


def to_int8(model: onnx.ModelProto, batches: Iterable[np.ndarray]) -> onnx.ModelProto:
    """Quantize everything up to the last convolutions. Their outputs, and box decoding, stay in float.

    A layer's range is either its extremes over all pictures, which one outlier coarsens, or the mean of each
    picture's, which clips rare objects. Whichever keeps the scores closer to float is taken.
    """
    batches = list(batches)
    some = batches[:COMPARED_PICTURES]
    exact, model = _scores(model, some), round_weights(equalize(_simplified(model), some), some)
    return min(
        (_quantized(model, batches, mean_extremes) for mean_extremes in (True, False)),
        key=lambda quantized: float(np.square(_scores(quantized, some) - exact).sum()),
    )


def _simplified(model: onnx.ModelProto) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model, path := Path(folder, "model.onnx"))
        quantization.quant_pre_process(path, path, skip_symbolic_shape=True)
        return onnx.load(path)


def _scores(model: onnx.ModelProto, batches: list[np.ndarray]) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model, Path(folder, "model.onnx"))
        engine = open_engine(Path(folder, "model.onnx"))
        return np.concatenate([engine.run(batch)[1].flatten() for batch in batches])


def _quantized(model: onnx.ModelProto, batches: list[np.ndarray], mean_extremes: bool) -> onnx.ModelProto:
    trunk = _feeding_convolutions(model.graph)
    images = next(node.input[0] for node in model.graph.node if node.op_type == "Conv")
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        onnx.save(model, source)
        quantization.quantize_static(
            source,
            target,
            _Calibration(batches),
            op_types_to_quantize=QUANTIZED_OPERATIONS,
            nodes_to_exclude=[node.name for node in model.graph.node if node.output[0] not in trunk],
            per_channel=True,
            reduce_range=True,  # CPUs without VNNI overflow on full 8-bit weights
            activation_type=quantization.QuantType.QUInt8,
            extra_options={"CalibMovingAverage": mean_extremes, "TensorQuantOverrides": {images: [WHOLE_RANGE]}},
        )
        quantized = onnx.load(target)
    _leave_outputs_in_float(quantized.graph)
    _take_pixels_as_they_are(quantized.graph)
    if find_spec("openvino"):
        _skip_needless_rounding(quantized.graph)
    _tidy(quantized.graph)
    fit_to_kernels(quantized.graph)
    return quantized


def _feeding_convolutions(graph: onnx.GraphProto) -> set[str]:
    """The tensors that a convolution makes or depends on."""
    tensors: set[str] = set()
    for node in reversed(graph.node):
        if node.op_type == "Conv" or tensors.intersection(node.output):
            tensors.update(node.input, node.output)
    return tensors


def _leave_outputs_in_float(graph: onnx.GraphProto) -> None:
    trunk = _feeding_convolutions(graph)
    bypass: dict[str, str] = {}
    for node in graph.node:
        node.input[:] = [bypass.get(name, name) for name in node.input]
        if node.op_type in ("QuantizeLinear", "DequantizeLinear") and node.output[0] not in trunk:
            bypass[node.output[0]] = node.input[0]


def _take_pixels_as_they_are(graph: onnx.GraphProto) -> None:
    """Pixels are 8-bit already, so they need not go to float and back."""
    makers = {node.output[0]: node for node in graph.node}
    for node in graph.node:
        chain = [node]
        while len(chain) < 4 and chain[-1].input and chain[-1].input[0] in makers:
            chain.append(makers[chain[-1].input[0]])
        if [link.op_type for link in chain] == ["DequantizeLinear", "QuantizeLinear", "Div", "Cast"]:
            node.input[0] = chain[-1].input[0]


def _skip_needless_rounding(graph: onnx.GraphProto) -> None:
    """Before a leaky ReLU or a concatenation, whose result is rounded anyway. OpenVINO then fuses away a pass.

    ONNX Runtime needs that rounding to run a convolution in int8, so it stays where that is the machine's engine.
    """
    makers = {node.output[0]: node for node in graph.node}
    readers = Counter(name for node in graph.node for name in node.input)
    for node in graph.node:
        for index, name in enumerate(node.input if node.op_type in ("LeakyRelu", "Concat") else ()):
            if readers[name] == 1 and name in makers and makers[name].op_type == "DequantizeLinear":
                node.input[index] = makers[makers[name].input[0]].input[0]


def _tidy(graph: onnx.GraphProto) -> None:
    """Drop what no output needs and shorten the names, which would otherwise be a tenth of the file."""
    needed = {output.name for output in graph.output}
    for index in reversed(range(len(graph.node))):
        if needed.intersection(graph.node[index].output):
            needed.update(graph.node[index].input)
        else:
            del graph.node[index]
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in needed:
            del graph.initializer[index]
    del graph.value_info[:]
    names = {name: name for name in ("", *(value.name for value in (*graph.input, *graph.output)))}
    for tensor in graph.initializer:
        tensor.name = names.setdefault(tensor.name, f"t{len(names)}")
    for index, node in enumerate(graph.node):
        node.name = f"n{index}"
        for tensors in (node.input, node.output):
            tensors[:] = [names.setdefault(name, f"t{len(names)}") for name in tensors]
