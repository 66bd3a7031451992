"""Stores reports and tracks, and marks their cells in the same transaction. No numpy here."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from roadwatch import tracks
from roadwatch.reports import SOURCES, Batch, Sensor
from roadwatch.store import news
from roadwatch.store.evidence_rows import (
    PERSON,
    Packed,
    Row,
    delete_rows,
    digest,
    digest_of_id,
    insert_rows,
    pack,
)
from roadwatch.store.statements import in_batches, upsert
from roadwatch.store.tables.access import devices
from roadwatch.store.tables.evidence import (
    analyses,
    device_sources,
    reports,
    track_pieces,
    warnings,
)
from roadwatch.store.tables.sites import sites


class Stored(NamedTuple):
    accepted: int
    duplicates: int


class Analysed(NamedTuple):
    device_id: int
    upload: int
    start_ms: int
    end_ms: int


class Spot(NamedTuple):
    """Spares a picture a search of all its device's reports, which have no index by time."""

    report_ids: Sequence[str]  # all that it may ever have given
    cells: Sequence[int]  # where the phone's own reports of that moment lie


def add_batches(
    db: Connection, batches: Sequence[tuple[int, Packed]], also_changed: Iterable[int] = ()
) -> Stored:
    """Store each device's batch, and count the reports. What is stored already adds nothing."""
    changed = list(also_changed)
    rows = [(device, *row) for device, batch in batches for row in batch.reports]
    accepted = insert_rows(db, reports, rows)
    closed = accepted < len(rows) and _close_cases(db, batches)
    if accepted or closed:
        changed += [cell for _, batch in batches for cell in batch.cells]
        changed += _note_sources(db, batches)
    if insert_rows(db, track_pieces, pieces := _pieces(batches)):
        changed += [piece[0] for piece in pieces]
    if insert_rows(db, warnings, warned := _warned(batches)):
        changed += _cells_of_sites(db, {row[0] for row in warned})
    news.mark_cells(db, changed)
    return Stored(accepted, len(rows) - accepted)


def delete_batches(db: Connection, batches: Sequence[tuple[int, Packed]]) -> int:
    """Undoes `add_batches`. Counts the reports and pieces of track that were there."""
    changed: set[int] = set()
    deleted = 0
    for device, batch in batches:
        deleted += delete_reports(db, device, [row[0] for row in batch.reports])
        changed.update(piece[0] for piece in batch.pieces)
        changed.update(_cells_of_sites(db, {row[0] for row in batch.warnings}))
    deleted += delete_rows(db, track_pieces, _pieces(batches))
    delete_rows(db, warnings, _warned(batches))
    news.mark_cells(db, changed)
    return deleted


def delete_reports(db: Connection, device_id: int, digests: Sequence[int]) -> int:
    deleted = 0
    for some in in_batches(digests):
        same = (reports.c.device_id == device_id, reports.c.digest.in_(some))
        news.mark_cells(db, news.cells_of_reports(db, *same))
        deleted += db.execute(reports.delete().where(*same)).rowcount
    return deleted


def replace_with_analysis(
    db: Connection,
    device_id: int,
    batch: Batch,
    *,
    upload: str,
    sensor: Sensor,
    start_ms: int,
    end_ms: int,
    model_version: str,
    spot: Spot | None = None,
) -> list[str]:
    """Make the cloud's analysis of an upload the device's word on that sensor and stretch of time.

    The device's own reports of the stretch stop counting, whether they came before or come later,
    and an earlier analysis of the same upload is deleted. The track is evidence even with no
    report: for a photo, give its one fix. Returns the crops that nothing refers to any more.
    """
    code = _code(upload)
    span = {"source": SOURCES.index(sensor), "start_ms": start_ms, "end_ms": end_ms}
    # First, because the row's lock makes two analyses of one upload take turns.
    upsert(
        db,
        analyses,
        [{"device_id": device_id, "upload": code, "model_version": model_version, **span}],
    )
    changed, crops = _delete_findings(db, Analysed(device_id, code, start_ms, end_ms), spot)

    found = [report.model_copy(update={"source": sensor}) for report in batch.reports]
    track = batch.track
    if sensor == "vision" and len(track) == 1:
        track = tracks.field_of_view(track[0])
    analysed = replace(batch, reports=found, track=track, sensors=[sensor], received_ms=start_ms)
    add_batches(db, [(device_id, pack(analysed, code))], also_changed=changed)
    return _forget_crops(db, crops - {getattr(report, "crop", None) for report in found})


def analysed_span(db: Connection, device_id: int, upload: str) -> tuple[int, int] | None:
    """The times that an earlier analysis of the upload gave it."""
    query = select(analyses.c.start_ms, analyses.c.end_ms).where(
        analyses.c.device_id == device_id, analyses.c.upload == _code(upload)
    )
    row = db.execute(query).first()
    return (row.start_ms, row.end_ms) if row else None


