"""Reads sites, and records what people decide about them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import isqrt
from typing import Any

from sqlalchemy import ColumnElement, Connection, RowMapping, func, select

from roadwatch.errors import NotFound
from roadwatch.geo import Box
from roadwatch.sites import COLUMNS
from roadwatch.store.statements import Page, page_by_place, unindexed, within
from roadwatch.store.tables.sites import site_history, sites

_SHOWN = select(*sites.c[(*COLUMNS, "lat", "lon", "quad")])


@dataclass(frozen=True)
class SiteFilter:
    """An empty or absent field lets every site through."""

    box: Box | None = None
    statuses: Sequence[str] = ()
    types: Sequence[str] = ()
    works: Sequence[str] = ()
    min_severity: int | None = None
    seen_after_ms: int | None = None
    seen_before_ms: int | None = None
    ids: Sequence[int] = ()

    def conditions(self) -> list[ColumnElement[bool]]:
        """All but the box, which each query handles in the way that suits its index."""
        # Written so that no planner walks the index of a column where most sites may match.
        found = [
            unindexed(sites.c.merged_into).is_(None),
            ~sites.c.withdrawn,
            *self.tests(unindexed),
        ]
        return [*found, sites.c.id.in_(self.ids)] if self.ids else found

    def tests(self, form: Callable[[Any], Any]) -> Iterator[ColumnElement[bool]]:
        """One for each filter on what a site is like, applied to this form of its column."""
        column = sites.c
        if self.statuses:
            yield form(column.status).in_(self.statuses)
        if self.types:
            yield form(column.type_1).in_(self.types)
        if self.works:
            yield form(column.work).in_(self.works)
        if self.min_severity is not None:
            yield form(column.severity) >= self.min_severity
        if self.seen_after_ms is not None:
            yield form(column.last_seen_ms) >= self.seen_after_ms
        if self.seen_before_ms is not None:
            yield form(column.first_seen_ms) <= self.seen_before_ms


def page(db: Connection, wanted: SiteFilter, cursor: str | None, size: int) -> Page:
    query = _SHOWN.where(*wanted.conditions())
    rare = None if wanted.box else _rare_test(db, wanted, size)
    if rare is None:
        return page_by_place(db, sites, query, wanted.box, cursor, size)
    return page_by_place(db, sites, query.where(rare), None, cursor, size, sort=True)


def _rare_test(db: Connection, wanted: SiteFilter, size: int) -> ColumnElement[bool] | None:
    """One that so few sites pass that it is quicker to sort those than to search by place.

    With m of n sites passing, the sort reads m rows and the search about n * size / m.
    """
    tests = list(wanted.tests(lambda column: column))
    if not tests:
        return None
    few = isqrt(size * (db.scalar(select(func.max(sites.c.id))) or 0))
    one_more = select(sites.c.id).offset(few).limit(1)
    return next((test for test in tests if db.scalar(one_more.where(test)) is None), None)


def every(db: Connection, wanted: SiteFilter) -> Iterator[RowMapping]:
    """All that match, by id, a few thousand in memory at a time."""
    query = _SHOWN.where(*wanted.conditions()).order_by(sites.c.id).limit(5000)
    if wanted.box is not None:
        query = query.where(within(sites, wanted.box))
    last_id = 0
    while rows := db.execute(query.where(sites.c.id > last_id)).mappings().all():
        yield from rows
        last_id = rows[-1]["id"]


def resolve(db: Connection, site_id: int, *, lock: bool = False) -> RowMapping:
    """The whole row of this site, or of the one that it was merged into."""
    query = select(sites).with_for_update() if lock else select(sites)
    row = db.execute(query.where(sites.c.id == site_id)).mappings().first()
    if row is None:
        raise NotFound(f"there is no site {site_id}")
    return row if row["merged_into"] is None else resolve(db, row["merged_into"], lock=lock)


def update(db: Connection, site_id: int, **values: Any) -> None:
    db.execute(sites.update().where(sites.c.id == site_id).values(values))


def add_history(
    db: Connection, site_id: int, time_ms: int, event: str, actor: str, note: str | None = None
) -> None:
    entry = {"site_id": site_id, "time_ms": time_ms, "event": event, "actor": actor, "note": note}
    db.execute(site_history.insert(), entry)


def history(db: Connection, site_id: int) -> Sequence[RowMapping]:
    """Oldest first, with the entries of every site that was merged into this one."""
    family, newest = [site_id], [site_id]
    while newest := list(db.scalars(select(sites.c.id).where(sites.c.merged_into.in_(newest)))):
        family += newest
    query = select(site_history).where(site_history.c.site_id.in_(family))
    return db.execute(query.order_by(site_history.c.id)).mappings().all()


def count_by_status(db: Connection) -> dict[str, int]:
    query = select(sites.c.status, func.count()).where(*SiteFilter().conditions())
    return dict(db.execute(query.group_by(sites.c.status)).all())
