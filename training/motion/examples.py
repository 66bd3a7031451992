"""Turns drives into labelled jolts, through the same front end that the shipped graph runs."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from roadwatch.motion.recording import Samples
from roadwatch.motion.stream import GRID_HZ, model_input, runs
from training.motion.drives import SNIPPET_HZ, Drive, Snippet, in_turn, splice
from training.motion.signals import find_jolts, reorient

CLASSES = ("sound", "pothole", "bump")
MAIN_JOLT = 0.75  # of a mark's strongest peak; a weaker one may be the body settling
AFTERMATH_S = 1.0
RATE_SHARES = {5: 0.04, 8: 0.03, 12: 0.03, 20: 0.04, 30: 0.05, 50: 0.44, 60: 0.12, 100: 0.25}


class Examples(NamedTuple):
    windows: Tensor
    context: Tensor
    label: Tensor

    def pick(self, rows: Tensor) -> Examples:
        return Examples(*(part[rows] for part in self))


def joined(parts: Iterable[Examples]) -> Examples:
    return Examples(*map(torch.cat, zip(*parts, strict=True)))


def examples_of(drives: Iterable[Drive]) -> Examples:
    return joined(part for drive in drives for part in _labelled(drive))


def _labelled(drive: Drive) -> Iterator[Examples]:
    for run in runs(drive.recording):
        samples = torch.from_numpy(model_input(drive.recording, run, 0, run.length))
        jolts = find_jolts(reorient(samples), torch.tensor([run.rate_hz]))
        time_s, peak = run.start_s + jolts.sample.numpy() / GRID_HZ, jolts.peak.numpy()
        label = np.where(peak > 0, 0, -1)
        damage = [mark for mark in drive.marks if mark.label != "sound"]
        for mark in damage:
            label[(time_s >= mark.start_s - 0.3) & (time_s < mark.end_s + AFTERMATH_S)] = -1
        for mark in damage:
            inside = (time_s >= mark.start_s) & (time_s < mark.end_s) & (peak > 0)
            if inside.any() and mark.label != "uncertain":
                label[inside & (peak >= MAIN_JOLT * peak[inside].max())] = CLASSES.index(mark.label)
        found = Examples(jolts.windows, jolts.context, torch.from_numpy(label))
        yield found.pick(found.label >= 0)


def at_another_rate(drive: Drive, random: Generator) -> Drive:
    rate_hz = random.choice(list(RATE_SHARES), p=list(RATE_SHARES.values()))
    return at_rate(drive, int(rate_hz), random)


def at_rate(drive: Drive, hz: float, random: Generator) -> Drive:
    """As a slower phone would have it. Phones drop samples without filtering first."""
    accel = drive.recording.accel
    if hz * (accel.time_s[-1] - accel.time_s[0]) > 0.9 * len(accel):
        return drive
    times_s = np.arange(accel.time_s[0] + random.random() / hz, accel.time_s[-1], 1 / hz)
    slower = Samples(times_s, accel.at(times_s))
    return replace(drive, recording=replace(drive.recording, accel=slower))


def respliced(snippets: list[Snippet], random: Generator) -> Drive:
    """The snippets in a new order, a little faster or slower, with other roads' noise on top."""
    shuffled = [snippets[index] for index in random.permutation(len(snippets))]
    sound = [snippet for snippet in shuffled if snippet.label == "sound" and not snippet.worn]
    noise = np.concatenate([snippet.accel - snippet.accel.mean(1)[:, None] for snippet in sound], 1)

    def varied(snippet: Snippet) -> Snippet:
        length = snippet.accel.shape[1]
        added = noise.take(random.integers(noise.shape[1]) + np.arange(length), axis=1, mode="wrap")
        return replace(snippet, accel=snippet.accel + random.uniform(-0.25, 0.25) * added)

    damaged = [snippet for snippet in shuffled if snippet.label != "sound"]
    worn = [snippet for snippet in shuffled if snippet.worn and random.random() < 0.08]
    order = [varied(snippet) for snippet in in_turn(damaged, sound) + worn]
    drive = splice("respliced", order, SNIPPET_HZ * random.uniform(0.85, 1.18))
    return at_another_rate(drive, random)
