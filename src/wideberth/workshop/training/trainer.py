"""The training loop: CPU or CUDA, one process or many, resumable at any moment."""

import logging
import math
import os
import sys
import time
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path

import cv2
import torch
from torch import Tensor, distributed, nn

from wideberth.core.errors import InputError
from wideberth.core.parallel import usable_cores
from wideberth.workshop.models.base import fast_arithmetic
from wideberth.workshop.models.depthwise import use_fast_gradients
from wideberth.workshop.pruning.sparsify import Sparsifier
from wideberth.workshop.training.batches import Batches
from wideberth.workshop.training.checkpoint import load_network, load_tensors, save_tensors
from wideberth.workshop.training.crops import CropBatches, FreshCrops
from wideberth.workshop.training.distill import Distillation
from wideberth.workshop.training.log import LOG_FILE, append_log
from wideberth.workshop.training.optimizer import Muon
from wideberth.workshop.training.recipe import Recipe
from wideberth.workshop.training.start import first_network, with_classes

WEIGHTS_FILE, STATE_FILE = "weights.safetensors", "state.safetensors"
SAVE_EVERY_S = 60.0
MAX_BAD_STEPS = 20
"""In a row. A step whose gradient is not finite is left out."""
Report = Callable[[int, dict[str, float]], None]


