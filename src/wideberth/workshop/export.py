"""A network as one ONNX file: RGB bytes in, boxes and scores out, and its card in the metadata."""

import io
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor, nn

from wideberth.core.card import CARD_KEY, ModelCard
from wideberth.core.errors import InputError
from wideberth.core.files import write_atomically
from wideberth.perception.detect.detector import Detector
from wideberth.workshop.models.base import Network, to_images

INPUT_NAME = "pixels"
MAX_SIDE_PX = 4096


class Deployed(nn.Module):
    """A network with its normalisation and box decoding."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        return self.network.decode(self.network(to_images(pixels)))


def torch_detector(network: Network, card: ModelCard) -> Detector:
    deployed = Deployed(network).eval()
    device = next(network.parameters()).device

    @torch.inference_mode()
    def run(batch: np.ndarray) -> list[np.ndarray]:
        return [output.cpu().numpy() for output in deployed(torch.from_numpy(batch).to(device))]

    return Detector(run, card)


def at_fixed_size(card: ModelCard, size_px: tuple[int, int] | None) -> ModelCard:
    """The card from which `to_onnx` makes a graph of this one input size."""
    spec = card.preprocessing
    if size_px in (None, spec.fixed_size_px):
        return card
    if spec.fixed_size_px:
        raise InputError("--size: a {} is trained for one size, {}x{}".format(card.architecture, *spec.fixed_size_px))
    if any(side % spec.multiple_px or not 0 < side <= MAX_SIDE_PX for side in size_px or ()):
        raise InputError(f"--size: each side must be a multiple of {spec.multiple_px}, up to {MAX_SIDE_PX}")
    spec = spec.model_copy(update={"fixed_size_px": size_px, "largest_object_px": None})
    return card.model_copy(update={"preprocessing": spec})


def to_onnx(network: Network, card: ModelCard) -> onnx.ModelProto:
    if not network.one_stage:
        raise InputError(
            f"a {card.architecture} model needs proposals from outside its network, so it has no ONNX form"
        )
    fixed = card.preprocessing.fixed_size_px
    width, height = fixed or (128, 96)
    axes = {INPUT_NAME: {1: "height", 2: "width"}, "boxes": {1: "cells"}, "scores": {1: "cells"}}
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracer remarks on every constant, and on its own age
        torch.onnx.export(
            Deployed(network.for_export()).eval(),
            (torch.zeros(1, height, width, 3, dtype=torch.uint8),),
            buffer,  # type: ignore[arg-type]
            input_names=[INPUT_NAME],
            output_names=["boxes", "scores"],
            dynamic_axes=None if fixed else axes,
            opset_version=17,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue()) if fixed == network.fixed_size_px else _folded(buffer.getvalue())


def _folded(model: bytes) -> onnx.ModelProto:
    """With the grids of cells as constants. Accelerators' compilers seldom know the operators that compute them."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC  # standard operators only
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder, "folded.onnx"))
        onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        folded = onnx.load(options.optimized_model_filepath)
    standard = [opset for opset in folded.opset_import if not opset.domain]
    del folded.opset_import[:]
    folded.opset_import.extend(standard)
    return folded


def save_onnx(model: onnx.ModelProto, card: ModelCard, path: Path) -> None:
    onnx.helper.set_model_props(model, {CARD_KEY: card.model_dump_json()})
    write_atomically(path, model.SerializeToString())
