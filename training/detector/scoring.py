"""Scores by the Road Damage Detection challenge's rule: the same class, and an IoU above 0.5."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
from PIL import Image
from torch import nn

from roadwatch.formats.pictures import read_picture
from roadwatch.vision.detector import CLASSES, Detector
from training.detector.datasets import Example
from training.detector.graph import Graph, Thresholds
from training.detector.network import POTHOLE, overlap
from training.pictures.lighting import Pixels
from training.pictures.loop import DEVICE

EVERY_CLASS = tuple(range(len(CLASSES)))


@dataclass(frozen=True)
class Found:
    """What a detector found in one example, as (n, 6): corners, confidence and class."""

    example: Example
    boxes: Pixels


def find(
    detector: Detector, examples: Sequence[Example], spoil: Callable[[Pixels], Pixels] | None = None
) -> list[Found]:
    """Through the same decoding and the same session as `roadwatch detect`."""
    results = []
    for example in examples:
        picture = read_picture(example.path)
        image = Image.fromarray(spoil(np.asarray(picture.image))) if spoil else picture.image
        rows = [
            [*box.corners(), box.confidence, CLASSES.index(box.type)]
            for box in detector.detect(image, picture.size)
        ]
        results.append(Found(example, np.array(rows).reshape(-1, 6)))
    return results


@torch.no_grad()
def find_unexported(network: nn.Module, examples: Sequence[Example]) -> list[Found]:
    """The same graph in PyTorch, for a network that is too large to export."""
    graph = Graph(lambda pictures: network(pictures.to(DEVICE)).cpu(), Thresholds())
    results = []
    for example in examples:
        picture = read_picture(example.path)
        boxes = graph(torch.tensor(np.asarray(picture.image))).numpy()
        boxes[:, :4] *= picture.size[0] / picture.image.width
        results.append(Found(example, boxes))
    return results


class Matches:
    """Each box found, marked right or wrong. With `cracks_as_one`, any crack matches any other."""

    def __init__(self, results: Sequence[Found], cracks_as_one: bool = False) -> None:
        rows, labelled = [], []
        for result in results:
            truth, boxes = result.example.boxes.copy(), result.boxes.copy()
            if cracks_as_one:
                for classes in (truth[:, 4], boxes[:, 5]):
                    classes[classes != POTHOLE] = 0
            if not result.example.cracks_labelled:
                boxes = boxes[boxes[:, 5] == POTHOLE]
            rows.append(np.column_stack([boxes[:, 4:], _matched(boxes, truth)]))
            labelled.append(truth[:, 4])
        table = np.concatenate(rows)
        table = table[np.argsort(-table[:, 0], kind="stable")]
        self.scores, self.classes, self.right = table[:, 0], table[:, 1].astype(int), table[:, 2]
        self.present = np.bincount(np.concatenate(labelled).astype(int), minlength=len(CLASSES))

    def kept(self, thresholds: Thresholds) -> Pixels:
        kept: Pixels = self.scores >= np.array(thresholds.by_class())[self.classes]
        return kept

    def f1(self, thresholds: Thresholds, classes: Sequence[int] = EVERY_CLASS) -> float:
        kept = self.kept(thresholds) & np.isin(self.classes, classes)
        total = kept.sum() + self.present[list(classes)].sum()
        return float(2 * self.right[kept].sum() / max(total, 1))

    def mean_average_precision(self) -> float:
        """mAP50: the area under each present class's precision envelope, averaged."""
        areas = []
        for kind in np.flatnonzero(self.present):
            right = self.right[self.classes == kind]
            precision = right.cumsum() / np.arange(1, len(right) + 1)
            envelope = np.maximum.accumulate(precision[::-1])[::-1]
            areas.append((envelope * right).sum() / self.present[kind])
        return float(np.mean(areas)) if areas else 0.0


def choose_thresholds(results: Sequence[Found]) -> Thresholds:
    """The pair with the best F1, averaged over views, among those whose neighbours do well too."""
    views = {result.example.view for result in results} - {"sound"}
    groups = [Matches([r for r in results if r.example.view == view]) for view in sorted(views)]
    weights = [2 if view == "dashboard" else 1 for view in sorted(views)]
    levels = np.arange(0.06, 0.7, 0.02).round(2).tolist()
    f1 = np.array(
        [
            np.average([group.f1(Thresholds(*pair)) for group in groups], weights=weights)
            for pair in product(levels, repeat=2)
        ]
    ).reshape(len(levels), -1)
    smoothed = np.lib.stride_tricks.sliding_window_view(f1, (5, 5)).mean((2, 3))
    crack, pothole = divmod(int(smoothed.argmax()), len(smoothed))
    return Thresholds(levels[crack + 2], levels[pothole + 2])


def _matched(boxes: Pixels, truth: Pixels) -> Pixels:
    """One to one, most confident first."""
    right = np.zeros(len(boxes))
    if len(truth):
        iou = overlap(torch.tensor(boxes[:, None, :4]), torch.tensor(truth[:, :4]))[0].numpy()
        iou *= boxes[:, 5:] == truth[:, 4]
        for index, row in enumerate(iou):
            if row.max() > 0.5:
                right[index] = 1
                iou[:, row.argmax()] = 0
    return right
