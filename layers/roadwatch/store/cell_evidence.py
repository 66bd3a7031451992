"""Reads a cell's evidence as arrays, and drops what has left the window."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import Connection, CursorResult, Select, bindparam, case, func, select, union_all

from roadwatch.cells import neighbours
from roadwatch.fusion.arrays import Columns, Floats, Ints
from roadwatch.fusion.evidence import Evidence, Pieces, Reports, Warnings
from roadwatch.store.cell_sites import halo_parameters, in_halo
from roadwatch.store.evidence_rows import UNSTATED
from roadwatch.store.evidence_views import REPLACED
from roadwatch.store.tables.access import devices
from roadwatch.store.tables.evidence import device_sources, reports, track_pieces, warnings
from roadwatch.store.tables.sites import sites
from roadwatch.times import DAY_MS, day_start_ms

# Counted back from a cell's newest evidence. An imported list is the town's own record, and stays.
WINDOW_MS = 365 * DAY_MS


_IS_LIST = devices.c.kind == "list"
_FACTS = reports.c[
    "trip", "time_ms", "lat", "lon", "type", "confidence", "source", "accuracy_m", "heading_deg",
    "speed_mps", "peak_accel_mps2", "ahead_m", "closed_ms", "severity", "depth_cm", "case_number",
    "crop",
]  # fmt: skip
_REPORT_TYPES = (int, bool, int, int, float, float, int, *[float] * 10, object, object)


def _trusted(query: Select[Any], device_id: Any) -> Select[Any]:
    return query.join(devices, devices.c.id == device_id).where(~devices.c.distrusted)


_STANDING = _trusted(
    select(reports.c.device_id, case((_IS_LIST, 1), else_=0), *_FACTS), reports.c.device_id
).where(~REPLACED)
_REPORTS = union_all(
    _STANDING.where(reports.c.cell == bindparam("cell")),
    _STANDING.where(
        reports.c.cell.in_(bindparam("neighbours", expanding=True)),
        in_halo(reports),
    ),
)
# Motion is source 0 and bit 1, vision source 1 and bit 2.
_SENSORS_USED = (
    select(func.coalesce(func.max(device_sources.c.source + 1) + func.count() - 1, 0))
    .where(device_sources.c.device_id == track_pieces.c.device_id)
    .scalar_subquery()
)
_PIECES = _trusted(
    select(
        track_pieces.c.device_id,
        track_pieces.c.upload,
        track_pieces.c.trip,
        case((track_pieces.c.sensors == UNSTATED, _SENSORS_USED), else_=track_pieces.c.sensors),
        track_pieces.c.start_ms,
        track_pieces.c.points,
    ),
    track_pieces.c.device_id,
).where(track_pieces.c.cell == bindparam("cell"))
_OWN_SITES = select(sites.c.id).where(sites.c.cell == bindparam("cell"))
_WARNINGS = select(warnings).where(warnings.c.site_id.in_(_OWN_SITES))


@dataclass
class Windowed:
    evidence: Evidence
    newest_ms: int | None
    expired_before_ms: int | None  # set if some stored evidence is older than the window


def read(db: Connection, cell: int) -> Windowed:
    """What trusted devices have said of the cell and its halo, inside the window."""
    place = {"cell": cell, "neighbours": neighbours(cell), **halo_parameters(cell)}
    found = _table(Reports, db.execute(_REPORTS, place), _REPORT_TYPES)
    driven = db.execute(_PIECES, {"cell": cell})
    pieces = _table(Pieces, driven, (int, bool, int, int, int, object))
    warned = _table(Warnings, db.execute(_WARNINGS, {"cell": cell}), (int,) * 4)

    newest_ms = int(max(found.time_ms.max(initial=0), pieces.start_ms.max(initial=0)))
    # Whole days, so that a busy cell drops evidence once a day and not at every refresh.
    cutoff_ms = day_start_ms(newest_ms - WINDOW_MS)
    old_reports, old_pieces = (
        (found.time_ms < cutoff_ms) & ~found.listed,
        pieces.start_ms < cutoff_ms,
    )
    expired = old_reports.any() or old_pieces.any()
    if expired:
        found, pieces = found.take(~old_reports), pieces.take(~old_pieces)
    evidence = Evidence(cell, found, pieces, warned)
    return Windowed(evidence, newest_ms or None, cutoff_ms if expired else None)


def drop_before(db: Connection, cell: int, cutoff_ms: int) -> tuple[int, list[str]]:
    """Returns how many reports went, and their crops to delete.

    A crop that a site shows keeps its report, and so its owner.
    """
    lists, crop = select(devices.c.id).where(_IS_LIST), reports.c.crop
    shown = select(sites.c.crop).where(
        sites.c.cell.in_([cell, *neighbours(cell)]), sites.c.crop.is_not(None)
    )
    old = (
        reports.c.cell == cell,
        reports.c.time_ms < cutoff_ms,
        reports.c.device_id.not_in(lists),
        crop.is_(None) | crop.not_in(shown),
    )
    crops = list(db.scalars(select(crop).where(*old, crop.is_not(None))))
    dropped = db.execute(reports.delete().where(*old)).rowcount
    pieces = track_pieces.c
    db.execute(track_pieces.delete().where(pieces.cell == cell, pieces.start_ms < cutoff_ms))
    own = warnings.c.site_id.in_(select(sites.c.id).where(sites.c.cell == cell))
    db.execute(warnings.delete().where(own, warnings.c.end_ms < cutoff_ms))
    return dropped, crops


def every_point(db: Connection) -> tuple[Floats, Ints, Floats]:
    """The latitude and longitude, type and confidence of every open report, for k-means."""
    query = select(*reports.c["lat", "lon", "type", "confidence"])
    query = _trusted(query, reports.c.device_id).where(~REPLACED, reports.c.closed_ms.is_(None))
    rows = db.execute(query.order_by(reports.c.time_ms, reports.c.lat, reports.c.lon))
    points: Any = np.fromiter(map(tuple, rows), np.dtype((float, 4))).reshape(-1, 4)
    return points[:, :2], points[:, 2].astype(int), points[:, 3]


def _table[Table: Columns](
    kind: type[Table], result: CursorResult[Any], types: Sequence[type]
) -> Table:
    # The driver's own tuples go straight into one array: reading is a quarter of a refresh.
    with result:
        records = np.fromiter(result.cursor.fetchall(), [("", as_) for as_ in types])
    return kind(*(records[name].copy() for name in records.dtype.names or ()))
