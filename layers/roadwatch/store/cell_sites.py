"""Reads the sites in and around a cell, and writes the result of its refresh."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import (
    BindParameter,
    ColumnElement,
    Connection,
    Row,
    Table,
    and_,
    bindparam,
    or_,
    select,
)

from roadwatch.cells import halo_of, neighbours
from roadwatch.store.statements import unindexed
from roadwatch.store.tables.evidence import cells
from roadwatch.store.tables.sites import site_history, sites
from roadwatch.times import now_ms

ACTOR = "fusion"


def in_halo(table: Table) -> ColumnElement[bool]:
    """Takes `halo_parameters`. A statement built once costs far less than one for each cell."""
    spans = (table.c.lon.between(bindparam(f"west{n}"), bindparam(f"east{n}")) for n in (0, 1))
    return and_(table.c.lat.between(bindparam("south"), bindparam("north")), or_(*spans))


def halo_parameters(cell: int) -> dict[str, Any]:
    """The halo's bounds, with two spans of longitude for the sake of the date line."""
    halo = halo_of(cell)
    found = {"south": halo.south, "north": halo.north}
    for n, half in enumerate((halo.halves() * 2)[:2]):
        found |= {f"west{n}": half.west, f"east{n}": half.east}
    return found


_AROUND: BindParameter[int] = bindparam("around", expanding=True)
_NEAR = (
    select(
        *sites.c[
            "id", "cell", "lat", "lon", "heading_deg", "status", "work", "decision", "decided_ms",
            "withdrawn", "probability", "type_1", "failed_repair_ms", "first_seen_ms",
            "measured_depth_cm",
        ]
    )
    .where(
        sites.c.cell.in_(_AROUND),
        unindexed(sites.c.merged_into).is_(None),  # nearly all are
        in_halo(sites),
    )
)  # fmt: skip
_STATE = select(*cells.c["cell", "news", "news_fused", "dropped_before_ms"])
_ONE_STATE = _STATE.where(cells.c.cell == bindparam("cell"))
_LOCK_STATES = _STATE.where(cells.c.cell.in_(_AROUND)).order_by(cells.c.cell).with_for_update()
_NEWEST_SITES = (
    select(sites.c.id)
    .where(sites.c.cell == bindparam("cell"))
    .order_by(sites.c.id.desc())
    .limit(bindparam("count"))
)
_ADD_SITES, _ADD_HISTORY = sites.insert(), site_history.insert()
_UPDATE_SITE = sites.update().where(sites.c.id == bindparam("site"))
_UPDATE_CELL = cells.update().where(cells.c.cell == bindparam("key"))


def state(db: Connection, cell: int) -> Row[Any] | None:
    return db.execute(_ONE_STATE, {"cell": cell}).first()


def near(db: Connection, cell: int) -> list[Row[Any]]:
    """The sites of the cell and its halo, by id."""
    place = {"around": [cell, *neighbours(cell)], **halo_parameters(cell)}
    return sorted(db.execute(_NEAR, place), key=lambda row: row[0])


def lock(db: Connection, cell: int) -> Row[Any]:
    """Hold off operators, and the refreshes of this cell and its neighbours. Gives its state."""
    states = db.execute(_LOCK_STATES, {"around": [cell, *neighbours(cell)]})
    return next(row for row in states.all() if row.cell == cell)


def add_sites(db: Connection, rows: Sequence[Mapping[str, Any]]) -> list[int]:
    """Call it under `lock`: the newest rows of those cells are then these."""
    if not rows:
        return []
    db.execute(_ADD_SITES, rows)
    return sorted(db.scalars(_NEWEST_SITES, {"cell": rows[0]["cell"], "count": len(rows)}))


def update_sites(db: Connection, changes: Mapping[int, Mapping[str, Any]]) -> None:
    alike = defaultdict(list)
    for site_id, values in changes.items():
        alike[tuple(values)].append({"site": site_id, **values})
    for rows in alike.values():
        db.execute(_UPDATE_SITE, rows)


def add_history(db: Connection, entries: Sequence[tuple[int, str, str | None, int | None]]) -> None:
    now = now_ms()
    rows = [
        {"site_id": id_, "event": event, "note": note, "time_ms": time_ms or now, "actor": ACTOR}
        for id_, event, note, time_ms in entries
    ]
    if rows:
        db.execute(_ADD_HISTORY, rows)


def update_cell(db: Connection, cell: int, values: Mapping[str, Any]) -> None:
    db.execute(_UPDATE_CELL, {"key": cell, **values})
