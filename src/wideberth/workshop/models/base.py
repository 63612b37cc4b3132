"""What the trainer, the evaluator and the exporter need from a model."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import torch
from torch import Tensor, nn


class Network(nn.Module, ABC):
    """A detector. Its constructor takes the number of classes, `pretrained`, and a recipe's `options`."""

    one_stage: ClassVar[bool] = True
    """Whether it is one graph from pixels to boxes, which can be exported and pruned."""
    taps: ClassVar[tuple[str, ...]] = ()
    """The parts that teach and learn in distillation: the backbone at strides 8 and 16, the neck at 8, 16 and 32."""
    channels: ClassVar[int] = 3
    fixed_size_px: tuple[int, int] | None = None

    @abstractmethod
    def forward(self, images: Tensor) -> Any:
        """Raw outputs for RGB images of shape (batch, 3, height, width), scaled to 0..1."""

    @abstractmethod
    def decode(self, raw: Any) -> tuple[Tensor, Tensor]:
        """Boxes (batch, n, 4) as xyxy in input pixels, and scores (batch, n, classes), before NMS."""

    @abstractmethod
    def loss(self, raw: Any, targets: Tensor) -> dict[str, Tensor]:
        """Named terms to be summed.

        Targets are (batch, n, 5): xyxy and class. A negative class marks a region to ignore, or padding if it is empty.
        """

    def for_export(self) -> Network:
        """A network with the same outputs, in the form that inference engines run best."""
        return self


def conv_bn_relu(inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def to_images(pixels: Tensor) -> Tensor:
    """A network's input, from RGB bytes of shape (batch, height, width, 3)."""
    return pixels.permute(0, 3, 1, 2).float() / 255


def fast_arithmetic(device: torch.device) -> torch.autocast:
    """bfloat16, where the device has instructions for it."""
    if device.type == "cuda":
        return torch.autocast("cuda", torch.bfloat16, torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.autocast("cpu", torch.bfloat16, torch.cpu._is_avx512_bf16_supported())
