"""A recipe: everything that decides a training run. A file states only what differs from these defaults."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, ValidationInfo, field_validator, model_validator

from wideberth.core.documents import RelativePath, Section, beside_document, read_yaml, validate
from wideberth.workshop.bundled_weights import find_weights
from wideberth.workshop.data.dataset import plain_name

MAX_EXTENDS = 8


def _check_folder_name(name: str) -> str:
    if not name or name.startswith(".") or set(name) & set("/\\\0"):
        raise ValueError("it names a folder, so it cannot be empty, start with a dot or hold a slash")
    return name


FolderName = Annotated[str, AfterValidator(_check_folder_name)]
ClassName = Annotated[str, AfterValidator(plain_name)]
Weights = Annotated[Path, AfterValidator(find_weights), AfterValidator(beside_document)]


class DataSource(Section):
    labels: RelativePath
    pictures: RelativePath | None = None
    split: str | None = None
    """Which part of a YOLO data.yaml. In a recipe, that of the key under which the source stands."""
    credit: str = ""
    weight: PositiveFloat = 1.0
    """How often each of these pictures is drawn, against those of the other sources."""
    widen: PositiveFloat = 1.0
    """Undoes a squeeze, in sets whose pictures were resized to squares."""
    rename: dict[ClassName, ClassName] = Field(default_factory=dict)
    unlabelled: list[ClassName] = Field(default_factory=list)
    """Classes that these pictures show without boxes. A berth model is not punished for finding them."""


class Augmentation(Section):
    mosaic: Literal["packed", "four", "none"] = "packed"
    """Tiles scaled around chosen objects, four pictures that meet at a point, or one letterboxed picture."""
    zoom: tuple[PositiveFloat, PositiveFloat] = (0.5, 1.5)
    """For `four` and `none`: a picture's longest side, as a share of the sample's."""
    heights_px: tuple[PositiveInt, PositiveInt] = (28, 200)
    """Each packed tile is scaled so that one chosen object has its longest side in this range."""
    context: float = Field(1.0, ge=1, le=8)
    """How many times wider and taller than usual a packed tile is."""
    unbroken_share: float = Field(0.0, ge=0, le=1)
    """Of packed samples, those that are one tile from edge to edge. With none, a model takes a tile's edge for a sign
    that something is near, and scores low in the middle of a whole picture."""
    max_enlargement: float = Field(1.4, ge=1, le=8)
    """But no picture is enlarged more than this."""
    upright_weight: PositiveFloat = 1.0
    """How much more often a box shaped like a whole standing person is the chosen one."""
    class_weights: dict[ClassName, PositiveFloat] = Field(default_factory=dict)
    """And how much more often an object of each class is."""
    background_share: float = Field(0.15, ge=0, le=1)
    occlusion_share: float = Field(0.1, ge=0, le=1)
    degrade: bool = True
    """Changes of colour and light, blur, noise and codec damage."""


class Slimming(Section):
    share: float = Field(0.0, ge=0, lt=1)
    """Of the batch-norm channels: those that pruning removes, and that sparse training fades to zero."""
    multiple: PositiveInt = 8
    """Widths are rounded to this, to fill vector units."""
    scales: Literal["relative", "absolute"] = "relative"
    """Whether each scale is divided by its layer's large ones before it meets the threshold."""
    l1: float = Field(0.0, ge=0)
    """The weight in the loss of the sum of all batch-norm scales."""


class Compression(Slimming):
    """`share` is over all rounds, and a goal replaces it."""

    share: float = Field(0.5, ge=0, lt=1)
    l1: float = Field(1e-4, ge=0)
    rounds: int = Field(1, ge=1, le=20)
    sparse_steps: PositiveInt | None = None
    tune_steps: PositiveInt | None = None
    """Both are for each round, and are a third of `steps` by default."""
    by_loss: bool = False
    """Whether to skip sparse training, and prune every layer alike by what its channels do for the loss."""
    distil: bool = False
    """Whether fine-tuning also learns the features of the model as it was before the round."""
    bits: list[Literal[8, 4]] = Field(default_factory=list)
    """For yolov2: fixed point at each of these widths, instead of int8."""
    fixed_point_steps: PositiveInt | None = None

    def one_round(self, share: float) -> Slimming:
        return Slimming(share=share, multiple=self.multiple, scales=self.scales, l1=self.l1)


