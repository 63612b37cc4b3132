"""The commands that need the `train` extra."""

import json
from pathlib import Path
from typing import Annotated

import typer

from wideberth.cli.workshop_compress import compress, experiment
from wideberth.cli.workshop_data import data
from wideberth.cli.workshop_options import (
    Device,
    FixedSize,
    Labels,
    Overwrite,
    Pictures,
    RecipeFile,
    Split,
    Weights,
    check_new_file,
    load_recipe,
    parse_size,
    require_extra,
    train_with_progress,
)
from wideberth.core.errors import InputError


def train(
    recipe_file: RecipeFile,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The run's folder.", show_default="runs/NAME")] = None,
    device: Device = "auto",
) -> None:
    """Train a detector. Run it again to go on from where it was stopped."""
    recipe = load_recipe(recipe_file)
    from wideberth.workshop.training.trainer import process_rank

    weights = train_with_progress(recipe, out or Path("runs", recipe.name), device)
    if process_rank() == 0:
        print(f"Weights: {weights}")


def evaluate(
    model: Annotated[str, typer.Argument(help="A run's weights, a model file, or a bundled model's name.")],
    labels: Labels,
    pictures: Pictures = None,
    split: Split = None,
    rename: Annotated[
        list[str] | None,
        typer.Option(
            metavar="OLD=NEW,...", help="For classes of the labels and of the models. Several may become one."
        ),
    ] = None,
    against: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Measure this one too, on the classes that both have.")
    ] = None,
) -> None:
    """Measure a model on labelled pictures, and print its AP, precision and recall as JSON."""
    require_extra()
    from wideberth.workshop.bootstrap import interval
    from wideberth.workshop.data.labels import read_labels
    from wideberth.workshop.evaluate import compare, open_detector

    new_names = _parse_renames(rename or [])
    detectors = [open_detector(name) for name in (model, against) if name]
    results = compare(detectors, read_labels(labels, pictures, split), new_names)
    keys = "ap", "ap50", "precision", "recall", "ap50_by_class"
    first, *others = (
        {key: getattr(it, key) for key in keys} | {"ap50_interval": interval(it.ap50_draws)} for it in results
    )
    if others:
        first["against"] = others[0]
        first["ap50_gain"] = results[0].ap50 - results[1].ap50
        first["ap50_gain_interval"] = interval(results[0].ap50_draws, less=results[1].ap50_draws)
    print(json.dumps(first, indent=2))


def _parse_renames(options: list[str]) -> dict[str, str]:
    from wideberth.workshop.data.dataset import plain_name

    new_names: dict[str, str] = {}
    for pair in filter(str.strip, (pair for option in options for pair in option.split(","))):
        old, _, new = map(plain_name, pair.partition("="))
        if not (old and new):
            raise InputError(f"--rename {pair}: write OLD=NEW, as in pedestrian=person,worker=person")
        if new_names.setdefault(old, new) != new:
            raise InputError(f"--rename: '{old}' is given two names")
    return new_names


def prune(
    weights: Weights,
    recipe_file: RecipeFile,
    share: Annotated[
        float | None, typer.Option(min=0, max=0.99, help="Of the channels.", show_default="the recipe's")
    ] = None,
    by_loss: Annotated[
        bool, typer.Option("--by-loss", help="Take from each layer what does least for the loss.")
    ] = False,
    out: Annotated[Path | None, typer.Option(metavar="FILE", show_default="pruned.safetensors beside them")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Remove the channels with the smallest batch-norm scales. Fine-tune the result through `start_from`."""
    recipe = load_recipe(recipe_file)
    from wideberth.workshop.bundled_weights import beside_weights
    from wideberth.workshop.pruning.prune import batch_norm_scales, prune_weights
    from wideberth.workshop.training.checkpoint import load_network

    out = out or beside_weights(weights, "pruned.safetensors")
    check_new_file(out, ".safetensors", overwrite)
    settings = recipe.sparsity if recipe.sparsity.share else recipe.compress
    settings = settings if share is None else settings.model_copy(update={"share": share})
    before, after = load_network(weights)[0], prune_weights(weights, recipe, out, settings, by_loss=by_loss)
    for name, network in {"before": before, "after": after}.items():
        parameters = sum(weight.numel() for weight in network.parameters())
        print(f"{name:<7}{len(batch_norm_scales(network)):>7,} channels  {parameters:>11,} parameters")
    print(f"Weights: {out}")


def quantize(
    weights: Weights,
    recipe_file: RecipeFile,
    out: Annotated[Path | None, typer.Option(metavar="FILE", show_default="model.onnx beside the weights")] = None,
    max_ap_loss: Annotated[float, typer.Option(min=0, help="Refuse int8 that loses more points of AP.")] = 1.5,
    size: FixedSize = None,
    overwrite: Overwrite = False,
) -> None:
    """Make an int8 model file, calibrated on the recipe's training pictures and checked on its `val`."""
    recipe = load_recipe(recipe_file)
    from wideberth.workshop import quantize as workshop
    from wideberth.workshop.bundled_weights import beside_weights

    out = out or beside_weights(weights, "model.onnx")
    check_new_file(out, ".onnx", overwrite)
    for precision, measured in workshop.quantize(weights, recipe, out, max_ap_loss / 100, parse_size(size)).items():
        accuracy = f"AP {100 * measured.accuracy.ap:.1f}  AP50 {100 * measured.accuracy.ap50:.1f}"
        print(f"{precision:<8} {accuracy}  {measured.cost.size_bytes / 1e6:.2f} MB  {measured.cost.latency_ms:.1f} ms")
    print(f"Model: {out}")


def export(
    weights: Weights,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR|FILE.onnx",
            help="A folder for a Pynq-Z2 project, or an ONNX file.",
            show_default="beside the weights: pynq-z2 for fixed point, else float.onnx",
        ),
    ] = None,
    pictures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="To check the C++ simulation on.", show_default="noise")
    ] = None,
    size: FixedSize = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a fixed-point model as an hls4ml project for the Pynq-Z2, or any one-stage model as ONNX."""
    require_extra()
    from wideberth.core.pictures import list_pictures
    from wideberth.workshop.bundled_weights import beside_weights
    from wideberth.workshop.export import at_fixed_size, save_onnx, to_onnx
    from wideberth.workshop.training.checkpoint import load_network

    network, card = load_network(weights)
    card = at_fixed_size(card, parse_size(size))
    out = out or beside_weights(weights, "float.onnx" if card.precision == "float32" else "pynq-z2")
    if out.suffix == ".onnx":
        check_new_file(out, ".onnx", overwrite)
        save_onnx(to_onnx(network, card), card, out)
        print(f"Model: {out}")
        return
    require_extra("fpga", ("hls4ml",))
    from wideberth.workshop.fpga.project import export_project

    paths = list_pictures(pictures, recursive=True) if pictures else []
    if pictures and not paths:
        raise InputError(f"--pictures {pictures}: holds no pictures")
    summary = export_project(weights, out, paths)
    print(summary.estimate.as_text(), "", *summary.lines(), f"Project: {out}", sep="\n")


COMMANDS = (train, evaluate, prune, quantize, compress, export, experiment)
GROUPS = (data,)
