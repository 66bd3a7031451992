"""A recording in SI units, whichever app made it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from roadwatch.errors import BadInput
from roadwatch.motion.track import NO_TRACK, Floats, Track
from roadwatch.times import from_ms

Singles = NDArray[np.float32]

GRAVITY_MPS2 = 9.80665
STRAY_S = 60.0
COARSEST_TICK_S = 5.0


@dataclass(frozen=True)
class Samples:
    """A three-axis sensor in the phone's own axes: `xyz` is [3, n], at rising times."""

    time_s: Floats
    xyz: Singles

    @classmethod
    def from_rows(cls, time_s: Floats, xyz: Floats | Singles) -> Self:
        """Samples from rows that may be incomplete, out of order, repeated or share a time."""
        # No phone's sensor reads past 32 g; more is a placeholder or a damaged row.
        whole = np.isfinite(time_s) & (np.abs(xyz) < 1000).all(axis=0)
        if not whole.all():
            time_s, xyz = time_s[whole], xyz[:, whole]
        if (np.diff(time_s) < 0).any():
            order = np.argsort(time_s, kind="stable")
            time_s, xyz = time_s[order], xyz[:, order]
        steps_s = np.diff(time_s, prepend=-np.inf, append=np.inf)
        # Sensor Logger can open with one reading left over from days before.
        kept = (steps_s[:-1] < STRAY_S) | (steps_s[1:] < STRAY_S)
        kept |= not kept.any()
        tied = np.flatnonzero(steps_s[:-1] == 0)
        kept[tied] = (xyz[:, tied] != xyz[:, tied - 1]).any(axis=0)
        if not kept.all():
            time_s, xyz = time_s[kept], xyz[:, kept]
        return cls(_spread(time_s) if len(tied) else time_s, np.ascontiguousarray(xyz, np.float32))

    def __len__(self) -> int:
        return len(self.time_s)

    def at(self, times_s: Floats) -> Singles:
        """Linear between samples, for rising times."""
        first, last = np.searchsorted(self.time_s, times_s[[0, -1]])
        near = slice(max(first - 1, 0), last + 1)
        found = np.empty((3, len(times_s)), dtype=np.float32)
        for axis in range(3):
            found[axis] = np.interp(times_s, self.time_s[near], self.xyz[axis, near])
        return found


@dataclass(frozen=True)
class Recording:
    """Every time is on one clock, which counts Unix seconds unless `undated` says why not."""

    accel: Samples  # m/s2, gravity included
    gyro: Samples | None = None  # rad/s
    track: Track = NO_TRACK
    undated: str | None = "no date"
    notes: tuple[str, ...] = ()  # what the reader had to work out

    def elapsed_s(self, time_s: float) -> float:
        return round(float(time_s - self.accel.time_s[0]), 2)

    def rfc3339(self, time_s: float) -> str | None:
        if self.undated:
            return None
        moment = from_ms(round(time_s * 1000))
        return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _spread(time_s: Floats) -> Floats:
    """Samples that share a coarse clock's tick, spaced evenly across that tick."""
    ticks_s, first, counts = np.unique(time_s, return_index=True, return_counts=True)
    if len(ticks_s) < 2:
        return time_s
    steps_s = np.diff(ticks_s, append=np.inf)
    if (tick_s := float(np.median(steps_s[:-1]))) > COARSEST_TICK_S:
        raise BadInput(f"its times go in steps of {tick_s:.0f} s: save it with their seconds")
    width_s = np.minimum(steps_s, 2 * tick_s)
    place = np.arange(len(time_s)) - np.repeat(first, counts)
    spread: Floats = time_s + place * np.repeat(width_s / counts, counts)
    return spread
