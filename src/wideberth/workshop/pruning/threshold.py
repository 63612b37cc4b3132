"""One threshold over all layers' batch-norm scales."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from wideberth.workshop.pruning.groups import ChannelGroup
from wideberth.workshop.training.recipe import Slimming

MIN_KEPT_SHARE = 0.125
"""Of each layer, so that none is cut through."""


def weakest_channels(
    groups: Sequence[ChannelGroup], settings: Slimming, ranks: list[Tensor] | None = None
) -> list[Tensor]:
    """For each group, a mask of the channels to remove: by their scales, or by `ranks` if given.

    The threshold is the lowest that still removes `share` of all batch-norm channels once widths are rounded.
    """
    widths = np.array([group.width for group in groups])
    norms = np.array([len(group.norms) for group in groups])
    share, multiple, scales = settings.share, settings.multiple, ranks or [group.scales() for group in groups]
    if settings.scales == "relative" and not ranks:
        # The next normalisation undoes any factor common to a layer, so after a short run those factors are
        # arbitrary: a pretrained backbone's would outrank every channel of a new neck.
        scales = [scale / scale.topk(max(len(scale) // 4, 1)).values.mean().clamp(min=1e-12) for scale in scales]
    # Equal scales, as in an untrained network, are taken from all layers alike.
    places = np.concatenate([np.arange(width) / width for width in widths])
    owners = np.repeat(np.arange(len(groups)), widths)[np.lexsort((places, torch.cat(scales).numpy()))]
    fewest = np.minimum(np.ceil(widths * MIN_KEPT_SHARE / multiple) * multiple, widths)

    def removed(below: int) -> np.ndarray:
        under = np.bincount(owners[:below], minlength=len(groups))
        kept = np.clip(np.floor((widths - under) / multiple + 0.5) * multiple, fewest, widths)
        return np.where(under > 0, widths - kept, 0).astype(int)

    below = bisect_left(range(len(owners)), share * (widths @ norms), key=lambda count: removed(count) @ norms)
    return [scale.argsort(stable=True).argsort() < count for scale, count in zip(scales, removed(below), strict=True)]
