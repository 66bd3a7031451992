"""Stores reports and tracks, and marks their cells in the same transaction. No numpy here."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from roadwatch import tracks
from roadwatch.reports import SOURCES, Batch, Sensor
from roadwatch.store import news
from roadwatch.store.evidence_rows import (
    PERSON,
    digest,
    insert_rows,
    piece_rows,
    report_rows,
    warning_rows,
)
from roadwatch.store.statements import upsert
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


def add_batches(db: Connection, batches: Sequence[tuple[int, Batch]]) -> list[Stored]:
    """Store each device's batch, and count its reports. What is stored already adds nothing."""
    return _add(db, batches, upload=0, changed=[])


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
) -> list[str]:
    """Make the cloud's analysis of an upload the device's word on that sensor and stretch of time.

    The device's own reports of the stretch stop counting, whether they came before or come later,
    and an earlier analysis of the same upload is deleted. The track is evidence even with no
    report: for a photo, give its one fix. Returns the crops that nothing refers to any more.
    """
    code = digest(upload) or 1
    earlier = (reports.c.device_id == device_id, reports.c.upload == code)
    driven = (track_pieces.c.device_id == device_id, track_pieces.c.upload == code)
    stretch = (reports.c.device_id == device_id, reports.c.time_ms.between(start_ms, end_ms))
    span = {"source": SOURCES.index(sensor), "start_ms": start_ms, "end_ms": end_ms}
    # First, because the row's lock makes two analyses of one upload take turns.
    upsert(
        db,
        analyses,
        [{"device_id": device_id, "upload": code, "model_version": model_version, **span}],
    )
    changed = news.cells_of_reports(db, *stretch) | news.cells_of_reports(db, *earlier)
    changed.update(db.scalars(select(track_pieces.c.cell).where(*driven)))
    crops = set(db.scalars(select(reports.c.crop).where(*earlier, reports.c.crop.is_not(None))))
    db.execute(reports.delete().where(*earlier))
    db.execute(track_pieces.delete().where(*driven))

    found = [report.model_copy(update={"source": sensor}) for report in batch.reports]
    track = batch.track
    if sensor == "vision" and len(track) == 1:
        track = tracks.field_of_view(track[0])
    analysed = replace(batch, reports=found, track=track, sensors=[sensor], received_ms=start_ms)
    _add(db, [(device_id, analysed)], code, list(changed))
    return _forget_crops(db, crops - {getattr(report, "crop", None) for report in found})


def delete_device(db: Connection, device_id: int) -> list[str]:
    """Delete all of a device's evidence. Returns its crops' keys, for the caller to delete."""
    news.mark_device(db, device_id)
    own = select(reports.c.crop).where(reports.c.device_id == device_id)
    crops = set(db.scalars(own.where(reports.c.crop.is_not(None))))
    for table in (reports, track_pieces, warnings, analyses, device_sources):
        db.execute(table.delete().where(table.c.device_id == device_id))
    return _forget_crops(db, crops)


def _add(
    db: Connection, batches: Sequence[tuple[int, Batch]], upload: int, changed: list[int]
) -> list[Stored]:
    counts = []
    sources: dict[int, set[int]] = {}
    for device_id, batch in batches:
        made = report_rows(device_id, batch, upload)
        accepted = insert_rows(db, reports, made.rows)
        counts.append(Stored(accepted, len(made.rows) - accepted))
        closed = accepted < len(made.rows) and _close_cases(db, device_id, made.closings)
        if accepted or closed:
            changed += made.cells
            sources.setdefault(device_id, set()).update(made.sources - {PERSON})
        pieces = piece_rows(device_id, batch, upload)
        if insert_rows(db, track_pieces, pieces):
            changed.extend(piece[0] for piece in pieces)
        if insert_rows(db, warnings, warning_rows(device_id, batch)):
            changed.extend(db.scalars(select(sites.c.cell).where(sites.c.id.in_(batch.warned))))
    for device_id, used in sorted(sources.items()):
        # A sensor's first report gives meaning to its silence on every earlier trip.
        if insert_rows(db, device_sources, [(device_id, source) for source in sorted(used)]):
            changed.extend(db.scalars(_CELLS_DRIVEN, {"device": device_id}))
    news.mark_cells(db, changed)
    return counts


_CELLS_DRIVEN = (
    select(track_pieces.c.cell).where(track_pieces.c.device_id == bindparam("device")).distinct()
)


def _close_cases(db: Connection, device_id: int, closings: list[dict[str, int]]) -> bool:
    """A newer copy of a 311 list repeats its cases, some of which have been closed since."""
    if not closings:
        return False
    close = reports.update().where(
        reports.c.device_id == device_id,
        reports.c.digest == bindparam("key"),
        func.coalesce(reports.c.closed_ms, 0) < bindparam("closed"),
    )
    return db.execute(close.values(closed_ms=bindparam("closed")), closings).rowcount > 0


def _forget_crops(db: Connection, crops: set[str]) -> list[str]:
    keys = sorted(crops)
    for start in range(0, len(keys), 1000):
        shown = sites.c.crop.in_(keys[start : start + 1000])
        db.execute(sites.update().where(shown).values(crop=None))
    return keys
