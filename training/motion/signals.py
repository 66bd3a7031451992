"""The graph's first half: reorient, filter, and pick the jolts worth classifying.

Signals are [channels, time]. Nothing here is learned, and nothing looks further than
`stream.MARGIN` to either side, so a stream can be cut into chunks anywhere.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from roadwatch.motion.stream import FRAME

WINDOW = 256  # grid samples round a jolt's peak: both axles, from 8 km/h up
LEAST_PEAK_MPS2 = 0.8
LEAST_JOLT_MPS2 = 1.4
LEAST_CREST = 1.8  # a jolt over the RMS around it
SHAPE_RATE_HZ = 7.0  # a slower phone misses a jolt's shape, and its crest
COARSE_CREST = 1.45  # just over a steady wobble's
SIDEWAYS_SHARE = 0.4  # a hole under one wheel can rock the phone more than it lifts it
TAP_FRAMES = 3  # a jolt this near an end is the finger that started or stopped the recording
AXIS_FRAMES = 75  # to either side of a jolt, for finding which way the vehicle faces
SLOWEST_MPS = 0.9  # under 4 km/h, with room for the receiver's noise
SURELY_MOVING_MPS = 2.5
USUAL_SPEED_MPS = 6.0  # stands in for an unknown one, on the slow side
# Body motion above a parked car's, engine running, and below that on the smoothest road.
ROLLING_RMS_MPS2 = 0.06
WALKING_RMS_MPS2 = 0.6  # nothing on wheels keeps this up at a walking pace
RUNNING_RMS_MPS2 = 4.0  # nor this for 8 s, at any pace
# Braking at 0.4 g seems to tilt the phone by 22 degrees, and a roundabout to swing it by 40.
HANDLED_LEAN_DEG = 30.0
HANDLED_SWING_DEG = 45.0
HANDLED_TIP_RAD_S = 0.55  # over half a second; a car pitches and rolls at half of this
HANDLED_SPIN_RAD_S = 1.2  # a car at full lock turns at 0.7


class Ride(NamedTuple):
    """What the vehicle did. The first two are on the grid, the others by frame."""

    vertical: Tensor  # [1, T], high-passed
    horizontal: Tensor  # [3, T], high-passed, in the plane square to gravity
    speed: Tensor  # [1, F]
    usable: Tensor  # [1, F], false where parked or handled
    up: Tensor  # [3, F]
    steady: Tensor  # [3, F], what the high-pass took out: gravity, braking and turning
    sway: Tensor  # [3, F], from 2 to 5 Hz
    rotation: Tensor  # [3, F], as slow as `steady`


class Jolts(NamedTuple):
    sample: Tensor  # [N] on the grid
    peak: Tensor  # [N] m/s2
    speed: Tensor  # [N]
    windows: Tensor  # [N, 3, WINDOW / 2] at 50 Hz: up, then sideways and ahead of either sign
    context: Tensor  # [N, 4]: speed, sampling rate, and the vertical RMS before and after


def mean_over(signal: Tensor, width: int) -> Tensor:
    return functional.avg_pool1d(signal[None], width, 1, width // 2, count_include_pad=False)[0]


def max_over(signal: Tensor, width: int) -> Tensor:
    return functional.max_pool1d(signal[None], width, 1, width // 2)[0]


def by_frame(signal: Tensor) -> Tensor:
    return functional.avg_pool1d(signal[None], FRAME)[0]


def on_grid(frames: Tensor) -> Tensor:
    return functional.interpolate(frames[None], scale_factor=FRAME, mode="linear")[0]


def dot(one: Tensor, other: Tensor) -> Tensor:
    return (one * other).sum(0, keepdim=True)


def unit(vectors: Tensor) -> Tensor:
    return vectors / (dot(vectors, vectors) + 1e-6).sqrt()


def shifted(frames: Tensor, by: int) -> Tensor:
    """Each frame's neighbour `by` frames later; past an end, the last frame there."""
    places = torch.arange(frames.shape[1]) + by
    return frames[:, places.clamp(0, frames.shape[1] - 1)]


def reorient(samples: Tensor) -> Ride:
    """Up is where the acceleration points on average, so iOS's opposite sign cancels."""
    accel, gyro = samples[:, :3].T, samples[:, 3:6].T
    speed = samples[::FRAME, 6][None]
    frames = by_frame(accel)
    up = unit(mean_over(frames, 61))
    # Gravity, braking and turning lie below 0.4 Hz; the body's bounce starts at 1 Hz.
    steady = mean_over(mean_over(frames, 11), 11)
    quick = accel - on_grid(steady)
    grid_up = on_grid(up)
    vertical = dot(quick, grid_up)
    rotation = by_frame(gyro)
    usable = _moving(vertical, speed) & ~_handled(frames, up, rotation)
    sway, turning = frames - mean_over(frames, 3), mean_over(rotation, 15)
    return Ride(vertical, quick - vertical * grid_up, speed, usable, up, steady, sway, turning)


def _moving(vertical: Tensor, speed: Tensor) -> Tensor:
    """Where the speed leaves doubt, the body must sway both before and after, as no door does."""
    sway = mean_over(by_frame(vertical) ** 2, 17)
    before, after = shifted(sway, -20), shifted(sway, 24)
    rolling = torch.minimum(before, after) > ROLLING_RMS_MPS2**2
    shaken = torch.maximum(shifted(sway, -45), shifted(sway, 45)) > WALKING_RMS_MPS2**2
    walking = shaken & (max_over(speed, 61) < SURELY_MOVING_MPS)
    creeping = (speed >= SLOWEST_MPS) & ~walking
    running = mean_over(sway, 81) > RUNNING_RMS_MPS2**2
    return ~running & ((speed >= SURELY_MOVING_MPS) | (rolling & ((speed < 0) | creeping)))


