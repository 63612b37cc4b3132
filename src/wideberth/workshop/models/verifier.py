"""The second look: a classifier of the square around one box."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from wideberth.core.verdict import CROP_PX, QUESTIONS
from wideberth.workshop.models.backbone import DEFAULT_BACKBONE, create_timm_model
from wideberth.workshop.models.base import Network

GENERALIST = "vit_small_patch14_reg4_dinov2.lvd142m"
TEACHER_WIDTH, FEATURE_WIDTH = 768, 384
QUESTION_WEIGHTS = (1.0, 0.6, 0.5, 0.3, 0.4, 0.3)
KNOWLEDGE_WEIGHT = 2.0
LEARNING_BLOCKS = 3


def _even(rgb: Tensor) -> Tensor:
    """Every crop gets the same contrast, so that the dark of night is no sign of anything."""
    rgb = rgb - rgb.mean((1, 2, 3), keepdim=True)
    return rgb / (rgb.square().mean((1, 2, 3), keepdim=True).sqrt() + 0.015)


class Generalist(nn.Module):
    """The teacher: what DINOv2 makes of a whole crop, and of its middle, where the box is."""

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.body = create_timm_model(GENERALIST, pretrained, num_classes=0, img_size=CROP_PX)

    def forward(self, rgb: Tensor) -> Tensor:
        tokens = self.body.forward_features(_even(rgb))
        grid = tokens[:, self.body.num_prefix_tokens :].unflatten(1, self.body.patch_embed.grid_size)
        return torch.cat([tokens[:, 0], grid[:, 2:-2, 3:-3].mean((1, 2))], 1)


class Verifier(Network):
    """Its images have a fourth channel, which marks the box."""

    one_stage, channels = False, 4

    def __init__(self, classes: int, pretrained: bool = False, large: bool = False) -> None:
        """A MobileNet, or with `large` the generalist itself, of which the last blocks learn."""
        super().__init__()
        self.fixed_size_px, self.is_large = (CROP_PX, CROP_PX), large
        self.backbone: nn.Module
        if large:
            self.backbone = generalist = Generalist(pretrained).requires_grad_(False)
            for part in (generalist.body.blocks[-LEARNING_BLOCKS:], generalist.body.norm):
                part.requires_grad_(True)
        else:
            net = create_timm_model(DEFAULT_BACKBONE, pretrained)
            stem = nn.Conv2d(self.channels, net.conv_stem.out_channels, 3, 2, 1, bias=False)
            stem.weight.data = torch.cat([net.conv_stem.weight.data, 0.1 * stem.weight.data[:, 3:]], 1)
            self.backbone = nn.Sequential(stem, net.bn1, net.blocks)
            self.mix = nn.Sequential(nn.Linear(2 * net.num_features, FEATURE_WIDTH), nn.ReLU())
        self.answers = nn.Linear(TEACHER_WIDTH if large else FEATURE_WIDTH, len(QUESTIONS))
        self.knowledge = nn.Identity() if large else nn.Linear(FEATURE_WIDTH, TEACHER_WIDTH)
        nn.init.zeros_(self.answers.weight)
        self.register_buffer("weights", torch.tensor(QUESTION_WEIGHTS), persistent=False)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Features, and the log-odds of each answer."""
        if self.is_large:
            features = self.backbone(images[:, :3])
        else:
            images = torch.cat([_even(images[:, :3]), 2 * images[:, 3:] - 1], 1)
            maps = self.backbone(images.contiguous(memory_format=torch.channels_last))
            features = self.mix(torch.cat([maps.mean((2, 3)), maps[:, :, 1:-1, 1:-1].mean((2, 3))], 1))
        return features, self.answers(features)

    def decode(self, raw: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        return raw[0], raw[1].sigmoid()

    def loss(self, raw: tuple[Tensor, Tensor], targets: Tensor) -> dict[str, Tensor]:
        """Targets are the answers, negative where unknown, and then what the generalist saw, or zeros.

        Having to match that passes on what it knows of things that the labels never name.
        """
        answers, seen = targets.split([len(QUESTIONS), TEACHER_WIDTH], 1)
        known, taught = answers >= 0, seen.any(1) & (not self.is_large)
        errors = functional.binary_cross_entropy_with_logits(raw[1].float(), answers.clamp(min=0), reduction="none")
        means = (errors * known).sum(0) / known.sum(0).clamp(min=1) * self.get_buffer("weights")
        unlike = (1 - functional.cosine_similarity(self.knowledge(raw[0].float()), seen)) * taught
        return dict(zip(QUESTIONS, means, strict=True)) | {
            "knowledge": KNOWLEDGE_WEIGHT * unlike.sum() / taught.sum().clamp(min=1)
        }
