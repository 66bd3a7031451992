"""Finds the stored reports that the rows of a new list may repeat."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from sqlalchemy import Connection, select

from roadwatch.store.statements import in_batches
from roadwatch.store.tables.evidence import reports


class Stored(NamedTuple):
    digest: int
    lat: float
    lon: float
    time_ms: int
    case_number: str | None
    closed_ms: int | None


_STORED = select(*reports.c[Stored._fields])


def cases_of(db: Connection, device_id: int) -> list[Stored]:
    query = _STORED.where(reports.c.device_id == device_id, reports.c.case_number.is_not(None))
    return [Stored(*row) for row in db.execute(query)]


def by_digest(db: Connection, device_id: int, digests: Collection[int]) -> Iterator[Stored]:
    for some in in_batches(digests):
        query = _STORED.where(reports.c.device_id == device_id, reports.c.digest.in_(some))
        yield from (Stored(*row) for row in db.execute(query).all())
