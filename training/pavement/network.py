"""DeepLabv3+ on MobileNetV3-Large, with a narrow head so that it runs on one CPU core.

Three outputs share the network: whether a pixel is on the way, its surface, and its damage. Each
set can then train just the outputs that it labels.
"""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from roadwatch.pavement.classes import DAMAGES, SURFACES
from training.pictures.backbone import Backbone, conv_block
from training.pictures.export import save_onnx, to_onnx
from training.pictures.exposure import brightened

BACKBONE = "mobilenetv3_large_100.ra_in1k"
STRIDE = 4  # pixels of the picture to one of the output
ATROUS_RATES = (1, 3, 6)  # at stride 32, so 3 and 6 reach as far as the paper's 6 and 12
WIDE, NARROW = 64, 32
# Only one set has unpaved roads, so the network leans away from them. This doubles their odds.
SURFACE_ODDS = torch.tensor([2.0 if surface == "unpaved" else 1.0 for surface in SURFACES])


def _enlarged(features: Tensor, times: int = 2) -> Tensor:
    return functional.interpolate(features, scale_factor=times, mode="bilinear")


class PavementNet(nn.Module):
    """Takes RGB from 0 to 255, with sides that are multiples of 32. Gives logits at STRIDE."""

    def __init__(self, pretrained: bool = True) -> None:
        super().__init__()
        self.backbone = Backbone(BACKBONE, strides=(4, 8, 16, 32), pretrained=pretrained)
        at_4, at_8, at_16, at_32 = self.backbone.channels
        self.reduce = conv_block(at_32, 2 * WIDE, 1)
        self.atrous = nn.ModuleList(conv_block(2 * WIDE, WIDE, 3, rate) for rate in ATROUS_RATES)
        self.whole_picture = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(2 * WIDE, WIDE, 1))
        self.pyramid = conv_block(WIDE * len(ATROUS_RATES), WIDE, 1)
        self.skip_16, self.refine_16 = conv_block(at_16, WIDE, 1), conv_block(WIDE, WIDE)
        self.skip_8, self.refine_8 = conv_block(at_8, WIDE, 1), conv_block(WIDE, NARROW)
        self.skip_4, self.refine_4 = conv_block(at_4, NARROW, 1), conv_block(NARROW, NARROW)
        self.way = nn.Conv2d(NARROW, 1, 1)
        self.surface = nn.Conv2d(WIDE, len(SURFACES), 1)
        self.damage = nn.Conv2d(NARROW, len(DAMAGES), 1)

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        at_4, at_8, at_16, at_32 = self.backbone(pictures)
        at_32 = self.reduce(at_32)
        context = self.pyramid(torch.cat([branch(at_32) for branch in self.atrous], 1))
        context = context + self.whole_picture(at_32)
        coarse = self.refine_16(_enlarged(context) + self.skip_16(at_16))
        fine = self.refine_8(_enlarged(coarse) + self.skip_8(at_8))
        fine = self.refine_4(_enlarged(fine) + self.skip_4(at_4))
        return self.way(fine), _enlarged(self.surface(coarse), 4), self.damage(fine)


class Shipped(nn.Module):
    """The ONNX graph: (H, W, 3) bytes in, chances at STRIDE out."""

    def __init__(self, network: PavementNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        way, surface, damage = self.network(brightened(image.permute(2, 0, 1)[None].float()))
        surface = surface + SURFACE_ODDS.log()[:, None, None]
        return way[0, 0].sigmoid(), surface[0].softmax(0), damage[0].softmax(0)


def export_network(network: PavementNet, path: Path) -> None:
    model = to_onnx(
        Shipped(network),
        (torch.zeros(288, 352, 3, dtype=torch.uint8),),
        inputs={"image": {0: "height", 1: "width"}},
        outputs={
            "way": {0: "rows", 1: "columns"},
            "surfaces": {1: "rows", 2: "columns"},
            "damage": {1: "rows", 2: "columns"},
        },
        trainable=True,
    )
    save_onnx(model, path, {"surfaces": ",".join(SURFACES), "damage": ",".join(DAMAGES)})
