"""Train, then sparsify, prune and fine-tune in rounds, then quantize. Each stage has a folder, and is done once."""

import hashlib
import json
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import onnx

from wideberth.core.errors import InputError
from wideberth.core.files import write_atomically
from wideberth.workshop.compression.goal import Goal
from wideberth.workshop.compression.report import Table, write_report
from wideberth.workshop.compression.stage import Stage, measure_stage
from wideberth.workshop.export import save_onnx, to_onnx
from wideberth.workshop.folders import claim_folder
from wideberth.workshop.fpga.convert import to_fixed_point
from wideberth.workshop.measure import Bench, Cost
from wideberth.workshop.pruning.groups import find_groups
from wideberth.workshop.pruning.prune import prune, prune_weights
from wideberth.workshop.pruning.worth import ranks_by_loss
from wideberth.workshop.quantize import int8_graph, read_val, with_metrics
from wideberth.workshop.training.batches import example_images, read_source
from wideberth.workshop.training.checkpoint import load_network, save_tensors
from wideberth.workshop.training.recipe import Recipe
from wideberth.workshop.training.start import first_network
from wideberth.workshop.training.trainer import WEIGHTS_FILE, train

MODEL_FILE = "model.onnx"
SHARES = [twentieths / 20 for twentieths in range(18)]
EXTRA_ROUNDS = 2
"""Training changes which channels go, so the planned rounds may end just short of a goal."""
FIXED_POINT_RATE_SHARE = 0.15
Train = Callable[[Recipe, Path], Path]


@dataclass(frozen=True)
class Candidate:
    """A quantized stage, which may become the result."""

    stage: Stage
    weights: Path
    graph: Path


@dataclass(frozen=True)
class Outcome:
    table: Table
    candidates: list[Candidate]
    report: Path
    model: Path | None
    """None if no candidate met the goal within the allowed loss. `verdict` says why."""
    verdict: str
    advice: str
    """What to try if there is no model."""


