"""Fuses one cell. The result depends only on its evidence, its stored sites and the rates."""

from dataclasses import dataclass, replace

import numpy as np

from roadwatch.fusion.arrays import Flags, Floats, Ints, total
from roadwatch.fusion.candidates import Candidates, Claims, find_candidates
from roadwatch.fusion.evidence import Evidence, Warnings
from roadwatch.fusion.identity import identify
from roadwatch.fusion.life import Known
from roadwatch.fusion.passes import Hits, Passes, passes_of
from roadwatch.fusion.rates import Rates
from roadwatch.fusion.sightings import Sightings, sightings_of
from roadwatch.fusion.steps import Steps, steps_of
from roadwatch.fusion.traffic import untracked_silence
from roadwatch.fusion.weighing import Background, Weighed, weigh

# Two cells may place a site on their edge a little differently. Each claims what lies this far
# outside it, unless the other has it already, so that the site is neither lost nor doubled.
EDGE_M = 5.0


@dataclass
class Fused:
    """Every stage's result, for the candidates that are this cell's to decide."""

    evidence: Evidence
    rates: Rates
    steps: Steps
    sightings: Sightings
    sighting_of: Ints  # by report
    unclaimed: Flags  # by sighting
    candidates: Candidates
    claims: Claims
    site_of: dict[int, Known]  # by candidate
    merged_into: dict[int, int]  # by site id
    background: Background
    passes: Passes
    hits: Hits
    weighed: Weighed


def fuse_cell(evidence: Evidence, known: list[Known], rates: Rates) -> Fused:
    steps = steps_of(evidence)
    sightings, sighting_of = sightings_of(evidence, steps, rates)
    candidates, claims = find_candidates(sightings, evidence.plane, rates)
    unclaimed = np.ones(len(sightings), bool)
    unclaimed[claims.sighting] = False

    identities = identify(candidates, known, evidence.plane)
    ours = evidence.plane.outside_m(identities.candidates.place) <= EDGE_M
    for index, site in identities.site_of.items():
        ours[index] = site.own
    unseen = untracked_silence(identities.candidates, claims, sightings, rates)[ours]
    number = ours.cumsum() - 1
    candidates, claims = identities.candidates.take(ours), claims.take(ours[claims.candidate])
    claims.candidate = number[claims.candidate]
    site_of = {int(number[index]): site for index, site in identities.site_of.items() if site.own}

    background = _background(evidence, sightings, sighting_of, claims, site_of, unseen)
    sightings = _with_open_cases_renewed(evidence, sightings, sighting_of, claims, background)
    warned = _by_candidate(evidence.warnings, site_of)
    passes, hits = passes_of(candidates, claims, sightings, steps, warned)
    weighed = weigh(passes, hits, sightings, background, site_of, rates)
    return Fused(
        evidence, rates, steps, sightings, sighting_of, unclaimed, candidates, claims, site_of,
        identities.merged_into, background, passes, hits, weighed,
    )  # fmt: skip


def _background(
    evidence: Evidence,
    sightings: Sightings,
    sighting_of: Ints,
    claims: Claims,
    site_of: dict[int, Known],
    unseen: Floats,
) -> Background:
    size = len(unseen)
    width_m = np.sqrt(2 * np.pi) * claims.sigma_m(sightings, size).clip(min=0.1)

    reports = evidence.reports
    closed = np.flatnonzero(~np.isnan(reports.closed_ms))
    closings_ms = np.zeros(len(sightings), int)
    closings_ms[sighting_of[closed]] = np.maximum(reports.closed_ms, reports.time_ms)[closed]
    closed_ms, marked_ms, failed_ms = np.zeros((3, size), int)
    np.maximum.at(closed_ms, claims.candidate, closings_ms[claims.sighting])
    for index, site in site_of.items():
        failed_ms[index] = site.failed_repair_ms or 0
        marked_ms[index] = site.decided_ms if site.decision == "repaired" else failed_ms[index]
    open_cases = _open_cases(evidence, sighting_of, len(sightings))[claims.sighting]
    return Background(
        width_m=width_m,
        repaired_ms=np.maximum(closed_ms, marked_ms),
        closed_case=closed_ms > marked_ms,
        failed_repair_ms=failed_ms,
        open_case=total(claims.candidate, open_cases, size) > 0,
        unseen=unseen,
    )


def _open_cases(evidence: Evidence, sighting_of: Ints, size: int) -> Flags:
    """By sighting."""
    reports, found = evidence.reports, np.zeros(size, bool)
    found[sighting_of[reports.case_number.astype(bool) & np.isnan(reports.closed_ms)]] = True
    return found


def _with_open_cases_renewed(
    evidence: Evidence, sightings: Sightings, sighting_of: Ints, claims: Claims, of: Background
) -> Sightings:
    """An open case outlasts another's closing: that one may have been closed as its duplicate."""
    if not of.closed_case.any():
        return sightings
    still_open = _open_cases(evidence, sighting_of, len(sightings))
    renewed = claims.take(still_open[claims.sighting] & of.closed_case[claims.candidate])
    time_ms = sightings.time_ms.copy()
    np.maximum.at(time_ms, renewed.sighting, of.repaired_ms[renewed.candidate] + 1)
    return replace(sightings, time_ms=time_ms)


def _by_candidate(warnings: Warnings, site_of: dict[int, Known]) -> Warnings:
    index_of = {site.id: index for index, site in site_of.items()}
    candidate = np.array([index_of.get(site, -1) for site in warnings.site_id.tolist()], int)
    return replace(warnings, site_id=candidate).take(candidate >= 0)
