"""The whole of motion.onnx: samples in; events, roughness and the vertical signal out."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from roadwatch.motion.analysis import TYPES
from roadwatch.motion.stream import GRID_HZ
from training.motion import iri
from training.motion.coarse import Coarse, is_coarse
from training.motion.network import Classifier, View, log_probabilities, slowness
from training.motion.signals import USUAL_SPEED_MPS, Jolts, find_jolts, reorient
from training.pictures.export import save_onnx, to_onnx

LEAST_PROBABILITY = 0.5  # of damage of either type
PLAINLY_SOUND = -2.0  # log odds of damage; three in four real jolts are below it
# Off the log odds of damage, by slowness. A slow phone takes rattle for a jolt, and real roads have
# far more of that, beside their holes, than the labelled sets do.
SLOW_DOUBT = 0.5
WHEELBASE_M = 4.0  # a van's; a bus's second axle falls within the settling time
SETTLING_S = 0.55


class Graph(nn.Module):
    def __init__(
        self, classifiers: Sequence[Classifier], coarse: Coarse, iri_weights: Sequence[float]
    ) -> None:
        super().__init__()
        self.view = View()
        self.classifiers = nn.ModuleList(classifiers)
        self.coarse = coarse
        self.iri_weights = torch.tensor(iri_weights)
        self.temperature = 1.0

    def odds(self, windows: Tensor, context: Tensor) -> Tensor:
        seen = self.view(windows, context)
        first, *others = self.classifiers
        alone = first(*seen)
        # The others vote only where there is doubt, and on the first row so as never to have none.
        rows = ((alone[:, 0] > PLAINLY_SOUND) | (torch.arange(alone.shape[0]) == 0)).nonzero()[:, 0]
        doubtful = [part[rows] for part in seen]
        votes = torch.stack([alone[rows], *(each(*doubtful) for each in others)])
        voted = alone.index_put((rows,), votes.mean(0)) / self.temperature
        voted = voted - slowness(context)[:, None] * torch.tensor([SLOW_DOUBT, 0.0])
        return torch.where(is_coarse(context)[:, None], self.coarse(windows, context), voted)

    def forward(self, samples: Tensor, rate_hz: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        ride = reorient(samples)
        jolts = find_jolts(ride, rate_hz)
        probability = log_probabilities(self.odds(jolts.windows, jolts.context)).exp()
        events = one_for_each_hole(jolts, probability)
        return events, iri.estimate(ride, rate_hz, self.iri_weights), ride.vertical[0]


def one_for_each_hole(jolts: Jolts, probability: Tensor) -> Tensor:
    """The strongest of the likely jolts within an axle's distance of each other."""
    likely = (1 - probability[:, 0] >= LEAST_PROBABILITY) & (jolts.peak > 0)
    speed = torch.where(jolts.speed < 0, USUAL_SPEED_MPS, jolts.speed).clamp(min=1.6)
    reach = (WHEELBASE_M / speed + SETTLING_S) * GRID_HZ
    index, order = jolts.sample.float(), torch.arange(jolts.sample.shape[0])
    near = ((index[:, None] - index).abs() <= torch.minimum(reach[:, None], reach)) & likely
    level, above = jolts.peak == jolts.peak[:, None], jolts.peak > jolts.peak[:, None]
    beaten = (near & (above | (level & (order < order[:, None])))).float().sum(1) > 0
    confidence, kind = probability[:, 1:].max(1)
    events = torch.stack([index, kind.float(), confidence, jolts.peak], 1)
    return events[(likely & ~beaten).nonzero()[:, 0]]


def export(graph: Graph, path: Path) -> None:
    inputs = {"samples": {0: "samples"}, "rate_hz": {}}
    outputs = {"events": {0: "events"}, "iri": {0: "frames"}, "vertical": {0: "samples"}}
    model = to_onnx(graph, (torch.zeros(3000, 7), torch.tensor([100.0])), inputs, outputs)
    save_onnx(model, path, {"types": ",".join(TYPES)})
