import numpy as np
import pytest
import torch

from wideberth.perception.detect.engines import OnnxRuntime
from wideberth.workshop.export import to_onnx
from wideberth.workshop.int8 import graph
from wideberth.workshop.int8.equalize import equalize
from wideberth.workshop.int8.rounding import LEVELS, round_weights
from wideberth.workshop.int8.tensors import Weights
from wideberth.workshop.training.checkpoint import load_network
from wideberth.workshop.training.start import first_network

BATCHES = [
    np.random.default_rng(seed).integers(60, 200, (1, 8, 8, 3), np.uint8).repeat(8, 1).repeat(8, 2) for seed in range(6)
]


def scores(model):
    engine = OnnxRuntime(model.SerializeToString(), 1)
    return np.concatenate([engine.run(batch)[1] for batch in BATCHES])


def error(model, exact):
    return np.abs(scores(model) - scores(exact)).mean()


@pytest.mark.parametrize("architecture", ["berth", "yolov5", "yolov2"])
def test_evening_out_the_channels_changes_no_score(trained, architecture):
    model = graph._simplified(to_onnx(*load_network(trained(architecture))))
    even = equalize(model, BATCHES)
    before, after = (Weights(each.graph).kernels for each in (model, even))
    assert any(not np.allclose(before[name], after[name]) for name in before)
    assert scores(even) == pytest.approx(scores(model), abs=1e-4)


@pytest.mark.parametrize("backbone", ["regnety_002", "test_efficientnet", "test_nfnet", "eca_resnet33ts"])
def test_grouped_gated_and_computed_kernels_survive(recipe_for, backbone):
    model = graph._simplified(
        to_onnx(*first_network(recipe_for("ssd", options={"backbone": backbone}), pretrained=False))
    )
    assert scores(round_weights(equalize(model, BATCHES), BATCHES[:1])) == pytest.approx(scores(model), abs=0.02)


def test_one_loud_channel_does_not_drown_the_others(trained):
    network, card = load_network(trained("berth"))
    exact = to_onnx(network, card)
    with torch.no_grad():
        for parameter in network.get_submodule("backbone.0.1").parameters():
            parameter[0] *= 300
        network.get_submodule("backbone.1.0.conv").weight[:, 0] /= 300
    loud = to_onnx(network, card)
    plain = graph._quantized(graph._simplified(loud), BATCHES, mean_extremes=False)
    assert error(graph.to_int8(loud, BATCHES), exact) < error(plain, exact) / 3


def test_rounded_weights_lie_on_the_grid_and_err_less_than_the_nearest(trained):
    model = graph._simplified(to_onnx(*load_network(trained("berth"))))
    rounded, exact = round_weights(model, BATCHES), scores(model)
    for kernel in Weights(rounded.graph).kernels.values():
        levels = kernel * LEVELS / np.abs(kernel).max((1, 2, 3), keepdims=True)
        assert np.abs(levels - levels.round()).max() < 1e-3
    nearest = Weights(model.graph)
    for kernel in nearest.kernels.values():
        steps = np.abs(kernel).max((1, 2, 3), keepdims=True) / LEVELS
        kernel[:] = (kernel / steps).round() * steps
    nearest.store()
    assert np.abs(scores(rounded) - exact).mean() < np.abs(scores(model) - exact).mean() / 2


def test_shapes_for_fast_kernels_change_no_score(recipe_for, monkeypatch):
    torch.manual_seed(0)
    model = graph._simplified(to_onnx(*first_network(recipe_for("berth", options={"width": 24}), pretrained=False)))
    fast = graph._quantized(model, BATCHES, mean_extremes=False)
    monkeypatch.setattr(graph, "fit_to_kernels", lambda graph: None)
    assert np.array_equal(scores(fast), scores(graph._quantized(model, BATCHES, mean_extremes=False)))
    groups = {it.i for node in fast.graph.node for it in node.attribute if it.name == "group"}
    assert fast.graph.node[0].op_type == "Reshape" and 32 in groups and 24 not in groups
