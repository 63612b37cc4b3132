"""From a camera's labelled pictures to a smaller model, and whether to use it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from wideberth.core.errors import InputError
from wideberth.core.pictures import read_picture
from wideberth.perception.detect.detector import BUNDLED, Detector
from wideberth.workshop.adapt.comparison import CONDITIONS, Tally, tally
from wideberth.workshop.adapt.crowding import write_crowds
from wideberth.workshop.adapt.labelling import ASIDE, MARK, TRAIN
from wideberth.workshop.compression.chain import Chain, Train
from wideberth.workshop.data.dataset import Dataset
from wideberth.workshop.evaluate import measure_latency_ms
from wideberth.workshop.training.batches import read_source
from wideberth.workshop.training.checkpoint import load_tensors
from wideberth.workshop.training.recipe import Augmentation, Compression, DataSource, Recipe

DEFAULT_WEIGHTS = BUNDLED / "person.safetensors"
CROWDS_WEIGHT = 0.5


@dataclass(frozen=True)
class Verdict:
    model: Path
    tallies: dict[str, tuple[Tally, Tally]]
    """The old model's and the new one's, under each condition."""
    latencies_ms: tuple[float, float]

    @property
    def worse(self) -> list[str]:
        return [name for name, (old, new) in self.tallies.items() if not new.is_no_worse_than(old)]


def fit(labels: Path, out: Path, steps: int, share: float, train: Train, own: Dataset | None = None) -> Verdict:
    """`own` is the user's labelled pictures, which are only measured on."""
    classes = load_tensors(DEFAULT_WEIGHTS)[1].classes
    # Only people are labelled. The other classes are kept by imitating the default model.
    unlabelled = [name for name in classes if name != "person"]
    filmed, aside = (
        DataSource(labels=labels / part, credit=f"footage of one camera, {MARK}", unlabelled=unlabelled)
        for part in (TRAIN, ASIDE)
    )
    crowds = filmed.model_copy(update={"labels": out / "crowds", "weight": CROWDS_WEIGHT})
    has_crowds = write_crowds(read_source(filmed, ["person"]), crowds.labels)
    recipe = Recipe(
        name="adapted",
        classes=classes,
        train=[filmed, crowds] if has_crowds else [filmed],
        val=aside,
        # The default model's features are a second teacher, which keeps what it knew of other light and clothes.
        teacher=DEFAULT_WEIGHTS,
        # The tracker's thresholds suit the default model's scores. Labels alone make a model sure of any leg.
        imitate=1.0,
        # A camera may show only small people, and one day someone will come nearer.
        augment=Augmentation(heights_px=(24, 190), max_enlargement=2.5, background_share=0.25, occlusion_share=0.2),
        size_px=192,
        batch=16,
        learning_rate=1e-3,
        ema_steps=50,
        cache_gb=2,  # holds the frames and the crowds at 1080p
        # Pruning by scales would take mostly deep channels, which hold what the model knows and cost little time.
        compress=Compression(share=share, by_loss=True, tune_steps=steps),
    )
    # Corrected labels make another job, which must neither reuse nor destroy the last one.
    digest = hashlib.sha256(recipe.model_dump_json(exclude={"train", "val", "teacher"}).encode())
    digest.update(DEFAULT_WEIGHTS.read_bytes())
    for path in sorted(labels.glob("*/*.xml")):
        digest.update(path.read_bytes())
    outcome = Chain(recipe, out / f"model-{digest.hexdigest()[:8]}", DEFAULT_WEIGHTS, train).run(max_ap50_loss=1.0)
    if outcome.model is None:
        raise InputError(outcome.verdict)
    old, new, pictures = Detector.load(), Detector.load(outcome.model), read_source(aside, ["person"])
    tallies = {name: (tally(old, pictures, how), tally(new, pictures, how)) for name, how in CONDITIONS.items()}
    if own:
        tallies["your labels"] = tally(old, own), tally(new, own)
    rgb = read_picture(pictures.pictures[0].path)
    return Verdict(outcome.model, tallies, (measure_latency_ms(old, rgb), measure_latency_ms(new, rgb)))
