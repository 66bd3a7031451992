"""The plane of the pavement, as the camera sees it."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from roadwatch.pavement.camera import Camera, Floats
from roadwatch.pavement.regions import Mask

LEAST_POINTS = 50
MOST_POINTS = 1000
TRIES = 48  # with half the points off the plane, one triple is on it 998 times in 1,000
MOST_ROUGHNESS = 0.05  # of the camera's height: scatter beyond that is not a pavement
BELIEVABLE_HEIGHT_M = (0.05, 50.0)


class NotMeasurable(Exception):
    """This frame does not show enough. The message is the reason that users are given."""


@dataclass(frozen=True)
class Ground:
    """A plane is linear in inverse depth: 1 / z = `slope` . ray.

    A stereo camera's noise is even in inverse depth too, so one `noise` serves near and far.
    """

    slope: Floats
    noise: float = 0.0  # 1 / m, as a standard deviation

    @classmethod
    def under(cls, height_m: float, pitch_deg: float) -> Self:
        pitch = math.radians(pitch_deg)
        return cls(np.array([0, math.cos(pitch), math.sin(pitch)]) / height_m)

    @property
    def height_m(self) -> float:
        return 1 / float(np.linalg.norm(self.slope))

    def below_m(self, rays: Floats, depth_m: Floats) -> Floats:
        """How far each point lies under the plane; negative for what stands on it."""
        below: Floats = self.height_m * (depth_m * (rays @ self.slope) - 1)
        return below

    def plan(self, points: Floats) -> Floats:
        """(N, 3) camera coordinates as metres to the right of, and ahead of, the camera's foot."""
        down = self.slope * self.height_m
        right = np.array([1.0, 0, 0]) - down[0] * down
        right /= np.linalg.norm(right)
        return points @ np.stack([right, np.cross(right, down)], 1)

    def meet(self, rays: Floats) -> Floats:
        """Where rays below the horizon meet the plane, in plan."""
        return self.plan(rays / (rays @ self.slope)[..., None])


def sampled(mask: Mask, shape: tuple[int, ...]) -> Mask:
    """The mask on another grid over the same view."""
    return mask.take(spread(mask.shape[1], shape[1]), 1)[spread(mask.shape[0], shape[0])]


def spread(length: int, count: int) -> NDArray[np.intp]:
    """Which of `length` pixels lies under the centre of each of `count`."""
    return ((np.arange(count) + 0.5) * length / count).astype(np.intp)


def ground_from_depth(depth_m: Floats, camera: Camera, way: Mask) -> Ground:
    """Fits the plane to the depth under the mask. Unknown depth is NaN."""
    known = np.flatnonzero(sampled(way, depth_m.shape) & (depth_m > 0))
    chosen = known[spread(len(known), min(len(known), MOST_POINTS))]
    rows, columns = np.divmod(chosen, depth_m.shape[1])
    depths = depth_m[rows, columns]
    ground = fit_ground(camera.rays(rows, columns, depth_m.shape), depths)
    if ground.noise * np.median(depths) > MOST_ROUGHNESS:
        raise NotMeasurable("the depth image does not show flat ground under the pavement")
    if not BELIEVABLE_HEIGHT_M[0] <= ground.height_m <= BELIEVABLE_HEIGHT_M[1]:
        raise NotMeasurable(
            f"the depth image puts the camera {ground.height_m:.3g} m up: check its units"
        )
    return ground


def fit_ground(rays: Floats, depth_m: Floats) -> Ground:
    """Least median of squares, then least squares on what agrees: up to half may be outliers."""
    if len(rays) < LEAST_POINTS:
        raise NotMeasurable("the depth image has too few points on the pavement")
    chosen = spread(len(rays), min(len(rays), MOST_POINTS))
    rays, nearness = rays[chosen], 1 / depth_m[chosen].astype(float)
    triples = np.random.default_rng(0).integers(len(rays), size=(TRIES, 3))
    triples = triples[np.abs(np.linalg.det(rays[triples])) > 1e-9]
    if not len(triples):
        raise NotMeasurable("the depth image's points on the pavement lie in one line")
    slopes = np.linalg.solve(rays[triples], nearness[triples][..., None])[..., 0]
    middle = len(rays) // 2
    misses = np.partition(np.abs(slopes @ rays.T - nearness), middle)[:, middle]
    slope, noise = slopes[misses.argmin()], 1.4826 * misses.min()
    for _ in range(2):
        agreeing = np.abs(rays @ slope - nearness) <= 2.5 * noise + 1e-9
        slope = np.linalg.lstsq(rays[agreeing], nearness[agreeing])[0]
        noise = 1.4826 * np.partition(np.abs(rays @ slope - nearness), middle)[middle]
    return Ground(slope, float(noise))
