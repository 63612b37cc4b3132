"""A trained second look as the two files that the runtime reads: int8 features, and the answers that rest on them."""

import argparse
import json
import tempfile
from pathlib import Path

import torch
from onnxruntime.quantization import QuantType, quantize_dynamic

from wideberth.core.verdict import CROP_PX, QUESTIONS
from wideberth.perception.second_look import ANSWERS_FILE, FEATURES_FILE, FOLDER
from wideberth.workshop.models.base import to_images
from wideberth.workshop.training.checkpoint import load_network


class FromBytes(torch.nn.Module):
    def __init__(self, features: torch.nn.Module) -> None:
        super().__init__()
        self.features = features

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.features(to_images(pixels))


def export(weights: Path, folder: Path) -> None:
    network, card = load_network(weights)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        floats, example = Path(scratch) / "float.onnx", torch.zeros(1, CROP_PX, CROP_PX, 3, dtype=torch.uint8)
        torch.onnx.export(
            FromBytes(network.backbone).eval(),
            (example,),
            floats,
            input_names=["pixels"],
            opset_version=17,
            dynamo=False,
        )
        # Seven bits, because CPUs without VNNI saturate on eight.
        options = {"per_channel": True, "reduce_range": True, "weight_type": QuantType.QInt8}
        quantize_dynamic(floats, folder / FEATURES_FILE, ["MatMul"], **options)
    answers = {"version": 1, "questions": QUESTIONS, "data": card.data, "samples_seen": card.samples_seen}
    answers |= {
        name: tensor.double().round(decimals=5).tolist()
        for name, tensor in zip(("weights", "biases"), network.answers.parameters(), strict=True)
    }
    (folder / ANSWERS_FILE).write_text(json.dumps(answers))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path)
    parser.add_argument("--out", type=Path, default=FOLDER)
    arguments = parser.parse_args()
    export(arguments.weights, arguments.out)
