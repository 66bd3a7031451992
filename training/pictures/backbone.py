"""A pretrained timm network, arranged so that it fine-tunes quickly on a CPU."""

from typing import Any, cast

import timm
import torch
from timm.models._efficientnet_blocks import SqueezeExcite
from torch import Tensor, nn

from training.pictures.loop import ON_GPU

FROZEN_STRIDE = 4


class Backbone(nn.Module):
    """RGB pictures (N, 3, H, W) from 0 to 255 in; a feature map for each of `strides` out.

    On a CPU, everything up to the map of FROZEN_STRIDE keeps its weights, and so costs no backward
    pass. A GPU trains it all.
    """

    mean: Tensor
    scale: Tensor

    def __init__(
        self, name: str, strides: tuple[int, ...] = (8, 16, 32), pretrained: bool = True
    ) -> None:
        super().__init__()
        self.body = cast(Any, timm.create_model(name, pretrained=pretrained, features_only=True))
        reductions = self.body.feature_info.reduction()
        self.wanted = [reductions.index(stride) for stride in strides]
        self.channels: list[int] = [self.body.feature_info.channels()[i] for i in self.wanted]
        config = self.body.pretrained_cfg
        self.register_buffer("mean", 255 * torch.tensor(config["mean"]).view(1, 3, 1, 1))
        self.register_buffer("scale", 1 / (255 * torch.tensor(config["std"]).view(1, 3, 1, 1)))
        if not ON_GPU:
            self._freeze_up_to(reductions.index(FROZEN_STRIDE))
            self._avoid_slow_cpu_kernels()

    def forward(self, pictures: Tensor) -> list[Tensor]:
        maps = self.body((pictures - self.mean) * self.scale)
        return [maps[index] for index in self.wanted]

    def train(self, mode: bool = True) -> Backbone:
        super().train(mode)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm2d) and not module.weight.requires_grad:
                module.eval()
        return self

    def _freeze_up_to(self, index: int) -> None:
        parameters = list(self.body.parameters())
        feature = self.body.eval()(torch.zeros(1, 3, 64, 64))[index]
        gradients = torch.autograd.grad(feature.sum(), parameters, allow_unused=True)
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.requires_grad_(gradient is None)

    def _avoid_slow_cpu_kernels(self) -> None:
        """oneDNN runs two depthwise gradients 20 to 50 times slower than the forward pass."""
        for conv in self.modules():
            if isinstance(conv, nn.Conv2d) and conv.groups > 1:
                if conv.kernel_size[0] > 3:  # the weights' gradient: these few stay as they are
                    conv.requires_grad_(False)
                if conv.stride[0] > 1:  # the input's gradient, in bfloat16 only
                    conv.__class__ = _FullPrecisionConv
        for gate in self.modules():
            if type(gate) is SqueezeExcite:
                gate.__class__ = _ChannelsLastSqueezeExcite


class _ChannelsLastSqueezeExcite(SqueezeExcite):
    """The gradient of timm's mean comes back channels-first, and adding it is a tenth of a step."""

    def forward(self, x: Tensor) -> Tensor:
        if self.training:
            mean = x.permute(0, 2, 3, 1).mean((1, 2))[..., None, None]
        else:
            mean = nn.functional.adaptive_avg_pool2d(x, 1)  # onnxruntime's fastest form
        return torch.mul(x, self.gate(self.conv_expand(self.act1(self.conv_reduce(mean)))))


class _FullPrecisionConv(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        if not input.requires_grad:
            return super().forward(input)
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float()).to(input.dtype)


def conv_block(inputs: int, outputs: int, kernel: int = 3, dilation: int = 1) -> nn.Sequential:
    """Convolution, batch norm and ReLU: one fused operator once exported."""
    padding = dilation * (kernel // 2)
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=padding, dilation=dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )
