"""Moves each report to where the damage is, and joins a camera's frames of one piece of damage."""

from dataclasses import dataclass

import numpy as np

from roadwatch.cells import HALO_M
from roadwatch.fusion.arrays import (
    Columns,
    Flags,
    Floats,
    Ints,
    Points,
    changes,
    numbered,
    since_previous,
    total,
)
from roadwatch.fusion.evidence import Evidence, Reports, direction_of
from roadwatch.fusion.rates import CONFIDENCE_BINS, MOTION, PERSON, VISION, Rates
from roadwatch.fusion.steps import Steps
from roadwatch.times import MINUTE_MS

# Android defines accuracy as the radius that holds 68% of fixes: 1.5 standard deviations.
SIGMAS_PER_ACCURACY = 1.5
DEFAULT_ACCURACY_M = 7.0
# [source]: the error that a perfect fix would leave, from timing, range or a pin on a map.
PLACING_ERROR_M = np.array([2.5, 3.5, 3.5])
MAX_SIGMA_M = 25.0
PARKED_NOISE = 10.0
FIX_REUSED_MS = MINUTE_MS  # by a phone that works, as for a second photo of a hole
FRAME_GAP_MS = 3000
FRAME_GAP_M = 11.0  # the stretch of road in which a camera picks damage out
FRAME_SPAN_M = 15.0


@dataclass
class Sightings(Columns):
    """One for each time that a sensor or a person noticed something, in order of time."""

    device: Ints
    witness: Ints  # the same for sightings that share a device, unless it is a list
    trip: Ints
    time_ms: Ints
    source: Ints
    type: Ints
    place: Points
    direction: Points  # of travel; 0 where unknown
    sigma_m: Floats
    speed_mps: Floats  # 0 where unknown
    confidence_bin: Ints
    tracked: Flags  # the device's track shows it moving at the time
    stuck: Flags  # its fix stood still, or is to the last digit one that it sent long before
    parked: Flags  # a jolt while the fix stood still: a slammed door, or a receiver that froze
    surveyed: Flags  # a photo or a row of a survey: no jolt, and no phone known to be driving
    guessed_range: Flags
    jolt_mps2: Floats
    false_per_m: Floats  # false alarms of its kind, on one pass by its device


def sightings_of(evidence: Evidence, steps: Steps, rates: Rates) -> tuple[Sightings, Ints]:
    """The sightings, and the one to which each report belongs."""
    reports = evidence.reports
    single = _aimed(evidence, steps, rates)
    order = np.lexsort((reports.lon, reports.lat, single.time_ms, _stream(single)))
    ordered = single.take(order)
    group = numbered(_first_frames(ordered))
    frames = np.bincount(group)
    joined = ordered.take(frames.cumsum() - frames)
    joined.place = total(group, ordered.place, len(frames)) / frames
    middle_bin = total(group, ordered.confidence_bin, len(frames)) / frames
    joined.confidence_bin = np.rint(middle_bin).astype(int)
    joined.false_per_m = _false_per_m(joined, rates)

    # By content alone, so that neither the order of arrival nor a device's id breaks a tie.
    by_time = np.lexsort((joined.type, joined.place.real, joined.place.imag, joined.time_ms))
    sighting_of = np.empty(len(reports), int)
    sighting_of[order] = np.argsort(by_time)[group]
    return joined.take(by_time), sighting_of


