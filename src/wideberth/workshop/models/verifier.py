"""The second look: a classifier of the square around one box."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from wideberth.core.verdict import QUESTIONS
from wideberth.workshop.models.backbone import create_timm_model
from wideberth.workshop.models.base import Network

GENERALIST = "vit_small_patch14_reg4_dinov2.lvd142m"
GENERALIST_WIDTH = 384
CROP_PX = 112
QUESTION_WEIGHTS = (1.0, 0.5, 0.7, 0.4, 0.4, 0.4)
KNOWLEDGE_WEIGHT = 1.5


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
    ) -> None:
        super().__init__()
        self.fixed_size_px = CROP_PX, CROP_PX
        self.backbone = Features(backbone, pretrained)
        if frozen_blocks:
            self.backbone.requires_grad_(False)
            for part in (*self.backbone.body.blocks[frozen_blocks:], self.backbone.body.norm):
                part.requires_grad_(True)
        self.answers = nn.Linear(self.backbone.width, len(QUESTIONS))
        self.knowledge = nn.Linear(self.backbone.width, GENERALIST_WIDTH, bias=False)
        nn.init.zeros_(self.answers.weight)
        if backbone == GENERALIST:
            nn.init.eye_(self.knowledge.weight)
        self.register_buffer("weights", torch.tensor(QUESTION_WEIGHTS), persistent=False)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        features = self.backbone(images)
        return self.knowledge(features), self.answers(features)

    def decode(self, raw: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        return raw[0], raw[1].sigmoid()

    def loss(self, raw: tuple[Tensor, Tensor], targets: Tensor) -> dict[str, Tensor]:
        """Targets are the answers, negative where unknown, and then what the generalist saw in the undamaged crop.

        Having to match that keeps what it knows of things that the training pictures never show.
        """
        answers, seen = targets.split([len(QUESTIONS), GENERALIST_WIDTH], 1)
        known = answers >= 0
        errors = functional.binary_cross_entropy_with_logits(raw[1].float(), answers.clamp(min=0), reduction="none")
        means = (errors * known).sum(0) / known.sum(0).clamp(min=1) * self.get_buffer("weights")
        unlike = ((1 - functional.cosine_similarity(raw[0].float(), seen)) * seen.any(1)).mean()
        return dict(zip(QUESTIONS, means, strict=True)) | {"knowledge": KNOWLEDGE_WEIGHT * unlike}
