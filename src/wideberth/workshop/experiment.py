"""A paper's experiment from one file: pre-training, baselines, the compression chain and the board's estimate."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field, model_validator

from wideberth.core.documents import Section
from wideberth.core.errors import InputError
from wideberth.workshop.compression.chain import Chain, Train
from wideberth.workshop.compression.report import Table, write_report
from wideberth.workshop.compression.stage import measure_stage
from wideberth.workshop.folders import claim_folder
from wideberth.workshop.quantize import read_val
from wideberth.workshop.training.batches import read_source
from wideberth.workshop.training.recipe import FolderName, Recipe
from wideberth.workshop.training.trainer import train

BUDGET_KEYS = ("classes", "train", "steps", "batch", "size_px", "picture_side_px", "level_step")


class Experiment(Section):
    version: Literal[1] = 1
    name: FolderName
    pretrain: Recipe | None = None
    """Its weights become the `start_from` of `model`."""
    model: Recipe
    baselines: list[Recipe] = Field(default_factory=list)
    pynq_z2: bool = False
    """Whether to export each fixed-point stage for the board."""

    @model_validator(mode="after")
    def _comparable(self) -> Experiment:
        names = [recipe.name for recipe in (self.pretrain, self.model, *self.baselines) if recipe]
        if len(set(names)) < len(names):
            raise ValueError("its recipes need different names, which are their folders")
        if self.pynq_z2 and not self.model.compress.bits:
            raise ValueError("pynq_z2 needs a model with compress.bits")
        for baseline in self.baselines:
            for key in BUDGET_KEYS:
                if _plain(baseline, key) != _plain(self.model, key):
                    raise ValueError(
                        f"'{baseline.name}' and '{self.model.name}' differ in {key}, and would not compare"
                    )
        return self


@dataclass(frozen=True)
class Findings:
    tables: list[Table]
    notes: list[str]
    report: Path


def run_experiment(experiment: Experiment, folder: Path, train: Train = train) -> Findings:
    """A second call on the same folder goes on from where the first was stopped."""
    recipe = experiment.model
    val = read_val(recipe, recipe.classes)
    reported = read_source(recipe.test, recipe.classes) if recipe.test else val
    claim_folder(folder, {"experiment": experiment.name})
    if experiment.pretrain:
        if recipe.start_from:
            raise InputError("the model has a start_from, and pretrain would replace it; keep one of them")
        recipe = recipe.model_copy(update={"start_from": train(experiment.pretrain, folder / experiment.pretrain.name)})
    outcome = Chain(recipe, folder / recipe.name, train=train).run()
    tables = [outcome.table]
    notes = [f"Budget: {recipe.steps} steps of {recipe.batch} samples of {recipe.size_px} pixels.", outcome.verdict]
    if experiment.baselines:
        rows = [outcome.table.stages[0].model_copy(update={"name": recipe.name})]
        for baseline in experiment.baselines:
            weights = train(baseline, folder / baseline.name)
            rows.append(measure_stage(baseline.name, weights.parent, weights, reported))
        tables.insert(0, Table("Detectors under one budget", outcome.table.split, rows))
    if experiment.pynq_z2:
        from wideberth.workshop.fpga.project import export_project  # needs the fpga extra

        for candidate in outcome.candidates:
            pictures = [picture.path for picture in reported.pictures]
            summary = export_project(candidate.weights, candidate.weights.with_name("pynq-z2"), pictures)
            notes.append(f"{candidate.stage.name}: {' '.join(summary.lines())}")
    return Findings(tables, notes, write_report(folder, experiment.name, tables, notes))


def _plain(recipe: Recipe, key: str) -> object:
    value = getattr(recipe, key)
    return [source.labels.resolve() for source in value] if key == "train" else value