class Chain:
    def __init__(self, recipe: Recipe, folder: Path, weights: Path | None = None, train: Train = train) -> None:
        """Without `weights`, the recipe is trained first."""
        self._recipe, self._folder, self._given, self._train = recipe, folder, weights, train
        network, card = load_network(weights) if weights else first_network(recipe, pretrained=False)
        if card.classes != recipe.classes:
            raise InputError(f"{weights} has the classes {card.classes}, and the recipe {recipe.classes}")
        if recipe.compress.bits and card.architecture != "yolov2":
            raise InputError(f"compress.bits: only yolov2 has a fixed-point form, and this is a {card.architecture}")
        if recipe.compress.distil and not network.taps:
            raise InputError(
                f"compress.distil: only berth and yolov5 models can teach, and this is a {card.architecture}"
            )
        find_groups(network)  # refuses what cannot be pruned, before any time is spent
        self._val = read_val(recipe, recipe.classes)
        self._reported = read_source(recipe.test, recipe.classes) if recipe.test else self._val
        self._stages: list[Stage] = []

    def run(self, goal: Goal | None = None, max_ap50_loss: float = 0.025) -> Outcome:
        recipe, settings, goal = self._recipe, self._recipe.compress, goal or Goal()
        given = self._given and hashlib.sha256(self._given.read_bytes()).hexdigest()
        claim_folder(self._folder, {"recipe": recipe.model_dump(), "weights": given, "goal": asdict(goal)})
        weights = original = self._given or self._train(recipe, self._folder / "trained")
        self._stages = []
        cost = self._measure("trained", original).cost
        share = self._share_for(goal, cost, weights, "plan") if goal else settings.share
        for number in range(1, settings.rounds + 1 if share else 0):
            suffix = f" {number}" if settings.rounds > 1 else ""
            weights = self._round(weights, 1 - (1 - share) ** (1 / settings.rounds), suffix)
        candidates = self._quantize(weights, "")
        for number in range(settings.rounds + 1, settings.rounds + 1 + EXTRA_ROUNDS):
            if not goal.shortfall(cost, candidates[-1].stage.cost):
                break
            share = max(self._share_for(goal, cost, weights, f"plan-{number}"), SHARES[1])
            weights = self._round(weights, share, f" {number}")
            candidates = self._quantize(weights, f" {number}")
        model, verdict, advice = self._choose(original, weights, candidates, goal, max_ap50_loss)
        table = Table(f"Compression of {recipe.name}", "test" if recipe.test else "val", self._stages)
        report = write_report(self._folder, table.title, [table], [verdict])
        return Outcome(table, candidates, report, model, verdict, advice)

    def _round(self, weights: Path, share: float, suffix: str) -> Path:
        settings = self._recipe.compress
        slimming = settings.one_round(share)
        whole = weights
        if not settings.by_loss:
            whole = self._tune(f"sparse{suffix}", weights, settings.sparse_steps, sparsity=slimming)
        pruned = self._stage_folder(f"pruned{suffix}") / WEIGHTS_FILE
        if not pruned.exists():
            prune_weights(whole, self._recipe, pruned, slimming, by_loss=settings.by_loss)
        self._measure(f"pruned{suffix}", pruned)
        teacher = weights if settings.distil else self._recipe.teacher
        return self._tune(f"fine-tuned{suffix}", pruned, settings.tune_steps, teacher=teacher)

    def _quantize(self, weights: Path, suffix: str) -> list[Candidate]:
        recipe, (network, card) = self._recipe, load_network(weights)
        if not recipe.compress.bits:
            graph = self._stage_folder(f"int8{suffix}") / MODEL_FILE
            if not graph.exists():
                save_onnx(int8_graph(network, card, recipe), card.model_copy(update={"precision": "int8"}), graph)
            return [Candidate(self._measure(f"int8{suffix}", weights, graph), weights, graph)]
        candidates, rate = [], FIXED_POINT_RATE_SHARE * recipe.learning_rate
        for bits in sorted(set(recipe.compress.bits), reverse=True):
            rounded = self._stage_folder(f"{bits}-bit rounded{suffix}") / WEIGHTS_FILE
            if not rounded.exists():
                fixed, fixed_card = to_fixed_point(network, card, bits, example_images(recipe))
                save_tensors(rounded, fixed.state_dict(), fixed_card)
            self._measure(f"{bits}-bit rounded{suffix}", rounded)
            steps = recipe.compress.fixed_point_steps
            tuned = self._tune(f"{bits}-bit fine-tuned{suffix}", rounded, steps, learning_rate=rate)
            fixed, fixed_card = load_network(tuned)
            save_onnx(to_onnx(fixed, fixed_card), fixed_card, tuned.with_name(MODEL_FILE))
            candidates.append(Candidate(self._stages[-1], tuned, tuned.with_name(MODEL_FILE)))
        return candidates

    def _share_for(self, goal: Goal, original: Cost, weights: Path, name: str) -> float:
        """The least share that meets the goal. Size and speed need no training, so each guess is simply measured."""
        recipe, path = self._recipe, self._folder / f"{name}.json"
        if path.exists():
            return float(json.loads(path.read_bytes())["share"])
        images, shortfalls = example_images(recipe), {}
        ranks = ranks_by_loss(load_network(weights)[0], recipe) if recipe.compress.by_loss else None

        def meets(share: float) -> bool:
            network, card = load_network(weights)
            prune(network, recipe.compress.one_round(share), images, ranks)
            if recipe.compress.bits:
                bench = Bench(*to_fixed_point(network, card, min(recipe.compress.bits), images))
            else:
                bench = Bench(network, card, int8_graph(network, card, recipe, pictures=2))
            shortfalls[share] = goal.shortfall(original, bench.cost(self._reported))
            return not shortfalls[share]

        index = bisect_left(SHARES, True, key=meets)
        if index == len(SHARES):
            raise InputError(
                f"the goal is out of reach: without {SHARES[-1]:.0%} of its channels, {shortfalls[SHARES[-1]]}; "
                f"set another goal, with --weights {weights} and another --out"
            )
        write_atomically(path, json.dumps({"version": 1, "share": SHARES[index]}).encode())
        return SHARES[index]

    def _choose(
        self, original: Path, slimmed: Path, candidates: list[Candidate], goal: Goal, max_ap50_loss: float
    ) -> tuple[Path | None, str, str]:
        """The smallest candidate that passes, judged on `val` even where the report is on `test`.

        `slimmed` is the last stage in float.
        """
        first, advice = self._stages[0], ""
        faults: list[str] = []
        before = Bench(*load_network(original)).accuracy(self._val) if self._recipe.test else first.accuracy
        for candidate in reversed(candidates):
            stage, (network, card), graph = candidate.stage, load_network(candidate.weights), onnx.load(candidate.graph)
            after = Bench(network, card, graph).accuracy(self._val) if self._recipe.test else stage.accuracy
            scores = f"mAP50 on val is {100 * after.ap50:.1f} against {100 * before.ap50:.1f} as trained"
            if before.ap50 - after.ap50 > max_ap50_loss:
                between = before if slimmed == original else Bench(*load_network(slimmed)).accuracy(self._val)
                cause, advice = _blame(stage.name, before.ap50, between.ap50, after.ap50)
                faults.append(f"{cause}: {scores}, a loss of more than {100 * max_ap50_loss:g} points")
            elif not self._recipe.compress.bits and stage.cost.latency_ms > first.cost.latency_ms:
                times = f"it takes {stage.cost.latency_ms:.1f} ms against {first.cost.latency_ms:.1f} ms as trained"
                faults.append(f"{stage.name} refused: {times}")
                advice = f"`wideberth export {slimmed}` writes it in float"
            elif shortfall := goal.shortfall(first.cost, stage.cost):
                faults.append(f"the goal is missed at {stage.name}: {shortfall}")
                advice = "set an easier goal, or raise compress.rounds"
            else:
                card = card if self._recipe.compress.bits else card.model_copy(update={"precision": "int8"})
                save_onnx(graph, with_metrics(card, before, after), self._folder / MODEL_FILE)
                return self._folder / MODEL_FILE, "; ".join([*faults, f"{stage.name} accepted: {scores}"]), ""
        return None, "; ".join(faults), advice

    def _tune(self, name: str, weights: Path, steps: int | None, **changes: Any) -> Path:
        steps = steps or max(self._recipe.steps // 3, 1)
        warmup_steps = min(self._recipe.warmup_steps, steps // 10)
        changes = {"steps": steps, "warmup_steps": warmup_steps, "freeze": [], "sparsity": {}} | changes
        tuned = self._train(self._recipe.continuing(weights, **changes), self._stage_folder(name))
        self._measure(name, tuned)
        return tuned

    def _measure(self, name: str, weights: Path, graph: Path | None = None) -> Stage:
        self._stages.append(measure_stage(name, self._stage_folder(name), weights, self._reported, graph))
        return self._stages[-1]

    def _stage_folder(self, name: str) -> Path:
        return self._folder / name.replace(" ", "-")


def _blame(quantized: str, trained_ap50: float, pruned_ap50: float, quantized_ap50: float) -> tuple[str, str]:
    """Which step lost most, and what would help."""
    by_pruning, by_rounding = 100 * (trained_ap50 - pruned_ap50), 100 * (pruned_ap50 - quantized_ap50)
    if by_pruning > by_rounding:
        return (
            f"pruning lost {by_pruning:.1f} points even after fine-tuning"
            + f", and {quantized} {by_rounding:.1f}" * (by_rounding > 0),
            "raise compress.tune_steps, prune less (compress.share, or an easier goal), or raise --max-ap50-loss",
        )
    return (
        f"{quantized} lost {by_rounding:.1f} points" + f", and pruning {by_pruning:.1f}" * (by_pruning > 0),
        "add `val` pictures if there are few, raise --max-ap50-loss, or `wideberth export` the weights in float",
    )
