"""Turns a batch into rows. Plain tuples and no numpy, because the ingest function does this."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from hashlib import blake2b
from itertools import chain, groupby
from typing import Any
from zlib import crc32

from pydantic_core import to_json
from sqlalchemy import Connection, Dialect, Table, bindparam

from roadwatch import tracks
from roadwatch.cells import cell_of, cells_near, moved
from roadwatch.reports import DAMAGE_TYPES, SOURCES, Batch, DetailedReport, Report
from roadwatch.store.statements import insert_new
from roadwatch.times import to_ms

Row = tuple[Any, ...]

MOTION, VISION, PERSON = range(len(SOURCES))
UNSTATED = -1

_TYPE_CODES = {name: code for code, name in enumerate(DAMAGE_TYPES)}
_SOURCE_CODES = {name: code for code, name in enumerate(SOURCES)}
_NO_DETAILS = (None,) * 5
_PLAIN = {int, float, type(None)}
_ROUND_BRACKETS = str.maketrans("[]", "()")


@dataclass(slots=True)
class Packed:
    """A batch as rows, each without its device's id. It is a small part of the batch's size."""

    reports: list[Row] = field(default_factory=list)
    cells: list[int] = field(default_factory=list)  # for each report, all that see it
    sources: set[int] = field(default_factory=set)
    closings: list[tuple[int, int]] = field(default_factory=list)  # digest, and when it closed
    pieces: list[Row] = field(default_factory=list)
    warnings: list[Row] = field(default_factory=list)


def pack(batch: Batch, upload: int = 0) -> Packed:
    made = Packed(pieces=_piece_rows(batch, upload), warnings=_warning_rows(batch))
    trip, occurrences = _trip_code(batch.trip), Counter[str]()
    detailed = any(isinstance(report, DetailedReport) for report in batch.reports)
    clock = tracks.Clock(batch.track)
    for report in batch.reports:
        lat, lon, source = report.lat, report.lon, _source_code(report)
        time_ms = None if report.time is None else to_ms(report.time)
        facts = (
            lat, lon, _TYPE_CODES[report.type], report.confidence, source, report.accuracy_m,
            report.heading_deg, report.speed_mps, report.peak_accel_mps2, report.ahead_m,
        )  # fmt: skip
        details = _details(report) if detailed else ()
        if report.id is not None:
            key = digest_of_id(report.id, upload)
        else:
            # Identical reports in one batch are all kept; the same batch again adds none.
            content = f"{upload} {trip} {time_ms} {facts} {getattr(report, 'case', None)}"
            occurrences[content] += 1
            key = digest(f"{content} {occurrences[content]}")
        near = cells_near(lat, lon, lat, lon)
        if report.ahead_m and report.heading_deg is not None:
            cell = cell_of(*moved(lat, lon, report.heading_deg, report.ahead_m))
            near = list({cell, *near})
        else:
            cell = near[0] if len(near) == 1 else cell_of(lat, lon)
        if time_ms is None:
            time_ms = (batch.track and clock.time_at(lat, lon)) or batch.received_ms
        made.reports.append((key, cell, upload, trip, time_ms, *facts, *details))
        made.cells += near
        made.sources.add(source or MOTION)
        if details and details[0] is not None:
            made.closings.append((key, details[0]))
    return made


def _piece_rows(batch: Batch, upload: int) -> list[Row]:
    trip, sensors = _trip_code(batch.trip), UNSTATED
    if batch.sensors is not None:
        sensors = sum(1 << _SOURCE_CODES[sensor] for sensor in set(batch.sensors))
    seed = crc32(f"{upload} {trip} {sensors}".encode())
    return [
        (cell, start_ms, crc32(points, seed) >> 1, upload, trip, sensors, points)
        for cell, start_ms, _, points in tracks.cut(batch.track)
    ]


def _warning_rows(batch: Batch) -> list[Row]:
    if not batch.warned:
        return []
    times = [to_ms(fix["time"]) for fix in batch.track] or [batch.received_ms]
    span = (min(times), max(times))
    return [(site_id, *span) for site_id in sorted(set(batch.warned))]


def insert_rows(db: Connection, table: Table, rows: Sequence[Row]) -> int:
    """Insert tuples of the table's leading columns, and count those whose key was free."""
    return sum(_insert_alike(db, table, list(alike)) for _, alike in groupby(rows, len))


def delete_rows(db: Connection, table: Table, rows: Sequence[Row]) -> int:
    """Delete rows as `insert_rows` takes them, of a table whose key is its leading columns."""
    names = table.primary_key.columns.keys()
    same = table.delete().where(*(table.c[name] == bindparam(name) for name in names))
    keys = [dict(zip(names, row, strict=False)) for row in rows]
    return db.execute(same, keys).rowcount if keys else 0


def _insert_alike(db: Connection, table: Table, rows: list[Row]) -> int:
    sql = _insert_sql(db.dialect, table, len(rows[0]))
    if db.dialect.name == "mysql" and {*map(type, chain(*rows))} <= _PLAIN:
        # PyMySQL quotes each value in Python, which takes longer than all the rest of a request.
        # Numbers and null are spelled alike in JSON and SQL.
        values = to_json(rows, inf_nan_mode="null").decode()[1:-1].translate(_ROUND_BRACKETS)
        return db.exec_driver_sql(f"{sql.partition(' VALUES ')[0]} VALUES {values}").rowcount
    return db.exec_driver_sql(sql, rows).rowcount


def digest(text: str) -> int:
    """63 bits: a device would need billions of reports before two were likely to collide."""
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest()) >> 1


def digest_of_id(report_id: str | None, upload: int = 0) -> int:
    return digest(f"{upload} id {report_id}")


@cache
def _insert_sql(dialect: Dialect, table: Table, width: int) -> str:
    # Compiled once and run on tuples: SQLAlchemy's own binding costs more than the insert.
    positional = type(dialect)(paramstyle="qmark" if dialect.name == "sqlite" else "format")  # type: ignore[call-arg]
    names = [column.name for column in table.columns][:width]
    return str(insert_new(table).compile(dialect=positional, column_keys=names))


def _trip_code(trip: str | None) -> int:
    return 0 if trip is None else crc32(trip.encode()) >> 1 or 1


def _source_code(report: Report) -> int | None:
    if report.source is not None:
        return _SOURCE_CODES[report.source]
    if report.peak_accel_mps2 is not None:
        return MOTION
    return None if report.ahead_m is None else VISION


def _details(report: Report) -> Row:
    if not isinstance(report, DetailedReport):
        return _NO_DETAILS
    closed_ms = None if report.closed is None else to_ms(report.closed)
    return closed_ms, report.severity, report.depth_cm, report.case, report.crop
