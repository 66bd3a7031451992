"""A network of YOLOv5s's shape with random weights, to time against. It detects nothing."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, max_pool2d

from training.pictures.export import save_onnx, to_onnx

SIDE = 640


def _conv(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> nn.Module:
    """With its batch norm already folded in, as in any export."""
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2), nn.SiLU())


class _CrossStage(nn.Module):
    def __init__(self, inputs: int, outputs: int, depth: int = 1, residual: bool = False) -> None:
        super().__init__()
        half, self.residual = outputs // 2, residual
        self.main, self.side, self.out = (
            _conv(inputs, half),
            _conv(inputs, half),
            _conv(outputs, outputs),
        )
        self.blocks = nn.ModuleList(
            nn.Sequential(_conv(half, half), _conv(half, half, 3)) for _ in range(depth)
        )

    def forward(self, features: Tensor) -> Tensor:
        main = self.main(features)
        for block in self.blocks:
            main = main + block(main) if self.residual else block(main)
        joined: Tensor = self.out(torch.cat([main, self.side(features)], 1))
        return joined


class Yolov5sShape(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = _conv(3, 32, 6, 2)
        self.stages = nn.ModuleList(
            nn.Sequential(_conv(width // 2, width, 3, 2), _CrossStage(width, width, depth, True))
            for width, depth in ((64, 1), (128, 2), (256, 3), (512, 1))
        )
        self.before_pools, self.after_pools = _conv(512, 256), _conv(1024, 512)
        self.narrow = nn.ModuleList([_conv(512, 256), _conv(256, 128)])
        self.up = nn.ModuleList([_CrossStage(512, 256), _CrossStage(256, 128)])
        self.shrink = nn.ModuleList([_conv(128, 128, 3, 2), _conv(256, 256, 3, 2)])
        self.down = nn.ModuleList([_CrossStage(256, 256), _CrossStage(512, 512)])
        self.heads = nn.ModuleList(nn.Conv2d(width, 255, 1) for width in (128, 256, 512))

    def forward(self, pictures: Tensor) -> Tensor:
        maps = [self.stem(pictures)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        pools = [self.before_pools(maps.pop())]
        for _ in range(3):
            pools.append(max_pool2d(pools[-1], 5, 1, 2))
        levels, lateral = [self.after_pools(torch.cat(pools, 1))], []
        for narrow, up in zip(self.narrow, self.up, strict=True):
            lateral.append(narrow(levels.pop()))
            levels.append(
                up(torch.cat([interpolate(lateral[-1], scale_factor=2.0), maps.pop()], 1))
            )
        for shrink, down in zip(self.shrink, self.down, strict=True):
            levels.append(down(torch.cat([shrink(levels[-1]), lateral.pop()], 1)))
        outputs = [head(level).flatten(2) for head, level in zip(self.heads, levels, strict=True)]
        return torch.cat(outputs, 2)


def write_yolov5s_shape(path: Path) -> int:
    """Returns its number of parameters."""
    network = Yolov5sShape()
    for module in network.modules():  # PyTorch's default would fade into slow, denormal numbers
        if isinstance(module, nn.Conv2d):
            nn.init.kaiming_normal_(module.weight)
    model = to_onnx(network, (torch.zeros(1, 3, SIDE, SIDE),), {"image": {}}, {"cells": {}})
    save_onnx(model, path, {})
    return sum(weights.numel() for weights in network.parameters())
