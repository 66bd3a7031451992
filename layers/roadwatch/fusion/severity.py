"""Severity from a site's jolts, over many passes."""

import numpy as np

from roadwatch.fusion.arrays import Floats, Ints, changes, order_by, place_in_group, quantile
from roadwatch.fusion.rates import Rates
from roadwatch.fusion.sightings import Sightings

REFERENCE_MPS = 40 / 3.6
SLOWEST_MPS = 3.0  # below this, a correction would magnify noise
# Most wheels only clip a hole, so the upper jolts tell its size; the very top is a knocked phone.
UPPER_SHARE = 0.75
NEWEST_JOLTS = 24  # holes grow
# Where severities 2 to 5 begin: about 0.4, 0.65, 0.9 and 1.2 g. A convention, not a measurement.
THRESHOLDS_MPS2 = np.array([4.0, 6.5, 9.0, 12.0])


def log_speed(sightings: Sightings) -> Floats:
    """Relative to the reference speed; 0 where unknown."""
    speed_mps = np.where(sightings.speed_mps > 0, sightings.speed_mps, REFERENCE_MPS)
    return np.log(np.maximum(speed_mps, SLOWEST_MPS) / REFERENCE_MPS)


def corrected_jolts(sightings: Sightings, rates: Rates) -> Floats:
    """As an average phone would have felt each at the reference speed; NaN for none."""
    gain = rates.of_devices(sightings.device)[:, 3]
    jolts = sightings.jolt_mps2 / gain / np.exp(rates.speed_exponent * log_speed(sightings))
    return np.where(sightings.parked | (jolts == 0), np.nan, jolts)


def upper_jolts(site: Ints, jolts_mps2: Floats, size: int) -> Floats:
    """The jolts are in order of time."""
    rows = np.flatnonzero(~np.isnan(jolts_mps2))[::-1]
    rows = rows[order_by(site[rows])]
    rows = rows[place_in_group(changes(site[rows])) < NEWEST_JOLTS]
    return quantile(site[rows], jolts_mps2[rows], UPPER_SHARE, size)


def severity_of(jolt_mps2: Floats) -> Floats:
    """1 to 5; NaN where there is no jolt."""
    return np.where(np.isnan(jolt_mps2), np.nan, 1 + np.digitize(jolt_mps2, THRESHOLDS_MPS2))
