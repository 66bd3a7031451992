"""Reads each public set into one form. What a set does not label is UNKNOWN, and never trained."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from roadwatch.pavement.classes import (
    ASPHALT,
    CONCRETE,
    CRACK,
    DAMAGES,
    PATCH,
    PAVER,
    POTHOLE,
    SOUND,
    UNPAVED,
)
from training.tables import index_rows, read_rows

UNKNOWN = 255
WAY, SURFACE, DAMAGE = range(3)  # the channels of a label; WAY is 1 on pavement and 0 off it
SOUND_OR_PATCH = len(DAMAGES)  # in sets that draw cracks and potholes, but not patches
OFF = (0, UNKNOWN, UNKNOWN)
UNLABELLED = (UNKNOWN, UNKNOWN, UNKNOWN)
PAVED_SOMEHOW = (1, UNKNOWN, UNKNOWN)

# Each set's mask values. A value that is not listed is unlabelled.
MASK_VALUES: dict[str, dict[int, tuple[int, int, int]]] = {
    "rtk": {
        0: OFF,
        1: (1, ASPHALT, SOUND),
        2: (1, PAVER, SOUND),
        3: (1, UNPAVED, SOUND),
        **dict.fromkeys((4, 5, 6, 7, 8), (1, UNKNOWN, SOUND)),  # markings, bumps and drains
        9: (1, UNKNOWN, PATCH),
        10: PAVED_SOMEHOW,  # a puddle may hide anything
        11: (1, UNKNOWN, POTHOLE),
        12: (1, UNKNOWN, CRACK),
    },
    # Only the vehicle's own lane is drawn, so 0 may well be paved.
    "dnit_damage": {
        1: (1, ASPHALT, SOUND_OR_PATCH),
        2: (1, ASPHALT, CRACK),
        3: (1, UNKNOWN, POTHOLE),
    },
    "kth_walkways": {
        0: OFF,
        **dict.fromkeys((1, 2, 3, 4), (1, PAVER, UNKNOWN)),
        5: PAVED_SOMEHOW,  # steps
        6: (1, ASPHALT, UNKNOWN),
        7: PAVED_SOMEHOW,  # covers
    },
    # Non-commercial: scored, never trained on. Its footways lie beside the way being travelled.
    "camvid": {**dict.fromkeys((0, 1, 2, 4, 5, 6, 7, 8, 9, 10), OFF), 3: PAVED_SOMEHOW},
}
# OpenStreetMap's names, as the patches and the graded examples use them.
MATERIALS = {
    "asphalt": ASPHALT,
    "concrete": CONCRETE,
    "concrete_plates": CONCRETE,
    "paving_stones": PAVER,
    "sett": PAVER,
    "unpaved": UNPAVED,
}
THIN_BOX_PX = 40  # a crack's box up to this wide is about what RTK would draw round it

Pixels = NDArray[np.uint8]


@dataclass
class Sample:
    picture: Pixels  # height, width, RGB
    label: Pixels  # height, width, (WAY, SURFACE, DAMAGE)
    run: str  # pictures of one run look alike


def pixels_of(path: Path) -> Pixels:
    return np.asarray(Image.open(path).convert("RGB"))


def masked_set(data: Path, name: str, split: str | None) -> list[Sample]:
    folder = data / "pavement" / name
    meaning = np.array([MASK_VALUES[name].get(value, UNLABELLED) for value in range(256)], np.uint8)
    samples = []
    for row in index_rows(folder, split):
        with Image.open(folder / row["mask"]) as mask:
            label = meaning[np.asarray(mask)]
        if name == "dnit_damage":
            _widen_cracks(label)
        samples.append(Sample(pixels_of(folder / row["file"]), label, row["run"]))
    return samples


def _widen_cracks(label: Pixels) -> None:
    """DNIT traces the line of a crack where RTK draws the cracked area: make both mean the area."""
    lines = (label[..., DAMAGE] == CRACK).astype(np.uint8)
    near = cv2.dilate(lines, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (13, 13))) > 0
    label[near & (label[..., DAMAGE] == SOUND_OR_PATCH), DAMAGE] = CRACK


def material_patches(data: Path, split: str) -> list[Sample]:
    folder = data / "pavement" / "material_patches"
    samples = []
    for row in index_rows(folder, split):
        picture = pixels_of(folder / row["file"])
        label = np.empty_like(picture)
        label[:] = (1, MATERIALS[row["label"]], UNKNOWN)
        samples.append(Sample(picture, label, row["label"]))
    return samples


def boxed_roads(data: Path, split: str, per_country: int) -> list[Sample]:
    """RDD's pictures. Its boxes tell where cracks and potholes are, and nothing of the way."""
    folder = data / "road-images" / "rdd"
    boxes, countries = defaultdict(list), defaultdict(list)
    for box in read_rows(folder / "boxes.csv", "image", "class"):
        boxes[box["image"]].append(box)
    for row in index_rows(folder, split):
        countries[row["country"]].append(row["image"])
    samples = []
    for country, names in countries.items():
        for name in map(str, np.random.default_rng(0).permutation(names)[:per_country]):
            picture = pixels_of(folder / "images" / name)
            samples.append(Sample(picture, _label_boxes(picture, boxes[name]), country))
    return samples


def _label_boxes(picture: Pixels, boxes: list[dict[str, str]]) -> Pixels:
    damage = np.full(picture.shape[:2], SOUND_OR_PATCH, np.uint8)
    for box in sorted(boxes, key=lambda box: box["class"]):  # potholes, D40, go on top
        x0, y0, x1, y1 = (round(float(box[side])) for side in ("xmin", "ymin", "xmax", "ymax"))
        inside = damage[y0:y1, x0:x1]
        inside[inside == SOUND_OR_PATCH] = UNKNOWN
        # The ellipse in a box is mostly damage, unless a single crack crosses a wide box.
        if box["class"] in ("D20", "D40") or min(x1 - x0, y1 - y0) <= THIN_BOX_PX:
            centre, radii = ((x0 + x1) // 2, (y0 + y1) // 2), ((x1 - x0) // 2, (y1 - y0) // 2)
            kind = POTHOLE if box["class"] == "D40" else CRACK
            cv2.ellipse(damage, centre, radii, 0, 0, 360, (kind,), cv2.FILLED)
    label = np.full_like(picture, UNKNOWN)
    label[..., DAMAGE] = damage
    return label
