"""The paper's Mamdani controller: from condition and steering to a share of full speed."""

import math
from typing import Annotated, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict, Field

Speed = Literal["slow", "medium", "fast"]
SPEEDS: tuple[Speed, ...] = ("slow", "medium", "fast")
STEPS = 100  # of each input, in the table that calls read
OUTPUT = np.linspace(0, 1, 101)


class Gaussian(NamedTuple):
    centre: Annotated[float, Field(allow_inf_nan=False, ge=0, le=90)]
    sigma: Annotated[float, Field(allow_inf_nan=False, ge=0.001)]


Sets = tuple[Gaussian, Gaussian, Gaussian]
Row = tuple[Speed, Speed, Speed]


class SpeedRules(BaseModel):
    """The sets and rules. By default, sets cross about where one grade gives way to the next."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    # Bad, moderate and good, on the condition's score.
    condition: Sets = (Gaussian(0, 0.25), Gaussian(0.55, 0.1), Gaussian(1, 0.2))
    # Small, moderate and large, in degrees. More steering than the largest centre counts as that.
    steering_deg: Sets = (Gaussian(0, 9), Gaussian(18, 5), Gaussian(45, 12))
    # Slow, medium and fast, from 0 to 1.
    speed: Sets = (Gaussian(0, 0.2), Gaussian(0.5, 0.2), Gaussian(1, 0.2))
    # A row for each condition and a column for each steering, in the orders above.
    rules: tuple[Row, Row, Row] = (
        ("slow", "slow", "slow"),
        ("medium", "medium", "slow"),
        ("fast", "medium", "slow"),
    )


def raw_speed(rules: SpeedRules, score: ArrayLike, steering_deg: ArrayLike) -> NDArray[np.float64]:
    """Minimum for "and" and implication, maximum to aggregate, then the centroid."""
    conditions = _memberships(rules.condition, score)
    steerings = _memberships(rules.steering_deg, steering_deg)
    strengths = dict.fromkeys(SPEEDS, np.zeros(()))
    for condition, row in zip(conditions, rules.rules, strict=True):
        for steering, speed in zip(steerings, row, strict=True):
            strengths[speed] = np.maximum(strengths[speed], np.minimum(condition, steering))
    shape = np.zeros(())
    for strength, curve in zip(strengths.values(), _memberships(rules.speed, OUTPUT), strict=True):
        shape = np.maximum(shape, np.minimum(strength[..., None], curve))
    shape[..., [0, -1]] /= 2  # the trapezoid rule
    # Where narrow sets leave a gap and no rule fires, the speed is 0.
    return np.asarray(shape @ OUTPUT / np.maximum(shape.sum(-1), 1e-300))


def _memberships(sets: Sets, values: ArrayLike) -> list[NDArray[np.float64]]:
    return [np.exp(-(((np.asarray(values) - centre) / sigma) ** 2) / 2) for centre, sigma in sets]


class SpeedController:
    """The raw surface ripples and never reaches 1. This is its monotone lower envelope, rescaled.

    Each input is rounded towards worse on to a table, so that worse input never raises the speed.
    """

    def __init__(self, rules: SpeedRules | None = None) -> None:
        rules = rules or SpeedRules()
        self._most_deg = max(1.0, *(centre for centre, _ in rules.steering_deg))
        best_first = (
            np.linspace(1, 0, STEPS + 1)[:, None],
            np.linspace(0, self._most_deg, STEPS + 1),
        )
        raw = raw_speed(rules, *best_first)
        envelope = np.minimum.accumulate(np.minimum.accumulate(raw, 0), 1)
        self._table: list[list[float]] = (envelope / max(envelope[0, 0], 1e-300)).tolist()
        self.least = self._table[-1][-1]

    def __call__(self, score: float | None, steering_deg: float | None) -> float:
        """`score` is the condition's, 1 at best. Steering to either side counts alike."""
        if score is None or steering_deg is None or not math.isfinite(score + steering_deg):
            return self.least
        wear = 1 - min(max(score, 0.0), 1.0)
        turn = min(abs(steering_deg) / self._most_deg, 1.0)
        return self._table[math.ceil(wear * STEPS)][math.ceil(turn * STEPS)]
