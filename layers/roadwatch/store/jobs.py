"""Rows of the job table."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, RowMapping, and_, func, or_, select

from roadwatch.store.statements import insert_new
from roadwatch.store.tables.access import devices
from roadwatch.store.tables.jobs import jobs

_job = jobs.c


def add(db: Connection, **values: Any) -> RowMapping:
    """The new row, or the one with this id, or with this device, kind and repeat key."""
    db.execute(insert_new(jobs), values)
    same = (_job[name] == values[name] for name in ("device_id", "kind", "repeat_key"))
    return (
        db.execute(select(jobs).where(or_(_job.id == values["id"], and_(*same)))).mappings().one()
    )


def get(db: Connection, job_id: str, *, lock: bool = False) -> RowMapping | None:
    query = select(jobs).where(_job.id == job_id)
    return db.execute(query.with_for_update() if lock else query).mappings().first()


def update(db: Connection, job_id: str, **values: Any) -> None:
    db.execute(jobs.update().where(_job.id == job_id).values(values))


def delete(db: Connection, job_ids: Sequence[str]) -> None:
    db.execute(jobs.delete().where(_job.id.in_(job_ids)))


def newest(
    db: Connection,
    device_id: int | None,
    status: str | None,
    before: str | None,
    most: int,
    imported: bool = False,
) -> Sequence[RowMapping]:
    query = select(jobs).order_by(_job.created_ms.desc(), _job.id.desc()).limit(most)
    if device_id is not None:
        query = query.where(_job.device_id == device_id)
    if status is not None:
        query = query.where(_job.status == status)
    if imported:
        # A recording or a picture is credited to a device, but one with no token cannot send it.
        tokenless = select(devices.c.id).where(devices.c.token_hash.is_(None))
        query = query.where(or_(_job.kind == "import", _job.device_id.in_(tokenless)))
    if before is not None:
        made_ms = select(_job.created_ms).where(_job.id == before).scalar_subquery()
        query = query.where(
            or_(_job.created_ms < made_ms, and_(_job.created_ms == made_ms, _job.id < before))
        )
    return db.execute(query).mappings().all()


def due(db: Connection, now_ms: int, most: int) -> list[str]:
    query = select(_job.id).where(_job.due_ms <= now_ms).order_by(_job.due_ms).limit(most)
    return list(db.scalars(query))


def earliest_due_ms(db: Connection) -> int | None:
    return db.scalar(select(func.min(_job.due_ms)))


def made_before(db: Connection, time_ms: int, most: int, kinds: Sequence[str] = ()) -> list[str]:
    query = select(_job.id).where(_job.created_ms < time_ms).limit(most)
    return list(db.scalars(query.where(_job.kind.in_(kinds)) if kinds else query))


def done_for(db: Connection, device_id: int, kind: str) -> list[str]:
    query = select(_job.id).where(_job.device_id == device_id, _job.kind == kind)
    return list(db.scalars(query.where(_job.status == "done")))


def requeue(db: Connection, job_ids: Sequence[str], now_ms: int) -> None:
    _requeue(db, now_ms, _job.id.in_(job_ids))


def requeue_stale(db: Connection, kind: str, model_version: str, now_ms: int) -> int:
    """Queue again each job of the kind that another model analysed, or whose re-run failed."""
    older = and_(_job.status == "done", _job.model_version != model_version)
    broken = and_(_job.status == "failed", _job.model_version.is_not(None))
    return _requeue(db, now_ms, _job.kind == kind, or_(older, broken))


def _requeue(db: Connection, now_ms: int, *which: ColumnElement[bool]) -> int:
    again = jobs.update().where(*which).values(status="waiting", attempts=0, due_ms=now_ms)
    return db.execute(again).rowcount


def make_due(db: Connection, job_id: str, now_ms: int) -> None:
    db.execute(
        jobs.update().where(_job.id == job_id, _job.status == "waiting").values(due_ms=now_ms)
    )


def end_leases(db: Connection, now_ms: int) -> None:
    db.execute(jobs.update().where(_job.status == "running").values(due_ms=now_ms))


def count_by_status(db: Connection) -> dict[str, int]:
    query = select(_job.status, func.count()).group_by(_job.status)
    return dict(db.execute(query).all())
