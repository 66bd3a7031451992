"""Pretrains on the simulation, then fits on a mixture of it and the real sets."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from training.motion.examples import Examples, at_another_rate, examples_of, joined
from training.motion.network import Classifier, View, log_probabilities
from training.motion.simulate import simulated_drives, simulated_nuisances

SLIGHT_MPS2 = 2.1  # at 36 km/h; 19 in 20 labelled holes and bumps give more


class Source:
    """Draws `count` examples for a batch. Potholes and bumps come equally often.

    The labelled sets have over twice as many bumps, which says nothing about real roads.
    """

    def __init__(self, examples: Examples, count: int, sound_share: float) -> None:
        self.examples, self.count = examples, count
        totals = examples.label.bincount(minlength=3)
        shares = torch.tensor([sound_share, 1 - sound_share, 1 - sound_share])
        shares[1:] /= (totals[1:] > 0).sum().clamp(min=1)
        self.weights = (shares / totals)[examples.label]

    def draw(self) -> Examples:
        return self.examples.pick(torch.multinomial(self.weights, self.count, replacement=True))


def simulated_examples(drives: int, seed: int) -> Examples:
    random = np.random.default_rng(seed)
    made = chain(simulated_drives(drives, random), simulated_nuisances(drives // 16 + 2, random))
    return examples_of(at_another_rate(drive, random) for drive in made)


def fit(
    classifiers: Sequence[Classifier], mixture: Sequence[Source], steps: int, rate: float
) -> None:
    view = View()
    weights = [weight for each in classifiers for weight in each.train().parameters()]
    optimiser = torch.optim.AdamW(weights, rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, rate, total_steps=steps, pct_start=0.15
    )
    for _ in range(steps):
        batch = _with_slight_jolts(joined(source.draw() for source in mixture))
        seen = view(*_in_another_car(batch.windows, batch.context))
        optimiser.zero_grad()
        losses = [
            functional.cross_entropy(
                log_probabilities(each(*seen)), batch.label, label_smoothing=0.02
            )
            for each in classifiers
        ]
        torch.autograd.backward(losses)
        optimiser.step()
        schedule.step()
    for each in classifiers:
        each.eval()


def _with_slight_jolts(batch: Examples) -> Examples:
    """Some damage, shrunk to the size of a joint or a manhole cover, as sound road.

    The labelled sets have no smooth road, where any small jolt stands out.
    """
    count, speed = len(batch.label), batch.context[:, 0]
    chosen = (batch.label > 0) & (torch.rand(count) < 0.18)
    slight = SLIGHT_MPS2 * (speed / 10).clamp(min=0.6) ** 0.6 * (0.55 + 0.45 * torch.rand(count))
    gain = torch.where(chosen, (slight / batch.windows[:, 0].abs().amax(1)).clamp(max=1), 1.0)
    context = torch.cat([batch.context[:, :2], batch.context[:, 2:] * gain[:, None]], 1)
    return Examples(batch.windows * gain[:, None, None], context, batch.label * (gain > 0.8))


def _in_another_car(windows: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
    """Softer or stiffer, the phone mounted otherwise, and at times no speed or only one axis."""
    count = len(windows)

    def factor(spread: float, columns: int = 1) -> Tensor:
        return (spread * torch.randn(count, columns)).exp()

    gain = factor(0.13)
    level = factor(0.2) * factor(0.15, 2) * (torch.rand(count, 1) > 0.08)
    windows = windows * (gain * torch.cat([torch.ones(count, 1), level], 1))[:, :, None]
    # More or less of the rattle: mounts and phones' own filters differ most at the top.
    rattle = windows - (windows.roll(1, 2) + windows.roll(-1, 2) + 2 * windows) / 4
    windows = windows + (factor(0.35) - 1)[:, :, None] * rattle
    speed = torch.where(torch.rand(count, 1) < 0.15, -1.0, context[:, :1] * factor(0.2))
    return windows, torch.cat([speed, context[:, 1:2], context[:, 2:] * gain * factor(0.15, 2)], 1)


def fit_temperature(odds: Tensor, label: Tensor) -> float:
    """The one that makes held-out probabilities the likeliest."""
    choices = torch.linspace(0.5, 3, 51)
    losses = [functional.nll_loss(log_probabilities(odds / each), label) for each in choices]
    return float(choices[torch.stack(losses).argmin()])
