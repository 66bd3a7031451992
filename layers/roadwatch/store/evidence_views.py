"""What the evidence adds up to, for `status`, the map and a site's panel. No numpy here."""

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, and_, exists, func, or_, select

from roadwatch.cells import CELL_DEG, box_of
from roadwatch.geo import Box
from roadwatch.reports import DAMAGE_TYPES, SOURCES
from roadwatch.store.evidence_rows import MOTION
from roadwatch.store.statements import within
from roadwatch.store.tables.evidence import analyses, cells, reports, track_pieces
from roadwatch.store.tables.sites import sites
from roadwatch.times import DAY_MS
from roadwatch.tracks import Point, points_of

# A report that the cloud's analysis of the same stretch has replaced. Of two analysed recordings
# that overlap, one stands, and which does not depend on the order in which they came.
REPLACED = exists().where(
    analyses.c.device_id == reports.c.device_id,
    analyses.c.source == func.coalesce(reports.c.source, MOTION),
    analyses.c.end_ms >= reports.c.time_ms,
    analyses.c.start_ms <= reports.c.time_ms,
    or_(
        reports.c.upload == 0,
        and_(analyses.c.source == MOTION, analyses.c.upload > reports.c.upload),
    ),
)

_TIMELINE_DAY = struct.Struct("<iii")  # days since 1970, hits, misses


class Counts(NamedTuple):
    reports: int
    cells_waiting: int
    oldest_news_ms: int | None  # when the cell that has waited longest got its news


class Covered(NamedTuple):
    box: Box
    passes: int
    devices: int
    newest_ms: int


class Day(NamedTuple):
    day_ms: int  # midnight, UTC
    hits: int
    misses: int


def counts(db: Connection) -> Counts:
    standing = db.execute(select(func.count()).select_from(reports).where(~REPLACED)).scalar_one()
    return Counts(standing, *backlog(db))


def backlog(db: Connection) -> tuple[int, int | None]:
    """How many cells have news, and since when the oldest has waited."""
    since = cells.c.waiting_since_ms
    query = select(func.count(), func.min(since)).where(since.is_not(None))
    waiting, oldest_ms = db.execute(query).one()
    return waiting, oldest_ms


def coverage(db: Connection, box: Box | None = None, limit: int = 20_000) -> list[Covered]:
    """The cells that phones have driven through, as of each one's last refresh."""
    query = select(cells.c.cell, cells.c.passes, cells.c.devices, cells.c.newest_ms)
    if box is not None:
        # Cells are found by their centres, which may lie just outside the box.
        pad, wide = CELL_DEG, 3 * CELL_DEG
        padded = Box(box.west - wide, box.south - pad, box.east + wide, box.north + pad)
        query = query.where(within(cells, padded))
    rows = db.execute(query.where(cells.c.passes > 0).order_by(cells.c.cell).limit(limit))
    return [Covered(box_of(cell), *rest) for cell, *rest in rows]


def timeline(db: Connection, site_id: int) -> list[Day]:
    """A site's hits and misses on each day that had either, oldest first."""
    packed = db.scalar(select(sites.c.timeline).where(sites.c.id == site_id)) or b""
    return [Day(day * DAY_MS, *counted) for day, *counted in _TIMELINE_DAY.iter_unpack(packed)]


def _uploads_during(device_id: int, start_ms: int, end_ms: int) -> Select[Any]:
    return select(analyses.c.upload).where(
        analyses.c.device_id == device_id,
        analyses.c.source == MOTION,
        analyses.c.end_ms >= start_ms,
        analyses.c.start_ms <= end_ms,
    )


def analysed_uploads(db: Connection, device_id: int, start_ms: int, end_ms: int) -> list[int]:
    """The analysed spans of the device's recordings that meet that time."""
    return list(db.scalars(_uploads_during(device_id, start_ms, end_ms)))


def analysed_points(db: Connection, device_id: int, start_ms: int, end_ms: int) -> list[Point]:
    """Where the device's analysed recordings put it in that time."""
    uploads = _uploads_during(device_id, start_ms, end_ms)
    query = select(track_pieces.c.start_ms, track_pieces.c.points).where(
        track_pieces.c.device_id == device_id, track_pieces.c.upload.in_(uploads)
    )
    points = (point for piece in db.execute(query) for point in points_of(*piece))
    return [point for point in points if start_ms <= 1000 * point[0] <= end_ms]


def every_report(db: Connection) -> Iterator[dict[str, Any]]:
    """Each report that stands, as its row, with `type` and `source` spelled out."""
    query = select(reports).where(~REPLACED).execution_options(yield_per=5000)
    for row in db.execute(query).mappings():
        source = None if row["source"] is None else SOURCES[row["source"]]
        yield {**row, "type": DAMAGE_TYPES[row["type"]], "source": source}
