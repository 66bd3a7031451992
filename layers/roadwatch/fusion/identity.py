"""Matches the sites already on the map to this run's candidates, so that ids last."""

from dataclasses import dataclass, field

import numpy as np

from roadwatch.fusion.arrays import Points, best_of_each
from roadwatch.fusion.candidates import ALIGNED, Candidates, alignment, pairs_within
from roadwatch.fusion.evidence import Plane, direction_of
from roadwatch.fusion.life import Known

DRIFT_M = 15.0  # how far a site may move in one refresh
_TYPICAL_DRIFT_M = 4.0


@dataclass
class Identities:
    candidates: Candidates  # with one more for each site that stays without evidence
    site_of: dict[int, Known] = field(default_factory=dict)  # by candidate
    merged_into: dict[int, int] = field(default_factory=dict)  # by site id


def identify(candidates: Candidates, known: list[Known], plane: Plane) -> Identities:
    found = Identities(candidates)
    if not known:
        return found
    known = sorted(known, key=_precedence)
    lat, lon, heading = np.array([(s.lat, s.lon, s.heading_deg) for s in known], float).T
    place, direction = plane.place(lat, lon), direction_of(heading)
    matches = _matches(candidates, known, place, direction)
    anchors: list[int] = []
    for index, site in enumerate(known):
        candidate, same_lane = matches.get(index, (None, False))
        holder = None if candidate is None else found.site_of.setdefault(candidate, site)
        if holder is site or site.withdrawn or not site.own:
            continue
        if holder and same_lane and (not site.decided or site.choices == holder.choices):
            found.merged_into[site.id] = holder.id
        elif site.decided or site.outlived_evidence:
            found.site_of[len(candidates) + len(anchors)] = site
            anchors.append(index)
    bare = Candidates(place[anchors], direction[anchors], np.zeros(len(anchors)))
    found.candidates = candidates.followed_by(bare)
    return found


def _precedence(site: Known) -> tuple[bool, bool, bool, int]:
    """Neighbouring cells must agree on this, so it does not depend on who asks."""
    return not site.decided, site.withdrawn, site.status == "candidate", site.id


def _matches(
    candidates: Candidates, known: list[Known], place: Points, direction: Points
) -> dict[int, tuple[int, bool]]:
    """For each site, its candidate and whether the two are in one lane."""
    site, candidate = pairs_within(place, candidates.place, DRIFT_M)
    cosine = alignment(direction[site], candidates.direction[candidate])
    drift = np.abs(place[site] - candidates.place[candidate]) / _TYPICAL_DRIFT_M
    same_lane = cosine > ALIGNED
    # The first few sightings by camera may have put a site in the wrong lane.
    settled = np.array([s.decided or s.withdrawn or s.status == "repaired" for s in known])
    allowed = np.flatnonzero(same_lane | ((cosine < -ALIGNED) & (drift < 2) & ~settled[site]))
    score = np.log(candidates.support[candidate] + 0.1) - drift**2 / 2 - 100 * ~same_lane
    best = allowed[best_of_each(site[allowed], score[allowed])]
    pairs = zip(candidate[best].tolist(), same_lane[best].tolist(), strict=True)
    return dict(zip(site[best].tolist(), pairs, strict=True))
