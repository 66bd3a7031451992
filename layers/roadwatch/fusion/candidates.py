"""Finds the places where sightings gather, in metres and by direction of travel.

Peaks of density seed a mixture, which is fitted by expectation-maximisation. A second round seeds
among the sightings left over, to find faint damage beside strong.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from roadwatch.fusion.arrays import (
    Columns,
    Flags,
    Floats,
    Ints,
    Points,
    best_of_each,
    mean,
    total,
    unit,
)
from roadwatch.fusion.evidence import MAX_SIGMAS, Plane
from roadwatch.fusion.rates import MOTION, TYPES, Rates, channel_of
from roadwatch.fusion.sightings import Sightings

REACH_M = 30.0  # no sighting belongs to a site further off
PEAK_M = 9.0  # a seed is the densest point this near
APART_M = 10.0  # closer than this, phones cannot tell two sites in one lane apart
ALIGNED = 0.64  # the cosine of 50 degrees
TAIL = 8.0  # degrees of freedom: the errors of fixes have heavier tails than a normal curve

_BIN_DEG = 2e-5  # about 2 m
_TURN_M = 10.0  # in the search for peaks, a turn of 60 degrees is as far as this
_STRAY = 0.02  # the density of sightings that belong to no site, beside one sighting's own peak


@dataclass
class Candidates(Columns):
    place: Points
    direction: Points  # of the lane that it lies in; 0 where unknown
    support: Floats  # how many sightings it explains


@dataclass
class Links(Columns):
    """Each sighting with each candidate that could explain it."""

    sighting: Ints
    candidate: Ints
    fit: Floats  # the density of the sighting's place along the road, per metre
    opposite: Flags  # it was made from the other lane
    share: Floats  # the chance that it is this candidate's


@dataclass
class Claims(Columns):
    """Each sighting with its likeliest candidate, if it has any."""

    sighting: Ints
    candidate: Ints
    opposite: Flags
    surprise: Floats  # how much better the candidate explains it than all else does

    def sigma_m(self, sightings: Sightings, size: int) -> Floats:
        """The error of each candidate's place; 0 for a site that stands without sightings."""
        each, stuck = sightings.sigma_m[self.sighting] ** -2.0, sightings.stuck[self.sighting]
        # A fix that is sent again has the same error, and places the site no better.
        precision = total(self.candidate, each * ~stuck, size)
        precision += mean(self.candidate, each, stuck, size)
        return np.sqrt((precision > 0) / np.maximum(precision, 1e-9))


def find_candidates(sightings: Sightings, plane: Plane, rates: Rates) -> tuple[Candidates, Claims]:
    mixture = _Mixture(sightings, rates)
    candidates = _peaks(sightings, plane, np.ones(len(sightings)))
    candidates, links = mixture.fitted(candidates)
    left_over = 1 - total(links.sighting, links.share, len(sightings))
    rows = np.flatnonzero(left_over > 0.5)
    more = _peaks(sightings.take(rows), plane, left_over[rows])
    candidates, links = mixture.fitted(candidates.followed_by(more))
    return candidates, _claims(candidates, links, sightings, rates)


def pairs_within(first: Points, second: Points, reach_m: float) -> tuple[Ints, Ints]:
    near = _tree(first).sparse_distance_matrix(_tree(second), reach_m, output_type="ndarray")
    return near["i"], near["j"]


def alignment(first: Points, second: Points) -> Floats:
    """The cosine between two directions; 1 where either is unknown."""
    product = first * second.conj()
    return np.where(product == 0, 1, product.real)


def _tree(*vectors: Points) -> KDTree:
    columns = np.stack(vectors, axis=1).view(float)
    return KDTree(columns, balanced_tree=False, compact_nodes=False)


