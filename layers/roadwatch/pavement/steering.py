"""The paper's beta left and beta right: where the wheels on each side must head."""

import math
from typing import NamedTuple

import numpy as np

from roadwatch.pavement.camera import Camera
from roadwatch.pavement.regions import Mask
from roadwatch.pavement.width import Span

FAR_END_SHARE = 0.2  # of the rows that show the way
SMOOTHING_S = 0.3  # long beside a chassis's shaking, short beside a bend at walking pace


class Steering(NamedTuple):
    """Degrees from straight ahead, positive to the right."""

    left_deg: float
    right_deg: float

    @property
    def demand_deg(self) -> float:
        return max(abs(self.left_deg), abs(self.right_deg))


def steering_for(way: Mask, camera: Camera, span: Span) -> Steering:
    """Each side follows its own edge. Without one, it heads for the far end of the way."""
    rows = np.flatnonzero(way.any(1))
    far = rows[: math.ceil(FAR_END_SHARE * len(rows))]
    ray = camera.rays(far.mean(), np.nonzero(way[far])[1].mean(), way.shape)
    bearing_deg = math.degrees(math.atan(ray[0]))
    return Steering(
        *(edge.heading_deg if edge else bearing_deg for edge in (span.left, span.right))
    )


class SteeringFilter:
    """A first-order low-pass filter, in time, so that it acts alike at any frame rate."""

    def __init__(self) -> None:
        self._last: tuple[float, Steering] | None = None

    def __call__(self, steering: Steering, time_s: float) -> Steering:
        # Time that does not move on is the start of another video.
        if self._last and time_s > self._last[0]:
            kept = math.exp((self._last[0] - time_s) / SMOOTHING_S)
            pairs = zip(self._last[1], steering, strict=True)
            steering = Steering(*(kept * old + (1 - kept) * new for old, new in pairs))
        self._last = (time_s, steering)
        return steering
