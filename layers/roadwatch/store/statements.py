"""Statements that SQLite and MySQL spell differently, and paging by place."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any

from sqlalchemy import ColumnElement, Connection, Insert, RowMapping, Select, Table, and_, func, or_

from roadwatch.errors import BadInput
from roadwatch.geo import WORLD, Box, quad_ranges

_KEYS_AT_ONCE = 500  # SQLite limits the parameters of one statement


def in_batches(keys: Collection[Any]) -> Iterator[list[Any]]:
    """In order, so that two writers lock their rows in the same order."""
    return map(list, batched(sorted(keys), _KEYS_AT_ONCE, strict=False))


def insert_new(table: Table) -> Insert:
    """An insert that passes over rows whose key is taken. `rowcount` counts the others."""
    return (
        table.insert()
        .prefix_with("OR IGNORE", dialect="sqlite")
        .prefix_with("IGNORE", dialect="mysql")
    )


def insert_or_update(
    dialect: str, table: Table, changes: Callable[[Any], dict[str, Any]]
) -> Insert:
    """Where the primary key is taken, sets what `changes` makes of the offered columns."""
    # Imported here so that a process loads only its own database's dialect.
    if dialect == "sqlite":
        from sqlalchemy.dialects import sqlite

        lite = sqlite.insert(table)
        return lite.on_conflict_do_update(table.primary_key, set_=changes(lite.excluded))
    from sqlalchemy.dialects import mysql

    my = mysql.insert(table)
    return my.on_duplicate_key_update(changes(my.inserted))


def upsert(db: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> None:
    """Insert the rows, overwriting the given columns of those whose primary key is taken."""

    def overwritten(offered: Any) -> dict[str, Any]:
        return {name: offered[name] for name in rows[0] if name not in table.primary_key.columns}

    if rows:
        db.execute(insert_or_update(db.dialect.name, table, overwritten), rows)


def unindexed(column: ColumnElement[Any]) -> ColumnElement[Any]:
    """The same value, in a form for which no planner uses the column's index."""
    return func.coalesce(column, None)


def within(table: Table, box: Box) -> ColumnElement[bool]:
    """Exactly the rows whose `lat` and `lon` lie in the box. No index serves this alone."""
    sides = (table.c.lon.between(half.west, half.east) for half in box.halves())
    return and_(table.c.lat.between(box.south, box.north), or_(*sides))


@dataclass(frozen=True)
class Page:
    rows: list[RowMapping]
    next_cursor: str | None


def page_by_place(
    db: Connection,
    table: Table,
    query: Select[Any],
    box: Box | None,
    cursor: str | None,
    size: int,
    *,
    sort: bool = False,
) -> Page:
    """A page of `query` in the order of the table's index on `quad` and `id`.

    The query selects both. Its cost follows the size of the page, not that of the table. With
    `sort`, another index finds the query's few rows, and they are sorted into that order.
    """
    quad, id_ = unindexed(table.c.quad) if sort else table.c.quad, table.c.id
    last_quad, last_id = _parse_cursor(cursor) if cursor else (-1, 0)
    query = query.where(or_(quad > last_quad, id_ > last_id)).order_by(quad, id_)
    if box is not None:
        query = query.where(within(table, box))
    rows: list[RowMapping] = []
    # A statement for each range: given them all at once, SQLite sorts every match.
    for first, last in quad_ranges(box or WORLD):
        if last >= last_quad:
            part = query.where(quad.between(max(first, last_quad), last))
            rows += db.execute(part.limit(size + 1 - len(rows))).mappings().all()
        if len(rows) > size:
            return Page(rows[:size], f"{rows[size - 1]['quad']}-{rows[size - 1]['id']}")
    return Page(rows, None)


def _parse_cursor(cursor: str) -> tuple[int, int]:
    parts = cursor.split("-")
    if len(parts) != 2 or not all(part.isdecimal() and len(part) <= 18 for part in parts):
        raise BadInput("cursor: follow the next link of the page before")
    return int(parts[0]), int(parts[1])
