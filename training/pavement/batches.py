"""Mixes the sets into training batches."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from training.pavement import views
from training.pavement.sets import Sample, boxed_roads, masked_set, material_patches
from training.pavement.teacher import Teacher
from training.pictures.loop import ON_GPU

SHARES = {
    "rtk": 0.36,
    "rdd": 0.24,
    "resurfaced": 0.13,
    "patches": 0.10,
    "kth": 0.08,
    "dnit": 0.06,
    "no pavement": 0.03,
}
# (width, height), and pictures in a batch. Crops are cheap; whole frames teach the context.
SHAPES = (((224, 224), 16), ((288, 192), 16), ((224, 224), 16), ((352, 288), 10))
BATCH_TIMES = 6 if ON_GPU else 1
RDD_PER_COUNTRY = 500


@dataclass
class TrainingSets:
    rtk: list[Sample]
    kth: list[Sample]
    dnit: list[Sample]
    patches: list[Sample]
    rdd: list[Sample]


def read_sets(data: Path) -> TrainingSets:
    return TrainingSets(
        rtk=masked_set(data, "rtk", "train"),
        kth=masked_set(data, "kth_walkways", "train"),
        dnit=masked_set(data, "dnit_damage", "train"),
        patches=material_patches(data, "train"),
        rdd=boxed_roads(data, "train", RDD_PER_COUNTRY),
    )


def complete_labels(sets: TrainingSets) -> None:
    teacher = Teacher(sets.rtk[::3] + sets.kth[::2] + sets.dnit[::3] + sets.patches)
    for sample in sets.rdd + sets.dnit:
        teacher.complete(sample)


def batches(sets: TrainingSets, random: Generator) -> Iterator[tuple[Tensor, Tensor]]:
    """Pictures and labels, both uint8 NHWC, without end."""
    draws = {name: _draws(samples, random) for name, samples in vars(sets).items()}

    def sample_of(kind: str) -> Sample:
        if kind in draws:
            return next(draws[kind])
        scene = next(draws["rtk" if random.random() < 0.6 else "rdd"])
        if kind == "resurfaced":
            return views.resurfaced(scene, next(draws["patches"]), random)
        return views.without_pavement(scene, random)

    while True:
        for size, count in SHAPES:
            kinds = random.choice(list(SHARES), BATCH_TIMES * count, p=list(SHARES.values()))
            crops = [views.framed(sample_of(kind), size, random) for kind in kinds]
            pictures = np.stack([views.relit(picture, random) for picture, _ in crops])
            labels = np.stack([label for _, label in crops])
            yield torch.from_numpy(pictures), torch.from_numpy(labels)


def _draws(samples: list[Sample], random: Generator) -> Iterator[Sample]:
    """A long run is one street many times over, so each of its frames is drawn less often."""
    lengths = Counter(sample.run for sample in samples)
    weights = np.array([lengths[sample.run] ** -0.5 for sample in samples])
    while True:
        for index in random.choice(len(samples), 1024, p=weights / weights.sum()):
            yield samples[index]
