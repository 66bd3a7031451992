"""Acceleration with gravity in it, in m/s2, from whichever sensors a log has."""

import numpy as np

from roadwatch.errors import BadInput
from roadwatch.formats.recordings.log import Log
from roadwatch.motion.recording import GRAVITY_MPS2, Samples, Singles

PLAINLY_VERTICAL = 1.25  # how far the bounce must exceed the sway in the next direction


def with_gravity(log: Log) -> Samples:
    accel, linear, gravity = map(log.sensors.get, ("accel", "linear", "gravity"))
    if accel is not None:
        pull = _steady_pull(accel)
        if 0.75 < pull / GRAVITY_MPS2 < 1.25:
            return accel
        if 0.85 < pull < 1.15:
            raise BadInput('the acceleration seems to be in g: give m/s2, or head it "ax (g)"')
        if pull > 0.85:
            raise BadInput(f"the acceleration at rest is {pull:.3g}, where m/s2 would give 9.8")
        linear = linear or accel
    if linear is None:
        held = ", ".join([*log.sensors, *["location"] * bool(log.track or log.gpx)])
        cause = f"{held} only: no acceleration" if held else log.unread
        raise BadInput(cause or "no acceleration was recorded")
    if gravity is not None:
        return Samples(linear.time_s, linear.xyz + gravity.at(linear.time_s))
    up = _bounce_axis(linear) if log.sign_known else None
    if up is None:
        raise BadInput(
            "acceleration without gravity, so there is no telling which way is up: "
            "record with gravity (in Sensor Logger, switch Gravity on)"
        )
    log.notes.append(
        "the acceleration has no gravity: took the main axis of the bounce as vertical, "
        "and the phone as upright or face up; a handled phone may show as events"
    )
    return Samples(linear.time_s, linear.xyz + np.float32(GRAVITY_MPS2) * up[:, None])


def _means(samples: Samples, over_s: float) -> Singles:
    """[3, blocks]: the mean of each block of about that long."""
    size = int(
        np.clip(over_s / max(np.median(np.diff(samples.time_s[:5000])), 1e-4), 1, len(samples))
    )
    means: Singles = samples.xyz[:, : len(samples) // size * size].reshape(3, -1, size).mean(axis=2)
    return means


def _steady_pull(samples: Samples) -> float:
    return float(np.median(np.linalg.norm(_means(samples, 2.0), axis=0)))


def _bounce_axis(linear: Samples) -> Singles | None:
    """A body on springs moves most along the vertical, at 1 to 3 Hz."""
    bounce = np.diff(_means(linear, 0.15), n=2, axis=1)
    bounce /= np.sqrt(np.linalg.norm(bounce, axis=0) + 1e-6)  # so that no one knock decides
    power, axes = np.linalg.eigh(bounce @ bounce.T)
    if power[2] <= PLAINLY_VERTICAL * power[1]:
        return None
    up: Singles = axes[:, 2] * np.sign(axes[np.abs(axes[:, 2]).argmax(), 2])
    return up
