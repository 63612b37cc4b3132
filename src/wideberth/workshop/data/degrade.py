"""Makes photographs look like what a cheap camera sends. It works on whole batches, so a GPU can do it."""

import math

import torch
from torch import Tensor
from torch.nn import functional

LUMA = (0.299, 0.587, 0.114)
BLOCK_PX = 8


@torch.no_grad()
def degrade(images: Tensor) -> Tensor:
    """Random colour, light, blur, noise and codec damage, by torch's seed. Boxes stay where they are."""
    count = len(images)

    def uniform(low: float, high: float, channels: int = 1) -> Tensor:
        return low + (high - low) * torch.rand(count, channels, 1, 1, device=images.device)

    def sometimes(share: float, then: Tensor | float, otherwise: Tensor | float) -> Tensor:
        return torch.where(uniform(0, 1) < share, then, otherwise)

    def some(share: float) -> slice:
        """A run of the batch, whose order is random anyway. Choosing it on the host keeps a GPU from waiting."""
        length = int((torch.rand(count) < share).sum())
        start = int(torch.randint(count - length + 1, ()))
        return slice(start, start + length)

    luma = _luma(images)
    coloured = uniform(0, 1) > 0.15  # infrared cameras send grey
    images = (luma + coloured * uniform(0.5, 1.4) * (images - luma)) * (1 + coloured * uniform(-0.12, 0.12, 3))
    gain = sometimes(0.17, uniform(math.log(0.12), math.log(0.7)).exp(), uniform(0.7, 1.35))
    haze = sometimes(0.08, uniform(0.2, 0.55), 0.0)
    images = images.clamp(1e-4, 1) ** uniform(-0.35, 0.4).exp() * (1 - haze) + 0.75 * haze
    images = ((images + uniform(-0.04, 0.1)) * gain).clamp(0, 1)
    for part in (some(0.12), some(0.12), some(0.08)):
        if len(images[part]):
            shares = torch.empty(2).uniform_(0.45, 0.9).tolist()
            small = functional.interpolate(images[part], scale_factor=shares, mode="bilinear", antialias=True)
            images[part] = functional.interpolate(small, images.shape[2:], mode="bilinear")
    part = some(0.2)
    images[part] += torch.randn_like(images[part, :1]) * (uniform(0.008, 0.035) * gain.sqrt())[part]
    part = some(0.35)
    if len(images[part]):
        images[part] = _compress(images[part], (uniform(0.02, 0.13) * gain.sqrt())[part])
    return (images.clamp(0, 1) * 255).round() / 255


def _luma(images: Tensor) -> Tensor:
    return LUMA[0] * images[:, :1] + LUMA[1] * images[:, 1:2] + LUMA[2] * images[:, 2:]


def _compress(images: Tensor, steps: Tensor) -> Tensor:
    """As codecs do: colour at half the resolution, and the brightness of each block rounded by frequency."""
    luma, order = _luma(images), torch.arange(BLOCK_PX, device=images.device)
    chroma = functional.interpolate(functional.avg_pool2d(images - luma, 2), scale_factor=2.0, mode="bilinear")
    cosines = functional.normalize(torch.cos((2 * order + 1) * order[:, None] * math.pi / (2 * BLOCK_PX)))
    basis = torch.kron(cosines, cosines).view(-1, 1, BLOCK_PX, BLOCK_PX)
    steps = steps * (1 + 0.3 * (order + order[:, None])).view(1, -1, 1, 1)
    rounded = (functional.conv2d(luma, basis, stride=BLOCK_PX) / steps).round() * steps
    return functional.conv_transpose2d(rounded, basis, stride=BLOCK_PX) + chroma
