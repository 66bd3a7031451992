"""Reads labelled pictures: a folder with boxes.csv, or Pascal VOC XML from RDD or any tool."""

import math
import re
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
from roadwatch.shots import is_picture
from training.detector.labels import Drawn, as_boxes, placed, read_boxes
from training.detector.network import COLUMNS, POTHOLE, ROWS
from training.pictures.lighting import Pixels
from training.tables import SPLITS, read_rows

View = Literal["dashboard", "downward", "hand-held", "sound"]
CORNERS = ("xmin", "ymin", "xmax", "ymax")
SIDES = ("width", "height")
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
    files = _files(folder)
    sets = [_read_csv_set(path, files) for path in files if path.name.lower() == "boxes.csv"]
    sets = sets or [_read_voc_set(folder, files)]
    examples = [example for one in sets for example in _with_views(one)]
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
        Example(rtk_folder / row["file"], as_boxes([]), row["split"], "Brazil", "sound")
        for row in read_rows(rtk_folder / "index.csv", "file", "mask", "split")
        if not np.isin(np.asarray(Image.open(rtk_folder / row["mask"])), RTK_NOT_SOUND).any()
    ]


def _read_csv_set(table: Path, files: list[Path]) -> list[Example]:
    folder, in_any_case = table.parent, {str(path).casefold(): path for path in files}

    def find(path: Path) -> Path:
        return path if path.exists() else in_any_case.get(str(path).casefold(), path)

    index = find(folder / "index.csv")
    drawn: dict[str, list[Drawn]] = defaultdict(list)
    for row in read_rows(table, "image", "class", *CORNERS):
        drawn[row["image"].casefold()].append((row["class"], [row[side] for side in CORNERS]))
    rows = read_rows(index, "image", "split")
    if unlisted := drawn.keys() - {row["image"].casefold() for row in rows}:
        raise BadInput(f"{table}: {min(unlisted)} is not in {index.name}")
    examples = []
    for row in rows:
        path, source = find(folder / "images" / row["image"]), f"{table}: {row['image']}"
        if not (split := SPLITS.get(row["split"].lower())):
            raise BadInput(f"{index}: {row['image']}: {row['split']!r} is not train, val or test")
        boxes = placed(source, read_boxes(source, drawn[row["image"].casefold()]), path)
        examples.append(Example(path, boxes, split, row.get("country") or "unknown"))
    return examples


def _read_voc_set(folder: Path, files: list[Path]) -> list[Example]:
    pictures = defaultdict(list)
    for path in filter(is_picture, files):
        pictures[path.stem.casefold()].append(path)
    examples = []
    for path, split in _voc_splits(folder, files).items():
        if not (named := pictures[path.stem.casefold()]):
            raise BadInput(f"{path}: there is no picture of that name")
        nearest = max(named, key=lambda p: len({*p.parents} & {*path.parents}))
        country = re.match(r"(\D+)_\d{6}(?!\d)", path.stem)  # as in United_States_000123
        boxes = _voc_boxes(path, nearest)
        examples.append(Example(nearest, boxes, split, country[1] if country else "unknown"))
    return examples


def _voc_splits(folder: Path, files: list[Path]) -> dict[Path, str]:
    """By Roboflow's folders or CVAT's lists. Where those name no validation pictures, the last
    tenth of each folder is held out, so that neighbours stay together."""
    listed = {
        (path.parents[2], stem.strip()): path.stem
        for path in files
        if path.match("ImageSets/Main/*.txt")
        for stem in path.read_text("utf-8-sig", "replace").splitlines()
        if path.stem.lower() in SPLITS
    }
    stated: dict[Path, str | None] = {}
    by_folder = defaultdict(list)
    for path in (path for path in files if path.suffix.lower() == ".xml"):
        places = path.relative_to(folder).parts[-2::-1]
        names = [listed.get((path.parent.parent, path.stem), ""), *places, folder.name]
        stated[path] = next((SPLITS[n.lower()] for n in names if n.lower() in SPLITS), None)
        by_folder[path.parent].append(path)
    named = set(stated.values())
    splits = {}
    for paths in by_folder.values():
        for number, path in enumerate(paths, 1):
            if stated[path] == "test" and "train" in named:  # or else it is just a folder's name
                splits[path] = "test"
            elif "val" in named:
                splits[path] = "val" if stated[path] == "val" else "train"
            else:
                splits[path] = "val" if number > 0.9 * len(paths) else "train"
    return splits


def _voc_boxes(path: Path, picture: Path) -> Pixels:
    try:
        root = ElementTree.parse(path)
        width, height = (parse_number(root.findtext(f"size/{side}", "")) for side in SIDES)
    except (ElementTree.ParseError, BadInput) as error:
        raise BadInput(f"{path}: not Pascal VOC XML ({error})") from None
    drawn = [
        (one.findtext("name", ""), [one.findtext(f"bndbox/{side}", "") for side in CORNERS])
        for one in root.findall("object")
    ]
    drawn_on = (width, height) if width and height else None
    return placed(str(path), read_boxes(str(path), drawn), picture, drawn_on)


def _files(folder: Path) -> list[Path]:
    """Without hidden ones, such as the ._NAME.xml that macOS puts in a zip."""
    return sorted(
        path
        for path in folder.rglob("*")
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def _with_views(examples: list[Example]) -> list[Example]:
    """A set with no crack in it is taken to leave its cracks unlabelled."""
    if not any((example.boxes[:, 4] != POTHOLE).any() for example in examples):
        return [replace(one, view="hand-held", cracks_labelled=False) for one in examples]
    # RDD's Chinese pictures look down on the road, from a motorbike or a drone.
    return [
        replace(one, view="downward") if one.country.startswith("China") else one
        for one in examples
    ]


@lru_cache(PICTURES_IN_MEMORY)
def _decode(path: Path) -> tuple[Pixels, float]:
    picture = read_picture(path)
    width, height = picture.size
    shrunk = min(1.0, math.sqrt(ROWS * COLUMNS / (width * height)))
    return np.asarray(picture.image.resize((round(width * shrunk), round(height * shrunk)))), shrunk
