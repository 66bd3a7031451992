"""Boxes as people drew them: their classes are named, and their corners checked on the picture."""

import math
import re
import sys
from difflib import get_close_matches
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.ExifTags import Base

from roadwatch.errors import BadInput
from roadwatch.formats.delimited import column_key, parse_number
from roadwatch.formats.pictures import read_picture
from roadwatch.reports import TYPE_ALIASES
from roadwatch.vision.detector import CLASSES
from training.pictures.lighting import Pixels

Drawn = tuple[str, list[str]]  # a box's class and corners, as written
CLASS_BY_NAME = {
    name.replace("_", ""): CLASSES.index(kind)
    for name, kind in [*zip(CLASSES, CLASSES, strict=True), *TYPE_ALIASES.items()]
    if kind in CLASSES
}
# Joints, worn paint, manholes and the like.
RDD_OTHERS = {"d01", "d0w0", "d11", "d30", "d43", "d44", "d50", "repair", "blockcrack"}
MAY_BE_DAMAGE = re.compile(r"crack|pothole|^hole|^spall|^d\d|^$")
DAMAGE_WORDS = {*CLASSES, *"_".join(CLASSES).split("_")}  # a name near one of these is misspelt
# Some tools show a photo as it is stored, on its side. To stand it up, x and y change places, and
# these of them are then mirrored.
MIRRORED_BY_ORIENTATION = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}


def as_boxes(labels: list[list[float]]) -> Pixels:
    return np.array(labels, float).reshape(-1, 5)


def read_boxes(source: str, drawn: list[Drawn]) -> Pixels:
    labels = []
    for name, corners in drawn:
        if not (name or any(corners)):  # a spreadsheet's row for a picture of sound road
            continue
        try:
            if (kind := _class_of(name.strip())) is None:
                continue
            x0, y0, x1, y1 = (n for n in map(parse_number, corners) if n is not None)
        except BadInput as error:
            raise BadInput(f"{source}: {error}") from None
        except ValueError:
            raise BadInput(f"{source}: a box's corners are not four numbers: {corners}") from None
        if x0 != x1 and y0 != y1:  # RDD has empty boxes
            labels.append([min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1), kind])
    return as_boxes(labels)


@cache  # so that each name is told once
def _class_of(name: str) -> int | None:
    """What is left out is taught as sound road, so a name that may mean damage is refused."""
    spelled = column_key(name).replace("_", "").removesuffix("s")
    if spelled in CLASS_BY_NAME:
        return CLASS_BY_NAME[spelled]
    if spelled in RDD_OTHERS:
        return None
    if MAY_BE_DAMAGE.search(spelled) or get_close_matches(spelled, DAMAGE_WORDS, cutoff=0.75):
        raise BadInput(f"rename the class {name!r} to one of {', '.join(CLASSES)}")
    print(f"{name!r} is no class of damage: its boxes are left out", file=sys.stderr)
    return None


def placed(
    source: str, boxes: Pixels, path: Path, drawn_on: tuple[float, float] | None = None
) -> Pixels:
    """The boxes in the upright picture's pixels. A bad picture is met here, before any training."""
    size = np.array(read_picture(path, least_side=32).size)
    corners = boxes[:, :4].reshape(-1, 2, 2)
    if drawn_on and len(boxes):
        shares = corners / drawn_on
        if not math.isclose(drawn_on[0] * size[1], drawn_on[1] * size[0], rel_tol=0.02):
            with Image.open(path) as image:
                mirrored = MIRRORED_BY_ORIENTATION.get(image.getexif().get(Base.Orientation, 1))
            if not mirrored or not math.isclose(*(drawn_on * size), rel_tol=0.02):
                raise BadInput(
                    f"{source}: drawn on {drawn_on[0]:g} x {drawn_on[1]:g} pixels, "
                    f"but the picture is {size[0]} x {size[1]}"
                )
            shares = np.sort(np.where(mirrored, 1 - shares[..., ::-1], shares[..., ::-1]), 1)
        corners = (shares * size).round(6)
    if (corners[:, 1].max(1) <= 1).any():
        raise BadInput(f"{source}: give a box's corners in pixels, not as shares of the picture")
    if (corners.mean(1) > size).any():
        raise BadInput(f"{source}: a box lies outside the upright picture, {size[0]} x {size[1]}")
    return np.column_stack([corners.reshape(-1, 4), boxes[:, 4]])
