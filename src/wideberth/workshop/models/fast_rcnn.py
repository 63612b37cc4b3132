"""Fast R-CNN (Girshick, 2015), the intrusion paper's two-stage baseline: selective search, RoI pooling, two heads."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from torchvision.models.detection._utils import BalancedPositiveNegativeSampler, BoxCoder
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.ops import roi_pool

from wideberth.workshop.models.backbone import DEFAULT_BACKBONE, Backbone
from wideberth.workshop.models.base import Network
from wideberth.workshop.models.grid import in_ignored_region
from wideberth.workshop.models.overlap import iou
from wideberth.workshop.models.selective_search import Search, propose

STRIDE, POOLED_CELLS = 16, 7
REGIONS_PER_PICTURE, OBJECT_SHARE, OBJECT_IOU = 64, 0.25, 0.5
Raw = tuple[Tensor, list[Tensor]]


class FastRcnn(Network):
    one_stage = False

    def __init__(
        self,
        classes: int,
        pretrained: bool = False,
        backbone: str = DEFAULT_BACKBONE,
        hidden: Annotated[int, Field(gt=0, le=4096)] = 1024,
        search: Search = "fast",
        quick_training: bool = False,
    ) -> None:
        super().__init__()
        self.backbone = Backbone(backbone, pretrained, [STRIDE])
        self.hidden = TwoMLPHead(self.backbone.widths[0] * POOLED_CELLS**2, hidden)
        self.predictor = FastRCNNPredictor(hidden, classes + 1)
        self._search, self._quick_training = search, quick_training
        self._coder = BoxCoder((10.0, 10.0, 5.0, 5.0))
        self._sampler = BalancedPositiveNegativeSampler(REGIONS_PER_PICTURE, OBJECT_SHARE)

    def forward(self, images: Tensor) -> Raw:
        """Features and proposals. The heads run later, because training adds the true boxes to the proposals."""
        pictures = (images.permute(0, 2, 3, 1) * 255).round().byte().contiguous().cpu().numpy()
        quick = self.training and self._quick_training  # a full search costs tens of times more than the network
        found = (propose(rgb, "single", 0.5) if quick else propose(rgb, self._search) for rgb in pictures)
        proposals = [torch.from_numpy(boxes) for boxes in found]
        return self.backbone(images)[0], [boxes.to(images.device) for boxes in proposals]

    def decode(self, raw: Raw) -> tuple[Tensor, Tensor]:
        features, proposals = raw
        logits, offsets = self._classify(features, proposals)
        scores = logits.softmax(1)[:, 1:]
        boxes = self._coder.decode_single(
            offsets[torch.arange(len(scores)), scores.argmax(1) + 1], torch.cat(proposals)
        )
        counts = [len(regions) for regions in proposals]
        return pad_sequence(list(boxes.split(counts)), True), pad_sequence(list(scores.split(counts)), True)

    def loss(self, raw: Raw, targets: Tensor) -> dict[str, Tensor]:
        features, proposals = raw
        regions, labels, wanted = zip(*map(self._sample, proposals, targets, strict=False), strict=True)
        logits, offsets = self._classify(features.float(), list(regions))
        label = torch.cat(labels)
        objects, count = label > 0, max(len(label), 1)
        shifts = self._coder.encode_single(torch.cat(wanted)[objects], torch.cat(regions)[objects])
        return {
            "class": functional.cross_entropy(logits, label, reduction="sum") / count,
            "box": functional.smooth_l1_loss(offsets[objects, label[objects]], shifts, reduction="sum") / count,
        }

    def _classify(self, features: Tensor, regions: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Class logits, background first, and a box correction for each class."""
        logits, offsets = self.predictor(self.hidden(roi_pool(features, regions, POOLED_CELLS, 1 / STRIDE)))
        return logits, offsets.unflatten(1, (-1, 4))

    def _sample(self, proposals: Tensor, targets: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The regions of one picture to learn from, with their labels and true boxes."""
        objects = targets[targets[:, 4] >= 0]
        regions = torch.cat([proposals, objects[:, :4]])
        objects = functional.pad(objects, (0, 0, 0, 1))  # so that a picture of nothing has a nearest box too
        overlap, owners = iou(regions[:, None], objects[:, :4]).max(1)
        ignored = in_ignored_region((regions[:, :2] + regions[:, 2:]) / 2, targets[None])[0]
        labels = torch.where(overlap >= OBJECT_IOU, objects[owners, 4].long() + 1, -ignored.long())
        positive, negative = self._sampler([labels])
        chosen = (positive[0] | negative[0]).bool()
        return regions[chosen], labels[chosen], objects[owners[chosen], :4]
