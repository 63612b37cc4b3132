"""Training, validation and test pictures, with each video whole in one of them."""

from collections.abc import Sequence

import numpy as np

from wideberth.core.errors import InputError
from wideberth.workshop.data.dataset import Dataset
from wideberth.workshop.data.formats.yolo import SPLITS


def split_dataset(
    dataset: Dataset, groups: np.ndarray, ratio: Sequence[float] = (8, 1, 1), seed: int = 0
) -> dict[str, Dataset]:
    """`groups` numbers each picture's video. A part whose ratio is 0 is left out."""
    shares = {name: part / sum(ratio) for name, part in zip(SPLITS, ratio, strict=True) if part}
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) < len(shares):
        raise InputError(
            f"the pictures seem to come from {len(sizes)} video{'s' * (len(sizes) > 1)}, too few for {len(shares)} "
            "parts; add pictures from others or, for a model of this one camera, give --group-by stretch"
        )
    wanted = np.array(list(shares.values())) * len(groups)
    filled, owners = np.zeros(len(wanted)), np.zeros(len(sizes), int)
    # The largest go first, so that the small ones can even the parts out.
    order = np.lexsort((np.random.default_rng(seed).random(len(sizes)), -sizes))
    for done, group in enumerate(order):
        last_chance = (filled == 0).sum() == len(order) - done
        fullness = (filled + sizes[group]) / wanted
        owners[group] = np.where(last_chance & (filled > 0), np.inf, fullness).argmin()
        filled[owners[group]] += sizes[group]
    return {
        name: Dataset(
            dataset.classes, tuple(dataset.pictures[index] for index in np.flatnonzero(owners[members] == part))
        )
        for part, name in enumerate(shares)
    }