class Trainer:
    """One run, kept in one folder. A second Trainer on that folder goes on from the last save."""

    def __init__(self, recipe: Recipe, folder: Path, device: str = "auto") -> None:
        self.recipe, self.folder, self.step = recipe, folder, 0
        self.rank, self.processes = process_rank(), int(os.environ.get("WORLD_SIZE", 1))
        self.device = _choose_device(device)
        self._workers = max(usable_cores() // self.processes - 1, 1) if self.device.type == "cuda" else 0
        self._batches = self._examples()
        torch.manual_seed(recipe.seed)
        resuming = (folder / STATE_FILE).exists()
        if not resuming and (folder / WEIGHTS_FILE).exists() and not (folder / LOG_FILE).exists():
            raise InputError(f"{folder} already holds weights that no run can go on from; choose another --out")
        self.network, self.card = first_network(recipe, pretrained=recipe.pretrained and not resuming)
        sparse = recipe.sparsity.l1 or recipe.sparsity.share
        self._sparsifier = Sparsifier(self.network, recipe.sparsity, recipe.steps) if sparse else None
        self.network.to(self.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self.average = deepcopy(self.network).eval().requires_grad_(False)
        self._freeze()
        use_fast_gradients(self.network)
        self._weights = {name: weight for name, weight in self.network.named_parameters() if weight.requires_grad}
        groups = [
            {"params": [w for name, w in self._weights.items() if name.startswith("backbone") == deep], "share": share}
            for deep, share in ((True, recipe.backbone_rate_share), (False, 1.0))
        ]
        self._optimizer = Muon(groups, recipe.weight_decay)
        if resuming:
            self._resume()
        self._distillation, self._bad_steps = None, 0
        if recipe.teacher and isinstance(self._batches, Batches) and self.step < recipe.steps:
            teacher, card = load_network(recipe.teacher)
            if set(recipe.classes) <= set(card.classes):
                teacher = with_classes(teacher, card, recipe.classes)
            teacher.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
            self._distillation = Distillation(self.network, teacher, recipe.imitate)

    def run(self, report: Report = lambda step, losses: None) -> Path:
        """Train to the recipe's last step, and return the file of averaged weights."""
        cv2.setNumThreads(1)
        torch.set_flush_denormal(True)  # dying channels otherwise slow a CPU tenfold
        try:
            return self._run(report)
        finally:
            torch.set_flush_denormal(False)  # it holds for all arithmetic of the caller's thread

    def _examples(self) -> Batches | CropBatches | FreshCrops:
        recipe = self.recipe
        if recipe.architecture == "verifier" and self.device.type == "cuda":
            return FreshCrops(recipe, self.device, self.rank, self.processes, self._workers)
        if recipe.architecture == "verifier":
            return CropBatches(recipe, self.folder, self.rank, self.processes)
        batches = Batches(recipe, self.rank, self.processes, self._workers)
        left_out = set.intersection(*(set(source.unlabelled) for source in recipe.train))
        if unseen := sorted(batches.classes_without_boxes - left_out):
            logging.getLogger(__name__).warning("warning: no training picture has a box of %s", ", ".join(unseen))
        return batches

    def _run(self, report: Report) -> Path:
        model: nn.Module = self.network
        if self.processes > 1:
            distributed.init_process_group("nccl" if self.device.type == "cuda" else "gloo")
            model = nn.parallel.DistributedDataParallel(model)
        steps = range(self.step, self.recipe.steps)
        on_gpu = torch.backends.cudnn.benchmark = self.device.type == "cuda"
        # Forked workers share the cache of pictures. Python's default would send each a copy.
        start = "fork" if self._workers and sys.platform == "linux" else None
        loader = torch.utils.data.DataLoader(
            self._batches,
            None,
            sampler=steps,
            num_workers=self._workers,
            pin_memory=on_gpu,
            multiprocessing_context=start,
        )
        saved_s, cpu_s, log = time.monotonic(), time.process_time(), []
        for batch in loader:
            losses = self._learn(model, *(part.to(self.device, non_blocking=True) for part in batch))
            row = losses | {"cpu_s": time.process_time() - cpu_s}
            log.append({"step": self.step} | {name: round(value, 4) for name, value in row.items()})
            cpu_s = time.process_time()
            if self.rank == 0:
                if time.monotonic() - saved_s > SAVE_EVERY_S or self.step == self.recipe.steps:
                    self._save(log)
                    saved_s, log = time.monotonic(), []
                report(self.step, losses)
        if self.processes > 1:
            distributed.destroy_process_group()
        return self.folder / WEIGHTS_FILE

    def _learn(self, model: nn.Module, pixels: Tensor, targets: Tensor) -> dict[str, float]:
        recipe = self.recipe
        rising, falling = (
            (self.step + 1) / (recipe.warmup_steps + 1),
            (1 - self.step / recipe.steps) / recipe.decay_share,
        )
        for group in self._optimizer.param_groups:
            group["lr"] = recipe.learning_rate * group["share"] * min(1.0, rising, falling)
        torch.manual_seed(recipe.seed + self.step)  # so that a model that draws lots also resumes exactly
        images, targets = self._batches.examples(pixels, targets)
        images = images.contiguous(memory_format=torch.channels_last)
        with fast_arithmetic(self.device):
            raw = model(images)
        losses = self.network.loss(raw, targets)
        if self._distillation:
            losses |= self._distillation.losses(images, raw)
        if self._sparsifier:
            losses["sparsity"] = self._sparsifier.penalty()
        terms = torch.stack(list(losses.values()))
        self._optimizer.zero_grad()
        terms.sum().backward()
        norm = nn.utils.clip_grad_norm_(self._weights.values(), 10.0)
        *values, total = torch.cat([terms, (terms.sum() + norm)[None]]).tolist()  # the step's one wait for a GPU
        self._bad_steps = 0 if math.isfinite(total) else self._bad_steps + 1
        if self._bad_steps > MAX_BAD_STEPS or not math.isfinite(sum(values)):
            raise InputError(f"training diverged at step {self.step}; lower the recipe's learning_rate")
        if not self._bad_steps:
            self._optimizer.step()
        if self._sparsifier:
            self._sparsifier.fade(self.step)
        self.step += 1
        self._update_average()
        return dict(zip(losses, values, strict=True))

    @torch.no_grad()
    def _update_average(self) -> None:
        share = 1 / min(self.recipe.ema_steps, 1 + self.step / 10)  # short at first, to forget the random start
        means, nows = (
            [tensor for tensor in (*network.parameters(), *network.buffers()) if tensor.is_floating_point()]
            for network in (self.average, self.network)
        )
        torch._foreach_lerp_(means, nows, share)

    def _freeze(self) -> None:
        for module in self.network.modules():
            if self.recipe.freeze_statistics and isinstance(module, nn.BatchNorm2d):
                module.eval()
        for name in self.recipe.freeze:
            try:
                self.network.get_submodule(name).requires_grad_(False).eval()
            except AttributeError:
                raise InputError(f"freeze: {self.card.architecture} has no part called '{name}'") from None

    def _save(self, log: list[dict]) -> None:
        card = self.card.model_copy(update={"samples_seen": self.card.samples_seen + self.step * self.recipe.batch})
        state = {"step": torch.tensor(self.step)}
        state |= self.network.state_dict(prefix="network.") | self.average.state_dict(prefix="average.")
        for name, weight in self._weights.items():
            state |= {f"{key}.{name}": value for key, value in self._optimizer.state[weight].items()}
        # The state goes last: one that says "finished" must never stand beside older weights or a shorter log.
        append_log(self.folder, log)
        save_tensors(self.folder / WEIGHTS_FILE, self.average.state_dict(), card)
        save_tensors(self.folder / STATE_FILE, state, card)

    def _resume(self) -> None:
        state, card = load_tensors(self.folder / STATE_FILE)
        for key in ("name", "architecture", "options", "classes"):
            if getattr(card, key) != getattr(self.card, key):
                raise InputError(f"{self.folder} holds a run with another {key}; choose another --out")
        if any(state[f"network.{name}"].shape != now.shape for name, now in self.network.state_dict().items()):
            raise InputError(f"{self.folder} holds a run with other widths; choose another --out")
        self.step = int(state["step"])
        for prefix, network in (("network", self.network), ("average", self.average)):
            network.load_state_dict({name: state[f"{prefix}.{name}"] for name in network.state_dict()})
        for name, weight in self._weights.items():
            if f"step.{name}" in state:
                moments = {key: torch.empty_like(weight).copy_(state[f"{key}.{name}"]) for key in ("mean", "squares")}
                self._optimizer.state[weight] = moments | {"step": state[f"step.{name}"].clone()}


def train(recipe: Recipe, folder: Path) -> Path:
    """Train or fine-tune, going on from any save in `folder`, and return the weights."""
    return Trainer(recipe, folder).run()


def process_rank() -> int:
    """As torchrun sets it. Process 0 alone saves and prints."""
    return int(os.environ.get("RANK", 0))


def _choose_device(name: str) -> torch.device:
    if name not in ("auto", "cpu", "cuda"):
        raise InputError(f"unknown device '{name}'; use auto, cpu or cuda")
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("--device cuda: torch finds no CUDA device")
    if name == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    torch.cuda.set_device(device)
    return device
