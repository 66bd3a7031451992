"""The judge for slow phones. At 5 Hz a jolt has a size but no shape for the networks to read."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.motion.examples import Examples, joined
from training.motion.network import LENGTH, PEAK, log_probabilities
from training.motion.signals import SHAPE_RATE_HZ, USUAL_SPEED_MPS

SLOWEST_MPS = 5.0  # passengers marked few holes at less, so the fit is not carried further
# Weights in the loss, by class. Passengers leave many holes unmarked, and made drives are crowded.
PRESSED_WEIGHTS = (1.0, 2.0, 2.0)
THINNED_WEIGHTS = (1.0, 0.3, 0.3)
THINNED_WORTH = 600  # as many real jolts as all the made ones count for


class Coarse(nn.Module):
    """Two regressions, either of which can find damage.

    One is for the hard rocking that passengers mark on a broken street. Alone it misses nearly
    every hole in a firmer mount, so the other is for a lone jolt on a quiet road.
    """

    taper: Tensor

    def __init__(self) -> None:
        super().__init__()
        taper = torch.exp(-0.5 * ((torch.arange(LENGTH) - PEAK) / 20) ** 2)
        self.register_buffer("taper", taper / taper.sum())
        self.rocking, self.lone = nn.Parameter(torch.zeros(3)), nn.Parameter(torch.zeros(5))
        self.biases = nn.Parameter(torch.tensor([-3.0, -1.0, 0.0]))

    def forward(self, windows: Tensor, context: Tensor, rocking: bool = True) -> Tensor:
        """[N, 2], as a `Classifier` gives. The type is the same guess for all."""
        power = windows**2 @ self.taper + 0.05
        speed = torch.where(context[:, 0] < 0, USUAL_SPEED_MPS, context[:, 0])
        sizes = [
            power[:, 0],
            power[:, 1:].sum(1),
            (speed.clamp(min=SLOWEST_MPS) + 2) / 9,
            windows[:, 0, PEAK] ** 2 / 8 + 0.01,
            context[:, 2:].amin(1) ** 2 + 0.1,
        ]
        figures = torch.stack(sizes, 1).log()
        damage = figures @ self.lone + self.biases[1]
        if rocking:
            damage = damage + functional.softplus(
                figures[:, :3] @ self.rocking + self.biases[0] - damage
            )
        return torch.stack([damage, self.biases[2].expand_as(damage)], 1)


def is_coarse(context: Tensor) -> Tensor:
    return context[:, 1] < SHAPE_RATE_HZ


def fit_coarse(pressed: Sequence[Examples], thinned: Sequence[Examples]) -> Coarse:
    """`thinned` are simulated or faster recordings, slowed. They say nothing about rocking."""
    coarse, made = Coarse(), joined(each.pick(is_coarse(each.context)) for each in thinned)
    real = [each.pick(is_coarse(each.context)) for each in pressed]
    optimiser = torch.optim.LBFGS(coarse.parameters(), max_iter=100, line_search_fn="strong_wolfe")

    def misfit(examples: Examples, weights: Sequence[float], rocking: bool) -> Tensor:
        found = log_probabilities(coarse(examples.windows, examples.context, rocking))
        return functional.nll_loss(found, examples.label, torch.tensor(weights), reduction="sum")

    def loss() -> Tensor:
        optimiser.zero_grad()
        total = (coarse.rocking.square().sum() + coarse.lone.square().sum()) / 2
        total += sum(misfit(each, PRESSED_WEIGHTS, True) for each in real)
        total += misfit(made, THINNED_WEIGHTS, False) * THINNED_WORTH / max(len(made.label), 1)
        torch.autograd.backward(total)
        return total

    optimiser.step(loss)  # type: ignore[no-untyped-call]
    return coarse