class Recipe(Section):
    version: Literal[1] = 1
    extends: RelativePath | None = None
    """Another recipe, which gives every top-level key that this one lacks."""
    name: FolderName
    classes: list[ClassName] = Field(min_length=1)
    people: list[ClassName] | None = None
    """Which classes are people. By default, those called person, pedestrian or worker."""
    when_unsure: ClassName | None = None
    """The class of people that anyone gets who is not clearly of another."""
    architecture: str = "berth"
    options: dict[str, Any] = Field(default_factory=dict)
    start_from: Weights | None = None
    teacher: Weights | None = None
    imitate: float = Field(0.0, ge=0)
    """The weight of the teacher's own scores and boxes, against 1 for the labels."""
    pretrained: bool = True
    freeze: list[str] = Field(default_factory=list)
    freeze_statistics: bool = False
    """Of batch normalisation, which a batch of a few large samples would upset."""
    train: list[DataSource] = Field(min_length=1)
    val: DataSource | None = None
    test: DataSource | None = None
    """If given, reports are measured on these. Decisions are always taken on `val`."""
    augment: Augmentation = Augmentation()
    size_px: int = Field(256, ge=64, le=2048, multiple_of=32)
    picture_side_px: int | None = Field(None, ge=32, le=4096)
    """The longest side at which the model looks at a single picture: 512, or that of `start_from`."""
    level_step: float | None = Field(None, ge=1.1, le=4)
    """The ratio by which it then shrinks that picture, again and again: 2, or that of `start_from`."""
    batch: int = Field(32, ge=2, le=4096)
    """Samples a step, over all processes."""
    steps: PositiveInt = 3000
    crops: PositiveInt = 20_000
    """For a verifier on a CPU: how many are mined, at 52 kB each."""
    warmup_steps: int = Field(100, ge=0)
    decay_share: float = Field(0.5, gt=0, le=1)
    """The last part of the run, over which the learning rate falls to nothing."""
    learning_rate: PositiveFloat = 2e-3
    backbone_rate_share: PositiveFloat = 0.5
    weight_decay: float = Field(0.03, ge=0)
    ema_steps: PositiveInt = 300
    seed: int = Field(0, ge=0)
    cache_gb: float = Field(4.0, ge=0)
    """Memory for decoded pictures, over all processes."""
    sparsity: Slimming = Slimming()
    compress: Compression = Compression()

    @model_validator(mode="before")
    @classmethod
    def _inherit(cls, data: Any, info: ValidationInfo) -> Any:
        if not isinstance(data, dict) or not isinstance(data.get("extends"), str):
            return data
        path = beside_document(Path(data["extends"]), info).absolute()
        _check_no_circle(path)
        return validate(cls, read_yaml(path), path).model_dump(exclude_unset=True) | dict(data)

    @model_validator(mode="after")
    def _weighs_its_own_classes(self) -> Recipe:
        if strangers := set(self.augment.class_weights) - set(self.classes):
            raise ValueError(f"augment.class_weights names {sorted(strangers)}, which are not among the classes")
        return self

    @model_validator(mode="after")
    def _can_leave_classes_out(self) -> Recipe:
        if self.architecture not in ("berth", "verifier") and any(source.unlabelled for source in self.train):
            raise ValueError("only a berth model can learn from pictures with `unlabelled` classes")
        return self

    @model_validator(mode="after")
    def _has_someone_to_imitate(self) -> Recipe:
        if self.imitate and not self.teacher:
            raise ValueError("imitate needs a teacher")
        return self

    @field_validator("classes")
    @classmethod
    def _distinct(cls, classes: list[str]) -> list[str]:
        if len(set(classes)) < len(classes):
            raise ValueError("a class is listed twice")
        return classes

    @field_validator("train", "val", "test")
    @classmethod
    def _own_split(cls, value: Any, info: ValidationInfo) -> Any:
        """So that a data.yaml named under `train` never brings its test pictures along."""
        if isinstance(value, list):
            return [cls._own_split(source, info) for source in value]
        return value and value.model_copy(update={"split": value.split or info.field_name})

    @field_validator("options")
    @classmethod
    def _as_stored(cls, options: dict[str, Any]) -> dict[str, Any]:
        """In the types that come back from a model card, so that the two can be compared."""
        return json.loads(json.dumps(options, default=str))

    def continuing(self, weights: Path, **changes: Any) -> Recipe:
        """This recipe's pictures and settings, for going on from `weights` whatever their architecture."""
        stated = self.model_dump(exclude_unset=True, exclude={"architecture", "options", "extends"})
        return Recipe.model_validate(stated | {"start_from": weights} | changes)


def _check_no_circle(path: Path) -> None:
    for _ in range(MAX_EXTENDS):
        data = read_yaml(path)
        if not isinstance(data, dict) or not isinstance(data.get("extends"), str):
            return
        path = path.parent / Path(data["extends"]).expanduser()
    raise ValueError(f"extends goes round in a circle, or through more than {MAX_EXTENDS} recipes")