def _peaks(sightings: Sightings, plane: Plane, weight: Floats) -> Candidates:
    # Binned, so that a busy site costs no more than a quiet one. The bins are fixed to the globe,
    # so that two cells find the same peaks along their edge.
    lat, lon = plane.degrees(sightings.place)
    sector = np.where(sightings.direction == 0, 7, np.angle(sightings.direction) // 0.53 + 20)
    column = lon * np.cos(np.radians(np.rint(lat * 10) / 10)) // _BIN_DEG
    bins, member = np.unique((lat // _BIN_DEG * 2**25 + column) * 32 + sector, return_inverse=True)
    weight = weight / sightings.sigma_m
    place = mean(member, sightings.place, weight, len(bins))
    direction = unit(total(member, sightings.direction, len(bins)))
    mass = total(member, weight, len(bins))

    a, b = _tree(place, direction * _TURN_M).query_pairs(PEAK_M, output_type="ndarray").T
    closeness = 1 - (np.abs(place[a] - place[b]) / PEAK_M) ** 2
    density = mass + total(a, mass[b] * closeness, len(bins))
    density = np.round(density + total(b, mass[a] * closeness, len(bins)), 6)
    peak = np.ones(len(bins), bool)
    peak[np.where(density[a] >= density[b], b, a)] = False
    return Candidates(place[peak], direction[peak], density[peak] * 5)


class _Mixture:
    def __init__(self, sightings: Sightings, rates: Rates) -> None:
        self.sightings = sightings
        self.tree = _tree(sightings.place)
        typical = rates.type_shares @ rates.hit_rates
        self.from_opposite = (typical[1::2] / typical[::2])[sightings.source]

    def fitted(self, candidates: Candidates) -> tuple[Candidates, Links]:
        candidates, links = self._refined(candidates, rounds=3)
        return self._refined(self._without_doubles(candidates, links), rounds=2)

    def _refined(self, candidates: Candidates, rounds: int) -> tuple[Candidates, Links]:
        sightings, size = self.sightings, len(candidates)
        near = self.tree.sparse_distance_matrix(
            _tree(candidates.place), REACH_M, output_type="ndarray"
        )
        cosine = alignment(sightings.direction[near["i"]], candidates.direction[near["j"]])
        kept = np.flatnonzero(np.abs(cosine) > ALIGNED)
        row, own, opposite = near["i"][kept], near["j"][kept], cosine[kept] < 0
        place, direction = sightings.place[row], sightings.direction[row]
        precision = sightings.sigma_m[row] ** -2.0
        lane = np.where(opposite, self.from_opposite[row], 1)
        # Along the road, sites are told apart. Across it, a fix only has to be near enough.
        axis = np.where(direction == 0, 1, direction.conj())
        across_weight = np.where(direction == 0, 1, 0.4)
        centre, support = candidates.place, candidates.support
        for _ in range(rounds):
            offset = (place - centre[own]) * axis
            squared = (offset.real**2 + across_weight * offset.imag**2) * precision
            tail = 1 / (1 + squared / TAIL)
            bell = tail ** ((TAIL + 1) / 2) * (squared < MAX_SIGMAS**2)
            # Less nearly one, so that a lone sighting joins a neighbour that could explain it.
            pull = np.maximum(support - 0.8, 0.1)[own] * lane * bell
            share = pull / (total(row, pull, len(sightings)) + _STRAY)[row]
            support = total(own, share, size)
            centre = centre + mean(own, place - centre[own], share * precision * tail, size)
        heading = total(own, share * np.where(opposite, -direction, direction), size)
        fit = bell * np.sqrt(precision / (2 * np.pi))
        links = Links(row, own, fit, opposite, share).take(bell > 0)
        return Candidates(centre, unit(heading), support), links

    def _without_doubles(self, candidates: Candidates, links: Links) -> Candidates:
        """Drop each candidate that is only another view of a stronger one."""
        sightings, size, support = self.sightings, len(candidates), candidates.support
        row, own = links.sighting, links.candidate
        sigma_m = mean(own, sightings.sigma_m[row], links.share, size)
        own_lane = links.share * ~links.opposite
        felt = total(own, own_lane * (sightings.source[row] == MOTION), size)
        named = total(own * TYPES + sightings.type[row], own_lane, size * TYPES)
        named = named.reshape(size, TYPES)

        a, b = _tree(candidates.place).query_pairs(2 * APART_M, output_type="ndarray").T
        # A candidate with a direction outranks one without, whose sightings it can take.
        rank = np.round(support, 6) + 1e9 * ((candidates.direction != 0) & (support > 1.5))
        strong, weak = np.where(rank[a] >= rank[b], (a, b), (b, a))
        cosine = alignment(candidates.direction[strong], candidates.direction[weak])
        gap_m = np.abs(candidates.place[strong] - candidates.place[weak])
        close = gap_m < np.maximum(APART_M, 1.8 * sigma_m[strong])
        # A camera sees both lanes, but a wheel feels only its own.
        told_apart = (felt[weak] > 1.5) & (felt[weak] > 0.2 * support[weak])
        told_apart |= (support[weak] > 2.5) & (
            named[weak, named.argmax(axis=1)[strong]] < 0.25 * support[weak]
        )
        double = close & ((cosine > ALIGNED) | ((cosine < -ALIGNED) & ~told_apart))
        kept = support > 0.3
        kept[weak[double]] = False
        return candidates.take(kept)


def _claims(candidates: Candidates, links: Links, sightings: Sightings, rates: Rates) -> Claims:
    own = links.take(best_of_each(links.sighting, links.share))
    support = np.zeros(len(sightings))
    support[own.sighting] = candidates.support[own.candidate]
    # What a stronger neighbour would have caused anyway is no evidence for a weaker one.
    rivals = links.take(candidates.support[links.candidate] > support[links.sighting].clip(min=2))
    named = total(own.candidate, np.eye(TYPES)[sightings.type[own.sighting]], len(candidates))
    named = (named + rates.type_shares) / (named.sum(axis=1, keepdims=True) + 1)
    channel = channel_of(sightings.source[rivals.sighting], rivals.opposite)
    rate = (named @ rates.hit_rates)[rivals.candidate, channel]
    density = rate * rivals.fit * named[rivals.candidate, sightings.type[rivals.sighting]]
    otherwise = sightings.false_per_m + total(rivals.sighting, density, len(sightings))
    return Claims(own.sighting, own.candidate, own.opposite, own.fit / otherwise[own.sighting])
