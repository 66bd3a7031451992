"""Which cells have news that their sites do not show yet."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import Any

from sqlalchemy import Connection, Insert, func, select

from roadwatch import cells as grid
from roadwatch.store.sites import resolve
from roadwatch.store.statements import insert_or_update
from roadwatch.store.tables.evidence import cells, reports, track_pieces
from roadwatch.times import now_ms


def mark_cells(db: Connection, changed: Iterable[int]) -> None:
    """Name a cell once for each new item, so that the sum of `news` tracks the town's growth."""
    now, items = now_ms(), Counter(changed)
    # In order, so that two writers take the rows' locks in the same order.
    rows = [{"cell": cell, "news": items[cell], "waiting_since_ms": now} for cell in sorted(items)]
    if rows:
        db.execute(_count_news(db.dialect.name), rows)


def mark_site(db: Connection, site_id: int) -> None:
    mark_cells(db, [resolve(db, site_id)["cell"]])


def mark_device(db: Connection, device_id: int) -> None:
    """Mark every cell in which the device has evidence."""
    mark_cells(db, cells_of_device(db, device_id))


def cells_of_device(db: Connection, device_id: int) -> set[int]:
    driven = select(track_pieces.c.cell).where(track_pieces.c.device_id == device_id)
    return set(db.scalars(driven.distinct())) | cells_of_reports(
        db, reports.c.device_id == device_id
    )


def cells_of_reports(db: Connection, *conditions: Any) -> set[int]:
    found = set()
    query = select(reports.c.cell, reports.c.lat, reports.c.lon).where(*conditions)
    for cell, lat, lon in db.execute(query):
        found.update([cell, *grid.cells_near(lat, lon, lat, lon)])
    return found


def waiting(db: Connection, limit: int | None = None) -> list[int]:
    """The cells with news, the longest wait first."""
    since = cells.c.waiting_since_ms
    query = select(cells.c.cell).where(since.is_not(None)).order_by(since, cells.c.cell)
    return list(db.scalars(query.limit(limit)))


@cache
def _count_news(dialect: str) -> Insert:
    return insert_or_update(dialect, cells, _one_more)


def _one_more(offered: Any) -> dict[str, Any]:
    since = func.coalesce(cells.c.waiting_since_ms, offered.waiting_since_ms)
    return {"news": cells.c.news + offered.news, "waiting_since_ms": since}
