"""Decides what each candidate is: the priors, the test for a lone device, and the witnesses."""

from dataclasses import dataclass

import numpy as np

from roadwatch.fusion.arrays import (
    Columns,
    Flags,
    Floats,
    Ints,
    best_of_each,
    changes,
    order_by,
    since_previous,
    total,
)
from roadwatch.fusion.life import SHOWN_ABOVE, Known
from roadwatch.fusion.lifetimes import Lifetimes, Priors, lifetimes_of
from roadwatch.fusion.passes import Hits, Passes, only
from roadwatch.fusion.rates import IS_DAMAGE, LEVEL_OF, TYPE_OF, TYPES, Rates
from roadwatch.fusion.sightings import Sightings
from roadwatch.reports import DAMAGE_TYPES
from roadwatch.times import HOUR_MS, MINUTE_MS

CONFIRMED_ABOVE = 0.5
REPAIRED_ABOVE = 2 / 3  # of real sites; past a half, since a hole wrongly struck off is the worse
REPAIR_FAILS = 0.25  # how often a repair that someone has reported turns out not to be one
QUIRK_ODDS = 0.15  # that a spot sets off one device alone, against its being damage
TRIP_GAP_MS = 30 * MINUTE_MS
NAMED_TRIP_GAP_MS = 12 * HOUR_MS  # a client that reuses a trip's name

HIDDEN, CANDIDATE, CONFIRMED, REPAIRED = range(4)


@dataclass
class Background(Columns):
    """What is known of each candidate apart from its passes."""

    width_m: Floats  # how much road its place could be anywhere in
    repaired_ms: Ints  # when someone last said it was repaired; 0 for never
    closed_case: Flags  # it was a 311 list that said so
    failed_repair_ms: Ints  # the last repair that an operator has since overruled or redone
    open_case: Flags  # a 311 list says that it is there
    unseen: Floats  # the cost of the silence of traffic with no track, by hypothesis


@dataclass
class Verdicts(Columns):
    state: Ints
    probability: Floats
    real: Floats  # that there is damage, or was
    hypotheses: Floats
    counted_from_ms: Ints  # its last repair, if it has been found again since; else 0


@dataclass
class Weighed:
    verdicts: Verdicts
    passes: Passes  # those since the last reported repair
    hits: Hits
    met: Flags  # whether the damage was there at each pass


def weigh(
    passes: Passes,
    hits: Hits,
    sightings: Sightings,
    background: Background,
    site_of: dict[int, Known],
    rates: Rates,
) -> Weighed:
    size, mended = len(background), background.repaired_ms > 0
    if mended.any():
        passes, hits = only(passes, hits, passes.time_ms > background.repaired_ms[passes.candidate])
    priors, vouched = _priors(background, site_of, rates)
    lifetimes, met = _with_quirks(passes, hits, priors, rates)
    owner = passes.candidate[hits.pass_]
    grounded = (np.bincount(owner, minlength=size) > 0) | (priors.never == 0)
    present = lifetimes.present * grounded
    real = present + lifetimes.repaired * grounded

    telling = met[hits.pass_] & ~sightings.parked[hits.sighting]
    trips_ever = _trips(owner, sightings, hits.sighting, telling, size)
    lately = telling & (hits.pass_ >= lifetimes.returned_at[owner])
    trips_lately = _trips(owner, sightings, hits.sighting, lately, size)
    returned = lifetimes.returned_at >= 0

    established = (priors.never == 0) | ((real >= CONFIRMED_ABOVE) & (trips_ever >= 2))
    witnessed = (trips_lately >= 2) | (vouched & ~returned)
    stands = present >= np.where(mended, 0.5, real * (1 - REPAIRED_ABOVE))
    state = np.where(present >= SHOWN_ABOVE, CANDIDATE, HIDDEN)
    state[established] = np.where(stands & witnessed, CONFIRMED, REPAIRED)[established]
    # One word closed the case, so one is enough to open it again.
    state[background.closed_case & stands & (trips_lately == 1)] = CANDIDATE

    # A hole by the kerb meets no wheel, and the town still owes an answer.
    state[background.open_case & (state == HIDDEN)] = CANDIDATE

    again_ms = np.append(passes.time_ms, 0)[lifetimes.returned_at] * (trips_lately >= 2)
    mended_ms = background.repaired_ms * ((state != REPAIRED) | (trips_ever >= 2))
    mended_ms = np.maximum(mended_ms, background.failed_repair_ms)
    verdicts = Verdicts(state, present, real, lifetimes.hypotheses, np.maximum(again_ms, mended_ms))
    return Weighed(verdicts, passes, hits, met)


