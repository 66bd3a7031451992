"""The detector: a pretrained backbone, and one anchor-free head at stride 16."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from roadwatch.vision.detector import CLASSES
from training.pictures.backbone import Backbone, conv_block

# What a square picture is resized to. Any other gets the same area and the same stretch: seen from
# a car, damage is flat, and would otherwise be thinner than a cell.
ROWS, COLUMNS = 640, 416
STRIDE = 16
WIDTH = 144  # channels in the head
POTHOLE = CLASSES.index("pothole")


class Network(nn.Module):
    """Pictures (N, 3, H, W), with sides that are multiples of 32, to (N, 4 + classes, H/16, W/16).

    Damage is 15 to 450 pixels across. One level covers that, given fine detail from stride 8 and
    wide context from stride 32, and with so few pictures it learns faster than three would.
    """

    def __init__(self, backbone: str, pretrained: bool = True, width: int = WIDTH) -> None:
        super().__init__()
        self.backbone_name = backbone
        self.backbone = Backbone(backbone, pretrained=pretrained)
        fine, middle, coarse = self.backbone.channels
        self.fine = nn.Sequential(
            nn.Conv2d(fine, width, 2, stride=2, bias=False), nn.BatchNorm2d(width), nn.ReLU()
        )
        self.middle = conv_block(middle, width, 1)
        self.coarse = nn.Sequential(conv_block(coarse, width, 1), *residuals(width, (1, 2, 3)))
        self.merge = nn.Sequential(conv_block(3 * width, width, 1), *residuals(width, (1, 2, 4)))
        self.edges, self.classes = branches(width)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.head(*self.backbone(pictures))

    def head(self, fine: Tensor, middle: Tensor, coarse: Tensor) -> Tensor:
        context = functional.interpolate(self.coarse(coarse), scale_factor=2.0)
        merged = self.merge(torch.cat([self.fine(fine), self.middle(middle), context], 1))
        return torch.cat([self.edges(merged), self.classes(merged)], 1)


def branches(width: int) -> list[nn.Module]:
    """One for a box's edges and one for its classes. They start at 75 px, and 1 chance in 100."""
    made: list[nn.Module] = []
    for outputs, bias in ((4, 1.0), (len(CLASSES), -4.6)):
        last = nn.Conv2d(2 * width // 3, outputs, 1)
        nn.init.normal_(last.weight, std=0.01)
        nn.init.constant_(last.get_parameter("bias"), bias)
        made.append(nn.Sequential(conv_block(width, last.in_channels), last))
    return made


class _Residual(nn.Module):
    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.block = conv_block(width, width, dilation=dilation)

    def forward(self, features: Tensor) -> Tensor:
        return torch.add(features, self.block(features))


def residuals(width: int, dilations: tuple[int, ...]) -> list[nn.Module]:
    return [_Residual(width, dilation) for dilation in dilations]


def decode(outputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each cell's box (N, cells, 4) in pixels, class logits (N, cells, classes) and centre."""
    rows, columns = (torch.arange(n, device=outputs.device) for n in outputs.shape[2:])
    y, x = torch.meshgrid(rows, columns, indexing="ij")
    centres = (torch.stack([x, y], -1).reshape(-1, 2).float() + 0.5) * STRIDE
    cells = outputs.float().flatten(2).transpose(1, 2)
    # sinh is linear near 0, so a cell may lie just outside a thin box, and exponential beyond.
    growth = cells[..., :4].clamp(-1, 4).exp()
    reach = STRIDE * (growth - 1 / growth)
    boxes = torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], -1)
    return boxes, cells[..., 4:], centres


def overlap(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """The IoU and the union's area of boxes (..., 4) that broadcast against each other."""
    # Side by side, since onnxruntime broadcasts slowly along a last axis as short as two.
    width, height = (
        (a[..., n + 2].minimum(b[..., n + 2]) - a[..., n].maximum(b[..., n])).relu() for n in (0, 1)
    )
    shared = width * height
    union = _area(a) + _area(b) - shared + 1e-6
    return shared / union, union


def _area(boxes: Tensor) -> Tensor:
    sides = (boxes[..., 2:] - boxes[..., :2]).clamp(min=0)
    return sides[..., 0] * sides[..., 1]
