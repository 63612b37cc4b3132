"""`wideberth adapt`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wideberth.cli.workshop_options import TRAIN_MODULES, Device, require_extra, train_with_progress

if TYPE_CHECKING:
    from wideberth.workshop.adapt.fit import Verdict


def adapt(
    footage: Annotated[Path, typer.Argument(help="A recording from the camera, with people in it.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the labels and the model.")] = Path("wideberth-adapt"),
    labels: Annotated[Path | None, typer.Option(help="Labelled pictures of your own, to compare on too.")] = None,
    feedback: Annotated[Path | None, typer.Option(metavar="DIR", help="The console's feedback folder.")] = None,
    frames: Annotated[int, typer.Option(min=10, max=2000, help="How many frames the teacher labels.")] = 120,
    steps: Annotated[int, typer.Option(min=2, help="Training steps.")] = 3000,
    prune: Annotated[float, typer.Option(min=0.05, max=0.8, help="The share of channels to remove.")] = 0.4,
    teacher: Annotated[str | None, typer.Option(metavar="DIR", help="A local copy of the DETR teacher.")] = None,
    device: Device = "auto",
) -> None:
    """Fit a smaller, faster model to one camera. Correct its labels and run it again to improve it."""
    require_extra("train", (*TRAIN_MODULES, "transformers"))
    from wideberth.cli.terminal import progress_bar, stdout
    from wideberth.core.card import PEOPLE_NAMES
    from wideberth.perception.detect.detector import Detector
    from wideberth.video.recording import VideoFile
    from wideberth.workshop.adapt.fit import fit
    from wideberth.workshop.adapt.labelling import label_footage
    from wideberth.workshop.adapt.teacher import TEACHER, load_teacher
    from wideberth.workshop.folders import JOB_FILE, claim_folder
    from wideberth.workshop.training.batches import read_source
    from wideberth.workshop.training.recipe import DataSource

    recording, folder = VideoFile(footage), out / "labels"
    rename = dict.fromkeys(PEOPLE_NAMES, "person")
    own = read_source(DataSource(labels=labels, rename=rename), ["person"]) if labels else None
    job = {"footage": footage, "bytes": footage.stat().st_size, "frames": frames, "feedback": feedback}
    if [path.name for path in out.glob("[!.]*")] == [JOB_FILE]:
        (out / JOB_FILE).unlink()  # footage that was refused has no claim on the folder
    claim_folder(out, job)
    if folder.is_dir():
        stdout.print(f"Using the labels in {folder}, with any corrections")
    else:
        with progress_bar() as bar:
            advance = partial(bar.advance, bar.add_task("Labelling", total=frames))
            label_footage(
                recording, folder, frames, Detector.load(), load_teacher(teacher or TEACHER), feedback, advance
            )
        stdout.print(f"Model-labelled pictures, for LabelImg: {folder}")
    _report(fit(folder, out, steps, prune, partial(train_with_progress, device=device), own))


def _report(verdict: Verdict) -> None:
    print(f"\n{'':<16}{'people':>8}{'found: old':>12}{'new':>6}{'false: old':>12}{'new':>6}")
    for name, (old, new) in verdict.tallies.items():
        print(f"{name:<16}{old.people:>8}{old.found:>12}{new.found:>6}{old.false:>12}{new.false:>6}")
    old_ms, new_ms = verdict.latencies_ms
    print(f"\n{new_ms:.1f} ms a picture against {old_ms:.1f} ms: {old_ms / new_ms:.1f} times as fast")
    if verdict.worse:
        print(f"Keep the default model: the new one is worse ({', '.join(verdict.worse)}). It is at {verdict.model}")
        print("More footage, more --steps or a lower --prune may help.")
    else:
        print(f"Recommended. In the camera's entry of the site file, set\n  model: {verdict.model.resolve()}")
