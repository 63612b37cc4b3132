"""The second look: a classifier of the square around one box."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from wideberth.core.verdict import CROP_PX, QUESTIONS
from wideberth.workshop.models.backbone import create_timm_model
from wideberth.workshop.models.base import Network

GENERALIST = "vit_small_patch14_reg4_dinov2.lvd142m"
TEACHER_WIDTH = 768
QUESTION_WEIGHTS = (1.0, 0.5, 0.7, 0.4, 0.4, 0.4)
TEMPERATURE = 2.0


class Features(nn.Module):
    """What a timm model makes of a crop: of the whole, then of its middle, where the box is."""

    def __init__(self, name: str, pretrained: bool) -> None:
        super().__init__()
        self.is_transformer = name.startswith("vit")
        size = {"img_size": CROP_PX} if self.is_transformer else {}
        self.body = create_timm_model(name, pretrained, num_classes=0, **size)
        self.width = 2 * self.body.num_features
        if not self.is_transformer:  # its classifier's hidden layer would never get a gradient
            self.body.conv_head = self.body.norm_head = nn.Identity()

    def forward(self, images: Tensor) -> Tensor:
        # Every crop gets the same contrast, so that the dark of night is no sign of anything.
        images = images - images.mean((1, 2, 3), keepdim=True)
        maps = self.body.forward_features(images / (images.square().mean((1, 2, 3), keepdim=True).sqrt() + 0.015))
        if self.is_transformer:
            side = CROP_PX // self.body.patch_embed.patch_size[0]
            grid = maps[:, self.body.num_prefix_tokens :].reshape(-1, side, side, self.body.num_features)
            return torch.cat([maps[:, 0], grid[:, 2:-2, 3:-3].mean((1, 2))], 1)
        return torch.cat([maps.mean((2, 3)), maps[:, :, 1:-1, 1:-1].mean((2, 3))], 1)


class Verifier(Network):
    one_stage = False

    def __init__(
        self,
        classes: int,
        pretrained: bool = False,
        backbone: str = GENERALIST,
        frozen_blocks: Annotated[int, Field(ge=0, le=12)] = 0,
        distil: Annotated[float, Field(ge=0)] = 0.0,
    ) -> None:
        """`distil` is the weight of the bundled large network's answers and features, against 1 for the labels."""
        super().__init__()
        self._distil = distil
        self.fixed_size_px = CROP_PX, CROP_PX
        self.backbone = Features(backbone, pretrained)
        if frozen_blocks:
            self.backbone.requires_grad_(False)
            for part in (*self.backbone.body.blocks[frozen_blocks:], self.backbone.body.norm):
                part.requires_grad_(True)
        self.answers = nn.Linear(self.backbone.width, len(QUESTIONS))
        self.knowledge = nn.Linear(self.backbone.width, TEACHER_WIDTH)
        nn.init.zeros_(self.answers.weight)
        self.register_buffer("weights", torch.tensor(QUESTION_WEIGHTS), persistent=False)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        features = self.backbone(images)
        return self.knowledge(features), self.answers(features)

    def decode(self, raw: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        return raw[0], raw[1].sigmoid()

    def loss(self, raw: tuple[Tensor, Tensor], targets: Tensor) -> dict[str, Tensor]:
        """Targets are the labels' answers, negative where unknown, then the large network's log-odds and features.

        Having to match those passes on what it knows of things that the training pictures never show.
        """
        answers, taught, seen = targets.split([len(QUESTIONS), len(QUESTIONS), TEACHER_WIDTH], 1)
        log_odds, known, weights = raw[1].float(), answers >= 0, self.get_buffer("weights")
        errors = functional.binary_cross_entropy_with_logits(log_odds, answers.clamp(min=0), reduction="none")
        means = (errors * known).sum(0) / known.sum(0).clamp(min=1) * weights
        # A sigmoid is flat where either is sure, and the tracker needs to know how sure.
        unlike = functional.binary_cross_entropy_with_logits(
            log_odds / TEMPERATURE, (taught / TEMPERATURE).sigmoid(), reduction="none"
        )
        return dict(zip(QUESTIONS, means, strict=True)) | {
            "answers": self._distil * TEMPERATURE * (unlike.mean(0) * weights).sum(),
            "features": self._distil * 4 * (1 - functional.cosine_similarity(raw[0].float(), seen)).mean(),
        }
