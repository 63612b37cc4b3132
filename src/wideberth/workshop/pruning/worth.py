"""What each channel does for the loss. Batch-norm scales tell that only after a long sparse training."""

from copy import deepcopy

import torch
from torch import Tensor

from wideberth.workshop.models.base import Network
from wideberth.workshop.pruning.groups import find_groups
from wideberth.workshop.training.batches import Batches
from wideberth.workshop.training.recipe import Recipe

STEPS, BATCH = 40, 8


def ranks_by_loss(network: Network, recipe: Recipe) -> list[Tensor]:
    """For each group of `find_groups`, each channel's place from 0 to 1 by the squared first-order change of the loss
    if it were silenced (Molchanov et al., 2019).

    Places, because one threshold on the changes themselves takes only deep channels, which cost almost no time.
    """
    network = deepcopy(network)
    groups = find_groups(network)
    # With each batch's own statistics, harm that the next normalisation will undo in fine-tuning does not count.
    network.to(memory_format=torch.channels_last).train()
    worths = [torch.zeros(group.width) for group in groups]
    batches = Batches(recipe.model_copy(update={"batch": BATCH, "cache_gb": 0}))
    for step in range(STEPS):
        images, targets = batches.as_learnt(step)
        network.zero_grad()
        torch.stack(list(network.loss(network(images), targets).values())).sum().backward()
        for group, worth in zip(groups, worths, strict=True):
            for link in group.norms:
                change = torch.stack([p.detach() * p.grad for p in link.layer.parameters() if p.grad is not None])
                worth.index_add_(0, link.shared, change.sum(0)[link.own].square())
    return [(worth.argsort().argsort() + 0.5) / len(worth) for worth in worths]
