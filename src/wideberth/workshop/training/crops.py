"""Examples for the second look: the boxes that a detector really proposes in damaged scenes, judged by the labels.

On a CPU, finding a crop and asking the generalist about it cost several times more than learning from it. So there
crops are mined once, into a file beside the run, and each is learnt many times. A GPU mines new ones at every step.
"""

from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from wideberth.core.errors import InputError
from wideberth.core.verdict import CROP_PX, QUESTIONS
from wideberth.workshop.models.base import to_images
from wideberth.workshop.models.verifier import TEACHER_WIDTH
from wideberth.workshop.training.batches import Batches
from wideberth.workshop.training.mining import CROPS_PER_SCENE, Miner
from wideberth.workshop.training.recipe import Recipe

CROPS_FILE = "crops.npy"
ROW = np.dtype(
    [
        ("pixels", np.uint8, (CROP_PX, CROP_PX, 4)),
        ("answers", np.int8, len(QUESTIONS)),
        ("seen", np.half, TEACHER_WIDTH),
    ]
)
"""The answers are 1, 0, or -1 where the labels cannot tell. The last is what the generalist saw, or zeros."""
SCENES_AT_ONCE = 18
TAUGHT_EVERY = 3
"""The generalist costs a CPU most, so there it sees one crop in this many."""


class FreshCrops(torch.utils.data.Dataset[tuple[Tensor, Tensor]]):
    """The loader brings scenes, and the device finds the crops in them."""

    def __init__(self, recipe: Recipe, device: torch.device, rank: int, processes: int, workers: int) -> None:
        scenes = round(recipe.batch / sum(CROPS_PER_SCENE.values()))
        self._scenes = Batches(recipe.model_copy(update={"batch": scenes}), rank, processes, workers)
        self._miner = Miner(recipe, self._scenes, device)

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor]:
        return self._scenes[step]

    def examples(self, pixels: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        crops, answers, seen = self._miner.mine(pixels, targets)
        return crops, torch.cat([answers, seen - seen.mean(0)], 1)


class CropBatches(torch.utils.data.Dataset[tuple[Tensor, Tensor]]):
    """As with `Batches`, each depends only on the seed, the step and the process."""

    def __init__(self, recipe: Recipe, folder: Path, rank: int = 0, processes: int = 1) -> None:
        if not (folder / CROPS_FILE).exists():
            if processes > 1:
                raise InputError("a verifier's crops are mined by one process: start the run without torchrun")
            mine(recipe, folder / CROPS_FILE)
        self._rows = np.load(folder / CROPS_FILE, mmap_mode="r")
        self._seed, self._rank, self._size = recipe.seed, rank, max(2, recipe.batch // processes)
        seen = self._rows["seen"][:6000].astype(np.float32)
        self._usual = seen[seen.any(1)].mean(0)

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor]:
        """Pixels, and the targets that `Verifier.loss` takes."""
        rng = np.random.default_rng([self._seed, self._rank, step])
        rows = self._rows[rng.integers(len(self._rows), size=self._size)]
        targets = np.hstack([rows["answers"], (rows["seen"] - self._usual) * rows["seen"].any(1, keepdims=True)])
        return torch.from_numpy(np.stack([_varied(crop, rng) for crop in rows["pixels"]])), torch.from_numpy(targets)

    def examples(self, pixels: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        return to_images(pixels), targets


def _varied(crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Too little to change any answer."""
    middle = (CROP_PX - 1) / 2
    matrix: np.ndarray = cv2.getRotationMatrix2D((middle, middle), rng.normal(0, 3), np.exp(rng.uniform(-0.06, 0.1)))
    matrix[:, 2] += rng.normal(0, 0.02 * CROP_PX, 2)
    if rng.random() < 0.5:
        matrix[0] = [0, 0, 2 * middle] - matrix[0]
    crop = cv2.warpAffine(crop, matrix, (CROP_PX, CROP_PX), borderMode=cv2.BORDER_REPLICATE)
    crop, box = cv2.cvtColor(crop, cv2.COLOR_RGBA2RGB), crop[..., 3]
    if rng.random() < 0.2:  # further away
        side_px = int(rng.integers(36, 80))
        crop = cv2.resize(cv2.resize(crop, (side_px, side_px), interpolation=cv2.INTER_AREA), (CROP_PX, CROP_PX))
    colourful = rng.uniform(0.6, 1.3) if rng.random() > 0.2 else 0.0
    colours = np.eye(3)[rng.permutation(3) if rng.random() < 0.15 else slice(None)] * rng.uniform(0.88, 1.12, 3)
    crop = cv2.transform(crop, colourful * colours + (1 - colourful) / 3)
    tones = np.linspace(0, 1, 256) ** np.exp(rng.uniform(-0.4, 0.3))
    is_negative = not colourful and rng.random() < 0.25  # as in a thermal camera
    return cv2.merge([cv2.LUT(crop, np.rint(255 * (1 - tones if is_negative else tones)).astype(np.uint8)), box])


def mine(recipe: Recipe, path: Path) -> None:
    scenes = Batches(recipe.model_copy(update={"batch": SCENES_AT_ONCE}))
    miner, count = Miner(recipe, scenes, torch.device("cpu")), 0
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = np.lib.format.open_memmap(path.with_suffix(".part"), "w+", ROW, (recipe.crops,))
    while count < len(rows):
        torch.manual_seed(count)
        crops, answers, seen = miner.mine(*scenes[count], TAUGHT_EVERY)
        more = np.zeros(len(crops), ROW)
        more["pixels"], more["answers"] = (255 * crops).round().byte().permute(0, 2, 3, 1).numpy(), answers.numpy()
        more["seen"][::TAUGHT_EVERY] = seen.numpy()
        more = more[: len(rows) - count]
        rows[count : count + len(more)], count = more, count + len(more)
    rows.flush()
    path.with_suffix(".part").replace(path)
