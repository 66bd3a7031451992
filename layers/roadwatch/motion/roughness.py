"""The model's IRI estimate for each tenth of a second, gathered into stretches of 100 m."""

from dataclasses import dataclass

import numpy as np

from roadwatch.errors import BadInput
from roadwatch.motion.recording import Recording, Singles
from roadwatch.motion.stream import FRAME, GRID_HZ
from roadwatch.motion.track import Floats
from roadwatch.segments import Grade, check_iri_scale, grade_of

STRETCH_M = 100.0
LEAST_MEASURED_M = 50.0
FRAME_S = FRAME / GRID_HZ
PATH_POINTS = 6


@dataclass(frozen=True)
class RoughnessEstimate:
    iri_m_per_km: float
    grade: Grade
    elapsed_s: float  # at its start
    duration_s: float
    length_m: float
    speed_mps: float
    time: str | None
    lat: float | None  # at its middle
    lon: float | None
    path: list[tuple[float, float]] | None  # longitude first


def stretches(
    recording: Recording, times_s: Floats, speed_mps: Floats, iri: Singles
) -> list[RoughnessEstimate]:
    """One run's frames. Those with a negative `iri` add length, but no roughness."""
    step_m = np.nan_to_num(speed_mps) * FRAME_S
    measured_m = np.where(iri >= 0, step_m, 0)
    along_m, measured, total = np.pad(
        np.cumsum([step_m, measured_m, measured_m * iri], axis=1), ((0, 0), (1, 0))
    )
    edges = [0]
    # With no speed, the distance driven is unknown, so no stretch spans such a time.
    for limit in [*np.flatnonzero(np.diff(np.isnan(speed_mps))), len(iri)]:
        while edges[-1] < limit:
            edges.append(min(int(np.searchsorted(along_m, along_m[edges[-1]] + STRETCH_M)), limit))
    first, last = np.array(edges[:-1]), np.array(edges[1:])
    enough = measured[last] - measured[first] >= LEAST_MEASURED_M
    first, last = first[enough], last[enough]
    values = (total[last] - total[first]) / (measured[last] - measured[first])

    # Points at even distances, so that a wait at the lights does not bunch them.
    marks_m = np.linspace(along_m[first] + 1e-6, along_m[last] - 1e-6, 2 * PATH_POINTS - 1, axis=1)
    marks_s = np.interp(marks_m.ravel(), along_m, np.append(times_s, times_s[-1] + FRAME_S))
    place = recording.track.at(marks_s)
    points = np.stack([place.lon, place.lat], axis=1).round(7).reshape(*marks_m.shape, 2)
    found = []
    for start, end, value, line in zip(first, last, values.round(2).tolist(), points, strict=True):
        placed = bool(np.isfinite(line).all())
        lon, lat = line[PATH_POINTS - 1].tolist() if placed else (None, None)
        length_m, duration_s = float(along_m[end] - along_m[start]), int(end - start) * FRAME_S
        found.append(
            RoughnessEstimate(
                iri_m_per_km=value,
                grade=grade_of(value),
                elapsed_s=recording.elapsed_s(times_s[start]),
                duration_s=round(duration_s, 1),
                length_m=round(length_m, 1),
                speed_mps=round(length_m / duration_s, 2),
                time=recording.rfc3339(times_s[start]),
                lat=lat,
                lon=lon,
                path=[(x, y) for x, y in line[::2].tolist()] if placed else None,
            )
        )
    return found


def mean_iri(estimates: list[RoughnessEstimate]) -> float:
    lengths_m = [each.length_m for each in estimates]
    return float(np.average([each.iri_m_per_km for each in estimates], weights=lengths_m))


def scale_for(estimates: list[RoughnessEstimate], known_iri_m_per_km: float) -> float:
    """The `iri_scale` that makes a vehicle read the known IRI over these stretches."""
    if not estimates:
        raise BadInput(
            "no roughness was measured there: drive 100 m or more with GPS, over 11 km/h"
        )
    return check_iri_scale(known_iri_m_per_km / max(mean_iri(estimates), 1e-9))
