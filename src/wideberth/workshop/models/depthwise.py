"""Depthwise convolutions that a CPU can train.

oneDNN has fast kernels for their gradients at few sizes. Its fallback takes most of a MobileNet's step.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, maps: Tensor, weight: Tensor, stride: int) -> Tensor:
        context.save_for_backward(maps, weight)
        context.stride = stride
        return functional.conv2d(maps, weight, None, stride, weight.shape[2] // 2, groups=len(weight))

    @staticmethod
    def backward(context: Any, slopes: Tensor) -> tuple[Tensor, Tensor | None, None]:
        (maps, weight), stride = context.saved_tensors, context.stride
        channels, _, side, _ = weight.shape
        spread = slopes = slopes.contiguous(memory_format=torch.channels_last)
        if stride > 1:
            spread = torch.zeros_like(maps, memory_format=torch.channels_last)
            spread[:, :, ::stride, ::stride] = slopes
        by_maps = functional.conv2d(spread, weight.flip(2, 3), None, 1, side // 2, groups=channels)
        if not context.needs_input_grad[1]:
            return by_maps, None, None
        padded, rows = functional.pad(maps, [side // 2] * 4).permute(0, 2, 3, 1), slopes.permute(0, 2, 3, 1)
        height, width = (stride * (count - 1) + 1 for count in rows.shape[1:3])
        # Summing as a product with ones is several times faster than `sum` in bfloat16.
        ones, product = rows.new_ones(1, rows.numel() // channels), torch.empty_like(rows)
        taps = [
            ones
            @ torch.mul(padded[:, y : y + height : stride, x : x + width : stride], rows, out=product).flatten(0, 2)
            for y in range(side)
            for x in range(side)
        ]
        return by_maps, torch.cat(taps).T.reshape(weight.shape), None


class _Convolution(nn.Conv2d):
    def forward(self, maps: Tensor) -> Tensor:
        if not (maps.is_cpu and maps.requires_grad):
            return super().forward(maps)
        dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else maps.dtype
        return _Depthwise.apply(maps.to(dtype), self.weight.to(dtype), self.stride[0])


def use_fast_gradients(network: nn.Module) -> None:
    for layer in network.modules():
        if type(layer) is nn.Conv2d and layer.bias is None and layer.in_channels == layer.out_channels == layer.groups:
            side, stride = layer.kernel_size[0], layer.stride[0]
            shape = layer.kernel_size, layer.stride, layer.padding, layer.dilation
            if side % 2 and shape == ((side, side), (stride, stride), (side // 2, side // 2), (1, 1)):
                layer.__class__ = _Convolution
