"""Task-aligned assignment (Feng et al., TOOD, 2021) and its loss, for anchor-free heads."""

import torch
from torch import Tensor
from torch.nn import functional

from wideberth.workshop.data.mosaic import IGNORED
from wideberth.workshop.models.overlap import giou, iou

CELLS_PER_OBJECT = 8
SHARED_IOU = 0.5
MIN_REACH_PX = 5.0
"""An object thinner than the finest grid still reaches the cells beside its centre."""


def task_aligned_loss(centres_xy: Tensor, boxes: Tensor, logits: Tensor, targets: Tensor) -> dict[str, Tensor]:
    targets = functional.pad(targets, (0, 0, 0, 1))  # so that no picture is without a row
    if boxes.is_cuda:
        wanted, wanted_scores, judged = _assign(centres_xy, boxes, logits, targets)
    else:  # a CPU would spend most of its time on the padding
        counts = ((targets[..., 2] > targets[..., 0]) * torch.arange(1, targets.shape[1] + 1)).amax(1).clamp(min=1)
        each = [_assign(centres_xy, boxes[[i]], logits[[i]], targets[[i], :n]) for i, n in enumerate(counts.tolist())]
        wanted, wanted_scores, judged = (torch.cat(part) for part in zip(*each, strict=True))
    weights = wanted_scores.amax(-1)
    total = weights.sum().clamp(min=1)
    # GIoU is nearly flat for a small shift of the feet, and the feet decide every alarm.
    shift = (boxes - wanted).abs().sum(-1) / (wanted[..., 2:] - wanted[..., :2]).amax(-1).clamp(min=1)
    scores = functional.binary_cross_entropy_with_logits(logits, wanted_scores, judged, reduction="sum")
    return {
        "score": scores / total,
        "overlap": 2.5 * ((1 - giou(boxes, wanted)) * weights).sum() / total,
        "shift": 1.5 * (shift * weights).sum() / total,
    }


@torch.no_grad()
def _assign(centres_xy: Tensor, boxes: Tensor, logits: Tensor, targets: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For each cell: the box and the scores that it should give, and which of those scores are judged at all.

    Tensors are (picture, object, cell), since a loop over pictures would leave a GPU idle.
    """
    xyxy, classes = targets[..., :4], targets[..., 4].long().clamp(min=0)
    middles, reach = (xyxy[..., :2] + xyxy[..., 2:]) / 2, (xyxy[..., 2:] - xyxy[..., :2]) / 2
    inside = ((centres_xy - middles[:, :, None]).abs() < reach.clamp(min=MIN_REACH_PX)[:, :, None]).all(-1)
    inside &= reach[..., :1] > 0
    real = targets[..., 4:] >= 0
    class_ids = torch.arange(logits.shape[2], device=logits.device)
    one_hot = (classes[..., None] == class_ids).float()
    ignored_classes = (targets[..., 4:] == IGNORED) | (targets[..., 4:] == IGNORED - 1 - class_ids)
    ignored, inside = inside.float().transpose(1, 2) @ ignored_classes.float() > 0, inside & real
    overlap = iou(xyxy[:, :, None], boxes[:, None]).clamp(min=1e-3) * inside
    alignment = logits.sigmoid().sqrt().transpose(1, 2).take_along_dim(classes[..., None], 1) * overlap**6
    chosen = torch.zeros_like(inside).scatter_(2, alignment.topk(CELLS_PER_OBJECT).indices, True) & inside
    owner = (overlap * chosen).argmax(1)
    # A rider and their motorcycle have nearly one box. If they had to share its cells out, both would score half.
    beside_owner = (classes[..., None] != classes.take_along_dim(owner, 1)[:, None]) & (overlap > SHARED_IOU)
    chosen &= beside_owner | (owner[:, None] == torch.arange(targets.shape[1], device=owner.device)[:, None])
    alignment = alignment * chosen
    # An object's best cell should score its IoU, so that a score also says how well the box fits.
    quality = alignment / alignment.amax(2, keepdim=True).clamp(min=1e-30) * (overlap * chosen).amax(2, keepdim=True)
    scores = quality.new_zeros(logits.shape).scatter_reduce_(
        2, classes[:, None].expand(-1, logits.shape[1], -1), quality.transpose(1, 2), "amax"
    )
    # In an ignored region, only a known object's class is judged, and all classes in its best cells.
    judged = ~ignored | (inside.float().transpose(1, 2) @ one_hot > 0) | chosen.any(1)[..., None]
    return xyxy.take_along_dim(owner[..., None], 1), scores, judged.float()
