"""Simulated drives, over random roads, holes and bumps."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import batched

import numpy as np
from numpy.random import Generator
from scipy import fft, ndimage

from roadwatch.motion.recording import GRAVITY_MPS2, Recording, Samples
from roadwatch.motion.track import Floats, Track
from training.motion.drives import Drive, Label, Mark
from training.motion.vehicle import FREQUENCY_HZ, HZ, SAMPLES, Trip, feel, spread

TIME_S = np.arange(SAMPLES) / HZ
STEP_M = 0.02
AT_ONCE = 400


def simulated_drives(count: int, random: Generator) -> Iterator[Drive]:
    """A minute each, mostly at town speeds."""
    for numbers in batched(range(count), AT_ONCE, strict=False):
        trips, marks = zip(*(_damaged_trip(random) for _ in numbers), strict=True)
        for trip, laid, accel in zip(trips, marks, feel(trips, random), strict=True):
            felt = _as_felt(laid, accel[2], trip.speed_mps)
            accel[:2] += _manoeuvres(random) * [[spread(random, 0.15, 0.8)], [1]]
            # The receiver's speed lags behind a car that slows for a hole.
            yield _drive(accel, trip.speed_mps * random.lognormal(0, 0.15), felt, random)


def simulated_nuisances(count: int, random: Generator) -> Iterator[Drive]:
    """No damage at all: in turn a phone tapped and fumbled in a moving car, and one on foot."""
    trips = [sound_trip(random, spread(random, 3, 28), 1e-4) for _ in range(count // 2)]
    for trip, accel in zip(trips, feel(trips, random), strict=True):
        yield _drive(accel + _fumbles(random), trip.speed_mps, (), random)
        yield _drive(_walk(random), random.uniform(1, 2), (), random)


def sound_trip(random: Generator, speed_mps: float, roughest_m3: float) -> Trip:
    tracks_m = rough_tracks(random, speed_mps, spread(random, 7e-6, roughest_m3))
    return Trip(tracks_m, speed_mps, spread(random, 2.3, 3.4))


def rough_tracks(random: Generator, speed_mps: float, density_m3: float) -> Floats:
    """Two wheel tracks as ISO 8608 has them, alike in their long waves. Class A is 16e-6."""
    cycles_per_m = np.maximum(FREQUENCY_HZ / speed_mps, 0.02)
    density = density_m3 * (cycles_per_m / 0.1) ** -random.uniform(1.9, 2.5) / speed_mps
    tyre_patch = np.sinc(cycles_per_m * 0.2)
    shared, left, right = fft.rfft(random.standard_normal((3, SAMPLES)))
    alike = 1 / (1 + (cycles_per_m / 0.2) ** 2)
    mixed = np.sqrt(alike) * shared + np.sqrt(1 - alike) * np.array([left, right])
    return np.asarray(fft.irfft(mixed * np.sqrt(density * HZ / 2) * tyre_patch))


def _damaged_trip(random: Generator) -> tuple[Trip, list[Mark]]:
    speed_mps = float(np.clip(7 * random.lognormal(0, 0.6), 1.7, 30))
    trip = sound_trip(random, speed_mps, 2.5e-4)
    patchiness = ndimage.gaussian_filter1d(
        random.normal(size=128), random.uniform(1, 6), mode="wrap"
    )
    patchiness *= random.uniform(0, 0.35) / patchiness.std()
    tracks_m = trip.tracks_m - ndimage.uniform_filter1d(trip.tracks_m, 2 * HZ, mode="wrap")
    tracks_m *= np.exp(np.interp(TIME_S, np.linspace(0, TIME_S[-1], 128), patchiness))

    marks, start_s = [], random.uniform(2, 5)
    while start_s < TIME_S[-1] - 7:
        label, path = _obstacle(random, speed_mps)
        path_s = start_s + np.arange(path.shape[1]) * STEP_M / speed_mps
        tracks_m += [np.interp(TIME_S, path_s, side, 0, 0) for side in path]
        marks.append(Mark(start_s, path_s[-1] + trip.wheelbase_m / speed_mps + 0.3, label))
        start_s = marks[-1].end_s + random.uniform(1.5, 5)
    return trip._replace(tracks_m=tracks_m), marks


def _obstacle(random: Generator, speed_mps: float) -> tuple[Label, Floats]:
    """The path of the left and right wheel over one pothole or bump, every STEP_M."""
    shares = [0.47, 0.21, 0.32] if speed_mps < 13 else [0.65, 0.1, 0.25]
    kind = random.choice(["hole", "hump", "strip"], p=shares)
    if kind == "hole":
        one, chance = _hole(random), random.random()
        other = one * (0 if chance < 0.65 else random.uniform(0, 0.9))
        if chance > 0.85:
            other = np.r_[np.zeros(random.integers(75)), 0.6 * _hole(random)]
    else:
        one = _hump(random, speed_mps) if kind == "hump" else _strip(random)
        share = random.uniform(0.7 if kind == "hump" else 0.4, 1)
        other = np.r_[np.zeros(int(random.exponential(3))), share * one]  # met a little askew
    length = max(len(one), len(other))
    sides = np.array([np.pad(side, (20, 20 + length - len(side))) for side in (one, other)])
    # A wheel cannot follow a dip tighter than itself, and its tyre swallows an edge.
    rim = -((np.arange(-15, 16) * STEP_M) ** 2) / (2 * random.uniform(0.28, 0.4))
    path = ndimage.grey_dilation(random.permutation(sides), structure=rim[None])
    path = ndimage.uniform_filter1d(path, int(random.integers(8, 16)))
    return "pothole" if kind == "hole" else "bump", path


def _arch(length_m: float, power: float) -> Floats:
    return np.abs(np.sin(np.linspace(0, np.pi, round(length_m / STEP_M)))) ** power


def _hole(random: Generator) -> Floats:
    wall = _arch(spread(random, 0.35, 2.5), spread(random, 0.15, 1.5))
    floor = 1 + 0.3 * np.interp(np.linspace(0, 6, len(wall)), range(7), random.normal(size=7))
    return -spread(random, 0.03, 0.12) * wall * floor


def _hump(random: Generator, speed_mps: float) -> Floats:
    """Drivers take only the low ones fast. Some have a flat top."""
    length_m = spread(random, 0.6, 4.5)
    height_m = spread(random, 0.04, 0.12) * min(1, length_m / 2) ** 0.4
    top = random.uniform(0.6, 0.9) if random.random() < 0.2 else 1
    shape = _arch(length_m, random.uniform(0.6, 2)).clip(max=top)
    return np.asarray(height_m * min(1, 6 / speed_mps) ** 0.5 * shape)


def _strip(random: Generator) -> Floats:
    """Metal domes are often laid in two rows."""
    row = spread(random, 0.02, 0.06) * _arch(spread(random, 0.12, 0.4), random.uniform(0.6, 2))
    second = np.r_[np.zeros(random.integers(25)), row * random.uniform(0.5, 1)]
    return np.concatenate([row, second]) if random.random() < 0.35 else row


def _as_felt(marks: list[Mark], vertical: Floats, speed_mps: float) -> tuple[Mark, ...]:
    """What hardly stands out from the road, or is slight for the speed, is not worth a report."""
    between = np.ones(SAMPLES, bool)
    for mark in marks:
        between[round(mark.start_s * HZ) : round((mark.end_s + 1) * HZ)] = False
    plain = max(2.4 * max(speed_mps / 7, 1) ** 0.6, 3.6 * vertical[between].std())

    def felt(mark: Mark) -> Mark:
        peak = np.abs(vertical[round(mark.start_s * HZ) : round(mark.end_s * HZ)]).max()
        faint: Label = "uncertain" if peak > 0.75 * plain else "sound"
        return mark if peak > plain else replace(mark, label=faint)

    return tuple(map(felt, marks))


def _walk(random: Generator) -> Floats:
    pace = np.cumsum(random.uniform(1.5, 2.2) + 0.1 * _manoeuvres(random)[0]) * 2 * np.pi / HZ
    steps = sum(
        random.normal(0, 2 / order, (3, 1)) * np.sin(order * pace + random.uniform(0, 7, (3, 1)))
        for order in (1, 2, 3, 4)
    ) * np.exp(0.15 * _manoeuvres(random)[0])
    jostle = ndimage.gaussian_filter1d(random.normal(size=(3, SAMPLES)), 4)
    return np.asarray(steps + spread(random, 0.5, 3) * jostle)


def _fumbles(random: Generator) -> Floats:
    accel = np.zeros((3, SAMPLES))
    for middle_s in np.arange(4, TIME_S[-1] - 4, 6):
        shake = ndimage.gaussian_filter1d(random.normal(size=accel.shape), spread(random, 2, 12))
        shake *= np.exp(-(((TIME_S - middle_s) / spread(random, 0.1, 1)) ** 2)) / shake.std()
        accel += shake * spread(random, 1, 4) * np.array([[spread(random, 2, 4)], [1.5], [1]])
    return accel


def _drive(accel: Floats, speed_mps: float, marks: tuple[Mark, ...], random: Generator) -> Drive:
    return Drive("simulated", recorded(accel + _engine_and_noise(random), speed_mps), marks)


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
    """By a phone that lies flat, with gravity added."""
    seconds = TIME_S[::HZ]
    track = Track.from_rows(seconds, speed_mps=np.full(len(seconds), speed_mps))
    return Recording(Samples.from_rows(TIME_S, accel + np.c_[[0, 0, GRAVITY_MPS2]]), track=track)
