"""Removing channels from a network's tensors."""

from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from wideberth.workshop.models.base import Network
from wideberth.workshop.models.widths import load_at_own_widths
from wideberth.workshop.pruning.groups import find_groups, norms_after
from wideberth.workshop.pruning.threshold import weakest_channels
from wideberth.workshop.pruning.worth import ranks_by_loss
from wideberth.workshop.training.batches import example_images
from wideberth.workshop.training.checkpoint import load_network, save_tensors
from wideberth.workshop.training.recipe import Recipe, Slimming

Removals = dict[nn.Module, list[int]]


def prune(network: Network, settings: Slimming, images: Tensor, ranks: list[Tensor] | None = None) -> None:
    """Remove a share of the batch-norm channels in place. `images` are typical inputs."""
    groups = find_groups(network)
    outputs: Removals = defaultdict(list)
    inputs: Removals = defaultdict(list)
    for group, mask in zip(groups, weakest_channels(groups, settings, ranks), strict=True):
        if mask.any():
            for removals, links in ((outputs, group.makers + group.norms), (inputs, group.readers)):
                for link in links:
                    removals[link.layer] += link.among(mask).tolist()
    _keep_means(network, inputs, images)
    tensors = {}
    for name, tensor in network.state_dict().items():
        layer = network.get_submodule(name.rpartition(".")[0])
        for axis, removals in enumerate((outputs, inputs)[: tensor.ndim]):
            kept = sorted(set(range(tensor.shape[axis])) - set(removals.get(layer, ())))
            tensor = tensor.index_select(axis, torch.tensor(kept))
        tensors[name] = tensor
    load_at_own_widths(network, tensors)


def prune_weights(weights: Path, recipe: Recipe, out: Path, settings: Slimming, *, by_loss: bool = False) -> Network:
    """From one weights file to another, which `start_from` can fine-tune."""
    network, card = load_network(weights)
    prune(network, settings, example_images(recipe), ranks_by_loss(network, recipe) if by_loss else None)
    save_tensors(out, network.state_dict(), card)
    return network


def batch_norm_scales(network: nn.Module) -> list[float]:
    norms = (layer for layer in network.modules() if isinstance(layer, nn.BatchNorm2d))
    return [scale for norm in norms for scale in norm.weight.abs().tolist()]


@torch.no_grad()
def _keep_means(network: Network, inputs: Removals, images: Tensor) -> None:
    """A channel whose scale is zero still sends its shift onwards, so its mean effect moves into the next bias."""
    effects: dict[nn.Conv2d, Tensor] = {}

    def measure(conv: nn.Module, features: tuple[Tensor]) -> None:
        assert isinstance(conv, nn.Conv2d)
        lost = sorted(set(inputs[conv]))
        sums = functional.conv2d(features[0][:, lost], conv.weight[:, lost], None, conv.stride, conv.padding)
        effects[conv] = sums.mean((0, 2, 3))

    with ExitStack() as hooks:
        for layer in inputs:
            hooks.enter_context(layer.register_forward_pre_hook(measure))
        norms = norms_after(network, images)
    for conv, effect in effects.items():
        if conv in norms:
            norms[conv].get_buffer("running_mean").sub_(effect)
        elif conv.bias is not None:
            conv.bias += effect
