"""Infers the traffic that sent no track from the stray reports that it left along the road.

Five false alarms meet by chance on a busy road, and not on a quiet one. The inferred passes have no
times, so they can doubt that a site ever was, but never call it repaired.
"""

import numpy as np

from roadwatch.fusion.arrays import Floats, changes, order_by, place_in_group, since_previous, total
from roadwatch.fusion.candidates import ALIGNED, Candidates, Claims, alignment, pairs_within
from roadwatch.fusion.rates import LEVEL_OF, MOTION, PERSON, VISION, Rates
from roadwatch.fusion.sightings import Sightings
from roadwatch.fusion.weighing import TRIP_GAP_MS
from roadwatch.times import MINUTE_MS

ALONG_M = 100.0  # traffic is taken to be the same this far each way
ACROSS_M = 15.0
_CATCHMENT_M = 20.0  # of road, from which one candidate gathers false alarms
_COMPANY_M = 40.0  # a pass that reports twice this near has met a bad road, or rattles
_MAY_BE_DAMAGE = 3
_ROUNDS = 3
# Traffic turns off, and the halo ends. Chosen on simulated towns, where 3 to 5 do as well.
_UNDERCOUNT = 3.0
# That a survey of one trip, two or more may stand for. From three, a row of holes shows by itself.
_MOST_PASSES = (0, 4, np.inf)
# Some sites were there for only part of the time, and so met fewer passes.
_CHANGED, _PART_OF_THE_TIME = 0.05, 0.4


def untracked_silence(
    candidates: Candidates, claims: Claims, sightings: Sightings, rates: Rates
) -> Floats:
    """[candidate, hypothesis]: minus the log chance that all those passes missed the site."""
    size, sensors = len(candidates), [MOTION, VISION]
    tells = ~(sightings.tracked | sightings.stuck | (sightings.source == PERSON))
    claims = claims.take(tells[claims.sighting])
    if not len(claims):
        return np.zeros((size, len(LEVEL_OF)))
    strays = _strays_around(candidates, *_passes_that_reported(candidates, claims, sightings))
    passes = _UNDERCOUNT * strays / (2 * ALONG_M / 1000 * rates.false_per_km[sensors])
    # A survey's own finds are no traffic, however thickly they lie.
    repeats = _trips(sightings.take(tells)) - 1
    if not repeats or sightings.surveyed[tells].all():
        passes = np.minimum(passes, _MOST_PASSES[min(repeats, len(_MOST_PASSES) - 1)])
    either_lane = rates.miss_cost.reshape(-1, 2, len(LEVEL_OF)).mean(axis=1)[sensors]
    # Few strays say little, so the chance is a mean over all the traffic that they allow.
    told = np.maximum(strays.sum(axis=1, keepdims=True), 1)
    whole, part = (
        -told * np.log1p(share * passes @ either_lane / told) for share in (1, _PART_OF_THE_TIME)
    )
    return np.asarray(-np.logaddexp(whole + np.log1p(-_CHANGED), part + np.log(_CHANGED)))


def _trips(sightings: Sightings) -> int:
    order = order_by(sightings.witness, sightings.time_ms)
    parted = since_previous(sightings.time_ms[order]) > TRIP_GAP_MS
    return int((changes(sightings.witness[order], sightings.trip[order]) | parted).sum())


def _passes_that_reported(
    candidates: Candidates, claims: Claims, sightings: Sightings
) -> tuple[Floats, Floats]:
    """How many at each candidate; and by sensor, those that reported nothing else near it."""
    own, size = sightings.take(claims.sighting), len(candidates)
    order = order_by(own.source, own.witness, own.time_ms, claims.candidate)
    own, candidate = own.take(order), claims.candidate[order]
    same_pass = ~changes(own.source, own.witness) & (since_previous(own.time_ms) < MINUTE_MS)
    once = ~same_pass | changes(candidate)
    follows = (same_pass & (np.abs(since_previous(own.place)) < _COMPANY_M))[once]
    alone = ~follows & ~np.roll(follows, -1)
    by_sensor = np.eye(2)[own.source[once]] * alone[:, None]
    return total(candidate, once, size), total(candidate[once], by_sensor, size)


def _strays_around(candidates: Candidates, counts: Floats, lone: Floats) -> Floats:
    """[candidate, sensor]: the lone reports on its road that chance would explain."""
    place, direction = candidates.place, candidates.direction
    own, other = pairs_within(place, place, ALONG_M)
    same_road = np.abs(((place[other] - place[own]) * direction[own].conj()).imag) < ACROSS_M
    same_road &= np.abs(alignment(direction[own], direction[other])) > ALIGNED
    own, other = own[same_road & (own != other)], other[same_road & (own != other)]

    size, gathered = len(counts), counts[other]
    # The first guess at what chance gathers passes over the few neighbours that may be damage.
    order = order_by(own, -gathered.astype(int))
    next_after = order[place_in_group(changes(own[order])) == _MAY_BE_DAMAGE]
    usual = total(own[next_after], gathered[next_after], size)
    # Chance is uneven: where no neighbour has gathered little, they are a row of holes.
    uneven = total(own, gathered <= np.maximum(usual * 0.7, 2)[own], size) > 0
    for _ in range(_ROUNDS):
        by_chance = uneven[own] & (gathered <= (2 + usual + 3 * np.sqrt(usual))[own])
        usual = total(own, gathered * by_chance, size) * _CATCHMENT_M / (2 * ALONG_M)
    return total(own[by_chance], lone[other[by_chance]], size)
