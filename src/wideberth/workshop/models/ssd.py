"""SSD (Liu et al., 2016), the intrusion paper's one-stage baseline, from torchvision's head, matcher and box coder.

Default boxes are sized in pixels and not in shares of the picture, so it can train on crops and run at any size.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.detection._utils import BoxCoder, SSDMatcher
from torchvision.models.detection.ssd import SSDHead

from wideberth.workshop.models.backbone import DEFAULT_BACKBONE, Backbone
from wideberth.workshop.models.base import Network, conv_bn_relu
from wideberth.workshop.models.grid import cell_corners, in_ignored_region, to_xyxy
from wideberth.workshop.models.overlap import iou

STRIDES = (8, 16, 32, 64, 128)
SIDES_PX = (16, 40, 96, 192, 320, 512)
ASPECTS = (1, 2, 1 / 2, 3, 1 / 3)
EXTRA_WIDTH = 128
NEGATIVES_PER_POSITIVE = 3
Raw = tuple[Tensor, Tensor, Tensor]


class Ssd(Network):
    sizes_px: Tensor

    def __init__(self, classes: int, pretrained: bool = False, backbone: str = DEFAULT_BACKBONE) -> None:
        super().__init__()
        self.backbone = Backbone(backbone, pretrained, STRIDES[:3])
        widths = [*self.backbone.widths, EXTRA_WIDTH, EXTRA_WIDTH]
        self.extras = nn.ModuleList(
            nn.Sequential(conv_bn_relu(inputs, EXTRA_WIDTH // 2), conv_bn_relu(EXTRA_WIDTH // 2, EXTRA_WIDTH, 3, 2))
            for inputs in widths[2:4]
        )
        self.head = SSDHead(widths, [len(ASPECTS) + 1] * len(STRIDES), classes + 1)
        for name, weight in self.head.named_parameters():
            if name.endswith("weight"):
                nn.init.normal_(weight, std=0.002)  # a classifier's features are large
        self._coder, self._matcher = BoxCoder((10.0, 10.0, 5.0, 5.0)), SSDMatcher(0.5)
        sizes = [
            [(side * aspect**0.5, side / aspect**0.5) for aspect in ASPECTS] + [((side * larger) ** 0.5,) * 2]
            for side, larger in pairwise(SIDES_PX)
        ]
        self.register_buffer("sizes_px", torch.tensor(sizes), persistent=False)

    def forward(self, images: Tensor) -> Raw:
        levels = self.backbone(images)
        # On maps this tiny, oneDNN's bfloat16 gradient of a strided convolution is sometimes not finite.
        with torch.autocast(images.device.type, enabled=False):
            for extra in self.extras:
                levels.append(extra(levels[-1].float()))
        defaults = [
            to_xyxy((cell_corners(features)[:, None] + 0.5) * stride, self.sizes_px[level]).flatten(0, 1)
            for level, (features, stride) in enumerate(zip(levels, STRIDES, strict=True))
        ]
        outputs = self.head(levels)
        return torch.cat(defaults), outputs["bbox_regression"], outputs["cls_logits"]

    def decode(self, raw: Raw) -> tuple[Tensor, Tensor]:
        defaults, offsets, logits = raw
        boxes = self._coder.decode_single(offsets.flatten(0, 1), defaults.repeat(offsets.shape[0], 1))
        return boxes.view_as(offsets), logits.softmax(-1)[..., 1:]

    def loss(self, raw: Raw, targets: Tensor) -> dict[str, Tensor]:
        defaults, offsets, logits = raw[0], raw[1].float(), raw[2].float()
        labels = torch.zeros(logits.shape[:2], dtype=torch.long, device=logits.device)
        wanted = torch.zeros_like(offsets)
        for picture, rows in enumerate(targets):
            if len(rows := rows[rows[:, 4] >= 0]):
                owners = self._matcher(iou(rows[:, None, :4], defaults))
                matched = owners >= 0
                labels[picture, matched] = rows[owners[matched], 4].long() + 1
                wanted[picture, matched] = self._coder.encode_single(rows[owners[matched], :4], defaults[matched])
        positive = labels > 0
        count = max(int(positive.sum()), 1)
        errors = functional.cross_entropy(logits.transpose(1, 2), labels, reduction="none")
        negatives = errors[~(positive | in_ignored_region((defaults[:, :2] + defaults[:, 2:]) / 2, targets))]
        hardest = negatives.topk(min(NEGATIVES_PER_POSITIVE * count, len(negatives))).values
        return {
            "box": functional.smooth_l1_loss(offsets[positive], wanted[positive], reduction="sum") / count,
            "class": (errors[positive].sum() + hardest.sum()) / count,
        }
