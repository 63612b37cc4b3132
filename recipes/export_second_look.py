"""A trained network of the second look, small or large, as the files that the runtime reads."""

import argparse
import io
import json
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn

from wideberth.core.verdict import CROP_PX, QUESTIONS
from wideberth.perception.second_look import ANSWERS_FILE, FEATURES_FILE, FOLDER, SMALL_FILE
from wideberth.workshop.export import INPUT_NAME
from wideberth.workshop.models.base import to_images
from wideberth.workshop.models.verifier import Verifier
from wideberth.workshop.training.checkpoint import load_network


class Deployed(nn.Module):
    def __init__(self, network: Verifier) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        features, answers = self.network(to_images(pixels))
        return (features,) if self.network.is_large else (self.network.knowledge(features), answers)


def store_in_bytes(graph: onnx.GraphProto) -> None:
    """The weights only. With int8 arithmetic too, the small network's log-odds would be off by 0.7."""
    for tensor in [tensor for tensor in graph.initializer if len(tensor.dims) > 1]:
        name, values = tensor.name, numpy_helper.to_array(tensor)
        steps = np.abs(values).max(tuple(range(1, values.ndim)), keepdims=True).clip(1e-12) / np.float32(127)
        tensor.CopyFrom(numpy_helper.from_array(np.rint(values / steps).astype(np.int8), f"{name}.b"))
        graph.initializer.append(numpy_helper.from_array(steps, f"{name}.s"))
        graph.node.insert(0, helper.make_node("Mul", [f"{name}.f", f"{name}.s"], [name]))
        graph.node.insert(0, helper.make_node("Cast", [f"{name}.b"], [f"{name}.f"], to=onnx.TensorProto.FLOAT))


def export(weights: Path, folder: Path) -> None:
    network, card = load_network(weights)
    buffer, example = io.BytesIO(), torch.zeros(1, CROP_PX, CROP_PX, 4 - network.is_large, dtype=torch.uint8)
    with warnings.catch_warnings(action="ignore"):  # the tracer remarks on its own age
        deployed = Deployed(network).eval()
        torch.onnx.export(deployed, (example,), buffer, input_names=[INPUT_NAME], opset_version=17, dynamo=False)
    model = onnx.load_from_string(buffer.getvalue())
    about = {"version": 1, "questions": QUESTIONS, "data": card.data, "samples_seen": card.samples_seen}
    folder.mkdir(parents=True, exist_ok=True)
    if network.is_large:
        # Seven bits, because CPUs without VNNI saturate on eight.
        options = {"per_channel": True, "reduce_range": True, "weight_type": QuantType.QInt8}
        quantize_dynamic(model, folder / FEATURES_FILE, ["MatMul"], **options)
        for name, tensor in zip(("weights", "biases"), network.answers.parameters(), strict=True):
            about[name] = tensor.double().round(decimals=5).tolist()
        (folder / ANSWERS_FILE).write_text(json.dumps(about))
    else:
        store_in_bytes(model.graph)
        helper.set_model_props(model, {"second_look": json.dumps(about)})
        onnx.save(model, folder / SMALL_FILE)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path)
    parser.add_argument("--out", type=Path, default=FOLDER)
    arguments = parser.parse_args()
    export(arguments.weights, arguments.out)
