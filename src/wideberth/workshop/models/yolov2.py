"""The distancing paper's detector: seven 3x3 convolutions without pooling, and YOLOv2's head and loss.

Seven strides of 2 would leave one cell of a 128-pixel picture, so only the first four layers have one. The seventh
layer is the head: its 125 filters in the paper are 5 anchors x (5 + 20 classes), and here follow the class list.
"""

from itertools import pairwise
from typing import Annotated, Literal

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from wideberth.workshop.models.base import Network, conv_bn_relu
from wideberth.workshop.models.fixed_point import OUTPUT_BITS, PIXELS, FixedPointConv
from wideberth.workshop.models.grid import cell_corners, in_ignored_region, list_objects, to_xyxy
from wideberth.workshop.models.overlap import giou, iou

FILTERS = (16, 32, 64, 128, 128, 128)
STRIDES = (2, 2, 2, 2, 1, 1, 1)
SIDE_PX, CELL_PX = 128, 16
COCO_ANCHORS_PX = [(5.6, 6.7), (18.5, 20.3), (32.9, 53.9), (77.6, 34.7), (96.2, 90.3)]
"""YOLOv2's own (Redmon and Farhadi, 2017), scaled from 416 pixels to 128."""
COORDINATE_WEIGHT, EMPTY_WEIGHT = 5.0, 0.2
NEAR_MISS_IOU = 0.6
MAX_LOG_RATIO = 4.0
SHARED_REACH_CELLS, SHARED_FADE_CELLS = 1.1, 0.5
"""With `shared`, a cell answers for an object whose centre is this near its own, and less so towards that limit."""
TAUGHT_BOXES = 48


