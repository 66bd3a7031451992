"""Grades a pavement: by a rule on its damage, or by a classifier trained on a user's own grades."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from roadwatch.errors import BadInput
from roadwatch.models import open_model
from roadwatch.pavement.classes import GRADES, Damage, Grade
from roadwatch.pavement.segmentation import Segmentation

# What a share of the visible way costs. The order is that of ASTM D6433's deduct values, where a
# pothole outweighs cracking and cracking a sound patch; the numbers are our own.
WEIGHTS: dict[Damage, float] = {"crack": 1.0, "patch": 0.5, "pothole": 10.0}
UNPAVED_COST = 0.08  # loose ground is at best moderate, as in StreetSurfaceVis
HALVING_COST = 0.1  # so good ends at a cost of 0.05, and bad begins at 0.2
# How sure the network must be that a cell is damaged. The middle one gives the grade.
DEMANDS = np.linspace(0.1, 0.9, 9)

CLASSIFIER = "condition.onnx"
CLASSIFIER_SIDE_PX = 200


@dataclass(frozen=True)
class Condition:
    grade: Grade
    score: float  # 1 is flawless; good is above 2/3 and bad below 1/3
    confidence: float


def damage_shares(segmentation: Segmentation) -> dict[Damage, float]:
    """How much of the visible way each kind of damage covers."""
    shares = _shares(segmentation, np.array([0.5]))[0]
    return dict(zip(WEIGHTS, shares.tolist(), strict=True))


def grade_by_damage(segmentation: Segmentation) -> Condition:
    """The confidence is how often the grade holds as the network is believed more or less."""
    costs = _shares(segmentation, DEMANDS) @ np.array(list(WEIGHTS.values()))
    surface = segmentation.main_surface()
    if surface and surface[0] == "unpaved":
        costs += UNPAVED_COST
    scores = 1 / (1 + costs / HALVING_COST)
    grades = [GRADES[int(score < 2 / 3) + int(score < 1 / 3)] for score in scores]
    middle = len(DEMANDS) // 2
    agreeing = grades.count(grades[middle])
    return Condition(grades[middle], float(scores[middle]), (agreeing + 1) / (len(grades) + 2))


def _shares(segmentation: Segmentation, demands: NDArray[np.floating]) -> NDArray[np.float64]:
    chances = segmentation.damage[:, segmentation.on_way]
    kinds = chances[1:].argmax(0)
    damaged = 1 - chances[0]
    counts = [np.bincount(kinds[damaged > demand], minlength=len(WEIGHTS)) for demand in demands]
    return np.array(counts, float) / max(len(kinds), 1)


class ConditionClassifier:
    """The paper's eight-layer network, as `python -m training.pavement condition` exports it."""

    def __init__(self, model: Path, threads: int = 0) -> None:
        self._session = open_model(model, threads)
        if [given.name for given in self._session.get_inputs()] != ["pavement"]:
            raise BadInput(f"{model} is not a condition classifier")

    def __call__(self, image: Image.Image, segmentation: Segmentation) -> Condition:
        (chances,) = self._session.run(None, {"pavement": pavement_only(image, segmentation)})
        good, moderate, _ = chances.tolist()
        return Condition(GRADES[chances.argmax()], good + moderate / 2, float(chances.max()))


def pavement_only(image: Image.Image, segmentation: Segmentation) -> NDArray[np.uint8]:
    """The classifier's input: the box round the way, with everything else in it black."""
    mask = Image.fromarray(segmentation.way_mask(image.size))
    blacked = Image.composite(image, Image.new("RGB", image.size), mask).crop(mask.getbbox())
    return np.asarray(blacked.resize((CLASSIFIER_SIDE_PX,) * 2, Image.Resampling.BILINEAR))
