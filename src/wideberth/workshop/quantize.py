"""From trained weights to a checked int8 model file."""

from pathlib import Path

import numpy as np
import onnx

from wideberth.core.card import ModelCard
from wideberth.core.errors import InputError
from wideberth.core.frame import Frame
from wideberth.core.pictures import read_picture
from wideberth.perception.detect.detector import letterbox
from wideberth.workshop.data.dataset import Dataset
from wideberth.workshop.evaluate import Accuracy
from wideberth.workshop.export import at_fixed_size, save_onnx, to_onnx
from wideberth.workshop.int8.graph import to_int8
from wideberth.workshop.measure import Bench, Measurement
from wideberth.workshop.models.base import Network
from wideberth.workshop.training.batches import read_source
from wideberth.workshop.training.checkpoint import load_network
from wideberth.workshop.training.recipe import Recipe

CALIBRATION_PICTURES = 96


def quantize(
    weights: Path, recipe: Recipe, out: Path, max_ap_loss: float = 0.015, size_px: tuple[int, int] | None = None
) -> dict[str, Measurement]:
    """Calibrate on the recipe's training pictures, and write `out` only if int8 holds up on its `val` pictures."""
    network, card = load_network(weights)
    card, val = at_fixed_size(card, size_px), read_val(recipe, card.classes)
    graph = int8_graph(network, card, recipe)
    before, after = Bench(network, card).measure(val), Bench(network, card, graph).measure(val)
    check_worthwhile(before, after, max_ap_loss)
    save_onnx(graph, with_metrics(card.model_copy(update={"precision": "int8"}), before.accuracy, after.accuracy), out)
    return {"float32": before, "int8": after}


def read_val(recipe: Recipe, classes: list[str]) -> Dataset:
    if recipe.val is None:
        raise InputError("the recipe needs `val` pictures, on which the smaller model is checked against the original")
    return read_source(recipe.val, classes)


def int8_graph(
    network: Network, card: ModelCard, recipe: Recipe, pictures: int = CALIBRATION_PICTURES
) -> onnx.ModelProto:
    if card.precision != "float32":
        raise InputError(f"the model is {card.precision} already; `wideberth export` writes its model file")
    drawn = [(it.path, source.weight) for source in recipe.train for it in read_source(source, card.classes).pictures]
    # By weight, as in training, or one large set would decide every range.
    weights = np.array([weight for _, weight in drawn])
    rng = np.random.default_rng(recipe.seed)
    chosen = rng.choice(len(drawn), min(pictures, len(drawn)), replace=False, p=weights / weights.sum())
    frames = (Frame.from_pixels(1, 0.0, read_picture(drawn[index][0])) for index in chosen)
    return to_int8(to_onnx(network, card), (letterbox(frame, None, card.preprocessing)[0] for frame in frames))


def with_metrics(card: ModelCard, original: Accuracy, final: Accuracy) -> ModelCard:
    metrics = {"ap": final.ap, "ap50": final.ap50, "float_ap": original.ap}
    return card.model_copy(update={"metrics": {name: round(value, 4) for name, value in metrics.items()}})


def check_worthwhile(before: Measurement, after: Measurement, max_ap_loss: float) -> None:
    if before.accuracy.ap - after.accuracy.ap > max_ap_loss:
        raise InputError(
            f"int8 refused: AP {100 * after.accuracy.ap:.1f} against {100 * before.accuracy.ap:.1f} in float, "
            f"a loss of more than {100 * max_ap_loss:g} points"
        )
    if after.cost.latency_ms > before.cost.latency_ms:
        raise InputError(
            f"int8 refused: it takes {after.cost.latency_ms:.1f} ms against {before.cost.latency_ms:.1f} ms in float"
        )
