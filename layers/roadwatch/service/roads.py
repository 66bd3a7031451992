"""Shows road segments: those whose line touches a box, as GIS tools expect."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from roadwatch.geo import Box
from roadwatch.segments import LONGEST_STRETCH_M, segment_feature
from roadwatch.service.access import Caller
from roadwatch.store import extents, segments
from roadwatch.store.database import Connection
from roadwatch.store.sites import SiteFilter
from roadwatch.town import Town

Feature = dict[str, Any]

_REACH_M = LONGEST_STRETCH_M / 2  # from its middle, by which the store finds a segment


def find_segments(
    town: Town, caller: Caller, layer: str, wanted: SiteFilter, cursor: str | None, size: int
) -> tuple[list[Feature], str | None]:
    """A page, which may be short but is empty only at the end, and the cursor of the next."""
    among = segments.shown(layer, caller.confined_to)
    with town.database.reading() as db:
        while True:
            page = segments.page(db, among, _searched(wanted), cursor, size)
            rows = map(caller.told, page.rows)
            found = [segment_feature(row) for row in rows if _matches(row, wanted)]
            if found or (cursor := page.next_cursor) is None:
                return found, page.next_cursor


def every_segment(db: Connection, layer: str, wanted: SiteFilter) -> Iterator[Feature]:
    rows = segments.every(db, layer, _searched(wanted))
    return (segment_feature(row) for row in rows if _matches(row, wanted))


def read_segment(town: Town, caller: Caller, layer: str, segment_id: int) -> Feature:
    with town.database.reading() as db:
        row = segments.one(db, layer, segment_id, caller.confined_to)
    return segment_feature(caller.told(row))


def segments_extent(town: Town, caller: Caller, layer: str) -> Box | None:
    with town.database.reading() as db:
        middles = extents.of_segment_middles(db, segments.shown(layer, caller.confined_to))
    return middles and middles.widened(_REACH_M)


def _searched(wanted: SiteFilter) -> Box | None:
    return wanted.box and wanted.box.widened(_REACH_M)


def _matches(row: Mapping[Any, Any], wanted: SiteFilter) -> bool:
    seen_ms, box = row["last_seen_ms"], wanted.box
    if wanted.seen_after_ms is not None and seen_ms < wanted.seen_after_ms:
        return False
    # To the second, as it is shown.
    if wanted.seen_before_ms is not None and seen_ms // 1000 * 1000 > wanted.seen_before_ms:
        return False
    if box is None or box.holds(row["lat"], row["lon"]):
        return True
    return any(half.meets(*step) for step in pairwise(row["path"]) for half in box.halves())
