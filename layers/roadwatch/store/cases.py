"""What a newer copy of a 311 list says of the cases that are stored already."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from roadwatch.geo import distance_m
from roadwatch.reports import Report
from roadwatch.store.evidence import delete_reports
from roadwatch.store.evidence_rows import digest_of_id
from roadwatch.store.statements import in_batches
from roadwatch.store.tables.evidence import reports

SAME_PIN_M = 2.0


class Update(NamedTuple):
    report: Report
    reopened: bool
    cancelled: bool


def drop_outdated(db: Connection, device_id: int, updates: Sequence[Update]) -> None:
    """Cases that were cancelled, moved or reopened. The last two are then stored anew."""
    newer = {digest_of_id(update.report.id): update for update in updates}
    query = select(*reports.c["digest", "lat", "lon", "closed_ms"])
    outdated = []
    for digests in in_batches(newer):
        same = (reports.c.device_id == device_id, reports.c.digest.in_(digests))
        for digest, lat, lon, closed_ms in db.execute(query.where(*same)):
            report, reopened, cancelled = newer[digest]
            moved = distance_m(lat, lon, report.lat, report.lon) > SAME_PIN_M
            if cancelled or moved or (reopened and closed_ms):
                outdated.append(digest)
    delete_reports(db, device_id, outdated)
