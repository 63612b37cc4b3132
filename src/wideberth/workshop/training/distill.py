"""Learning from a trained network, whose features say far more about each picture than its labels do."""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from wideberth.core.errors import InputError
from wideberth.workshop.models.base import Network
from wideberth.workshop.models.overlap import giou
from wideberth.workshop.models.yolov2 import YoloV2

WEIGHT = 12.0
RIDGE = 0.02
BOX_SCORE, BOX_WEIGHT = 0.1, 2.5


class Distillation:
    def __init__(self, student: Network, teacher: Network, imitate: float) -> None:
        if not (student.taps and teacher.taps and all(teacher.taps)):
            raise InputError("teacher: only berth and yolov5 models can teach, and only they and yolov2 can learn")
        self._teacher = teacher.eval().requires_grad_(False)
        compared = slice(-1, None) if isinstance(student, YoloV2) and student.shared else slice(None)
        if imitate and _answer_shape(student)[compared] != _answer_shape(teacher)[compared]:
            raise InputError("imitate: the teacher must have the same architecture and classes")
        self._student, self._imitate = student, imitate
        self._learnt, self._taught = _tap(student), _tap(teacher)

    def losses(self, images: Tensor, raw: Any) -> dict[str, Tensor]:
        """`raw` is what the student has just made of `images`."""
        # The tiny model costs less than its teacher, and is too coarse to mind a teacher that rounds as it does.
        is_rough = isinstance(self._student, YoloV2) and raw.dtype == torch.bfloat16
        with torch.no_grad(), torch.autocast(images.device.type, torch.bfloat16, enabled=is_rough):
            taught = self._teacher(images)
        names = zip(self._student.taps, self._teacher.taps, strict=True)
        pairs = [(self._learnt[learnt], self._taught[taught]) for learnt, taught in names if learnt]
        losses = {"teacher": WEIGHT * torch.stack([_unexplained_share(*pair) for pair in pairs]).mean()}
        if self._imitate and isinstance(self._student, YoloV2):
            losses["imitation"] = self._imitate * self._student.imitation(raw, *self._teacher.decode(taught))
        elif self._imitate:
            disagreement = _disagreement(*self._student.decode(raw), *self._teacher.decode(taught))
            losses["imitation"] = self._imitate * disagreement
        return losses


@torch.no_grad()
def _answer_shape(network: Network) -> torch.Size:
    blank = next(network.parameters()).new_zeros(1, 3, 64, 64)
    return network.decode(deepcopy(network).eval()(blank))[1].shape


def _disagreement(boxes: Tensor, scores: Tensor, taught_boxes: Tensor, taught_scores: Tensor) -> Tensor:
    """In every cell's scores, and in its box where the teacher sees something."""
    weights = taught_scores.amax(-1)
    seen = weights > BOX_SCORE
    overlap = ((1 - giou(boxes[seen].float(), taught_boxes[seen])) * weights[seen]).sum()
    score = functional.binary_cross_entropy(scores.float(), taught_scores, reduction="sum")
    return (score + BOX_WEIGHT * overlap) / taught_scores.sum().clamp(min=1)


def _tap(network: Network) -> dict[str, Tensor]:
    """The latest output of each of the network's taps."""
    outputs = dict.fromkeys(network.taps, torch.empty(0))
    for name in filter(None, network.taps):
        network.get_submodule(name).register_forward_hook(lambda _, __, out, name=name: outputs.update({name: out}))
    return outputs


def _unexplained_share(student: Tensor, teacher: Tensor) -> Tensor:
    """Of the teacher's variance, after the best linear map from the student's channels.

    Solving for that map in each batch needs no adapter layers, so any two widths fit and nothing more is stored.
    """
    x, y = (features.float().permute(0, 2, 3, 1).flatten(0, 2) for features in (student, teacher))
    x, y = x - x.mean(0), y - y.mean(0)
    with torch.no_grad():
        y = y / y.square().mean().sqrt().clamp(min=1e-6)
        gram = x.T @ x
        gram.diagonal().add_(RIDGE * gram.diagonal().mean() + 1e-6)
        mapping = torch.linalg.solve(gram, x.T @ y)
    return functional.mse_loss(x @ mapping, y)
