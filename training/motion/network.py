"""The classifier: what it is shown of a jolt, and the LSTM that names it.

A hole is mostly under one side and rolls the body, while a bump is under both and holds it back.
So the LSTM sees the vertical's waveform, and how strong the sideways and the forward shaking are.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.motion.signals import WINDOW

LENGTH = WINDOW // 2
PEAK = LENGTH // 2
CORE = slice(PEAK - 22, PEAK + 23)  # within 0.45 s of the peak
TRACES = 7
FIGURES = 6
SURROUNDINGS = 6
FULL_RATE_HZ = 40.0  # faster sampling adds nothing to a 50 Hz window


def slowness(context: Tensor) -> Tensor:
    """0 for a phone that samples fast enough, and 0.7 more for each halving of that rate."""
    return -(context[:, 1].clamp(max=FULL_RATE_HZ) / FULL_RATE_HZ).log()


class View(nn.Module):
    """What does not change with the way the phone faces: a jolt's shape, size and surroundings."""

    taper: Tensor
    smooth: Tensor

    def __init__(self) -> None:
        super().__init__()
        step, taper = torch.arange(LENGTH), torch.hann_window(LENGTH)
        smooth = torch.exp(-0.5 * ((step[:, None] - step) / 1.6) ** 2)  # under 4 Hz
        smooth[smooth < 1e-6] = 0  # denormal numbers would slow every product
        self.register_buffer("taper", taper / taper.sum())
        self.register_buffer("smooth", smooth / smooth.sum(0))

    def forward(self, windows: Tensor, context: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        vertical, rock = windows[:, 0], (windows[:, 1:] ** 2).sum(1)
        speed, flanks = context[:, 0], context[:, 2:]
        scale = (vertical**2 @ self.taper).sqrt() + 0.05
        shape = windows / scale[:, None, None]
        bounce = shape @ self.smooth
        rattle = shape - bounce
        strength = (torch.cat([bounce[:, 1:] ** 2, rattle**2 @ self.smooth], 1) + 1e-3).sqrt()
        traces = torch.cat([bounce[:, :1], rattle[:, :1], strength], 1)
        figures = [
            2 * scale.log(),
            2 * (vertical[:, PEAK].abs() + 0.1).log() - 2,
            ((vertical[:, CORE] ** 2).mean(1) + 0.05).log(),
            (speed < 0).float(),
            torch.where(speed < 0, 0.0, 2 * ((speed.abs() + 2) / 9).log()),
            -slowness(context),
        ]
        around = [
            rock[:, : CORE.start].mean(1),
            rock[:, CORE].mean(1),
            rock[:, CORE].amax(1),
            rock[:, CORE.stop :].mean(1),
            2 * flanks.amin(1),
            2 * flanks.amax(1),
        ]
        surroundings = (torch.stack(around, 1) + 0.1).log()
        return traces, torch.stack(figures, 1), surroundings


class Classifier(nn.Module):
    """The paper's two dense layers, as strided convolutions, then one LSTM layer each way."""

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.dense = nn.Sequential(
            nn.Conv1d(TRACES, width, 8, 4, 2),
            nn.ReLU(),
            nn.Conv1d(width, width, 4, 2, 1),
            nn.ReLU(),
        )
        self.figures = nn.Linear(FIGURES, width)
        self.lstm = nn.LSTM(width, width * 3 // 4, bidirectional=True)
        self.summary = nn.Sequential(nn.Dropout(0.2), nn.Linear(4 * width, width), nn.ReLU())
        self.kind = nn.Linear(width, 1)
        self.damage = nn.Sequential(
            nn.Linear(width + FIGURES + SURROUNDINGS, width), nn.ReLU(), nn.Linear(width, 1)
        )

    def forward(self, traces: Tensor, figures: Tensor, surroundings: Tensor) -> Tensor:
        """[N, 2]: the log odds that it is damage, and that such damage is a pothole."""
        shapes = self.dense(traces)
        steps = self.lstm(shapes.permute(2, 0, 1) + self.figures(figures))[0]
        summary = self.summary(torch.cat([steps[LENGTH // 16], steps.mean(0), shapes.amax(2)], 1))
        damage = self.damage(torch.cat([summary, figures, surroundings], 1))
        return torch.cat([damage, self.kind(summary)], 1)


def log_probabilities(odds: Tensor) -> Tensor:
    """[N, 3]: of sound road, a pothole and a bump."""
    yes, no = functional.logsigmoid(odds), functional.logsigmoid(-odds)
    return torch.stack([no[:, 0], yes[:, 0] + yes[:, 1], yes[:, 0] + no[:, 1]], 1)