def find_analysis(db: Connection, upload: str) -> Analysed | None:
    """Whichever device it was credited to. Naming them all lets the primary key find it."""
    query = select(*analyses.c[Analysed._fields]).where(
        analyses.c.device_id.in_(select(devices.c.id)), analyses.c.upload == _code(upload)
    )
    row = db.execute(query).first()
    return Analysed(*row) if row else None


def delete_analysis(db: Connection, analysed: Analysed) -> list[str]:
    """The device's own reports of that time count again. Returns the crops, to be deleted."""
    same = (analyses.c.device_id == analysed.device_id, analyses.c.upload == analysed.upload)
    db.execute(analyses.delete().where(*same))
    changed, crops = _delete_findings(db, analysed)
    news.mark_cells(db, changed)
    return _forget_crops(db, crops)


def delete_device(db: Connection, device_id: int) -> list[str]:
    """Delete all of a device's evidence. Returns its crops' keys, for the caller to delete."""
    news.mark_device(db, device_id)
    own = select(reports.c.crop).where(reports.c.device_id == device_id)
    crops = set(db.scalars(own.where(reports.c.crop.is_not(None))))
    for table in (reports, track_pieces, warnings, analyses, device_sources):
        db.execute(table.delete().where(table.c.device_id == device_id))
    return _forget_crops(db, crops)


_SOURCES_USED = select(device_sources).where(
    device_sources.c.device_id.in_(bindparam("devices", expanding=True))
)
_CELLS_DRIVEN = (
    select(track_pieces.c.cell)
    .where(track_pieces.c.device_id.in_(bindparam("devices", expanding=True)))
    .distinct()
)
_CLOSE_CASE = (
    reports.update()
    .where(
        reports.c.device_id == bindparam("device"),
        reports.c.digest == bindparam("key"),
        func.coalesce(reports.c.closed_ms, 0) < bindparam("closed"),
    )
    .values(closed_ms=bindparam("closed"))
)


def _code(upload: str) -> int:
    return digest(upload) or 1  # 0 is the device's own word


def _pieces(batches: Sequence[tuple[int, Packed]]) -> list[Row]:
    return [(*row[:2], device, *row[2:]) for device, batch in batches for row in batch.pieces]


def _warned(batches: Sequence[tuple[int, Packed]]) -> list[Row]:
    return [(row[0], device, *row[1:]) for device, batch in batches for row in batch.warnings]


def _delete_findings(
    db: Connection, analysed: Analysed, spot: Spot | None = None
) -> tuple[set[int], set[str]]:
    """Deletes an upload's reports and track. Gives the cells that this touches, and their crops."""
    device_id, code, start_ms, end_ms = analysed
    found = [reports.c.device_id == device_id, reports.c.upload == code]
    driven = (track_pieces.c.device_id == device_id, track_pieces.c.upload == code)
    stretch = (reports.c.device_id == device_id, reports.c.time_ms.between(start_ms, end_ms))
    if spot:
        found.append(reports.c.digest.in_([digest_of_id(each, code) for each in spot.report_ids]))
    changed = set(spot.cells) if spot else news.cells_of_reports(db, *stretch)
    changed |= news.cells_of_reports(db, *found)
    changed.update(db.scalars(select(track_pieces.c.cell).where(*driven)))
    crops = set(db.scalars(select(reports.c.crop).where(*found, reports.c.crop.is_not(None))))
    db.execute(reports.delete().where(*found))
    db.execute(track_pieces.delete().where(*driven))
    return changed, crops


def _note_sources(db: Connection, batches: Sequence[tuple[int, Packed]]) -> list[int]:
    """A sensor's first report gives meaning to its earlier silence. Gives the cells of that."""
    used = {(device, source) for device, batch in batches for source in batch.sources - {PERSON}}
    if used:
        known = db.execute(_SOURCES_USED, {"devices": list({device for device, _ in used})})
        used.difference_update(map(tuple, known))
    if not insert_rows(db, device_sources, sorted(used)):
        return []
    return list(db.scalars(_CELLS_DRIVEN, {"devices": list({device for device, _ in used})}))


def _close_cases(db: Connection, batches: Sequence[tuple[int, Packed]]) -> bool:
    """A newer copy of a 311 list repeats its cases, some of which have been closed since."""
    closings = [
        {"device": device, "key": key, "closed": closed_ms}
        for device, batch in batches
        for key, closed_ms in batch.closings
    ]
    return bool(closings) and db.execute(_CLOSE_CASE, closings).rowcount > 0


def _cells_of_sites(db: Connection, site_ids: set[int]) -> Iterator[int]:
    for some in in_batches(site_ids):
        yield from db.scalars(select(sites.c.cell).where(sites.c.id.in_(some)))


def _forget_crops(db: Connection, crops: set[str]) -> list[str]:
    for some in in_batches(crops):
        db.execute(sites.update().where(sites.c.crop.in_(some)).values(crop=None))
    return sorted(crops)
