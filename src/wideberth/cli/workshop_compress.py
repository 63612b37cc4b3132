"""The commands that run a whole chain."""

import os
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from wideberth.cli.workshop_options import (
    Device,
    RecipeFile,
    load_recipe,
    named_weights,
    require_extra,
    train_with_progress,
)
from wideberth.core.errors import InputError


def compress(
    recipe_file: RecipeFile,
    weights: Annotated[
        Path | None, typer.Option(metavar="FILE", callback=named_weights, show_default="train the recipe first")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", show_default="runs/NAME-compressed")] = None,
    ratio: Annotated[float | None, typer.Option(min=1, help="Goal: this many times smaller than in float.")] = None,
    size_mb: Annotated[float | None, typer.Option(min=0, help="Goal: a file of at most this size.")] = None,
    latency_ms: Annotated[float | None, typer.Option(min=0, help="Goal: one thread of this machine.")] = None,
    max_ap50_loss: Annotated[float, typer.Option(min=0, help="Refuse a model that loses more points.")] = 2.5,
    device: Device = "auto",
) -> None:
    """Train, sparsify, prune, fine-tune and quantize, and report each stage. Run it again to go on."""
    recipe = load_recipe(recipe_file)
    _refuse_many_processes()
    from wideberth.workshop.bundled_weights import find_weights
    from wideberth.workshop.compression.chain import Chain
    from wideberth.workshop.compression.goal import Goal

    folder = out or Path("runs", f"{recipe.name}-compressed")
    chain = Chain(recipe, folder, weights, partial(train_with_progress, device=device))
    outcome = chain.run(Goal(ratio, size_mb and size_mb * 1e6, latency_ms), max_ap50_loss / 100)
    print(f"\n{outcome.table.as_text()}\n\nReport: {outcome.report}")
    if outcome.model is None:
        raise InputError(f"{outcome.verdict}; {outcome.advice}")
    print(f"{outcome.verdict}\nModel: {outcome.model}")
    if recipe.test and recipe.start_from == find_weights(Path("person")):
        split = f" --split {recipe.test.split}" * (recipe.test.labels.suffix in (".yaml", ".yml"))
        print(f"Next: wideberth evaluate {outcome.model} {recipe.test.labels}{split} --against person")


def experiment(
    experiment_file: Annotated[Path, typer.Argument(metavar="EXPERIMENT.yaml", help="See docs/papers.md.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", show_default="runs/NAME")] = None,
    device: Device = "auto",
) -> None:
    """Repeat a paper's experiment: baselines, then the compression chain. Run it again to go on."""
    require_extra()
    _refuse_many_processes()
    from wideberth.core.documents import load_document
    from wideberth.workshop.experiment import Experiment, run_experiment

    plan = load_document(Experiment, experiment_file)
    if plan.pynq_z2:
        require_extra("fpga", ("hls4ml",))
    findings = run_experiment(plan, out or Path("runs", plan.name), partial(train_with_progress, device=device))
    print("", *(table.as_text() for table in findings.tables), "\n".join(findings.notes), sep="\n\n")
    print(f"Report: {findings.report}")


def _refuse_many_processes() -> None:
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise InputError("only `train` runs under torchrun; give its weights to `compress --weights`")
