"""Fits the step from a phone's shaking to IRI, on simulated vehicles over roads of known IRI."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from roadwatch.motion.profile import profile_iri
from roadwatch.motion.stream import model_input, runs
from training.motion import simulate
from training.motion.drives import Drive
from training.motion.examples import at_rate
from training.motion.signals import Ride, by_frame, mean_over, reorient
from training.motion.vehicle import feel, spread

SLOWEST_MPS = 3.0  # below this the body hardly moves, and the speed is mostly noise


class IriFit(NamedTuple):
    weights: tuple[float, ...]  # of `terms`, for the logarithm of IRI over shaking
    median_error: float  # as a share of the true IRI, on the vehicles fitted


def shaking(ride: Ride) -> Tensor:
    """The mean size of the vertical acceleration in each frame, below the engine's hum."""
    return by_frame(mean_over(mean_over(ride.vertical, 3), 5).abs())


def terms(speed_mps: Tensor, rate_hz: Tensor) -> Tensor:
    """A faster car shakes more on the same road, and a slow phone misses some of it."""
    log_speed = speed_mps.clamp(SLOWEST_MPS, 40).log()
    slowness = (5 / rate_hz.clamp(min=4)).expand_as(log_speed)
    return torch.cat([torch.ones_like(log_speed), log_speed, slowness, slowness**2])


def estimate(ride: Ride, rate_hz: Tensor, weights: Tensor) -> Tensor:
    """m/km for each frame, or -1."""
    iri = shaking(ride) * (weights[:, None] * terms(ride.speed, rate_hz)).sum(0).exp()
    return torch.where(ride.usable & (ride.speed >= SLOWEST_MPS), iri, -1.0)[0]


def fit_iri(vehicles: int, seed: int) -> IriFit:
    random, rows, targets = np.random.default_rng(seed), [], []
    trips = [simulate.sound_trip(random, spread(random, 4, 30), 3e-4) for _ in range(vehicles)]
    for (tracks_m, speed_mps, _), accel in zip(trips, feel(trips, random), strict=True):
        along_m = simulate.TIME_S[::2] * speed_mps
        true_iri = profile_iri(along_m, tracks_m[0, ::2], along_m[[0, -1]])[0]
        for hz in (5, 10, 25, 100):
            drive = Drive("simulated", simulate.recorded(accel, speed_mps))
            recording = at_rate(drive, hz, random).recording
            run = next(runs(recording))
            ride = reorient(torch.from_numpy(model_input(recording, run, 0, run.length)))
            rows.append(terms(torch.tensor([speed_mps]), torch.tensor([float(hz)])).numpy())
            targets.append(np.log(true_iri / float(shaking(ride).mean())))
    weights = np.linalg.lstsq(np.array(rows), np.array(targets))[0]
    errors = np.abs(np.exp(np.array(rows) @ weights - targets) - 1)
    return IriFit(tuple(weights.tolist()), float(np.median(errors)))
