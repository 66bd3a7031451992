"""The first paper's straight line from jolt to depth, kept only where it earns its place."""

import math
from collections.abc import Sequence
from statistics import fmean, linear_regression, median, stdev

from pydantic import BaseModel, Field

LEAST_SITES = 8
STANDARD_ERRORS = 1.65  # by which the line must win; chance does that about one time in twenty
REACH = 1.25  # how far outside the measured jolts the line is believed


class DepthLine(BaseModel):
    base_cm: float
    cm_per_mps2: float
    error_cm: float = Field(description="Mean absolute error on sites left out of the fit")
    least_mps2: float
    most_mps2: float


class DepthFit(BaseModel):
    sites: int = Field(description="Those with both a measured depth and a jolt")
    line_error_cm: float | None = None
    constant_error_cm: float | None = None
    line: DepthLine | None = Field(None, description="Null while depths are not estimated")
    verdict: str


def fit_depth_line(jolts_mps2: Sequence[float], depths_cm: Sequence[float]) -> DepthFit:
    """Each site is predicted by the line through the others, and by the median depth."""
    count = len(jolts_mps2)
    if count < LEAST_SITES or len(set(jolts_mps2)) < 3:
        verdict = f"measure {LEAST_SITES} or more potholes with different jolts; there are {count}"
        return DepthFit(sites=count, verdict=verdict)
    slope, base = linear_regression(jolts_mps2, depths_cm)
    mean_mps2, usual_cm = fmean(jolts_mps2), median(depths_cm)
    spread = sum((jolt - mean_mps2) ** 2 for jolt in jolts_mps2)
    # A point's error when left out is its residual over one less its leverage.
    by_line = [
        abs(depth - base - slope * jolt) / (1 - 1 / count - (jolt - mean_mps2) ** 2 / spread)
        for jolt, depth in zip(jolts_mps2, depths_cm, strict=True)
    ]
    by_constant = [abs(depth - usual_cm) for depth in depths_cm]
    gains = [constant - line for constant, line in zip(by_constant, by_line, strict=True)]
    fit = DepthFit(
        sites=count,
        line_error_cm=round(fmean(by_line), 2),
        constant_error_cm=round(fmean(by_constant), 2),
        verdict="the line does not clearly beat a constant: depths stay unknown",
    )
    if slope > 0 and fmean(gains) > STANDARD_ERRORS * stdev(gains) / math.sqrt(count):
        fit.verdict = "the line beats a constant on held-out sites: depths are estimated"
        fit.line = DepthLine(
            base_cm=base,
            cm_per_mps2=slope,
            error_cm=max(round(fmean(by_line), 1), 0.1),
            least_mps2=max(min(jolts_mps2) / REACH, -base / slope),
            most_mps2=max(jolts_mps2) * REACH,
        )
    return fit
