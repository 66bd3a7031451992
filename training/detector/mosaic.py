"""Training batches: each canvas is tiled with parts of one to four pictures."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import torch
from numpy.random import Generator

from training.detector.datasets import Example
from training.detector.network import COLUMNS, ROWS, STRIDE
from training.pictures.lighting import Pixels, motion_blur, vary_lighting, with_grain
from training.pictures.loop import Batch

Tile = tuple[int, int, int, int]  # left, top, width, height

# How often a picture is drawn. Dashboard views are what users have, and the hardest.
DRAWS = {"dashboard": 3.0, "downward": 1.6, "hand-held": 2.2, "sound": 1.5}
LEAST_VISIBLE = 0.25  # a box with less of its area left in the tile is dropped
# Bilinear warping alone would blur every training picture, and a real one may be sharp.
SAMPLINGS = (cv2.INTER_LINEAR, cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_NEAREST)
TRANSPOSED_CLASS = np.array([1, 0, 2, 3])  # longitudinal and transverse change places


class Mosaics(Iterator[Batch]):
    """Endless batches of pixels, labels, and where cracks are labelled."""

    def __init__(self, examples: Sequence[Example], batch_size: int, random: Generator) -> None:
        self.examples, self.batch_size, self.random = examples, batch_size, random
        draws = np.array([DRAWS[example.view] for example in examples])
        self.cumulative = np.cumsum(draws / draws.sum())[:-1]

    def __next__(self) -> Batch:
        pixels, boxes, cracks = zip(*(self._canvas() for _ in range(self.batch_size)), strict=True)
        labels = np.full((self.batch_size, max(1, *map(len, boxes)), 5), -1, np.float32)
        for row, found in zip(labels, boxes, strict=True):
            row[: len(found)] = found
        return tuple(map(torch.from_numpy, (np.stack(pixels), labels, np.stack(cracks))))

    def _canvas(self) -> tuple[Pixels, Pixels, Pixels]:
        pixels = np.empty((ROWS, COLUMNS, 3), np.uint8)
        cracks = np.empty((ROWS // STRIDE, COLUMNS // STRIDE), np.float32)
        boxes = []
        for example, (left, top, width, height) in self._layout():
            part, labels = self._cut(example, width, height)
            pixels[top : top + height, left : left + width] = self._spoil(part)
            boxes.append(labels + np.array([left, top, left, top, 0]))
            rows = slice(top // STRIDE, (top + height) // STRIDE)
            cracks[rows, left // STRIDE : (left + width) // STRIDE] = example.cracks_labelled
        return pixels, np.concatenate(boxes), cracks

    def _spoil(self, part: Pixels) -> Pixels:
        part = vary_lighting(part, self.random)
        if self.random.random() < 0.04:
            part = motion_blur(part, int(self.random.choice([7, 9, 11])))
        if self.random.random() < 0.15:
            part = with_grain(part, self.random.uniform(1, 8), self.random)
        return part

    def _draw(self) -> Example:
        return self.examples[int(np.searchsorted(self.cumulative, self.random.random()))]

    def _layout(self) -> Iterator[tuple[Example, Tile]]:
        """Half of a dashboard view is sky, so two of them, stacked, teach twice as much."""
        first = self._draw()
        if self.random.random() < (0.3 if first.view == "dashboard" else 0.6):
            yield first, (0, 0, COLUMNS, ROWS)
            return
        split = self._split(ROWS, 0.4)
        for example, top, height in ((first, 0, split), (self._draw(), split, ROWS - split)):
            if self.random.random() < (0.25 if example.view == "dashboard" else 0.6):
                left = self._split(COLUMNS, 0.35)
                yield example, (0, top, left, height)
                yield self._draw(), (left, top, COLUMNS - left, height)
            else:
                yield example, (0, top, COLUMNS, height)

    def _split(self, side: int, least: float) -> int:
        return STRIDE * round(side * self.random.uniform(least, 1 - least) / STRIDE)

    def _cut(self, example: Example, width: int, height: int) -> tuple[Pixels, Pixels]:
        """A scaled, stretched, perhaps mirrored part of the picture, and its boxes."""
        random, (source, known) = self.random, example.load()
        if example.view == "downward" and random.random() < 0.15:
            source = cv2.transpose(source)
            classes = TRANSPOSED_CLASS[known[:, 4].astype(int)]
            known = np.column_stack([known[:, [1, 0, 3, 2]], classes])
        size, tile = np.array(source.shape[1::-1], float), np.array([width, height])
        whole = np.array([COLUMNS, ROWS])
        scales = whole / np.sqrt(size.prod()) * np.exp(random.uniform(-0.4, 0.3))
        scales *= np.exp(random.uniform(-0.15, 0.15) * np.array([1, -1]))
        if example.view in ("downward", "hand-held"):  # flattened, they look like dashboard views
            scales *= (tile / whole) ** [0.6, 1.0]
        boxes = known[:, :4].reshape(-1, 2, 2) * scales

        # Look at the damage, or else at the road, but stay on the picture as far as it allows.
        if len(boxes):
            focus = (boxes.mean((0, 1)) + boxes[random.integers(len(boxes))].mean(0)) / 2
        else:
            focus = size * scales * [0.5, 0.75]
        spare = tile - size * scales
        shift = tile * random.uniform(0.25, 0.75, 2) - focus
        shift = shift.clip(np.minimum(spare, 0), np.maximum(spare, 0))
        shift += random.uniform(-12, 12, 2)
        warp = np.array([[scales[0], 0, shift[0]], [0, scales[1], shift[1]]])
        warp[:, 2] += (scales - 1) / 2  # OpenCV counts from a pixel's centre, a box from its corner
        sampling = int(random.choice(SAMPLINGS))
        part = cv2.warpAffine(source, warp, (width, height), flags=sampling, borderValue=(114,) * 3)

        boxes += shift
        clipped = boxes.clip(0, tile)
        sides = clipped[:, 1] - clipped[:, 0]
        kept = sides.prod(1) > LEAST_VISIBLE * (boxes[:, 1] - boxes[:, 0]).prod(1)
        labels = np.column_stack([clipped.reshape(-1, 4), known[:, 4]])
        if random.random() < 0.5:
            part = cv2.flip(part, 1)
            labels[:, [0, 2]] = width - labels[:, [2, 0]]
        if example.view == "downward" and random.random() < 0.3:
            part = cv2.flip(part, 0)
            labels[:, [1, 3]] = height - labels[:, [3, 1]]
        return part, labels[kept & (sides.min(1) > 3)]
