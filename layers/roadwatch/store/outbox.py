"""When each call to the outside world is next due."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, RowMapping, exists, literal, select

from roadwatch.store.sites import SiteFilter
from roadwatch.store.statements import insert_new, upsert
from roadwatch.store.tables.outbox import outbox
from roadwatch.store.tables.sites import sites

WHOLE_SERVICE = 0

_call = outbox.c


def lock_service(db: Connection, service: str) -> RowMapping:
    """The service's own row. Holding it makes those who work on its calls take turns."""
    query = select(outbox).where(_call.service == service, _call.subject == WHOLE_SERVICE)
    if db.execute(query).first() is None:
        row = {"service": service, "subject": WHOLE_SERVICE, "attempts": 0}
        db.execute(insert_new(outbox), row)
    return db.execute(query.with_for_update()).mappings().one()


def outages(db: Connection, services: Sequence[str]) -> list[str]:
    """Why each service that is not answering is not."""
    query = select(_call.service, _call.cause).where(
        _call.service.in_(services), _call.subject == WHOLE_SERVICE, _call.cause.is_not(None)
    )
    return [f"{service}: {cause}" for service, cause in db.execute(query)]


def some(db: Connection, service: str, subjects: Sequence[int]) -> dict[int, RowMapping]:
    query = select(outbox).where(_call.service == service, _call.subject.in_(subjects))
    return {row["subject"]: row for row in db.execute(query).mappings()}


def due(db: Connection, service: str, now_ms: int, most: int) -> list[int]:
    query = select(_call.subject).where(
        _call.service == service, _call.due_ms <= now_ms, _call.subject != WHOLE_SERVICE
    )
    return list(db.scalars(query.order_by(_call.due_ms).limit(most)))


def schedule(
    db: Connection,
    service: str,
    subject: int,
    due_ms: int | None,
    attempts: int = 0,
    cause: str | None = None,
) -> None:
    """Ends any claim on the call."""
    row = {"due_ms": due_ms, "claim": None, "attempts": attempts, "cause": cause}
    upsert(db, outbox, [{"service": service, "subject": subject, **row}])


def update(db: Connection, service: str, subjects: Sequence[int], **values: Any) -> None:
    chosen = outbox.update().where(_call.service == service, _call.subject.in_(subjects))
    db.execute(chosen.values(values))


def sites_to_look_up(db: Connection, service: str, wanted: SiteFilter, most: int) -> list[int]:
    """Those with no address, about which this service has never been asked."""
    asked = exists().where(_call.service == literal(service), _call.subject == sites.c.id)
    query = select(sites.c.id).where(sites.c.address.is_(None), *wanted.conditions(), ~asked)
    return list(db.scalars(query.limit(most)))


def add(db: Connection, service: str, subjects: Sequence[int], due_ms: int) -> None:
    rows = [{"service": service, "subject": s, "due_ms": due_ms, "attempts": 0} for s in subjects]
    if rows:
        db.execute(insert_new(outbox), rows)


def positions(db: Connection, site_ids: Sequence[int]) -> dict[int, tuple[float, float]]:
    query = select(sites.c.id, sites.c.lat, sites.c.lon).where(sites.c.id.in_(site_ids))
    return {site_id: (lat, lon) for site_id, lat, lon in db.execute(query)}
