"""Simulated drives: four quarter-cars under one body, over random roads, holes and bumps."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft, ndimage

from roadwatch.motion.recording import GRAVITY_MPS2, Recording, Samples
from roadwatch.motion.track import Floats, Track
from training.motion.drives import Drive, Label, Mark

HZ = 200
SAMPLES = 12_288  # about a minute
TIME_S = np.arange(SAMPLES) / HZ
FREQUENCY_HZ = fft.rfftfreq(SAMPLES, 1 / HZ)
_S = 2j * np.pi * FREQUENCY_HZ
STEP_M = 0.02
Spectrum = NDArray[Any]


def spread(random: Generator, least: float, most: float) -> float:
    """Evenly on a logarithmic scale."""
    return float(np.exp(random.uniform(np.log(least), np.log(most))))


@dataclass(frozen=True)
class Vehicle:
    """From a small car to a light truck, with a phone somewhere in it."""

    wheelbase_m: float
    axles: tuple[Spectrum, Spectrum]  # body acceleration for a unit of road height
    seat: tuple[float, float]  # the phone's place: share of the front axle, and of the left side
    lever: tuple[float, float]  # how much of the pitch and of the roll it feels sideways
    mount: Spectrum  # [3, frequencies]

    @classmethod
    def random(cls, random: Generator) -> Self:
        def resonance() -> Spectrum:
            natural, damping = 2 * np.pi * spread(random, 9, 45), random.uniform(0.12, 0.6)
            return np.asarray(natural**2 / (_S**2 + 2 * damping * natural * _S + natural**2))

        def axle() -> Spectrum:
            bounce, hop = 2 * np.pi * spread(random, 1.1, 2.3), 2 * np.pi * random.uniform(9, 14)
            wheel = random.uniform(0.09, 0.18)  # as all else, for a unit of sprung mass
            strut = bounce**2 + 2 * random.uniform(0.18, 0.45) * bounce * _S
            tyre = wheel * hop**2
            below = (_S**2 + strut) * (wheel * _S**2 + strut + tyre) - strut**2
            return np.asarray(_S**2 * strut * tyre / below)

        return cls(
            spread(random, 2.3, 3.8),
            (axle(), axle()),
            (random.uniform(0.35, 0.85), random.uniform(0.25, 0.75)),
            (random.uniform(0.08, 0.35), random.uniform(0.12, 0.55)),
            np.array([resonance(), resonance(), resonance()]),
        )

    def feel(self, tracks_m: Floats, speed_mps: float, random: Generator) -> Floats:
        """Sideways, forward and vertical acceleration over the left and right wheel tracks."""
        road = fft.rfft(tracks_m)
        lag = np.exp(-_S * self.wheelbase_m / speed_mps)
        front, rear = road * self.axles[0], road * self.axles[1] * lag
        sides = self.seat[0] * front + (1 - self.seat[0]) * rear
        vertical = self.seat[1] * sides[0] + (1 - self.seat[1]) * sides[1]
        sideways = self.lever[1] * (sides[0] - sides[1])
        # A wheel that climbs an edge is also pushed back, in step with the slope.
        drag = road.sum(0) * _S / speed_mps * (1 + lag) / (1 + _S / 60) ** 2
        forward = self.lever[0] * (front - rear).mean(0) - random.uniform(1, 6) * drag
        return np.asarray(fft.irfft(np.array([sideways, forward, vertical]) * self.mount))


def rough_tracks(random: Generator, speed_mps: float, density_m3: float) -> Floats:
    """Two wheel tracks as ISO 8608 has them, alike in their long waves. Class A is 16e-6."""
    cycles_per_m = np.maximum(FREQUENCY_HZ / speed_mps, 0.02)
    density = density_m3 * (cycles_per_m / 0.1) ** -random.uniform(1.9, 2.5) / speed_mps
    tyre_patch = np.sinc(cycles_per_m * 0.2)
    shared, left, right = fft.rfft(random.standard_normal((3, SAMPLES)))
    alike = 1 / (1 + (cycles_per_m / 0.2) ** 2)
    mixed = np.sqrt(alike) * shared + np.sqrt(1 - alike) * np.array([left, right])
    return np.asarray(fft.irfft(mixed * np.sqrt(density * HZ / 2) * tyre_patch))


def obstacle(random: Generator, speed_mps: float) -> tuple[Label, Floats]:
    """The path of the left and right wheel over one pothole or bump, every STEP_M."""
    kind = random.choice(["hole", "hump", "strip"], p=[0.5, 0.3, 0.2] if speed_mps < 13 else
                         [0.8, 0.05, 0.15])  # fmt: skip
    if kind == "hole":
        along = np.linspace(0, 1, round(spread(random, 0.35, 3) / STEP_M))
        floor = 1 + 0.3 * np.interp(along, np.linspace(0, 1, 7), random.normal(size=7))
        wall = np.abs(np.sin(np.pi * along)) ** spread(random, 0.15, 1.5)
        height = -spread(random, 0.03, 0.12) * wall * floor
        shares = random.permutation([1, 0 if random.random() < 0.7 else random.uniform(0, 0.8)])
    else:
        length_m, height_m = (
            (spread(random, 0.7, 4), spread(random, 0.04, 0.11))
            if kind == "hump"
            else (spread(random, 0.15, 0.5), spread(random, 0.015, 0.06))
        )
        along = np.linspace(0, 1, round(length_m / STEP_M))
        height = height_m * np.abs(np.sin(np.pi * along)) ** random.uniform(0.6, 2)
        if kind == "strip" and random.random() < 0.3:  # domes are often laid in two rows
            height = np.r_[height, np.zeros(random.integers(25)), height]
        shares = random.permutation([1, random.uniform(0.65, 1)])
    # A wheel cannot follow a dip tighter than itself, nor fall faster than its spring pushes it.
    radius_m = 0.3 + speed_mps**2 / random.uniform(80, 250)
    reach_m = np.arange(-25, 26) * STEP_M
    path = ndimage.grey_dilation(np.pad(height, 30), structure=-(reach_m**2) / (2 * radius_m))
    path = ndimage.uniform_filter1d(path, 7)
    return "pothole" if kind == "hole" else "bump", np.outer(shares, path)


def simulated_drive(random: Generator) -> Drive:
    vehicle, speed_mps = Vehicle.random(random), spread(random, 2, 28)
    patchiness = ndimage.gaussian_filter1d(
        random.normal(size=128), random.uniform(1, 6), mode="wrap"
    )
    patchiness *= random.uniform(0, 0.35) / patchiness.std()
    road = vehicle.feel(
        rough_tracks(random, speed_mps, spread(random, 6e-6, 1.8e-4)), speed_mps, random
    )
    road *= np.exp(np.interp(TIME_S, np.linspace(0, TIME_S[-1], 128), patchiness))

    tracks_m, marks, start_s = np.zeros((2, SAMPLES)), [], random.uniform(2, 5)
    while start_s < TIME_S[-1] - 7:
        label, path = obstacle(random, speed_mps)
        path_s = start_s + np.arange(path.shape[1]) * STEP_M / speed_mps
        tracks_m += [np.interp(TIME_S, path_s, side, 0, 0) for side in path]
        marks.append(Mark(start_s, path_s[-1] + vehicle.wheelbase_m / speed_mps + 0.3, label))
        start_s = marks[-1].end_s + random.uniform(1.5, 6)
    damage = vehicle.feel(tracks_m, speed_mps, random)
    # A hard edge sets the trim and the phone's mount rattling.
    sharpness = ndimage.uniform_filter1d(np.abs(np.gradient(damage[2])), 40, origin=15)
    damage += spread(random, 0.2, 2.5) * sharpness * random.standard_normal(damage.shape)

    accel = road + damage + _engine_and_noise(random)
    accel[:2] += _manoeuvres(random)
    accel[2] += GRAVITY_MPS2
    marks = [_as_felt(mark, damage[2], float(road[2].std())) for mark in marks]
    return Drive("simulated", recorded(accel, speed_mps), tuple(marks))


def simulated_nuisance(random: Generator) -> Drive:
    """No damage at all: a phone carried on foot, or tapped and fumbled in a moving car."""
    if random.random() < 0.5:
        speed_mps = random.uniform(1, 2)
        pace = np.cumsum(random.uniform(1.5, 2.2) + 0.1 * _manoeuvres(random)[0]) * 2 * np.pi / HZ
        accel = sum(
            random.normal(0, 2 / order, (3, 1))
            * np.sin(order * pace + random.uniform(0, 7, (3, 1)))
            for order in (1, 2, 3, 4)
        ) * np.exp(0.15 * _manoeuvres(random)[0])
        accel += spread(random, 0.5, 3) * ndimage.gaussian_filter1d(
            random.normal(size=accel.shape), 4
        )
    else:
        speed_mps = spread(random, 3, 28)
        tracks_m = rough_tracks(random, speed_mps, spread(random, 6e-6, 1e-4))
        accel = Vehicle.random(random).feel(tracks_m, speed_mps, random)
        for middle_s in np.arange(4, TIME_S[-1] - 4, 6):
            shake = ndimage.gaussian_filter1d(
                random.normal(size=accel.shape), spread(random, 2, 12)
            )
            shake *= np.exp(-(((TIME_S - middle_s) / spread(random, 0.1, 1)) ** 2)) / shake.std()
            accel += shake * spread(random, 1, 4) * np.array([[spread(random, 2, 4)], [1.5], [1]])
    accel += _engine_and_noise(random)
    accel[2] += GRAVITY_MPS2
    return Drive("simulated", recorded(accel, speed_mps))


def _as_felt(mark: Mark, vertical: Floats, road_rms: float) -> Mark:
    """What hardly stands out from the road is not something to report."""
    peak = np.abs(vertical[round(mark.start_s * HZ) : round(mark.end_s * HZ)]).max()
    plainness = min(peak / 3.0, peak / (4 * road_rms))
    label: Label = mark.label if plainness > 1 else "uncertain" if plainness > 0.7 else "sound"
    return Mark(mark.start_s, mark.end_s, label)


def _engine_and_noise(random: Generator) -> Floats:
    hum = np.sin(2 * np.pi * random.uniform(18, 70) * TIME_S) * spread(random, 0.01, 0.4)
    hiss = random.normal(0, spread(random, 0.02, 0.4), (3, SAMPLES))
    return np.asarray(random.normal(size=(3, 1)) * hum + hiss)


def _manoeuvres(random: Generator) -> Floats:
    """Turning and braking, in m/s2."""
    knots_s = np.cumsum(random.uniform(0.7, 4, 90)) - 1
    pushes = random.laplace(0, random.uniform(0.1, 0.7), (2, 90)).clip(-3.5, 3.5)
    return np.array([np.interp(TIME_S, knots_s, axis) for axis in pushes])


def recorded(accel: Floats, speed_mps: float) -> Recording:
    seconds = TIME_S[::HZ]
    track = Track.from_rows(seconds, speed_mps=np.full(len(seconds), speed_mps))
    return Recording(Samples.from_rows(TIME_S, accel), track=track)