def _handled(frames: Tensor, up: Tensor, rotation: Tensor) -> Tensor:
    """Within two seconds of the phone turning in a way that no vehicle does."""
    lean, settled = unit(mean_over(frames, 7)), unit(mean_over(frames, 21))
    spin = mean_over(rotation, 5)
    tip = spin - dot(spin, up) * up
    swing = dot(shifted(settled, -15), shifted(settled, 15))
    turned = (
        (dot(lean, up) < math.cos(math.radians(HANDLED_LEAN_DEG)))
        | (swing < math.cos(math.radians(HANDLED_SWING_DEG)))
        | (dot(tip, tip) > HANDLED_TIP_RAD_S**2)
        | (dot(spin, spin) > HANDLED_SPIN_RAD_S**2)
    )
    return max_over(turned.float(), 41) > 0


def find_jolts(ride: Ride, rate_hz: Tensor) -> Jolts:
    """The jolts that top their surroundings. The first is a stand-in with no peak.

    The stand-in keeps the batch from being empty, which onnxruntime's LSTM does not take.
    """
    power = ride.vertical**2 + SIDEWAYS_SHARE * dot(ride.horizontal, ride.horizontal)
    highest = functional.max_pool1d(power[None], FRAME)[0]
    crest = torch.where(rate_hz < SHAPE_RATE_HZ, COARSE_CREST, LEAST_CREST)
    least = (crest**2 * mean_over(by_frame(power), 61)).clamp(min=LEAST_JOLT_MPS2**2)
    peak, place = ride.vertical.abs().reshape(-1, FRAME).max(1)
    picked = (highest >= max_over(highest, 11)) & (highest >= least) & ride.usable
    picked = picked & (max_over(peak[None], 7) >= LEAST_PEAK_MPS2)
    found = torch.cat([torch.zeros(1, dtype=torch.long), picked[0].nonzero()[:, 0]])
    # A jolt is timed and centred by its highest vertical peak within 0.3 s.
    near = (found[:, None] + torch.arange(-3, 4)).clamp(0, peak.shape[0] - 1)
    frame = near.gather(1, peak[near].argmax(1, keepdim=True))[:, 0]
    index = frame * FRAME + place[frame]

    signals = _halve_bandwidth(torch.cat([ride.vertical, ride.horizontal]))
    padded = functional.pad(signals, (WINDOW // 2, WINDOW // 2))
    windows = padded.T[index[:, None] + torch.arange(0, WINDOW, 2)].transpose(1, 2)
    windows = torch.cat([windows[:, :1], level_axes(ride, frame) @ windows[:, 1:]], 1)

    flank = mean_over(by_frame(ride.vertical**2), 31).sqrt()
    around = [ride.speed, rate_hz.expand_as(flank), shifted(flank, -28), shifted(flank, 28)]
    context = torch.cat(around).T[frame]
    inside = (frame >= TAP_FRAMES) & (frame < peak.shape[0] - TAP_FRAMES)
    peak = torch.cat([torch.zeros(1), (peak[frame] * inside)[1:]])
    return Jolts(index, peak, context[:, 0], windows, context)


def level_axes(ride: Ride, frame: Tensor) -> Tensor:
    """[N, 2, 3]: the vehicle's sideways and forward axes at these frames, each of either sign.

    A car sways sideways more than it nods, and a slow push is braking unless it comes with a turn.
    Each of these is a vote for an axis, as a vector at twice its angle, so that the sign drops out.
    """
    up = ride.up[:, frame]
    across = unit(torch.eye(3)[up.abs().argmin(0)].T.cross(up, 0))
    plane = torch.stack([across, up.cross(across, 0)]).permute(2, 0, 1)
    near = (frame[:, None] + torch.arange(-AXIS_FRAMES, AXIS_FRAMES + 1)).clamp(
        0, ride.up.shape[1] - 1
    )

    def seen(signal: Tensor, along: Tensor) -> Tensor:
        found = along @ signal.T[near].transpose(1, 2)
        return found - found.mean(2, keepdim=True)

    def vote(level: Tensor) -> Tensor:
        x, y = level[:, 0], level[:, 1]
        return torch.stack([x * x - y * y, 2 * x * y]).mean(2)

    def power(signal: Tensor) -> Tensor:
        return (signal**2).sum(1).mean(1)

    sway, push = seen(ride.sway, plane), seen(ride.steady, plane)
    yaw = seen(ride.rotation, up.T[:, None])
    turn = vote((push * yaw).mean(2, keepdim=True)) / (power(yaw) + 1e-4)
    votes = vote(sway) / (power(sway) + 1e-4) + (2 * turn - vote(push)) / (power(push) + 0.05)
    angle = torch.atan2(votes[1], votes[0] + 1e-9) / 2
    cos, sin = angle.cos(), angle.sin()
    return torch.stack([cos, sin, -sin, cos], 1).reshape(-1, 2, 2) @ plane


def _halve_bandwidth(signals: Tensor) -> Tensor:
    taps = torch.tensor([0.25, 0.5, 0.25]).repeat(4, 1, 1)
    return functional.conv1d(signals[None], taps, padding=1, groups=4)[0]
