"""What a fused cell says about its own sightings: which were true, and how far off each was."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from roadwatch.fusion.arrays import Columns, Floats, Ints, mean
from roadwatch.fusion.cell import Fused
from roadwatch.fusion.rates import PERSON
from roadwatch.fusion.severity import corrected_jolts

_WELL_KNOWN = 5  # sightings, for a site's place or size to be a yardstick
_KNOCK = 0.8  # the most that one jolt counts for, as a log


class Truth(NamedTuple):
    """The chance of each, by sighting. Both are 0 for one that a neighbouring cell judges."""

    true: Floats
    false: Floats


@dataclass
class Residuals(Columns):
    """For true sightings of well-known sites."""

    sighting: Ints
    candidate: Ints
    facing: Floats  # 1 from the site's own lane, -1 from the other
    ahead_m: Floats  # how far beyond the site it was placed
    log_jolt: Floats  # against the site's usual; NaN for none


def truth_of(fused: Fused) -> Truth:
    plane, claims, weighed = fused.evidence.plane, fused.claims, fused.weighed
    verdicts, hits = weighed.verdicts, weighed.hits
    inside = plane.outside_m(fused.candidates.place) <= 0
    true = np.zeros(len(fused.sightings))
    false = (fused.unclaimed & (plane.outside_m(fused.sightings.place) <= 0)).astype(float)
    # A pass's second report of real damage is neither another hit nor a false alarm.
    false[claims.sighting] = ((1 - verdicts.real) * inside)[claims.candidate]
    owner = weighed.passes.candidate[hits.pass_]
    best = verdicts.hypotheses.argmax(axis=1)[owner]
    odds = fused.rates.hit_odds[hits.channel, hits.type, best] * hits.surprise
    chance = verdicts.real[owner] * weighed.met[hits.pass_] * odds / (1 + odds)
    true[hits.sighting], false[hits.sighting] = chance * inside[owner], (1 - chance) * inside[owner]
    return Truth(true, false.clip(min=0))


def residuals_of(fused: Fused, truth: Truth) -> Residuals:
    sightings, claims, size = fused.sightings, fused.claims, len(fused.candidates)
    row = claims.sighting
    aimed = (sightings.direction[row] != 0) & (sightings.source[row] != PERSON)
    claims = claims.take((truth.true[row] > 0.5) & aimed)
    claims = claims.take(np.bincount(claims.candidate)[claims.candidate] >= _WELL_KNOWN)
    row, site = claims.sighting, claims.candidate
    offset = (sightings.place[row] - fused.candidates.place[site]) * sightings.direction[row].conj()
    log_jolt = np.log(corrected_jolts(sightings, fused.rates)[row])
    felt = ~np.isnan(log_jolt)
    log_jolt -= mean(site, np.where(felt, log_jolt, 0), felt, size)[site]
    return Residuals(
        row, site, 1.0 - 2 * claims.opposite, offset.real, log_jolt.clip(-_KNOCK, _KNOCK)
    )
