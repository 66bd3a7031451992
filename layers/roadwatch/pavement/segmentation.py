"""Runs the pavement network, and turns its chances into masks."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from roadwatch.errors import BadInput
from roadwatch.models import model_path, model_version, open_model
from roadwatch.pavement.classes import SURFACES, Surface
from roadwatch.pavement.regions import Mask, grown, label_regions

MODEL = "pavement.onnx"
INPUT_PIXELS = 352 * 288  # pictures are scaled to about this area, in their own proportions
LEAST_SIDE_PX = 288  # decoding a picture larger than this gains nothing
LONGEST_INPUT_PX = 1024
LEAST_WAY_SHARE = 0.03  # of the picture; with less there is nothing to travel on or to grade
LEAST_REGION_SHARE = 0.15  # of the largest region: keeps both sides of someone standing ahead
# Of 255: the darkest that the graph can lift to the light it was trained in. Below that, the
# network takes a sensor's noise for flawless asphalt.
LEAST_LIGHT = 20
# Of 255, across the picture: half that of the flattest real frames. Fog or a covered lens has less.
LEAST_CONTRAST = 16

Chances = NDArray[np.float32]


@dataclass(frozen=True)
class Segmentation:
    """Chances on a grid that spans the picture, with a cell to 4 x 4 pixels of the input."""

    way: Chances  # rows, columns
    surfaces: Chances  # SURFACES, rows, columns
    damage: Chances  # DAMAGES, rows, columns
    featureless: bool = False  # a smooth close-up, or else a blinded camera

    @cached_property
    def on_way(self) -> Mask:
        return self.way > 0.5

    def main_surface(self) -> tuple[Surface, float] | None:
        """The surface with most of the way, and its mean chance. None without pavement."""
        if not self.on_way.any():
            return None
        shares = self.surfaces[:, self.on_way].mean(1)
        return SURFACES[int(shares.argmax())], float(shares.max())

    def way_mask(self, size: tuple[int, int]) -> Mask:
        """At any (width, height). Chances are enlarged first, so that edges come out smooth."""
        return _enlarged(self.way, size) > 127

    def class_mask(self, size: tuple[int, int]) -> NDArray[np.uint8]:
        """0 off the pavement; 1 to 4 for SURFACES; 5 to 7 for a crack, a patch and a pothole."""
        # Classes are chosen at the input's size at most, or a large photo would need gigabytes.
        working = min(size, (4 * self.way.shape[1], 4 * self.way.shape[0]))
        surface, damage = (_likeliest(chances, working) for chances in (self.surfaces, self.damage))
        classes = Image.fromarray(np.where(damage > 0, len(SURFACES) + damage, 1 + surface))
        return np.asarray(classes.resize(size, Image.Resampling.NEAREST)) * self.way_mask(size)


class Segmenter:
    def __init__(self, model: Path | None = None, threads: int = 0) -> None:
        self._path = model or model_path(MODEL)
        self._session = open_model(self._path, threads)
        if "surfaces" not in self._session.get_modelmeta().custom_metadata_map:
            raise BadInput(f"{self._path} is not a pavement model")

    @property
    def version(self) -> str:
        return model_version(self._path)

    def __call__(self, image: Image.Image) -> Segmentation:
        scaled = image.resize(input_size(image.size), Image.Resampling.BILINEAR, reducing_gap=2)
        way, surfaces, damage = self._session.run(None, {"image": np.asarray(scaled)})
        grey = np.asarray(scaled.convert("L").resize(way.shape[::-1], Image.Resampling.BOX))
        featureless = bool(np.ptp(np.percentile(grey, [1, 99])) < LEAST_CONTRAST)
        return Segmentation(_if_lit(_without_specks(way), grey), surfaces, damage, featureless)


def input_size(size: tuple[int, int]) -> tuple[int, int]:
    scale = (INPUT_PIXELS / (size[0] * size[1])) ** 0.5
    width, height = (min(max(32 * round(side * scale / 32), 64), LONGEST_INPUT_PX) for side in size)
    return width, height


def _without_specks(way: Chances) -> Chances:
    regions = label_regions(way > 0.5)
    areas = np.bincount(regions.ravel())
    areas[0] = 0
    if areas.max() < LEAST_WAY_SHARE * way.size:
        return np.zeros_like(way)
    return way * grown((areas >= LEAST_REGION_SHARE * areas.max())[regions])


def _if_lit(way: Chances, grey: NDArray[np.uint8]) -> Chances:
    """A tenth of the way in the light is enough, as under headlamps."""
    lit = grey[way > 0.5] >= LEAST_LIGHT
    return way if 10 * lit.sum() >= lit.size else np.zeros_like(way)


def _enlarged(chances: Chances, size: tuple[int, int]) -> NDArray[np.uint8]:
    levels = Image.fromarray((255 * chances + 0.5).astype(np.uint8))
    return np.asarray(levels.resize(size, Image.Resampling.BILINEAR))


def _likeliest(chances: Chances, size: tuple[int, int]) -> NDArray[np.uint8]:
    winners: NDArray[np.intp] = np.dstack([_enlarged(one, size) for one in chances]).argmax(2)
    return winners.astype(np.uint8)
