"""The boxes that a detector really proposes in damaged scenes, as crops, and what the labels say of each."""

import torch
from torch import Tensor
from torch.nn import functional

from wideberth.core.errors import InputError
from wideberth.core.verdict import CROP_PX, CROP_SHARE, QUESTIONS
from wideberth.workshop.data.mosaic import IGNORED
from wideberth.workshop.models.base import fast_arithmetic, to_images
from wideberth.workshop.models.overlap import iou, share_within
from wideberth.workshop.models.verifier import Generalist
from wideberth.workshop.training.batches import Batches
from wideberth.workshop.training.checkpoint import load_network
from wideberth.workshop.training.recipe import Recipe

TRAITS = QUESTIONS[2:]
CROPS_PER_SCENE = {"found": 0.85, "person": 0.2, "trait": 0.35, "part": 0.6, "mistaken": 1.1, "thing": 0.5}
PROPOSALS = 160
MIN_SIDE_PX = 24
JITTER = 0.05


class Miner:
    def __init__(self, recipe: Recipe, scenes: Batches, device: torch.device) -> None:
        if recipe.teacher is None or recipe.classes[0] != "person":
            raise InputError(
                "a verifier needs `person` as its first class, and as `teacher` the detector that it checks"
            )
        self._detector, card = load_network(recipe.teacher)
        self._detector.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._generalist = Generalist(recipe.pretrained).eval().to(device)
        self._person_id = card.classes.index(card.people[0])
        self._class_ids = {name: index for index, name in enumerate(recipe.classes)}
        self._scenes = scenes

    @torch.no_grad()
    def mine(self, clean: Tensor, targets: Tensor, taught_every: int = 1) -> tuple[Tensor, Tensor, Tensor]:
        """From a batch of scenes: crops, their answers, and what the generalist sees in one of every so many."""
        scenes, targets = self._scenes.examples(clean, functional.pad(targets, (0, 0, 0, 1), value=-1))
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
        owners, xyxy = chosen // boxes.shape[1], boxes.flatten(0, 1)[chosen]
        # It sees the undamaged scene, so that what it teaches is to look through the damage.
        undamaged = squares_around(to_images(clean[owners[::taught_every]]), xyxy[::taught_every])
        with fast_arithmetic(scenes.device):
            seen = self._generalist(undamaged[:, :3])
        return squares_around(scenes[owners], xyxy), answers.flatten(0, 1)[chosen], seen.float()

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


def squares_around(scenes: Tensor, xyxy: Tensor) -> Tensor:
    """What the runtime's `square_around` makes of one box, for one box in each scene."""
    middles, sides = (xyxy[:, :2] + xyxy[:, 2:]) / 2, xyxy[:, 2:] - xyxy[:, :2]
    steps = (torch.arange(CROP_PX, device=xyxy.device) + 0.5) / CROP_PX - 0.5
    offsets = (CROP_SHARE * sides.amax(1))[:, None] * steps
    x, y = (2 * (middles[:, [axis]] + offsets) / scenes.shape[3 - axis] - 1 for axis in (0, 1))
    grid = torch.stack(torch.broadcast_tensors(x[:, None], y[:, :, None]), 3)
    across, down = (offsets.abs() < sides[:, [axis]] / 2 for axis in (0, 1))
    pixels = functional.grid_sample(scenes, grid, padding_mode="border", align_corners=False)
    return torch.cat([pixels, (across[:, None, None] & down[:, None, :, None]).to(pixels.dtype)], 1)
