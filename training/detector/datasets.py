"""Reads labelled pictures: a folder with boxes.csv, or Pascal VOC XML as RDD publishes it."""

import math
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from roadwatch.errors import BadInput
from roadwatch.formats.delimited import parse_number
from roadwatch.formats.pictures import read_picture
from roadwatch.reports import TYPE_ALIASES
from roadwatch.shots import is_picture
from roadwatch.vision.detector import CLASSES
from training.detector.network import COLUMNS, POTHOLE, ROWS
from training.pictures.lighting import Pixels
from training.tables import read_rows

View = Literal["dashboard", "downward", "hand-held", "sound"]
CORNERS = ("xmin", "ymin", "xmax", "ymax")
PICTURES_IN_MEMORY = 5000  # 4 GB. The rest of a larger set is decoded each time it is drawn.
RTK_NOT_SOUND = (3, 9, 10, 11, 12)  # unpaved, patch, puddle, pothole, crack


@dataclass(frozen=True)
class Example:
    path: Path
    boxes: Pixels  # (n, 5): corners in the upright picture's pixels, and the index of the class
    split: str
    country: str
    view: View = "dashboard"
    cracks_labelled: bool = True

    def load(self) -> tuple[Pixels, Pixels]:
        """The pixels, no more of them than the network looks at, and the boxes to match."""
        pixels, shrunk = _decode(self.path)
        return pixels, self.boxes * [shrunk, shrunk, shrunk, shrunk, 1]


def read_sets(folder: Path) -> list[Example]:
    """Every set in or under `folder`."""
    sets = [_read_csv_set(path.parent) for path in sorted(folder.rglob("boxes.csv"))]
    examples = [example for one in sets or [_read_voc_set(folder)] for example in _with_views(one)]
    if not examples:
        raise BadInput(f"{folder}: no boxes.csv, and no Pascal VOC XML, in or under it")
    return examples


def decode_all(examples: list[Example]) -> None:
    """Ahead of time, so that forked workers share one copy."""
    with ThreadPoolExecutor() as pool:
        list(pool.map(Example.load, examples[:PICTURES_IN_MEMORY]))


def read_sound_road(rtk_folder: Path) -> list[Example]:
    """The frames of the RTK set whose masks show sound asphalt or pavers, and nothing else."""
    return [
        Example(rtk_folder / row["file"], _boxes([]), row["split"], "Brazil", "sound")
        for row in read_rows(rtk_folder / "index.csv", "file", "mask", "split")
        if not np.isin(np.asarray(Image.open(rtk_folder / row["mask"])), RTK_NOT_SOUND).any()
    ]


def _read_csv_set(folder: Path) -> list[Example]:
    labels: dict[str, list[list[float]]] = defaultdict(list)
    for row in read_rows(folder / "boxes.csv", "image", "class", *CORNERS):
        corners = [row[corner] for corner in CORNERS]
        labels[row["image"]] += _label(folder / "boxes.csv", row["class"], corners)
    return [
        Example(
            folder / "images" / row["image"],
            _boxes(labels[row["image"]]),
            row["split"].lower(),
            row.get("country") or "unknown",
        )
        for row in read_rows(folder / "index.csv", "image", "split")
    ]


def _read_voc_set(folder: Path) -> list[Example]:
    """VOC names no split. The last tenth of each folder is held out: neighbours stay together."""
    pictures = defaultdict(list)
    for path in filter(is_picture, folder.rglob("*")):
        pictures[path.stem].append(path)
    by_folder = defaultdict(list)
    for path in sorted(folder.rglob("*.xml")):
        by_folder[path.parent].append(path)
    examples = []
    for paths in by_folder.values():
        for number, path in enumerate(paths, 1):
            if not pictures[path.stem]:
                raise BadInput(f"{path}: there is no picture of that name")
            nearest = max(pictures[path.stem], key=lambda p: len({*p.parents} & {*path.parents}))
            split = "val" if number > 0.9 * len(paths) else "train"
            country = path.stem.rpartition("_")[0] or "unknown"  # as in United_States_000123
            examples.append(Example(nearest, _boxes(_voc_labels(path)), split, country))
    return examples


def _voc_labels(path: Path) -> list[list[float]]:
    try:
        objects = ElementTree.parse(path).findall("object")
    except ElementTree.ParseError as error:
        raise BadInput(f"{path}: not XML ({error})") from None
    return [
        label
        for one in objects
        for label in _label(
            path, one.findtext("name", ""), [one.findtext(f"bndbox/{c}", "") for c in CORNERS]
        )
    ]


def _label(source: Path, name: str, corners: list[str]) -> list[list[float]]:
    """One label, or none: RDD has other classes too (manholes, worn paint), and empty boxes."""
    spelled = name.strip().lower().replace(" ", "_")
    kind = TYPE_ALIASES.get(spelled, spelled)
    if kind not in CLASSES:
        return []
    try:
        left, top, right, bottom = (n for n in map(parse_number, corners) if n is not None)
    except BadInput, ValueError:
        raise BadInput(f"{source}: a box's corners are not four numbers: {corners}") from None
    return [[left, top, right, bottom, CLASSES.index(kind)]] * (left < right and top < bottom)


def _with_views(examples: list[Example]) -> list[Example]:
    """A set with no crack in it is taken to leave its cracks unlabelled."""
    if not any((example.boxes[:, 4] != POTHOLE).any() for example in examples):
        return [replace(one, view="hand-held", cracks_labelled=False) for one in examples]
    # RDD's Chinese pictures look down on the road, from a motorbike or a drone.
    return [
        replace(one, view="downward") if one.country.startswith("China") else one
        for one in examples
    ]


def _boxes(labels: list[list[float]]) -> Pixels:
    return np.array(labels, float).reshape(-1, 5)


@lru_cache(PICTURES_IN_MEMORY)
def _decode(path: Path) -> tuple[Pixels, float]:
    picture = read_picture(path)
    width, height = picture.size
    shrunk = min(1.0, math.sqrt(ROWS * COLUMNS / (width * height)))
    return np.asarray(picture.image.resize((round(width * shrunk), round(height * shrunk)))), shrunk
