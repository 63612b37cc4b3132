"""A model's accuracy, size and speed, as every table gives them."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import onnx

from wideberth.core.card import ModelCard
from wideberth.core.pictures import read_picture
from wideberth.perception.detect.detector import Detector
from wideberth.workshop.data.dataset import Dataset
from wideberth.workshop.evaluate import Accuracy, evaluate, measure_latency_ms
from wideberth.workshop.export import save_onnx, to_onnx, torch_detector
from wideberth.workshop.models.base import Network
from wideberth.workshop.models.fixed_point import fixed_point_layers, packed_bytes


@dataclass(frozen=True)
class Cost:
    parameters: int
    size_bytes: int
    """Of the model file. For fixed point, of the packed weights; for a two-stage model, of its float32 weights."""
    latency_ms: float


@dataclass(frozen=True)
class Measurement:
    accuracy: Accuracy
    cost: Cost


class Bench:
    """One model as it would be deployed: `graph`, or else the network's export. A two-stage model runs in torch."""

    def __init__(self, network: Network, card: ModelCard, graph: onnx.ModelProto | None = None) -> None:
        self._parameters = sum(weight.numel() for weight in network.parameters())
        if not network.one_stage:
            self._detector = torch_detector(network, card)
            self._size_bytes = 4 * self._parameters
            return
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.onnx")
            save_onnx(graph or to_onnx(network, card), card, path)
            self._detector = Detector.load(path)
            self._size_bytes = packed_bytes(fixed_point_layers(network)) or path.stat().st_size

    def accuracy(self, dataset: Dataset) -> Accuracy:
        return evaluate(self._detector, dataset)

    def cost(self, dataset: Dataset) -> Cost:
        """Timed on the first picture."""
        latency_ms = measure_latency_ms(self._detector, read_picture(dataset.pictures[0].path))
        return Cost(self._parameters, self._size_bytes, latency_ms)

    def measure(self, dataset: Dataset) -> Measurement:
        return Measurement(self.accuracy(dataset), self.cost(dataset))
