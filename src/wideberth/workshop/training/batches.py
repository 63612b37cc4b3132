"""A recipe's pictures as batches. Each depends only on the seed, the step and the process, so a run resumes exactly."""

import numpy as np
import torch
from torch import Tensor

from wideberth.core.errors import InputError
from wideberth.workshop.data.dataset import Dataset
from wideberth.workshop.data.degrade import degrade
from wideberth.workshop.data.labels import read_classes
from wideberth.workshop.data.mosaic import IGNORED, MosaicSampler
from wideberth.workshop.models.base import to_images
from wideberth.workshop.training.recipe import DataSource, Recipe

EXAMPLE_AREA_PX = 1_000_000


def read_source(source: DataSource, classes: list[str]) -> Dataset:
    return read_classes(source.labels, source.pictures, source.split, classes, source.rename)


class Batches(torch.utils.data.Dataset[tuple[Tensor, Tensor]]):
    def __init__(self, recipe: Recipe, rank: int = 0, processes: int = 1, workers: int = 0) -> None:
        pictures = [
            (picture, source) for source in recipe.train for picture in read_source(source, recipe.classes).pictures
        ]
        self.classes_without_boxes = set(recipe.classes) - {
            recipe.classes[class_id] for picture, _ in pictures for class_id in picture.class_ids
        }
        if len(self.classes_without_boxes) == len(recipe.classes):
            raise InputError(f"the training pictures hold no box of {', '.join(recipe.classes)}")
        cache_bytes = recipe.cache_gb * 1e9 / processes
        share = pictures[rank::processes] or pictures
        self._sampler = MosaicSampler(share, recipe.augment, recipe.size_px, cache_bytes, recipe.classes)
        self._degrades = recipe.augment.degrade
        if workers:
            self._sampler.fill_cache()
        self._seed, self._rank, self._size = recipe.seed, rank, max(2, recipe.batch // processes)

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor]:
        """Pixels (batch, height, width, 3) and padded targets (batch, n, 5)."""
        rng = np.random.default_rng([self._seed, self._rank, step])
        samples = [self._sampler.sample(rng) for _ in range(self._size)]
        targets = np.zeros((len(samples), max(len(sample.targets) for sample in samples), 5), np.float32)
        targets[..., 4] = IGNORED
        for rows, sample in zip(targets, samples, strict=True):
            rows[: len(sample.targets)] = sample.targets
        return torch.from_numpy(np.stack([sample.pixels for sample in samples])), torch.from_numpy(targets)

    def as_learnt(self, step: int) -> tuple[Tensor, Tensor]:
        """A network's input, damaged as in training, and the targets."""
        pixels, targets = self[step]
        with torch.random.fork_rng([]):
            torch.manual_seed(self._seed + step)
            return self.examples(pixels, targets)

    def examples(self, pixels: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """A network's input, damaged by torch's seed, and its targets."""
        return degrade(to_images(pixels)) if self._degrades else to_images(pixels), targets


def example_images(recipe: Recipe) -> Tensor:
    """One batch of typical inputs, for measuring what flows through a network."""
    batch = min(EXAMPLE_AREA_PX // recipe.size_px**2, 64)
    return Batches(recipe.model_copy(update={"batch": batch, "cache_gb": 0})).as_learnt(0)[0]
