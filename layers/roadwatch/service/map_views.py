"""What the map draws. A reply's size follows the screen, not the number of sites."""

import math
from collections import defaultdict
from typing import Any

from pydantic import BaseModel, Field

from roadwatch.geo import QUAD_BITS, WORLD, Box
from roadwatch.service.access import Caller
from roadwatch.service.sites import visible_to
from roadwatch.sites import SiteFeature, site_feature
from roadwatch.store import evidence_views, map_views, sites
from roadwatch.store.map_views import CLOSED, Spread, Tally
from roadwatch.store.sites import SiteFilter
from roadwatch.town import Town

MAX_MARKERS = 1000
MAX_SQUARES = 2000  # in a view: each is then 25 to 50 pixels across on a desktop
MAX_FOUND = 8
MAX_CELLS = 10_000  # 2,000 square kilometres, and under 500 KB

_REGION_LEVEL = 14  # squares of about 40 by 20 km
_NEAR_DEG = 1.0
_STRAY_SHARE = 0.1


class MapSites(BaseModel):
    count: int
    markers: list[tuple[Any, ...]] = Field(
        description=f"Up to {MAX_MARKERS} sites, each as id, lon, lat, type, status, severity, work"
    )
    groups: list[tuple[float, float, list[int]]] = Field(
        description="Or, of more, the lon and lat of those in each square, and seven counts: "
        "open sites of no severity, of severities 1 to 5, and repaired or dismissed ones"
    )


class Extent(BaseModel):
    count: int
    bbox: Box | None = Field(description="Of the sites, strays aside, or else of the driving")


class Found(BaseModel):
    sites: list[SiteFeature]


class Coverage(BaseModel):
    cells: list[tuple[float, float, float, float, int]] = Field(
        description="Where phones have driven, as west, south, east, north, passes"
    )
    complete: bool = Field(description=f"False, with no cells, if there are over {MAX_CELLS}")


def sites_in_view(town: Town, caller: Caller, wanted: SiteFilter) -> MapSites:
    wanted = visible_to(caller, wanted)
    with town.database.reading() as db:
        if (rows := map_views.markers(db, wanted, MAX_MARKERS)) is not None:
            markers = [(id_, round(x, 7), round(y, 7), *look) for id_, x, y, *look in rows]
            return MapSites(count=len(markers), markers=markers, groups=[])
        squares = defaultdict(list)
        for tally in map_views.tallies(db, wanted, square_level(wanted.box or WORLD)):
            squares[tally.square].append(tally)
    groups = [_group(tallies) for tallies in squares.values()]
    return MapSites(count=sum(sum(counts) for *_, counts in groups), markers=[], groups=groups)


def extent(town: Town, caller: Caller, wanted: SiteFilter) -> Extent:
    with town.database.reading() as db:
        if spreads := map_views.spreads(db, visible_to(caller, wanted), _REGION_LEVEL):
            west, south, east, north = zip(*(box for _, box in _main_body(spreads)), strict=True)
            box = Box(min(west), min(south), max(east), max(north))
            return Extent(count=sum(spread.sites for spread in spreads), bbox=box)
        driven = map_views.driven_bounds(db) if caller.role == "operator" else None
        return Extent(count=0, bbox=driven)


def search(town: Town, caller: Caller, text: str) -> Found:
    wanted = visible_to(caller, SiteFilter())
    with town.database.reading() as db:
        ids = map_views.search(db, wanted, text, MAX_FOUND, by_case=caller.role == "operator")
        rows = [sites.resolve(db, site_id) for site_id in ids]
    return Found(sites=[site_feature(caller.told(row)) for row in rows])


def coverage(town: Town, box: Box) -> Coverage:
    with town.database.reading() as db:
        found = evidence_views.coverage(db, box, MAX_CELLS + 1)
    if len(found) > MAX_CELLS:
        return Coverage(cells=[], complete=False)
    cells: Any = [(*(round(edge, 5) for edge in cell.box), cell.passes) for cell in found]
    return Coverage(cells=cells, complete=True)


def square_level(box: Box) -> int:
    """The smallest squares of which the box touches at most MAX_SQUARES."""
    steps = 1 << QUAD_BITS
    wide = sum(half.east - half.west for half in box.halves()) / 360 * steps
    high = (box.north - box.south) / 180 * steps
    return next(
        level
        for level in range(QUAD_BITS + 1)
        if (math.ceil(wide / 2**level) + 2) * (math.ceil(high / 2**level) + 1) <= MAX_SQUARES
    )


def _group(tallies: list[Tally]) -> tuple[float, float, list[int]]:
    counts = [0] * (CLOSED + 1)
    for tally in tallies:
        counts[tally.grade] += tally.sites
    lon = sum(tally.lon_sum for tally in tallies) / sum(counts)
    lat = sum(tally.lat_sum for tally in tallies) / sum(counts)
    return round(lon, 6), round(lat, 6), counts


def _main_body(spreads: list[Spread]) -> list[Spread]:
    """Without the few far from the rest: one trip abroad must not shrink the town to a dot."""
    centre = max(spreads).box
    near = [
        spread
        for spread in spreads
        if math.dist(spread.box[:2], centre[:2]) < _NEAR_DEG  # by their south-west corners
    ]
    total = sum(spread.sites for spread in spreads)
    strays = total - sum(spread.sites for spread in near)
    return near if strays <= _STRAY_SHARE * total else spreads
