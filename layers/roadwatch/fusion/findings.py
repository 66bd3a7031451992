"""Describes each site as the map shows it: its place, top three types, counts and severity."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadwatch.fusion.arrays import Floats, Ints, best_of_each, changes, numbered, quantile, total
from roadwatch.fusion.cell import Fused
from roadwatch.fusion.evidence import Reports, heading_of
from roadwatch.fusion.life import Finding
from roadwatch.fusion.passes import SAME_PASS_MS
from roadwatch.fusion.rates import TYPES
from roadwatch.fusion.severity import corrected_jolts, severity_of, upper_jolts
from roadwatch.fusion.weighing import HIDDEN
from roadwatch.reports import DAMAGE_TYPES
from roadwatch.sites import Status, explain
from roadwatch.times import DAY_MS

_STATUSES: tuple[Status | None, ...] = (None, "candidate", "confirmed", "repaired")


def findings_of(fused: Fused) -> list[Finding]:
    """One for each candidate that is to be shown, or is shown now."""
    verdicts = fused.weighed.verdicts
    wanted = verdicts.state != HIDDEN
    wanted[[index for index, site in fused.site_of.items() if site.decided]] = True
    shown = np.flatnonzero(wanted)
    number = np.append(np.where(wanted, wanted.cumsum() - 1, -1), -1)
    columns = _columns(fused, shown, number)
    found, closed_ms = [], (fused.background.repaired_ms * fused.background.closed_case).tolist()
    for index, values in zip(shown.tolist(), zip(*columns.values(), strict=True), strict=True):
        facts: Any = dict(zip(columns, values, strict=True))
        finding = Finding(
            site=fused.site_of.get(index),
            status=_STATUSES[verdicts.state[index]],
            probability=round(float(verdicts.probability[index]), 3),
            closed_ms=closed_ms[index] or None,
            evidence=explain(facts),
            facts=facts if facts["reports"] else {},
        )
        found.append(finding)
    return found


def top_types(site: Ints, kind: Ints, confidence: Floats, size: int) -> dict[str, list[Any]]:
    """Each site's three commonest types, with their counts and mean confidences."""
    counts = np.bincount(site * TYPES + kind, minlength=size * TYPES).reshape(size, TYPES)
    sums = total(site * TYPES + kind, confidence, size * TYPES).reshape(size, TYPES).round(9)
    ranked, rows = np.lexsort((-sums, -counts)), np.arange(size)
    columns = {}
    for rank in (1, 2, 3):
        top = ranked[:, rank - 1]
        count = counts[rows, top]
        named = zip(top.tolist(), count.tolist(), strict=True)
        columns[f"type_{rank}"] = [DAMAGE_TYPES[code] if n else None for code, n in named]
        columns[f"confidence_{rank}"] = _listed(sums[rows, top] / np.where(count, count, np.nan), 4)
        columns[f"count_{rank}"] = count.tolist()
    return columns


def _columns(fused: Fused, shown: Ints, number: Ints) -> dict[str, Sequence[Any]]:
    size, sightings, claims = len(shown), fused.sightings, fused.claims
    from_ms = np.append(fused.weighed.verdicts.counted_from_ms[shown], 0)
    # A camera's frames come a little before the pass that they belong to.
    from_ms -= SAME_PASS_MS * (from_ms != np.append(fused.background.repaired_ms[shown], 0))
    site_of = np.full(len(sightings), -1)
    site_of[claims.sighting] = number[claims.candidate]
    counted = (site_of >= 0) & (sightings.time_ms > from_ms[site_of])

    ever = np.flatnonzero(site_of[fused.sighting_of] >= 0)
    ever_site, time_ms = site_of[fused.sighting_of[ever]], fused.evidence.reports.time_ms[ever]
    first_ms, last_ms = np.full(size, np.iinfo(int).max), np.zeros(size, int)
    np.minimum.at(first_ms, ever_site, time_ms)
    np.maximum.at(last_ms, ever_site, time_ms)

    rows = np.flatnonzero(counted[fused.sighting_of])
    reports, site = fused.evidence.reports.take(rows), site_of[fused.sighting_of[rows]]
    devices = np.unique(site << 32 | reports.device) >> 32
    jolt = upper_jolts(site_of[counted], corrected_jolts(sightings, fused.rates)[counted], size)
    severity = np.fmax(severity_of(jolt), quantile(site, reports.severity, 0.5, size))
    lat, lon = fused.evidence.plane.degrees(fused.candidates.place[shown])
    return {
        "lat": lat.round(7).tolist(),
        "lon": lon.round(7).tolist(),
        "heading_deg": _listed(heading_of(fused.candidates.direction[shown]).round() % 360, 0),
        **top_types(site, reports.type, reports.confidence, size),
        "reports": np.bincount(site, minlength=size).tolist(),
        "devices": np.bincount(devices, minlength=size).tolist(),
        **_pass_columns(fused, number, from_ms, size),
        "jolt_mps2": _listed(jolt, 2),
        "severity": [value and int(value) for value in _listed(severity, 0)],
        "measured_depth_cm": _listed(quantile(site, reports.depth_cm, 0.5, size), 1),
        "first_seen_ms": first_ms.tolist(),
        "last_seen_ms": last_ms.tolist(),
        "crop": _newest(reports.crop, reports, site, size),
        "case_number": _newest(reports.case_number, reports, site, size),
    }


def _pass_columns(fused: Fused, number: Ints, from_ms: Ints, size: int) -> dict[str, list[Any]]:
    passes = fused.passes
    hit = np.zeros(len(passes), bool)
    hit[fused.hits.pass_] = True
    able = (passes.chances[:, 0] + passes.chances[:, 2]) > 0
    rows = np.flatnonzero((number[passes.candidate] >= 0) & (hit | able))
    site, time_ms, hit = number[passes.candidate[rows]], passes.time_ms[rows], hit[rows]
    counted = time_ms > from_ms[site]
    counted &= total(site, counted & passes.tracked[rows], size)[site] > 0

    day = time_ms // DAY_MS
    starts = changes(site, day)
    hits, both = np.bincount(numbered(starts), hit), np.bincount(numbered(starts))
    days = np.stack([day[starts], hits, both - hits], axis=1).astype("<i4")
    bounds = np.searchsorted(site[starts], np.arange(size + 1)).tolist()
    return {
        "passes": np.bincount(site[counted], minlength=size).tolist(),
        "hits": np.bincount(site[counted & hit], minlength=size).tolist(),
        "timeline": [days[bounds[index] : bounds[index + 1]].tobytes() for index in range(size)],
    }


def _newest(texts: NDArray[np.object_], reports: Reports, site: Ints, size: int) -> list[Any]:
    found = np.full(size, None)
    rows = np.flatnonzero(texts.astype(bool))
    if len(rows):
        rows = rows[best_of_each(site[rows], reports.time_ms[rows] + reports.confidence[rows] / 2)]
        found[site[rows]] = texts[rows]
    return list(found)


def _listed(values: Floats, decimals: int) -> list[Any]:
    """With None for NaN."""
    return [value if value == value else None for value in values.round(decimals).tolist()]