def _priors(
    background: Background, site_of: dict[int, Known], rates: Rates
) -> tuple[Priors, Flags]:
    """Also, which candidates were confirmed by evidence that has since been dropped."""
    size = len(background)
    # Candidates lie where the data put them, so the prior is that of a site anywhere in that width.
    present = rates.sites_per_km / 1000 * background.width_m / (1 - rates.level_shares[0])
    types = np.tile(rates.type_shares, (size, 1))
    certain, vouched = background.repaired_ms > 0, np.zeros(size, bool)
    present[certain] = REPAIR_FAILS
    for index, site in site_of.items():
        if site.outlived_evidence and not certain[index]:
            certain[index], vouched[index] = True, site.status == "confirmed"
            present[index] = 0.95 if vouched[index] else 0.01
        if certain[index] and site.type_1 in DAMAGE_TYPES:
            types[index] = 0.1 * types[index] + 0.9 * np.eye(TYPES)[DAMAGE_TYPES.index(site.type_1)]
    hypotheses = types[:, TYPE_OF] * rates.level_shares[LEVEL_OF]
    hypotheses[certain] *= IS_DAMAGE
    hypotheses /= hypotheses.sum(axis=1, keepdims=True)
    never, unseen = (~certain).astype(float), background.unseen * ~certain[:, None]
    return Priors(never, present, certain * (1 - present), hypotheses, unseen), vouched


def _with_quirks(
    passes: Passes, hits: Hits, priors: Priors, rates: Rates
) -> tuple[Lifetimes, Flags]:
    """Where one device made most of the hits, allow that the spot is a quirk of that device.

    A quirk would look just like damage on that device's passes, and like nothing on anyone else's.
    So it is weighed as a second candidate that has only those passes.
    """
    size, owner = len(priors), passes.candidate[hits.pass_]
    pairs, counts = np.unique((owner << 32) + passes.witness[hits.pass_], return_counts=True)
    candidate = (pairs + (1 << 31)) >> 32
    top = best_of_each(candidate, counts)
    top = top[(counts[top] >= 2) & (2 * counts[top] > np.bincount(owner)[candidate[top]])]
    suspects = candidate[top]
    device = np.zeros(size, int)
    device[suspects] = pairs[top] - (suspects << 32)

    own_passes, own_hits = only(passes, hits, passes.witness == device[passes.candidate])
    own_passes.candidate = size + np.searchsorted(suspects, own_passes.candidate)
    own_hits.pass_ += len(passes)
    both, met = lifetimes_of(
        passes.followed_by(own_passes),
        hits.followed_by(own_hits),
        priors.followed_by(priors.take(suspects)),
        rates,
    )
    lifetimes = both.take(np.arange(size))
    quirk = both.take(np.arange(size, len(both)))
    log_ratio = (quirk.log_weight - lifetimes.log_weight[suspects]).clip(max=100)
    discount = 1 + QUIRK_ODDS * (quirk.present + quirk.repaired) * np.exp(log_ratio)
    lifetimes.present[suspects] /= discount
    lifetimes.repaired[suspects] /= discount
    return lifetimes, met[: len(passes)]


def _trips(owner: Ints, sightings: Sightings, row: Ints, among: Flags, size: int) -> Floats:
    """On how many separate trips each candidate was found."""
    owner, row = owner[among], row[among]
    order = order_by(owner, sightings.witness[row], sightings.time_ms[row])
    owner, row = owner[order], row[order]
    trip = sightings.trip[row]
    named = (trip != 0) & (trip != since_previous(trip))  # this one, and the one before
    gap_ms = since_previous(sightings.time_ms[row])
    parted = np.where(named, changes(trip) | (gap_ms > NAMED_TRIP_GAP_MS), gap_ms > TRIP_GAP_MS)
    return total(owner, changes(owner, sightings.witness[row]) | parted, size)
