"""Makes batches on every spare core, since one core cannot feed a GPU."""

import os
import sys
from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator
from torch.utils.data import DataLoader, IterableDataset

from training.pictures.loop import ON_GPU, Batch

Source = Callable[[Generator], Iterator[Batch]]
WORKERS = min(12, (os.cpu_count() or 1) - 1) if ON_GPU else 0  # a CPU needs its cores to train


def from_workers(source: Source) -> Iterator[Batch]:
    """The batches of `source`, which each worker calls with random numbers of its own."""
    yield from DataLoader(
        _Stream(source),
        batch_size=None,
        num_workers=WORKERS,
        pin_memory=ON_GPU,
        # Forked workers share the decoded pictures. Others would each hold a copy.
        multiprocessing_context="fork" if WORKERS and sys.platform == "linux" else None,
    )


class _Stream(IterableDataset[Batch]):
    def __init__(self, source: Source) -> None:
        self.source = source

    def __iter__(self) -> Iterator[Batch]:
        return self.source(np.random.default_rng())
