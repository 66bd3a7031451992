"""Cuts a recording into what the model takes. The driver's app does the same in the browser."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from roadwatch.motion.recording import Recording, Singles
from roadwatch.motion.track import Floats

GRID_HZ = 100
FRAME = 10  # grid samples in a frame, for which the model gives one roughness value
MARGIN = 12 * GRID_HZ  # no output depends on a sample further away
CHUNK = 300 * GRID_HZ
MAX_GAP_S = 1.0
SLOWEST_HZ = 4.0


@dataclass(frozen=True)
class Run:
    """A part of the recording without a gap, as `length` samples of an even grid."""

    start_s: float
    length: int
    rate_hz: float  # the phone's own

    def times_s(self, first: int, last: int, step: int = 1) -> Floats:
        return self.start_s + np.arange(first, last, step) / GRID_HZ


def runs(recording: Recording) -> Iterator[Run]:
    """Those of a second or more, sampled fast enough to show a jolt."""
    time_s = recording.accel.time_s
    steps_s = np.diff(time_s)
    ends = np.r_[np.flatnonzero(steps_s > MAX_GAP_S), len(steps_s)]
    starts = np.r_[0, ends[:-1] + 1]
    # The allowance is for Unix times, which a float holds only to a microsecond.
    samples = ((time_s[ends] - time_s[starts]) * GRID_HZ + 1e-3).astype(int) + 1
    for index in np.flatnonzero(samples >= GRID_HZ):
        rate_hz = 1 / np.median(steps_s[starts[index] : ends[index]])
        if rate_hz >= SLOWEST_HZ:
            length = int(samples[index]) // FRAME * FRAME
            yield Run(float(time_s[starts[index]]), length, float(rate_hz))


def model_input(recording: Recording, run: Run, first: int, last: int) -> Singles:
    """[samples, 7]: acceleration, rotation (0 if unknown) and speed (-1 if unknown)."""
    times_s = run.times_s(first, last)
    samples = np.zeros((len(times_s), 7), dtype=np.float32)
    samples[:, :3] = recording.accel.at(times_s).T
    if gyro := recording.gyro:
        samples[:, 3:6] = gyro.at(times_s).T
        samples[(times_s < gyro.time_s[0]) | (times_s > gyro.time_s[-1]), 3:6] = 0
    # The model reads the speed at the start of each frame only.
    speed_mps = recording.track.speed_at(times_s[::FRAME])
    samples[:, 6] = np.repeat(np.nan_to_num(speed_mps, nan=-1), FRAME)
    return samples
