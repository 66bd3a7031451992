"""The International Roughness Index of a measured profile, as ASTM E1926 defines it."""

import numpy as np

from roadwatch.errors import BadInput
from roadwatch.motion.track import Floats

SPEED_MPS = 80 / 3.6
TYRE_PATCH_M = 0.25
UNEVEN = 0.5  # steps that differ by less, as a share of their mean, are only rounded
LEAD_IN_M = 0.5 * SPEED_MPS
# The golden car, for a unit of sprung mass.
_TYRE, _SPRING, _DAMPER, _WHEEL = 653.0, 63.3, 6.0, 0.15
_MOTION = np.array(
    [
        [0, 1, 0, 0],
        [-_SPRING, -_DAMPER, _SPRING, _DAMPER],
        [0, 0, 0, 1],
        np.array([_SPRING, _DAMPER, -_SPRING - _TYRE, -_DAMPER]) / _WHEEL,
    ]
)


def profile_iri(distance_m: Floats, height_m: Floats, edges_m: Floats) -> Floats:
    """IRI in m/km between each edge and the next. The car sets off from the first edge."""
    if len(distance_m) < 2 or (np.diff(distance_m) <= 0).any():
        raise BadInput("a profile needs two points or more, at rising distances")
    if edges_m[0] < distance_m[0] or edges_m[-1] > distance_m[-1]:
        raise BadInput("the stretch runs past the end of the profile")
    height_m = _under_the_tyre(distance_m, height_m)
    along_m = np.union1d(
        distance_m[(distance_m > edges_m[0]) & (distance_m < edges_m[-1])], edges_m
    )
    step_m = np.diff(along_m)
    slope = np.diff(np.interp(along_m, distance_m, height_m)) / step_m
    lead_in_m = np.array([edges_m[0], min(edges_m[0] + LEAD_IN_M, distance_m[-1])])
    first_slope = np.diff(np.interp(lead_in_m, distance_m, height_m)) / np.diff(lead_in_m)

    # The state holds slopes. Over a step of even slope each mode decays towards it exactly.
    rates, modes = np.linalg.eig(_MOTION)
    level = np.linalg.solve(modes, np.array([1.0, 0, 1, 0]))
    decays = np.exp(np.outer(step_m / SPEED_MPS, rates))
    state, states = level * first_slope, np.empty_like(decays)
    for step, (decay, target) in enumerate(zip(decays, np.outer(slope, level), strict=True)):
        states[step] = state = target + (state - target) * decay
    stroke = np.abs((states @ (modes[0] - modes[2])).real) * step_m
    travel_m = np.r_[0, np.cumsum(stroke)][np.searchsorted(along_m, edges_m)]
    return np.asarray(1000 * np.diff(travel_m) / np.diff(edges_m))


def _under_the_tyre(distance_m: Floats, height_m: Floats) -> Floats:
    """Each point as the mean of those within a tyre's patch."""
    first = np.searchsorted(distance_m, distance_m - TYRE_PATCH_M / 2)
    last = np.searchsorted(distance_m, distance_m + TYRE_PATCH_M / 2, side="right")
    smooth_m, steps_m = height_m.astype(float), np.diff(distance_m)
    # The standard knows only even steps. For uneven ones this follows Šroubek and Šorel's
    # program, in which each mean takes in the points before it as already smoothed.
    source_m = smooth_m if np.ptp(steps_m) > UNEVEN * steps_m.mean() else height_m
    for point in np.flatnonzero(last - first > 1):
        smooth_m[point] = source_m[first[point] : last[point]].mean()
    return smooth_m
