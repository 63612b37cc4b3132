from copy import deepcopy

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from wideberth.workshop.data.labels import read_labels
from wideberth.workshop.evaluate import evaluate, open_detector
from wideberth.workshop.export import to_onnx
from wideberth.workshop.models import build_network
from wideberth.workshop.pruning.prune import batch_norm_scales, prune, prune_weights
from wideberth.workshop.training.checkpoint import load_network, save_tensors
from wideberth.workshop.training.recipe import Slimming
from wideberth.workshop.training.trainer import train

IMAGES = torch.rand(2, 3, 64, 64, generator=torch.Generator().manual_seed(0))


def norms(network):
    return [layer for layer in network.modules() if isinstance(layer, torch.nn.BatchNorm2d)]


def outputs(network):
    with torch.no_grad():
        return network.decode(network.eval()(IMAGES))


def operations(network):
    with FlopCounterMode(display=False) as counter:
        outputs(network)
    return counter.get_total_flops()


@pytest.mark.parametrize("architecture", ["berth", "ssd", "yolov2", "yolov5"])
def test_removing_channels_that_output_zero_changes_nothing(trained, architecture):
    """YOLOv5 has shortcuts and concatenations, and berth depthwise convolutions."""
    network = load_network(trained(architecture))[0]
    for norm in norms(network):
        # Layers of one width lose the same scattered half, so that channels tied by a shortcut are all zero.
        dead = torch.randperm(norm.num_features, generator=torch.Generator().manual_seed(1))[: norm.num_features // 2]
        norm.weight.data[dead] = norm.bias.data[dead] = 0
    expected, channels = outputs(network), len(batch_norm_scales(network))
    prune(network, Slimming(share=0.5, multiple=1, scales="absolute"), IMAGES)
    assert len(batch_norm_scales(network)) == channels // 2
    torch.testing.assert_close(outputs(network), expected, atol=2e-3, rtol=1e-4)


def test_the_shift_of_a_removed_channel_is_kept(trained):
    network = load_network(trained("yolov5"))[0]
    norm = network.get_submodule("down.1.short.1")
    norm.weight.data[:2], norm.bias.data[:2] = 0, 1.5
    expected, channels = outputs(network), len(batch_norm_scales(network))
    prune(network, Slimming(share=1.9 / channels, multiple=1), IMAGES)
    assert len(batch_norm_scales(network)) == channels - 2
    torch.testing.assert_close(outputs(network), expected, atol=2e-3, rtol=1e-4)


@pytest.mark.parametrize("architecture", ["berth", "yolov5"])
def test_pruning_by_half_cuts_parameters_bytes_and_work(cli, trained, recipe_file, tmp_path, architecture):
    outcome = cli("prune", trained(architecture), recipe_file(), "--share", "0.5", "--out", "half.safetensors")
    assert outcome.code == 0
    whole, half = load_network(trained(architecture)), load_network(tmp_path / "half.safetensors")
    assert len(batch_norm_scales(half[0])) / len(batch_norm_scales(whole[0])) == pytest.approx(0.49, abs=0.015)
    assert all(norm.num_features % 8 == 0 for norm in norms(half[0]))
    assert (tmp_path / "half.safetensors").stat().st_size < 0.5 * trained(architecture).stat().st_size
    assert to_onnx(*half).ByteSize() < 0.5 * to_onnx(*whole).ByteSize()
    assert operations(half[0]) < 0.7 * operations(whole[0])  # what latency follows; docs/papers.md has it measured
    assert "exists" in cli("prune", trained(architecture), recipe_file(), "--out", "half.safetensors").err


def test_one_threshold_spans_the_layers_and_cuts_none_through():
    network = build_network("yolov2", 1, {"filters": [32] * 6})
    norms(network)[2].weight.data /= 128
    relative = deepcopy(network)
    prune(network, Slimming(share=0.125, scales="absolute"), IMAGES)
    assert [norm.num_features for norm in norms(network)] == [32, 32, 8, 32, 32, 32]
    prune(relative, Slimming(share=0.25), IMAGES)
    assert [norm.num_features for norm in norms(relative)] == [24] * 6


def test_l1_shrinks_the_scales(trained, recipe_for, tmp_path):
    sparse = train(recipe_for().continuing(trained("yolov2"), steps=20, sparsity={"l1": 0.1}), tmp_path)
    before, after = (sum(batch_norm_scales(load_network(path)[0])) for path in (trained("yolov2"), sparse))
    assert after < 0.9 * before


def test_after_sparse_training_pruning_costs_nothing(trained, recipe_for, scenes, tmp_path):
    settings, dataset = Slimming(share=0.6), read_labels(scenes)
    sparse = train(recipe_for().continuing(trained("yolov2"), steps=80, sparsity=settings), tmp_path)
    scores = []
    for weights in (trained("yolov2"), sparse):
        prune_weights(weights, recipe_for(), tmp_path / "pruned.safetensors", settings)
        scores.append(evaluate(open_detector(tmp_path / "pruned.safetensors"), dataset).ap)
    assert scores[1] == pytest.approx(evaluate(open_detector(sparse), dataset).ap, abs=0.02)
    assert scores[1] > scores[0] + 0.3


def test_by_loss_takes_what_nothing_reads_whatever_its_scale(cli, trained, recipe_file, tmp_path):
    network, card = load_network(trained("yolov2"))
    first, second = norms(network)[0], [m for m in network.modules() if isinstance(m, torch.nn.Conv2d)][1]
    first.weight.data[:4], second.weight.data[:, :4] = 50, 0
    save_tensors(tmp_path / "idle.safetensors", network.state_dict(), card)
    recipe = recipe_file(compress={"multiple": 4})
    assert cli("prune", "idle.safetensors", recipe, "--share", "0.25", "--by-loss").code == 0
    pruned = norms(load_network(tmp_path / "pruned.safetensors")[0])
    assert [norm.num_features for norm in pruned] == [12, 12, 24, 24, 24, 24]
    assert pruned[0].weight.max() < 50
