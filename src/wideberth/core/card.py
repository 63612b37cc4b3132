"""The model card: what travels inside every model file."""

import math
from typing import Any, Literal

from pydantic import BaseModel, Field, model_validator

CARD_KEY = "wideberth"
PEOPLE_NAMES = ("person", "pedestrian", "worker")
BUDGET_PX_S = 4_500_000
"""For a model of one size that states no budget: eleven passes a second at 640x640."""


class Preprocessing(BaseModel):
    pixels: Literal["rgb-uint8-nhwc"] = "rgb-uint8-nhwc"
    multiple_px: int = Field(32, gt=0)
    """Pictures are padded on the right and below to a multiple of this."""
    fixed_size_px: tuple[int, int] | None = None
    """Width and height, for a model that takes one size only."""
    passes_per_s: float | None = Field(None, ge=1)
    """How often such a model may be run for one camera."""
    search_height_px: float = Field(36.0, ge=8)
    """How tall the smaller people are in its input when a camera is searched."""
    follow_height_px: float = Field(80.0, ge=8)
    """And how tall a person who is being followed."""
    whole_pictures: bool = False
    """Whether it is shown each frame as it is, and does its own scaling."""
    picture_side_px: int = Field(512, gt=0)
    """The longest side at which a single picture is looked at."""
    largest_object_px: int | None = Field(None, ge=32)
    """The longest side of any object that it was taught. A single picture is then also looked at more coarsely."""
    level_step: float = Field(2.0, ge=1.1, le=4)
    """The ratio of the sides of two such looks."""

    @property
    def takes_regions(self) -> bool:
        return not self.whole_pictures

    @property
    def pass_budget_per_s(self) -> float:
        return self.passes_per_s or max(BUDGET_PX_S / math.prod(self.fixed_size_px or (1, 1)), 8.0)

    @property
    def edge_px(self) -> float:
        """A box this near the edge of its region counts as cut. Models that never saw mosaics stop further short."""
        return 3.0 if self.fixed_size_px else 1.5


class ScoreCalibration(BaseModel):
    """Platt scaling: the log-odds that a box is a person are `scale` times those of its score, plus `offset`."""

    scale: float = Field(2.0, gt=0)
    offset: float = 0.5
    """The defaults suit the usual detectors, whose scores also fall for a loose box, and so understate."""

    def log_odds(self, score: float) -> float:
        return self.scale * math.log(max(score, 1e-3) / max(1 - score, 1e-3)) + self.offset


class ModelCard(BaseModel):
    format_version: Literal[1] = 1
    name: str
    architecture: str
    options: dict[str, Any] = Field(default_factory=dict)
    classes: list[str] = Field(min_length=1)
    people: list[str]
    when_unsure: str | None = None
    """The class of people that anyone gets who is not clearly of another."""
    preprocessing: Preprocessing = Preprocessing()
    calibration: ScoreCalibration = ScoreCalibration()
    min_score: float = Field(0.15, gt=0, lt=1)
    """A camera's weaker boxes are not looked at. Those above it may carry a track on."""
    max_iou: float = Field(1.0, gt=0, le=1)
    """For a model whose boxes scatter: two people's in a camera may overlap by no more than this."""
    second_look: bool = False
    """Whether its people are those of photographs, so that the bundled second look can check them."""
    precision: str = "float32"
    data: list[str] = Field(default_factory=list)
    """Credits for the pictures that it was trained on."""
    samples_seen: int = 0
    metrics: dict[str, float] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _people_are_classes(self) -> ModelCard:
        if strangers := set(self.people) - set(self.classes):
            raise ValueError(f"people names {sorted(strangers)}, which are not among the classes")
        if self.when_unsure and self.when_unsure not in self.people:
            raise ValueError(f"when_unsure is '{self.when_unsure}', which is not among the people")
        return self
