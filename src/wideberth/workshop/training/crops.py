"""Examples for the second look: the boxes that a detector really proposes in damaged scenes, judged by the labels."""

import torch
from torch import Tensor
from torch.nn import functional

from wideberth.core.errors import InputError
from wideberth.core.verdict import CROP_SHARE, QUESTIONS
from wideberth.workshop.data.mosaic import IGNORED
from wideberth.workshop.models.overlap import iou, share_within
from wideberth.workshop.models.verifier import CROP_PX, GENERALIST, GENERALIST_WIDTH, Features
from wideberth.workshop.training.checkpoint import load_network
from wideberth.workshop.training.recipe import Recipe

TRAITS = QUESTIONS[2:]
CROPS_PER_SCENE = {"found": 0.8, "person": 0.2, "trait": 0.35, "part": 0.4, "mistaken": 0.9, "thing": 0.35}
PROPOSALS = 160
MIN_SIDE_PX = 16
JITTER = 0.05


class CropSampler:
    def __init__(self, recipe: Recipe, device: torch.device) -> None:
        if recipe.teacher is None or recipe.classes[0] != "person":
            raise InputError(
                "a verifier needs `person` as its first class, and as `teacher` the detector that it checks"
            )
        self._detector, card = load_network(recipe.teacher)
        self._person_id = card.classes.index(card.people[0])
        is_frozen = recipe.options.get("frozen_blocks")  # and so cannot forget, which saves a CPU this second pass
        self._generalist = None if is_frozen else Features(GENERALIST, recipe.pretrained).eval().to(device)
        self._detector.to(device)
        self._class_ids = {name: index for index, name in enumerate(recipe.classes)}

    @torch.no_grad()
    def sample(self, clean: Tensor, damaged: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Crops of the damaged scenes, and the targets that `Verifier.loss` takes."""
        targets = functional.pad(targets, (0, 0, 0, 1), value=-1)
        boxes, scores = self._detector.decode(self._detector(damaged))
        scores, cells = scores[..., self._person_id].topk(min(PROPOSALS, scores.shape[1]))
        labelled = targets[..., :4]
        sides = (labelled[..., 2:] - labelled[..., :2]).repeat(1, 1, 2)
        boxes = torch.cat(
            [boxes.take_along_dim(cells[..., None], 1), labelled + JITTER * sides * torch.randn_like(sides)], 1
        )
        boxes = boxes.clamp(0, clean.shape[2])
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
                ((weights[kind] * large / copies).flatten() + 1e-12).multinomial(max(round(count * len(clean)), 1))
                for kind, count in CROPS_PER_SCENE.items()
            ]
        )
        scenes, boxes = chosen // boxes.shape[1], boxes.flatten(0, 1)[chosen]
        seen = clean.new_zeros(len(boxes), GENERALIST_WIDTH)
        if self._generalist:
            with torch.autocast(clean.device.type, torch.bfloat16, enabled=clean.is_cuda):
                seen = self._generalist(_crops(clean[scenes], boxes))[:, :GENERALIST_WIDTH]
        return _crops(damaged[scenes], boxes), torch.cat([answers.flatten(0, 1)[chosen], seen.float()], 1)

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
        part = (fit < 0.42) & ((within > 0.7) & people).any(2) & ~doubtful
        answers = [torch.where(found, 1, torch.where(near_someone, unknown, 0))]
        answers.append(torch.where(fit > 0.65, 1, torch.where(part, 0, unknown)))
        answers += [torch.where(found & ~has("unsure"), has(trait).float(), unknown) for trait in TRAITS]
        return torch.stack(answers, 2)


def _crops(scenes: Tensor, xyxy: Tensor) -> Tensor:
    middles = (xyxy[:, :2] + xyxy[:, 2:]) / scenes.shape[2] - 1
    reach = (xyxy[:, 2:] - xyxy[:, :2]).amax(1) * CROP_SHARE / scenes.shape[2]
    matrices = torch.cat([torch.diag_embed(reach[:, None].expand(-1, 2)), middles[..., None]], 2)
    # Sampled twice as finely and averaged, since a large box would otherwise alias.
    grid = functional.affine_grid(matrices, [len(scenes), 3, 2 * CROP_PX, 2 * CROP_PX], align_corners=False)
    return functional.avg_pool2d(functional.grid_sample(scenes, grid, padding_mode="border", align_corners=False), 2)
