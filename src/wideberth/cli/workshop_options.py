"""What the workshop's commands share."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wideberth.core.errors import InputError

if TYPE_CHECKING:
    from wideberth.workshop.training.recipe import Recipe

TRAIN_MODULES = ("torch", "torchvision", "timm", "torch_pruning", "onnx", "faster_coco_eval", "matplotlib")


def named_weights(name: Path | None) -> Path | None:
    from wideberth.workshop.bundled_weights import find_weights

    return name and find_weights(name)


RecipeFile = Annotated[Path, typer.Argument(metavar="RECIPE.yaml", help="See docs/training.md.")]
Weights = Annotated[Path, typer.Argument(callback=named_weights, help="A run's weights.safetensors, or person.")]
FixedSize = Annotated[
    str | None,
    typer.Option(metavar="WIDTHxHEIGHT", help="Fix the input, as many accelerators need.", show_default="any size"),
]
Labels = Annotated[Path, typer.Argument(help="A COCO or CVAT file, a data.yaml, or a folder of VOC or YOLO files.")]
Pictures = Annotated[Path | None, typer.Option(metavar="DIR", help="The pictures.", show_default="near the labels")]
Split = Annotated[str | None, typer.Option(help="Of a data.yaml: train, val or test.", show_default="all")]
Device = Annotated[str, typer.Option(help="auto, cpu or cuda.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an existing file.")]


def require_extra(extra: str = "train", modules: tuple[str, ...] = TRAIN_MODULES) -> None:
    if missing := [name for name in modules if find_spec(name) is None]:
        raise InputError(
            f"this command needs {', '.join(missing)}; install the {extra} extra: pip install '.[{extra}]'"
        )


def check_new_file(out: Path, suffix: str, overwrite: bool) -> None:
    if out.suffix != suffix:
        raise InputError(f"{out}: the name must end in {suffix}")
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists; choose another name, or give --overwrite")


def parse_size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (sides := re.fullmatch(r"(\d{1,6})(?:\s*[x\N{MULTIPLICATION SIGN},]\s*(\d{1,6}))?", text.strip().lower())):
        raise InputError(f"--size {text}: give a width and height such as 640x384, or one side of a square")
    return int(sides[1]), int(sides[2] or sides[1])


def load_recipe(path: Path) -> Recipe:
    require_extra()
    from wideberth.core.documents import load_document
    from wideberth.workshop.training.recipe import Recipe

    return load_document(Recipe, path)


def train_with_progress(recipe: Recipe, folder: Path, device: str) -> Path:
    from wideberth.cli.terminal import progress_bar, stderr, stdout
    from wideberth.workshop.training.trainer import Trainer

    trainer = Trainer(recipe, folder, device)
    if trainer.rank:
        return trainer.run()
    if trainer.step >= recipe.steps:
        stdout.print(f"{folder}: already trained for {trainer.step} steps")
    else:
        verb = "resuming" if trainer.step else "starting"
        stdout.print(f"{folder}: {verb} at step {trainer.step} of {recipe.steps}, on {trainer.device}")
    with progress_bar() as bar:
        task = bar.add_task("Training", total=recipe.steps, completed=trainer.step)

        def report(step: int, losses: dict[str, float]) -> None:
            text = f"step {step}/{recipe.steps}  loss {sum(losses.values()):.3f}"
            bar.update(task, completed=step, description=text)
            if not stderr.is_terminal and step % 50 == 0:
                stderr.print(text)

        return trainer.run(report)
