"""The picture that a site keeps. It may be handed on, so it shows road surface and nothing else."""

import math

import numpy as np
from PIL import Image

from roadwatch.pavement.regions import Mask, label_regions
from roadwatch.vision.detector import Detection

LONGEST_SIDE_PX = 256
# Off the road, a crop keeps one colour for each block of this share of the whole picture's side.
# A number plate across half the picture is then six blocks long.
BLOCK_SHARE = 1 / 12


def crop_of(image: Image.Image, size: tuple[int, int], box: Detection, road: Mask) -> Image.Image:
    """The box and no margin, with whatever is not in the mask `road` blurred past reading.

    A wide box of cracking often takes in a rider or the car ahead, and a false box may be on one.
    """
    left, top, right, bottom = box.corners(image.width / size[0], image.height / size[1])
    region = (
        min(left, image.width - 1),
        min(top, image.height - 1),
        min(max(right, left + 1), image.width),
        min(max(bottom, top + 1), image.height),
    )
    sides = region[2] - region[0], region[3] - region[1]
    sharp = image.resize(_scaled(sides, min(1, LONGEST_SIDE_PX / max(sides))), box=region)
    block_px = BLOCK_SHARE * math.sqrt(image.width * image.height)
    blurred = sharp.resize(_scaled(sides, 1 / block_px), Image.Resampling.BOX).resize(sharp.size)

    if box.type == "pothole":
        road = road | _islands(road, box.corners(road.shape[1] / size[0], road.shape[0] / size[1]))
    mask = Image.fromarray(road).convert("L").resize(image.size, Image.Resampling.BILINEAR)
    return Image.composite(sharp, blurred, mask.resize(sharp.size, box=region))


def _islands(road: Mask, corners: tuple[float, float, float, float]) -> Mask:
    """What has road all round it and lies within the box: a hole that the mask left out.

    A vehicle or a person stands taller than a box on the ground, and so stays blurred.
    """
    left, top, right, bottom = map(round, corners)
    beyond = np.ones_like(road)
    beyond[max(top - 2, 1) : min(bottom + 2, len(road) - 1), max(left - 2, 1) : right + 2] = False
    beyond[:, -1] = True
    regions = label_regions(~road)
    return ~np.isin(regions, np.unique(regions[beyond]))


def _scaled(sides: tuple[float, float], scale: float) -> tuple[int, int]:
    return max(1, round(sides[0] * scale)), max(1, round(sides[1] * scale))