def _aimed(evidence: Evidence, steps: Steps, rates: Rates) -> Sightings:
    reports = evidence.reports
    unstated = np.where(reports.listed, PERSON, MOTION)
    source = np.where(np.isnan(reports.source), unstated, reports.source).astype(int)
    direction, speed_mps = direction_of(reports.heading_deg), reports.speed_mps
    tracked = still = np.zeros(len(reports), bool)
    if len(steps):
        step, found = steps.at(reports.device, reports.time_ms)
        still = found & (steps.direction[step] == 0)
        tracked = found & ~still
        direction = np.where(tracked & (direction == 0), steps.direction[step], direction)
        step_mps = steps.length_m[step] * 1000 / np.maximum(steps.duration_ms[step], 1)
        # A photo's track is its field of view, and says nothing of its speed.
        speed_mps = np.where(
            tracked & np.isnan(speed_mps) & (source != VISION), step_mps, speed_mps
        )
    speed_mps = np.where(np.isnan(speed_mps), 0, speed_mps)

    guessed_range = (source == VISION) & np.isnan(reports.ahead_m)
    range_m = np.where(reports.ahead_m > 0, reports.ahead_m, guessed_range * rates.camera_range_m)
    # Only a report that gives its own heading is stored in the cell at which it points.
    range_m = np.where(np.isnan(reports.heading_deg), np.minimum(range_m, HALO_M / 2), range_m)
    lag_s = (rates.lag_s + rates.of_devices(reports.device)[:, 2]) * (source != PERSON)
    forward_m = np.minimum(lag_s * speed_mps, HALO_M / 2) + range_m

    accuracy_m = np.where(reports.accuracy_m > 0, reports.accuracy_m, DEFAULT_ACCURACY_M)
    sigma_m = np.hypot(accuracy_m / SIGMAS_PER_ACCURACY, PLACING_ERROR_M[source])
    # With no direction, the way to the damage is one more error.
    sigma_m = np.hypot(sigma_m * rates.spread[source], forward_m * (direction == 0) / 2)
    return Sightings(
        device=reports.device,
        witness=np.where(reports.listed, -1 - np.arange(len(reports)), reports.device),
        trip=reports.trip,
        time_ms=reports.time_ms,
        source=source,
        type=reports.type,
        place=evidence.plane.place(reports.lat, reports.lon) + direction * forward_m,
        direction=direction,
        sigma_m=np.minimum(sigma_m, MAX_SIGMA_M),
        speed_mps=speed_mps,
        confidence_bin=(reports.confidence * (CONFIDENCE_BINS - 1e-9)).astype(int),
        tracked=tracked,
        stuck=~reports.listed & (still | _repeated(reports, ~tracked)),
        parked=still & (source == MOTION),
        surveyed=(speed_mps == 0) & np.isnan(reports.peak_accel_mps2),
        guessed_range=guessed_range,
        jolt_mps2=np.where(source == MOTION, reports.peak_accel_mps2, np.nan),
        false_per_m=np.zeros(len(reports)),
    )


def _repeated(reports: Reports, among: Flags) -> Flags:
    rows = np.flatnonzero(among)
    keys = (reports.device, reports.lat, reports.lon, reports.time_ms)
    rows = rows[np.lexsort([key[rows] for key in reversed(keys)])]
    fix = numbered(first := changes(*(key[rows] for key in keys[:3])))
    later = reports.time_ms[rows] > reports.time_ms[rows[first]][fix] + FIX_REUSED_MS
    repeated = np.zeros(len(reports), bool)
    repeated[rows] = np.isin(fix, fix[later])
    return repeated


def _stream(single: Sightings) -> Ints:
    return (single.witness * 4 + single.source) * 8 + single.type


def _first_frames(ordered: Sightings) -> Flags:
    hop_m = np.abs(since_previous(ordered.place))
    first = changes(_stream(ordered), ordered.trip) | (ordered.source != VISION)
    first |= (since_previous(ordered.time_ms) > FRAME_GAP_MS) | (hop_m > FRAME_GAP_M)
    # A crack that runs on and on is cut into lengths.
    run_m = np.abs(ordered.place - ordered.place[first][numbered(first)])
    return first | changes(run_m // FRAME_SPAN_M)


def _false_per_m(sightings: Sightings, rates: Rates) -> Floats:
    source = sightings.source
    noise = rates.of_devices(sightings.device)[np.arange(len(source)), source % 2]
    per_km = rates.false_per_km[source] * np.where(source == PERSON, 1, noise)
    per_km *= np.where(sightings.parked, PARKED_NOISE, 1)
    of_its_type = per_km / 1000 * rates.false_naming[source, sightings.type]
    return np.asarray(of_its_type / rates.confidence_odds[source, sightings.confidence_bin])
