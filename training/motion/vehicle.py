"""Simulated vehicles, from a small car to a light truck, and what a phone in one feels."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft, ndimage

from roadwatch.motion.recording import GRAVITY_MPS2, Singles
from roadwatch.motion.track import Floats

HZ = 200
SAMPLES = 12_288  # about a minute
FREQUENCY_HZ = fft.rfftfreq(SAMPLES, 1 / HZ)
# The corners are front left, front right, rear left and rear right.
FRONT, LEFT = np.array([1, 1, -1, -1]), np.array([1, -1, 1, -1])
ACROSS = [1, 0, 3, 2]


class Trip(NamedTuple):
    tracks_m: Floats  # [2, SAMPLES]: the road's height under the left and the right front wheel
    speed_mps: float
    wheelbase_m: float

    def under_each_wheel(self) -> Floats:
        lag = round(self.wheelbase_m / self.speed_mps * HZ)
        return np.vstack([self.tracks_m, np.roll(self.tracks_m, lag, 1)])


def spread(random: Generator, least: float, most: float) -> float:
    """Evenly on a logarithmic scale."""
    return float(np.exp(random.uniform(np.log(least), np.log(most))))


def feel(trips: Sequence[Trip], random: Generator) -> Iterator[Floats]:
    """Sideways, forward and vertical acceleration on each trip, in a vehicle of its own."""
    roads_m = np.array([trip.under_each_wheel() for trip in trips], np.float32)
    for trip, road_m, body, load in zip(trips, roads_m, *_suspension(roads_m, random), strict=True):
        # A wheel that climbs an edge is also pushed back, in step with the slope.
        drag = load * np.gradient(road_m, axis=1) * HZ / trip.speed_mps
        yield _at_the_phone(body, drag, random)


def _suspension(roads_m: Singles, random: Generator) -> tuple[Singles, Singles]:
    """The body's acceleration and the tyre's load, as [vehicles, corners, time].

    Four quarter-cars carry a body that heaves, pitches and rolls. A wheel can leave the road or
    meet its stop, and a damper resists more on the way out, so this is stepped through time, all
    vehicles at once. Forces are for a unit of sprung mass.
    """
    count = len(roads_m)

    def each(least: float, most: float, axles: int = 1) -> Singles:
        return random.uniform(least, most, (axles, count)).repeat(4 // axles, 0).astype(np.float32)

    bounce = 2 * np.pi * each(1.1, 1.75) * np.where(FRONT[:, None] > 0, 1, each(0.95, 1.45))
    spring, wheel, travel_m = bounce**2, each(0.09, 0.18), each(0.05, 0.11)
    roll_bar, tyre = spring * each(0, 0.5, 2), wheel * (2 * np.pi * each(9, 14, 2)) ** 2
    damper, rebound, blow_off = 2 * each(0.18, 0.5) * bounce, each(0, 0.5), each(0, 1.2)
    weight = GRAVITY_MPS2 * (1 + wheel)
    pitch = np.outer(FRONT, FRONT)[:, :, None] * each(0.8, 1.2)[0]
    roll = np.outer(LEFT, LEFT)[:, :, None] * each(1.2, 2.2)[0]
    coupling = ((1 + pitch + roll) / 4).astype(np.float32)

    heights_m = np.ascontiguousarray(roads_m.T)
    body, load = np.empty_like(heights_m), np.empty_like(heights_m)
    body_m, wheel_m = heights_m[0].copy(), heights_m[0].copy()
    body_mps, wheel_mps = np.zeros_like(body_m), np.zeros_like(body_m)
    for step, road_m in enumerate(heights_m):
        squeeze_m, closing_mps = wheel_m - body_m, wheel_mps - body_mps
        pace = np.abs(closing_mps)
        strut = (
            spring * (squeeze_m + 5 * (squeeze_m - squeeze_m.clip(-travel_m, travel_m)))
            + roll_bar * (squeeze_m - squeeze_m[ACROSS])
            + damper * (closing_mps - rebound * pace) / np.sqrt(1 + blow_off * pace)
        )
        body[step] = (coupling * strut).sum(1)
        load[step] = np.maximum(tyre * (road_m - wheel_m), -weight)
        body_mps += body[step] / HZ
        wheel_mps += (load[step] - strut) / wheel / HZ
        body_m += body_mps / HZ
        wheel_m += wheel_mps / HZ
    return np.ascontiguousarray(body.T), np.ascontiguousarray((load + weight).T)


def _at_the_phone(body: Singles, drag: Floats, random: Generator) -> Floats:
    """Somewhere in the cabin, in a holder or on a soft seat, with the trim rattling."""

    def resonance(least_hz: float, most_hz: float, damping: float, most: float) -> NDArray[Any]:
        ratio = FREQUENCY_HZ / spread(random, least_hz, most_hz)
        return 1 / (1 - ratio**2 + 2j * random.uniform(damping, most) * ratio)

    front, left = random.uniform(0.4, 0.85), random.uniform(0.25, 0.75)
    place = np.outer([front, 1 - front], [left, 1 - left]).ravel()
    levers = [random.uniform(0.2, 0.9) * LEFT / 4, -random.uniform(0.1, 0.55) * FRONT / 4, place]
    spectrum = fft.rfft(np.array(levers) @ body)
    pushes = fft.rfft(np.array([random.uniform(-0.5, 0.5) * LEFT, -np.ones(4)]) @ drag / 4)
    spectrum[:2] += pushes * resonance(6, 14, 0.1, 0.4) * spread(random, 0.5, 2)
    upward = resonance(9, 45, 0.12, 0.6) if random.random() < 0.8 else resonance(4, 9, 0.3, 0.6)
    spectrum *= [resonance(4, 30, 0.15, 0.6), resonance(7, 45, 0.12, 0.6), upward]
    accel: Floats = (np.eye(3) + random.normal(0, 0.1, (3, 3))) @ fft.irfft(spectrum)

    sharpness = ndimage.uniform_filter1d(np.abs(np.gradient(accel[2])), 40, origin=15)
    accel += spread(random, 0.2, 2) * sharpness * random.standard_normal(accel.shape)
    shudder = fft.rfft(random.standard_normal((2, SAMPLES)))
    shudder *= [resonance(2, 10, 0.15, 0.5), resonance(5, 14, 0.15, 0.5)]
    accel[:2] += fft.irfft(shudder) * np.median(np.abs(accel[2])) * spread(random, 0.5, 2.5)
    return accel
