"""The network with everything round it, as exported: a picture of any size in, final boxes out."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from roadwatch.vision.detector import CLASSES
from training.detector.network import COLUMNS, POTHOLE, ROWS, Network, decode, overlap
from training.pictures.export import load_weights, read_metadata, read_weights, save_onnx, to_onnx
from training.pictures.exposure import brightened

CANDIDATES = 200
SUPPRESS_IOU = 0.35
VOTE_IOU = 0.5
LEAST_SCORE = 0.03  # for scoring, which needs the weak boxes too


@dataclass(frozen=True)
class Thresholds:
    crack: float = LEAST_SCORE
    pothole: float = LEAST_SCORE

    def by_class(self) -> list[float]:
        return [self.pothole if kind == POTHOLE else self.crack for kind in range(len(CLASSES))]


class Graph(nn.Module):
    """(H, W, 3 or 4) bytes to (N, 6): corners in the picture's pixels, confidence and class."""

    def __init__(self, network: Callable[[Tensor], Tensor], thresholds: Thresholds) -> None:
        super().__init__()
        self.network, self.thresholds = network, thresholds

    def forward(self, image: Tensor) -> Tensor:
        given = torch._shape_as_tensor(image)[:2].float()
        # The same number of pixels, and so the same time, for any shape. Sides are multiples of 32.
        wanted = given * torch.tensor([ROWS, COLUMNS]) / (given[0] * given[1]).sqrt()
        sides = 32 * (wanted / 32).round().clamp(4, 40)
        pixels = image.permute(2, 0, 1)[None, :3].float()
        size: Any = [sides.long()[0], sides.long()[1]]  # tensors, so that the trace keeps them free
        resized = functional.interpolate(pixels, size, mode="bilinear")
        boxes, logits, _ = decode(self.network(brightened(resized)))

        limits, scales = (torch.stack([pair[1], pair[0]] * 2) for pair in (given, given / sides))
        boxes = torch.minimum((boxes[0] * scales).clamp(min=0), limits)
        scores, order = logits[0].sigmoid().flatten().topk(CANDIDATES)
        return self._suppress(boxes[order // len(CLASSES)], scores, order % len(CLASSES))

    def _suppress(self, boxes: Tensor, scores: Tensor, classes: Tensor) -> Tensor:
        """Greedy suppression in matrix steps. Each survivor is averaged with its neighbours."""
        iou = overlap(boxes[:, None], boxes[None])[0] * (classes[:, None] == classes[None]).float()
        rank = torch.arange(CANDIDATES)
        beats = ((iou > SUPPRESS_IOU) & (rank[:, None] < rank[None])).float()
        alive = torch.ones_like(scores)
        for _ in range(5):  # a suppressed box suppresses no other: each round settles one link
            alive = (alive @ beats < 0.5).float()

        votes = (iou > VOTE_IOU).float() * iou * scores**2
        boxes = votes @ boxes / (votes.sum(1, keepdim=True) + 1e-12)
        has_area = (boxes[:, 2] > boxes[:, 0]) & (boxes[:, 3] > boxes[:, 1])
        confident = scores >= torch.tensor(self.thresholds.by_class())[classes]
        rows = torch.cat([boxes, scores[:, None], classes[:, None].float()], 1)
        return rows.index_select(0, (has_area & confident & (alive > 0)).nonzero()[:, 0])


def export(network: Network, thresholds: Thresholds, path: Path) -> None:
    model = to_onnx(
        Graph(network, thresholds),
        (torch.zeros(COLUMNS, COLUMNS, 3, dtype=torch.uint8),),
        inputs={"image": {0: "height", 1: "width", 2: "channels"}},
        outputs={"detections": {0: "boxes"}},
        trainable=True,
    )
    metadata = {
        "classes": ",".join(CLASSES),
        "thresholds": ",".join(map(str, thresholds.by_class())),
        "backbone": network.backbone_name,
    }
    save_onnx(model, path, metadata)


def network_of(path: Path) -> Network:
    """The network inside an exported model, to fine-tune or to check."""
    weights = read_weights(path)
    width = len(weights["network.middle.0.weight"])
    network = Network(read_metadata(path)["backbone"], pretrained=False, width=width)
    load_weights(Graph(network, Thresholds()), weights)
    return network