class YoloV2(Network):
    anchors_px: Tensor
    taps = ("", "", "", "layers.4", "")

    def __init__(
        self,
        classes: int,
        pretrained: bool = False,
        side_px: Annotated[int, Field(ge=32, le=1024, multiple_of=32)] = SIDE_PX,
        filters: Annotated[tuple[PositiveInt, ...], Field(min_length=6, max_length=6)] = FILTERS,
        anchors: Annotated[list[tuple[PositiveFloat, PositiveFloat]] | None, Field(min_length=1)] = None,
        bits: Literal[4, 8] | None = None,
        shared: bool = False,
    ) -> None:
        """With `shared`, neighbouring cells learn each object together, by a loss that converges much sooner."""
        super().__init__()
        self.shared, self.span_cells = shared, 3.0 if shared else 1.0
        self.classes, self.bits, self.fixed_size_px = classes, bits, (side_px, side_px)
        self.register_buffer("anchors_px", torch.tensor(anchors or COCO_ANCHORS_PX).float(), persistent=False)
        widths = [3, *filters, len(self.anchors_px) * (5 + classes)]
        self.layers = nn.Sequential()
        for index, (inputs, outputs) in enumerate(pairwise(widths)):
            last = index == len(filters)
            if bits:
                weight_bits = 8 if last or index == 0 else bits  # these two are small, and the most easily hurt
                output_bits = OUTPUT_BITS if last else bits
                self.layers.append(FixedPointConv(inputs, outputs, STRIDES[index], weight_bits, output_bits, last))
            elif last:
                self.layers.append(nn.Conv2d(inputs, outputs, 3, STRIDES[index], 1))
            else:
                self.layers.append(conv_bn_relu(inputs, outputs, 3, STRIDES[index]))
        nn.init.normal_(self.layers[-1].get_parameter("weight"), std=0.003)
        self.layers[-1].get_parameter("bias").data.zero_()[4 :: 5 + classes] = -2.5

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(PIXELS.round(images * (255 / 256)) if self.bits else images)

    def decode(self, raw: Tensor) -> tuple[Tensor, Tensor]:
        centres_xy, sizes, confidence, classes = self._split(raw)
        return to_xyxy(centres_xy, sizes), confidence[..., None] * classes

    def loss(self, raw: Tensor, targets: Tensor) -> dict[str, Tensor]:
        if not self.shared:
            return self._squared_errors(raw, targets)
        scores = functional.one_hot(targets[..., 4].long().clamp(min=0), self.classes) * (targets[..., 4:] >= 0)
        return self._shared_loss(raw, targets[..., :4], scores.float(), targets)

    def imitation(self, raw: Tensor, boxes: Tensor, scores: Tensor) -> Tensor:
        """The loss against another detector's boxes and scores, which may come from any grid."""
        best = scores.amax(-1).topk(min(TAUGHT_BOXES, scores.shape[1])).indices[..., None]
        losses = self._shared_loss(raw, boxes.take_along_dim(best, 1), scores.take_along_dim(best, 1), None)
        return torch.stack(list(losses.values())).sum()

    def _shared_loss(self, raw: Tensor, xyxy: Tensor, scores: Tensor, labels: Tensor | None) -> dict[str, Tensor]:
        """Each cell learns the nearest and surest of the objects. Tensors are (picture, cell and anchor, object)."""
        xyxy, scores = functional.pad(xyxy, (0, 0, 0, 1)), functional.pad(scores, (0, 0, 0, 1))
        boxes, given = self.decode(raw.float())
        cells_xy = (cell_corners(raw) + 0.5) * CELL_PX
        sizes = (xyxy[..., 2:] - xyxy[..., :2]).clamp(min=0)
        away = (cells_xy[:, None] - (xyxy[:, None, :, :2] + xyxy[:, None, :, 2:]) / 2).abs().amax(-1) / CELL_PX
        shares = ((SHARED_REACH_CELLS - away) / SHARED_FADE_CELLS).clamp(0, 1)
        anchors = functional.one_hot(self._best_anchors(sizes), len(self.anchors_px)).mT
        shares, away = (
            (shares[:, :, None] * anchors[:, None]).flatten(1, 2),
            away.repeat_interleave(anchors.shape[1], 1),
        )
        owner = (shares * scores.amax(-1)[:, None] * (1 - 0.01 * away)).argmax(2, keepdim=True)
        wanted = xyxy.take_along_dim(owner, 1)
        wanted_scores = scores.take_along_dim(owner, 1) * shares.take_along_dim(owner, 2)
        weights = wanted_scores.amax(-1)
        seen, judged = weights > 0, torch.ones_like(weights)
        if labels is not None:  # a label is certain, so the score is free to say how well the box fits
            wanted_scores = wanted_scores * iou(boxes.detach(), wanted)[..., None]
            judged = (seen | ~in_ignored_region(cells_xy, labels).repeat_interleave(anchors.shape[1], 1)).float()
        boxes, wanted, weights, total = boxes[seen], wanted[seen], weights[seen], weights.sum().clamp(min=1)
        shift = (boxes - wanted).abs().sum(-1) / (wanted[:, 2:] - wanted[:, :2]).amax(-1).clamp(min=1)
        score = functional.binary_cross_entropy(given, wanted_scores, judged[..., None], reduction="sum")
        return {
            "score": 1.5 * score / total,
            "overlap": 2.5 * ((1 - giou(boxes, wanted)) * weights).sum() / total,
            "shift": 1.5 * (shift * weights).sum() / total,
        }

    def _best_anchors(self, sizes: Tensor) -> Tensor:
        return iou(functional.pad(sizes, (2, 0))[..., None, :], functional.pad(self.anchors_px, (2, 0))).argmax(-1)

    def _squared_errors(self, raw: Tensor, targets: Tensor) -> dict[str, Tensor]:
        """The paper's equation 1: squared errors of centres (in cells), roots of sides, confidences and classes."""
        centres_xy, sizes, confidence, classes = self._split(raw.float())
        boxes = to_xyxy(centres_xy, sizes).detach()
        pictures, wanted, class_ids = list_objects(targets)
        wanted_xy, wanted_sizes = (wanted[:, :2] + wanted[:, 2:]) / 2, wanted[:, 2:] - wanted[:, :2]
        columns, rows = (wanted_xy // CELL_PX).long().T
        at = pictures, (rows * raw.shape[3] + columns) * len(self.anchors_px) + self._best_anchors(wanted_sizes)
        # As in YOLOv2, a good box from the wrong anchor is left alone.
        near_miss = (iou(boxes[:, :, None], targets[:, None, :, :4]) > NEAR_MISS_IOU).any(-1)
        empty = ~(near_miss | in_ignored_region(centres_xy.detach(), targets))
        empty[at] = False
        errors = {
            "centre": (centres_xy[at] - wanted_xy) / CELL_PX,
            "size": (sizes[at] / CELL_PX).sqrt() - (wanted_sizes / CELL_PX).sqrt(),
            "object": confidence[at] - iou(boxes[at], wanted),
            "empty": confidence[empty],
            "class": classes[at] - functional.one_hot(class_ids, self.classes),
        }
        # Places are in cells here, and in shares of the picture in the paper.
        place_weight = COORDINATE_WEIGHT / raw.shape[3]
        weights = {"centre": place_weight, "size": place_weight, "empty": EMPTY_WEIGHT}
        return {name: weights.get(name, 1.0) * error.square().sum() / len(raw) for name, error in errors.items()}

    def _split(self, raw: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Centres, sizes, confidences and class shares, in one row for each anchor of each cell."""
        rows = raw.permute(0, 2, 3, 1).reshape(raw.shape[0], -1, len(self.anchors_px), 5 + self.classes)
        centres_xy = ((rows[..., :2].sigmoid() - 0.5) * self.span_cells + 0.5 + cell_corners(raw)[:, None]) * CELL_PX
        sizes = rows[..., 2:4].clamp(-MAX_LOG_RATIO, MAX_LOG_RATIO).exp() * self.anchors_px
        rows = rows.flatten(1, 2)
        return centres_xy.flatten(1, 2), sizes.flatten(1, 2), rows[..., 4].sigmoid(), rows[..., 5:].softmax(-1)
