"""Lines up, for each candidate, every pass that could have noticed it and what each noticed."""

from dataclasses import dataclass

import numpy as np

from roadwatch.fusion.arrays import (
    Columns,
    Flags,
    Floats,
    Ints,
    best_of_each,
    changes,
    numbered,
    order_by,
    since_previous,
    time_key,
    total,
)
from roadwatch.fusion.candidates import ALIGNED, Candidates, Claims, alignment
from roadwatch.fusion.evidence import Warnings
from roadwatch.fusion.rates import CHANNELS, IS_CRACK, MOTION, VISION, channel_of
from roadwatch.fusion.sightings import Sightings
from roadwatch.fusion.steps import Steps, passing
from roadwatch.times import MINUTE_MS

SAME_PASS_MS = MINUTE_MS
WARNING_SLACK_MS = 2 * MINUTE_MS  # a warning may be listed in the batch before the pass
FELT_ABOVE_MPS = 1.5
UNKNOWN_LANE = 0.4  # what a pass is worth when it may have been in any lane, or facing away


@dataclass
class Passes(Columns):
    """In order of candidate, then time. A sighting with no track makes a pass of its own."""

    candidate: Ints
    witness: Ints
    time_ms: Ints
    tracked: Flags
    chances: Floats  # [pass, channel]: 1 where it could have noticed the site, 0 where not


@dataclass
class Hits(Columns):
    """At most one for each pass and source, in the order of the passes."""

    pass_: Ints
    sighting: Ints
    channel: Ints
    type: Ints
    surprise: Floats  # how much better the site explains it than all else does


@dataclass
class _Moments(Columns):
    candidate: Ints
    witness: Ints
    trip: Ints
    time_ms: Ints
    opposite: Flags


def passes_of(
    candidates: Candidates, own: Claims, sightings: Sightings, steps: Steps, warned: Warnings
) -> tuple[Passes, Hits]:
    """`warned.site_id` holds indexes of candidates."""
    driven, felt, seen = _driven(candidates, own.sigma_m(sightings, len(candidates)), steps, warned)
    row = own.sighting
    time_ms, trip = sightings.time_ms[row], sightings.trip[row]
    sighted = _Moments(own.candidate, sightings.witness[row], trip, time_ms, own.opposite)
    # A stuck camera's sightings are grouped apart from their own passes, which are still no misses.
    pictured = sighted.take(sightings.stuck[row] & (sightings.source[row] == VISION))
    at_ms = pictured.time_ms
    seen *= ~_near_in_time(driven, Warnings(pictured.candidate, pictured.witness, at_ms, at_ms))
    felt *= ~_never_felt_crack(own, sightings, len(candidates))[driven.candidate]
    moments = driven.followed_by(sighted)
    stuck = np.concatenate([np.zeros(len(driven), bool), sightings.stuck[row]])
    pass_of, first = _grouped(moments, stuck)

    chances = np.zeros((len(first), CHANNELS))
    for sensor, chance in ((MOTION, felt), (VISION, seen)):
        able = np.flatnonzero(chance)
        chances[pass_of[able], 2 * sensor] = chance[able]
    tracked = np.zeros(len(first), bool)
    tracked[pass_of[: len(driven)]] = True
    hit_pass, source = pass_of[len(driven) :], sightings.source[row]
    tracked[hit_pass[sightings.tracked[row]]] = True

    best = best_of_each(hit_pass * 4 + source, own.surprise)
    channel = channel_of(source, own.opposite)
    hits = Hits(hit_pass, row, channel, sightings.type[row], own.surprise).take(best)
    chances[hits.pass_, hits.channel] = 1
    passes = Passes(
        moments.candidate[first], moments.witness[first], moments.time_ms[first], tracked, chances
    )
    return passes, hits


def only(passes: Passes, hits: Hits, kept: Flags) -> tuple[Passes, Hits]:
    """Some of the passes, with their hits."""
    hits = hits.take(kept[hits.pass_])
    hits.pass_ = (kept.cumsum() - 1)[hits.pass_]
    return passes.take(kept), hits


def _driven(
    candidates: Candidates, sigma_m: Floats, steps: Steps, warned: Warnings
) -> tuple[_Moments, Floats, Floats]:
    """Each step by each candidate, with its chance to feel it and to see it."""
    candidate, step, time_ms = passing(steps, candidates.place, sigma_m)
    lane, travel = candidates.direction[candidate], steps.direction[step]
    cosine = alignment(lane, travel)
    # Many a site cannot be noticed from the other lane, so silence there says nothing.
    kept = np.flatnonzero((cosine > ALIGNED) & (steps.sensors[step] > 0))
    worth = np.where((lane[kept] == 0) | (travel[kept] == 0), UNKNOWN_LANE, 1)
    step = step[kept]
    opposite = np.zeros(len(kept), bool)
    moments = _Moments(
        candidate[kept], steps.device[step], steps.trip[step], time_ms[kept], opposite
    )
    fast = steps.length_m * 1000 > FELT_ABOVE_MPS * steps.duration_ms
    feels = (steps.sensors >> MOTION & fast)[step] * ~_near_in_time(moments, warned)
    return moments, worth * feels, worth * (steps.sensors >> VISION & 1)[step]


def _never_felt_crack(own: Claims, sightings: Sightings, size: int) -> Flags:
    """By candidate. Wheels may pass beside a crack for ever, and that is no repair."""
    row, site = own.sighting, own.candidate
    felt = total(site, sightings.source[row] == MOTION, size)
    cracks = total(site, IS_CRACK[sightings.type[row]], size)
    return (felt == 0) & (cracks >= 2) & (2 * cracks > np.bincount(site, minlength=size))


def _near_in_time(moments: _Moments, spans: Warnings) -> Flags:
    """Whether each moment falls in or near a span of the same candidate and device."""
    if not len(spans):
        return np.zeros(len(moments), bool)
    pairs, pair = np.unique(spans.site_id << 32 | spans.device, return_inverse=True)
    own = moments.candidate << 32 | moments.witness
    at = np.searchsorted(pairs, own) % len(pairs)
    starts = np.sort(time_key(pair, spans.start_ms - WARNING_SLACK_MS))
    ends = np.sort(time_key(pair, spans.end_ms + WARNING_SLACK_MS))
    now = time_key(at, moments.time_ms)
    return (pairs[at] == own) & (np.searchsorted(starts, now) > np.searchsorted(ends, now))


def _grouped(moments: _Moments, stuck: Flags) -> tuple[Ints, Ints]:
    """The pass of each moment, and a moment of each pass, with the passes in their order."""
    # All that a stuck fix says of one site is one pass, however long it goes on.
    manner = stuck * 2 + (moments.opposite & ~stuck)
    turn = np.where(stuck, -moments.time_ms, moments.time_ms)
    order = order_by(moments.candidate, moments.witness, manner, turn)
    who = ((moments.candidate << 32) + moments.witness) * 4 + manner
    trip = moments.trip[order]
    other_trip = changes(trip) & (trip != 0) & (trip != since_previous(trip))
    later = since_previous(moments.time_ms[order]) > SAME_PASS_MS
    starts = changes(who[order]) | ((later | other_trip) & ~stuck[order])
    first = order[starts]
    by_time = order_by(moments.candidate[first], moments.time_ms[first])
    number = np.empty(len(first), int)
    number[by_time] = np.arange(len(first))
    pass_of = np.empty(len(order), int)
    pass_of[order] = number[numbered(starts)]
    return pass_of, first[by_time]
