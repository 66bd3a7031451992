"""The classifier: what it is shown of a jolt, and the LSTM that names it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.motion.signals import WINDOW

LENGTH = WINDOW // 2
HZ = 50
BAND_EDGES_HZ = (0.3, 1.4, 2.9, 5, 8, 12, 17, 25)
TRACES = 8
FIGURES = 5 * (len(BAND_EDGES_HZ) - 1) + 11
SHAPE_RATE_HZ = 7.0
FULL_RATE_HZ = 40.0  # faster sampling adds nothing to a 50 Hz window


class View(nn.Module):
    """Traces and figures of a jolt that do not change with the way the phone faces."""

    taper: Tensor
    slow: Tensor
    fourier: Tensor
    bands: Tensor

    def __init__(self) -> None:
        super().__init__()
        step = torch.arange(LENGTH)
        taper = torch.hann_window(LENGTH)
        slow = torch.exp(-0.5 * ((step[:, None] - step) / 1.6) ** 2)  # under 4 Hz
        angle = 2 * torch.pi * step[:, None] * step[: LENGTH // 2] / LENGTH
        hz = step[: LENGTH // 2, None] * HZ / LENGTH
        edges = torch.tensor(BAND_EDGES_HZ)
        self.register_buffer("taper", taper / taper.sum())
        self.register_buffer("slow", slow / slow.sum(0))
        self.register_buffer(
            "fourier", torch.cat([angle.cos(), angle.sin()], 1) * self.taper[:, None]
        )
        self.register_buffer("bands", ((hz >= edges[:-1]) & (hz < edges[1:])).float())

    def forward(self, windows: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        peak = windows[:, :1, LENGTH // 2 : LENGTH // 2 + 1]
        scale = (windows[:, :1] ** 2 * self.taper).sum(2, keepdim=True).sqrt() + 0.05
        core = slice(LENGTH // 2 - 22, LENGTH // 2 + 23)
        lift, rock = windows[:, 0, core] ** 2, (windows[:, 1:] ** 2).sum(1)
        powers = [lift.mean(1), rock[:, core].mean(1), rock[:, core].amax(1), rock.mean(1)]
        windows = windows / scale
        slow = windows @ self.slow
        traces = torch.cat([self._traces(slow), self._traces(windows - slow)], 1)

        speed, rate_hz, flanks = context[:, :1], context[:, 1:2], context[:, 2:]
        # At 5 Hz a jolt has a size but no shape, and a network would learn the aliasing by heart.
        has_shape = (rate_hz >= SHAPE_RATE_HZ).float()
        figures = [
            self._spectrum(windows) * has_shape,
            (torch.stack(powers, 1) + 0.05).log(),
            2 * scale[:, 0].log(),
            2 * (peak[:, 0].abs() + 0.1).log() - 2,
            (flanks.amin(1, keepdim=True) + 0.1).log() + 1,
            (flanks.amax(1, keepdim=True) + 0.1).log() + 1,
            (speed < 0).float(),
            torch.where(speed < 0, 0.0, ((speed.abs() + 2) / 9).log()),
            (rate_hz.clamp(max=FULL_RATE_HZ) / FULL_RATE_HZ).log(),
        ]
        return traces * has_shape[:, :, None], torch.cat(figures, 1)

    def _traces(self, band: Tensor) -> Tensor:
        """Vertical; horizontal in step with it; and the horizontal's long and short axes."""
        vertical, horizontal = band[:, :1], band[:, 1:]
        weighted = horizontal * self.taper
        pull = (weighted * vertical).sum(2, keepdim=True)
        in_step = (horizontal * pull).sum(1, keepdim=True) / _root((pull**2).sum(1, keepdim=True))
        spread = weighted @ horizontal.transpose(1, 2)
        long = ((spread @ horizontal) ** 2).sum(1, keepdim=True)
        long = long / ((spread**2).sum((1, 2), keepdim=True) + 1e-6)
        short = (horizontal**2).sum(1, keepdim=True) - long
        return torch.cat([vertical, in_step, _root(long), _root(short)], 1)

    def _spectrum(self, windows: Tensor) -> Tensor:
        """In each band: vertical power, horizontal power, its breadth, and how it follows."""
        real, imaginary = (windows @ self.fourier).split(LENGTH // 2, 2)

        def together(one: slice, other: slice) -> Tensor:
            product = real[:, one] * real[:, other] + imaginary[:, one] * imaginary[:, other]
            return product @ self.bands

        up, level = slice(0, 1), slice(1, 4)
        own = together(level, level)
        vertical, horizontal = together(up, up) + 1e-3, own.sum(1, keepdim=True) + 1e-3
        pairs = (together(slice(1, 2), slice(2, 4)), together(slice(2, 3), slice(3, 4)))
        squares = (torch.cat([own, *pairs, *pairs], 1) ** 2).sum(1, keepdim=True)
        crossed = real[:, up] * imaginary[:, level] - imaginary[:, up] * real[:, level]
        following = [
            (part**2).sum(1, keepdim=True) / (vertical * horizontal)
            for part in (together(up, level), crossed @ self.bands)
        ]
        shares = torch.cat([squares / horizontal**2, *following], 1)
        powers = torch.cat([vertical, horizontal], 1).log() / 2 + 2
        return torch.cat([powers, 3 * shares - 1], 1).flatten(1)


def _root(power: Tensor) -> Tensor:
    return (power.clamp(min=0) + 1e-3).sqrt()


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
        self.head = nn.Sequential(
            nn.Dropout(0.2), nn.Linear(5 * width, width), nn.ReLU(), nn.Linear(width, 3)
        )

    def forward(self, traces: Tensor, figures: Tensor) -> Tensor:
        shapes = self.dense(traces)
        steps = self.lstm(shapes.permute(2, 0, 1))[0]
        sizes = functional.relu(self.figures(figures))
        summary = torch.cat([steps[LENGTH // 16], steps.mean(0), shapes.amax(2), sizes], 1)
        logits: Tensor = self.head(summary)
        return logits
