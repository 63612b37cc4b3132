"""Examples for the second look: the boxes that a detector really proposes in damaged scenes, judged by the labels.

Finding a crop and asking the generalist about it cost several times more than learning from it. So crops are
mined once, into a file beside the run, and each is then learnt many times with small changes.
"""

from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wideberth.core.errors import InputError
from wideberth.core.frame import Frame
from wideberth.core.verdict import CROP_PX, QUESTIONS
from wideberth.perception.second_look import square_around
from wideberth.workshop.data.mosaic import IGNORED
from wideberth.workshop.models.base import fast_arithmetic, to_images
from wideberth.workshop.models.overlap import iou, share_within
from wideberth.workshop.models.verifier import TEACHER_WIDTH, Generalist
from wideberth.workshop.training.batches import Batches
from wideberth.workshop.training.checkpoint import load_network
from wideberth.workshop.training.recipe import Recipe

CROPS_FILE = "crops.npy"
ROW = np.dtype(
    [
        ("pixels", np.uint8, (CROP_PX, CROP_PX, 4)),
        ("answers", np.int8, len(QUESTIONS)),
        ("seen", np.half, TEACHER_WIDTH),
    ]
)
"""The answers are 1, 0, or -1 where the labels cannot tell. The last is what the generalist saw, or zeros."""
TRAITS = QUESTIONS[2:]
SCENES_AT_ONCE = 18
TAUGHT_EVERY = 3
"""The generalist costs most, so it sees one crop in this many."""
CROPS_PER_SCENE = {"found": 0.85, "person": 0.2, "trait": 0.35, "part": 0.6, "mistaken": 1.1, "thing": 0.5}
PROPOSALS = 160
MIN_SIDE_PX = 24
JITTER = 0.05


class CropBatches(torch.utils.data.Dataset[tuple[Tensor, Tensor]]):
    """As with `Batches`, each depends only on the seed, the step and the process."""

    def __init__(self, recipe: Recipe, folder: Path, rank: int = 0, processes: int = 1) -> None:
        if not (folder / CROPS_FILE).exists():
            if processes > 1:
                raise InputError("a verifier's crops are mined by one process: start the run without torchrun")
            mine(recipe, folder / CROPS_FILE)
        self._rows = np.load(folder / CROPS_FILE, mmap_mode="r")
        self._seed, self._rank, self._size = recipe.seed, rank, max(2, recipe.batch // processes)
        self._usual = self._rows["seen"][:6000:TAUGHT_EVERY].astype(np.float32).mean(0)

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor]:
        """Pixels, and the targets that `Verifier.loss` takes."""
        rng = np.random.default_rng([self._seed, self._rank, step])
        rows = self._rows[rng.integers(len(self._rows), size=self._size)]
        targets = np.hstack([rows["answers"], (rows["seen"] - self._usual) * rows["seen"].any(1, keepdims=True)])
        return torch.from_numpy(np.stack([_varied(crop, rng) for crop in rows["pixels"]])), torch.from_numpy(targets)

    def images(self, pixels: Tensor) -> Tensor:
        return to_images(pixels)


