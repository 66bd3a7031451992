"""The pavement's two edges on the ground, and the distance between them.

The paper takes the depth at the outermost pixels, which is just where a depth camera fails. Here
those pixels are cast on to the fitted plane instead, and a line is fitted through each side.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from roadwatch.pavement.camera import Camera, Floats
from roadwatch.pavement.ground import Ground, spread
from roadwatch.pavement.regions import Mask

SIDES = {"left": -1, "right": 1}
BORDER_SHARE = 0.012  # an edge this near the side of the picture is the picture's, not the way's
FARTHEST_HEIGHTS = 25  # beyond, a tenth of a degree of pitch is 4% of the width
LEAST_ROWS = 8
STEEPEST = math.tan(math.radians(55))  # a boundary more across the view is a bonnet or a way's end
MOST_TAPER_DEG = 25.0
TOLERANCE_SHARE = 0.01  # of the distance: how far a point may lie from its edge's line
STANDING_SHARE = 0.12  # nearer than the ground behind it by this much, a thing hides the edge
CLEAR_OF_CAMERA = 0.08  # of its height; an upright thing's outline points at the camera's foot


@dataclass(frozen=True)
class Edge:
    """A line in plan: right_m = offset_m + drift * ahead_m."""

    offset_m: float
    drift: float

    @property
    def heading_deg(self) -> float:
        """Positive where the edge leads to the right."""
        return math.degrees(math.atan(self.drift))


@dataclass(frozen=True)
class Span:
    width_m: float | None
    reason: str | None = None  # why there is no width
    left: Edge | None = None
    right: Edge | None = None


def measure_span(way: Mask, camera: Camera, ground: Ground, depth_m: Floats | None = None) -> Span:
    """Measures the nearest stretch in which both edges are seen."""
    points = {
        side: _edge_points(way, sign, camera, ground, depth_m) for side, sign in SIDES.items()
    }
    seen = {side: plan for side, plan in points.items() if len(plan) >= LEAST_ROWS}
    if not seen:
        return Span(None, "both edges are out of view")
    near_m = max(float(np.sort(plan[:, 1])[2]) for plan in seen.values())
    far_m = near_m + max(near_m, 3 * ground.height_m)
    edges = {
        side: _fit_edge(plan[(plan[:, 1] >= near_m) & (plan[:, 1] <= far_m)], SIDES[side], ground)
        for side, plan in seen.items()
    }
    left, right = edges.get("left"), edges.get("right")
    if left is None or right is None:
        side = next((s for s in SIDES if s not in seen), "left" if left is None else "right")
        cause = "hidden or ragged" if side in seen else "out of view"
        return Span(None, f"the {side} edge is {cause}", left, right)
    # Rows crowd at the near end, so that is where the lines are best known.
    seen_to_m = min(float(plan[:, 1].max()) for plan in seen.values())
    ahead_m = near_m + (min(far_m, seen_to_m) - near_m) / 3
    across_m = right.offset_m - left.offset_m + (right.drift - left.drift) * ahead_m
    if across_m <= 0 or abs(right.heading_deg - left.heading_deg) > MOST_TAPER_DEG:
        return Span(None, "the edges are far from parallel, as at a junction", left, right)
    heading = math.radians(left.heading_deg + right.heading_deg) / 2
    return Span(float(across_m * math.cos(heading)), None, left, right)


def _edge_points(
    way: Mask, sign: int, camera: Camera, ground: Ground, depth_m: Floats | None
) -> Floats:
    """In plan, the outermost pixel of each row where that is a real edge of the way."""
    width = way.shape[1]
    rows = np.flatnonzero(way.any(1))
    margins = way[rows, ::-sign].argmax(1)
    columns = margins - 0.5 if sign < 0 else width - 0.5 - margins
    rays = camera.rays(rows, columns, way.shape)
    real = (margins > BORDER_SHARE * width) & (
        rays @ ground.slope > 1 / (FARTHEST_HEIGHTS * ground.height_m)
    )
    if depth_m is not None:
        # A few pixels on either side, since a mask and a depth image never agree to the pixel.
        about = columns[:, None] + sign * width * np.linspace(-0.005, 0.01, 4)
        depths = _depths_at(depth_m, way, rows[:, None], np.clip(about, 0, width - 1))
        hiding = depths * (rays @ ground.slope)[:, None] < 1 - STANDING_SHARE
        real &= hiding.sum(1) < 2
    plan = ground.meet(rays[real])
    if depth_m is not None:
        inside = np.clip(columns[real] - sign * 0.025 * width, 0, width - 1)
        levels = _depths_at(depth_m, way, rows[real], inside)
        levels = levels * (camera.rays(rows[real], inside, way.shape) @ ground.slope)
        levels = levels[np.abs(levels - 1) < STANDING_SHARE]
        if len(levels) >= LEAST_ROWS:  # with camber, an edge lies under the plane, and so further
            plan *= np.median(levels[len(levels) // 2 :])
    index = np.arange(len(plan))
    steps = np.abs(plan[np.maximum(index - 3, 0)] - plan[np.minimum(index + 3, len(plan) - 1)])
    along: Floats = plan[steps[:, 0] <= STEEPEST * steps[:, 1]]
    return along


def _depths_at(depth_m: Floats, way: Mask, rows: NDArray[np.intp], columns: Floats) -> Floats:
    """At pixels of the mask, whose resolution is not the depth image's."""
    across = ((columns + 0.5) * depth_m.shape[1] / way.shape[1]).astype(int)
    return depth_m[spread(len(depth_m), len(way))[rows], across]


def _fit_edge(plan: Floats, sign: int, ground: Ground) -> Edge | None:
    """The line that most points agree with and fewest lie beyond: obstacles only bite inwards."""
    if len(plan) < LEAST_ROWS:
        return None
    right, ahead = plan.T
    anchors = spread(len(plan), min(len(plan), 16))
    first, second = (anchors[pair] for pair in np.triu_indices(len(anchors), 1))
    drifts = (right[first] - right[second]) / (ahead[first] - ahead[second] + 1e-9)
    offsets = right[first] - drifts * ahead[first]
    beyond = sign * (right - offsets[:, None] - drifts[:, None] * ahead)
    tolerance = TOLERANCE_SHARE * (np.hypot(right, ahead) + 2 * ground.height_m)
    agreeing = np.abs(beyond) <= tolerance
    merit = np.clip(1 - (beyond / tolerance) ** 2, 0, 1).sum(1) - (beyond > tolerance).sum(1) / 2
    merit[np.abs(offsets) < CLEAR_OF_CAMERA * ground.height_m] = -np.inf
    best = agreeing[merit.argmax()]
    if best.sum() < max(LEAST_ROWS, 0.3 * len(plan)):
        return None
    drift, offset_m = np.polyfit(ahead[best], right[best], 1)
    if abs(offset_m) < CLEAR_OF_CAMERA * ground.height_m:
        return None
    return Edge(float(offset_m), float(drift))
