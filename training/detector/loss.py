"""The losses. A label goes to the cells that both score and outline it best (task alignment)."""

import torch
from torch import Tensor
from torch.nn import functional

from training.detector.network import POTHOLE, STRIDE, decode, overlap

CELLS_PER_LABEL = 10
BOX_WEIGHT = 2.5


def detection_loss(outputs: Tensor, labels: Tensor, cracks_labelled: Tensor) -> Tensor:
    """`labels` is (N, most, 5): corners and class, padded with class -1. `cracks_labelled` is
    (N, rows, columns): 0 where the picture's set leaves its cracks unmarked."""
    boxes, logits, centres = decode(outputs)
    wanted_boxes, wanted_scores = _assign(boxes.detach(), logits.detach(), centres, labels)
    counted = cracks_labelled.flatten(1)[..., None].repeat(1, 1, logits.shape[-1])
    counted[..., POTHOLE] = 1
    return _cell_loss(boxes, logits, wanted_boxes, wanted_scores, counted)


def imitation_loss(outputs: Tensor, teachers: Tensor) -> Tensor:
    """Every cell should give the teacher's box and the teacher's scores, doubts included."""
    boxes, logits, _ = decode(outputs)
    wanted_boxes, wanted_logits, _ = decode(teachers)
    return _cell_loss(boxes, logits, wanted_boxes, wanted_logits.sigmoid())


def _cell_loss(
    boxes: Tensor,
    logits: Tensor,
    wanted_boxes: Tensor,
    wanted_scores: Tensor,
    counted: Tensor | None = None,
) -> Tensor:
    weights = wanted_scores.sum(-1)
    class_loss = functional.binary_cross_entropy_with_logits(
        logits, wanted_scores, counted, reduction="sum"
    )
    box_loss = (_distance_iou_loss(boxes, wanted_boxes) * weights).sum()
    return (class_loss + BOX_WEIGHT * box_loss) / weights.sum().clamp(min=1)


def _assign(
    boxes: Tensor, logits: Tensor, centres: Tensor, labels: Tensor
) -> tuple[Tensor, Tensor]:
    """The box and the class scores that each cell should give. The best cell's score is its IoU."""
    corners, classes = labels[:, :, None, :4], labels[..., 4].long()
    middle = (corners[..., :2] + corners[..., 2:]) / 2
    # However thin a box is, some cells count as inside it.
    half = ((corners[..., 2:] - corners[..., :2]) / 2).clamp(min=0.75 * STRIDE)
    inside = ((centres - middle).abs() < half).all(-1) & (classes >= 0)[..., None]
    classes = classes.clamp(min=0)

    iou = overlap(corners, boxes[:, None])[0] * inside  # (N, labels, cells)
    scores = logits.sigmoid().transpose(1, 2).gather(1, classes[..., None].expand_as(iou))
    alignment = scores.sqrt() * iou**4
    cut = alignment.topk(min(CELLS_PER_LABEL, iou.shape[-1])).values[..., -1:]
    iou = iou * (alignment >= cut)
    owner = iou.argmax(1, keepdim=True)  # a cell that two labels want takes the nearer
    owned = torch.zeros_like(iou).scatter_(1, owner, 1) * (iou > 0)
    alignment = alignment * owned
    quality = alignment / (alignment.amax(-1, keepdim=True) + 1e-12) * iou.amax(-1, keepdim=True)

    owner = owner[:, 0]
    wanted_boxes = labels[..., :4].gather(1, owner[..., None].expand(-1, -1, 4))
    one_hot = functional.one_hot(classes.gather(1, owner), logits.shape[-1])
    return wanted_boxes, one_hot * quality.amax(1)[..., None]


def _distance_iou_loss(boxes: Tensor, wanted: Tensor) -> Tensor:
    (low, high), (wanted_low, wanted_high) = boxes.chunk(2, -1), wanted.chunk(2, -1)
    hull = torch.maximum(high, wanted_high) - torch.minimum(low, wanted_low)
    offset = (low + high - wanted_low - wanted_high) / 2
    return 1 - overlap(boxes, wanted)[0] + offset.square().sum(-1) / (hull.square().sum(-1) + 1)