def _varied(crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Too little to change any answer."""
    middle = (CROP_PX - 1) / 2
    matrix: np.ndarray = cv2.getRotationMatrix2D((middle, middle), rng.normal(0, 3), np.exp(rng.uniform(-0.06, 0.1)))
    matrix[:, 2] += rng.normal(0, 0.02 * CROP_PX, 2)
    if rng.random() < 0.5:
        matrix[0] = [0, 0, 2 * middle] - matrix[0]
    crop = cv2.warpAffine(crop, matrix, (CROP_PX, CROP_PX), borderMode=cv2.BORDER_REPLICATE)
    crop, box = cv2.cvtColor(crop, cv2.COLOR_RGBA2RGB), crop[..., 3]
    if rng.random() < 0.2:  # further away
        side_px = int(rng.integers(36, 80))
        crop = cv2.resize(cv2.resize(crop, (side_px, side_px), interpolation=cv2.INTER_AREA), (CROP_PX, CROP_PX))
    colourful = rng.uniform(0.6, 1.3) if rng.random() > 0.2 else 0.0
    colours = np.eye(3)[rng.permutation(3) if rng.random() < 0.15 else slice(None)] * rng.uniform(0.88, 1.12, 3)
    crop = cv2.transform(crop, colourful * colours + (1 - colourful) / 3)
    tones = np.linspace(0, 1, 256) ** np.exp(rng.uniform(-0.4, 0.3))
    is_negative = not colourful and rng.random() < 0.25  # as in a thermal camera
    return cv2.merge([cv2.LUT(crop, np.rint(255 * (1 - tones if is_negative else tones)).astype(np.uint8)), box])


def mine(recipe: Recipe, path: Path) -> None:
    miner, count = _Miner(recipe), 0
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = np.lib.format.open_memmap(path.with_suffix(".part"), "w+", ROW, (recipe.crops,))
    while count < len(rows):
        more = miner.rows(count)[: len(rows) - count]
        rows[count : count + len(more)], count = more, count + len(more)
    rows.flush()
    path.with_suffix(".part").replace(path)


class _Miner:
    def __init__(self, recipe: Recipe) -> None:
        if recipe.teacher is None or recipe.classes[0] != "person":
            raise InputError(
                "a verifier needs `person` as its first class, and as `teacher` the detector that it checks"
            )
        self._detector, card = load_network(recipe.teacher)
        self._detector.to(memory_format=torch.channels_last)
        self._generalist = Generalist(recipe.pretrained).eval()
        self._person_id = card.classes.index(card.people[0])
        self._class_ids = {name: index for index, name in enumerate(recipe.classes)}
        self._scenes = Batches(recipe.model_copy(update={"batch": SCENES_AT_ONCE}))

    @torch.no_grad()
    def rows(self, seed: int) -> np.ndarray:
        """From one batch of scenes."""
        clean, targets = self._scenes[seed]
        torch.manual_seed(seed)
        scenes, targets = self._scenes.images(clean), functional.pad(targets, (0, 0, 0, 1), value=-1)
        with fast_arithmetic(scenes.device):
            raw = self._detector(scenes.contiguous(memory_format=torch.channels_last))
        boxes, scores = self._detector.decode(raw)
        boxes, scores = boxes.float(), scores.float()
        scores, cells = scores[..., self._person_id].topk(min(PROPOSALS, scores.shape[1]))
        labelled = targets[..., :4]
        sides = (labelled[..., 2:] - labelled[..., :2]).repeat(1, 1, 2)
        boxes = torch.cat(
            [boxes.take_along_dim(cells[..., None], 1), labelled + JITTER * sides * torch.randn_like(sides)], 1
        )
        boxes = boxes.clamp(0, scenes.shape[2])
        answers = self._answers(boxes, targets)
        is_person, is_part, is_other = answers[..., 0] == 1, answers[..., 1] == 0, answers[..., 0] == 0
        proposed, given = functional.pad(scores, (0, targets.shape[1])), targets[..., 4] >= 0
        given = functional.pad(given.float(), (scores.shape[1], 0))
        weights = {
            "found": proposed * is_person,
            "person": given * is_person,
            "trait": given * (answers[..., 2:] == 1).any(-1),
            "part": proposed**1.5 * is_part,
            "mistaken": proposed * is_other,
            "thing": given * is_other,
        }
        # One object has many proposals, which share its chance.
        copies = (iou(boxes[:, :, None], boxes[:, None]) > 0.5).sum(2).clamp(min=1)
        large = (boxes[..., 2:] - boxes[..., :2]).amax(-1) >= MIN_SIDE_PX
        chosen = torch.cat(
            [
                ((weights[kind] * large / copies).flatten() + 1e-12).multinomial(max(round(count * len(scenes)), 1))
                for kind, count in CROPS_PER_SCENE.items()
            ]
        )
        places = [(index // boxes.shape[1], boxes.flatten(0, 1)[index].numpy()) for index in chosen.tolist()]
        rows = np.zeros(len(places), ROW)
        rows["pixels"] = _crops((255 * scenes).round().byte().permute(0, 2, 3, 1).contiguous(), places)
        rows["answers"] = answers.flatten(0, 1)[chosen].numpy()
        # It sees the undamaged scene, so that what it teaches is to look through the damage.
        with fast_arithmetic(scenes.device):
            seen = self._generalist(to_images(torch.from_numpy(_crops(clean, places[::TAUGHT_EVERY])[..., :3])))
        rows["seen"][::TAUGHT_EVERY] = seen.float().numpy()
        return rows

    def _answers(self, boxes: Tensor, targets: Tensor) -> Tensor:
        """For each box and question: 1, 0, or -1 where the labels cannot tell."""
        labelled, class_ids = targets[:, None, :, :4], targets[:, None, :, 4]
        overlap, within = iou(boxes[:, :, None], labelled), share_within(boxes[:, :, None], labelled)
        people = class_ids == 0
        fit = (overlap * people).amax(2)
        maybe_people = (class_ids <= 0) & (class_ids >= IGNORED - 1) & (labelled[..., 2] > labelled[..., 0])
        near_someone = (((overlap > 0.08) | (within > 0.3)) & maybe_people).any(2)

        def has(trait: str) -> Tensor:
            return (overlap * (class_ids == self._class_ids.get(trait, len(self._class_ids)))).amax(2) > 0.9 * fit

        found, unknown = fit > 0.55, torch.full_like(fit, -1)
        doubtful = ((overlap > 0.3) & (class_ids == IGNORED)).any(2)
        part = (fit < 0.42) & (((within > 0.5) | (overlap > 0.15)) & people).any(2) & ~doubtful
        answers = [torch.where(found, 1, torch.where(near_someone, unknown, 0))]
        answers.append(torch.where(fit > 0.65, 1, torch.where(part, 0, unknown)))
        # Few sets say who lies, so a wide box is not known to be of someone who does not.
        wide = boxes[..., 2] - boxes[..., 0] > 1.2 * (boxes[..., 3] - boxes[..., 1])
        for trait in TRAITS:
            known = found & ~has("unsure") & (has(trait) | ~wide | (trait != "lying"))
            answers.append(torch.where(known, has(trait).float(), unknown))
        return torch.stack(answers, 2)


def _crops(scenes: Tensor, places: list[tuple[int, np.ndarray]]) -> np.ndarray:
    return np.stack([square_around(Frame.from_pixels(1, 0.0, scenes[scene].numpy()), xyxy) for scene, xyxy in places])
