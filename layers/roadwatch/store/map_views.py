"""Sites as a map needs them: a few columns of each, or counts by square.

A query made with `matching` is answered from the index `ix_sites_map`, and reads no site's row.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Select, case, func, or_, select

from roadwatch.geo import WORLD, Box, quad_ranges
from roadwatch.store.sites import SiteFilter
from roadwatch.store.statements import within
from roadwatch.store.tables.evidence import cells
from roadwatch.store.tables.sites import sites

CLOSED = 6  # in a tally, after no severity (0) and severities 1 to 5

_column = sites.c
_GRADE = case(
    (_column.status.in_(["repaired", "dismissed"]), CLOSED),
    else_=func.coalesce(_column.severity, 0),
)


class Tally(NamedTuple):
    square: int
    grade: int
    sites: int
    lon_sum: float
    lat_sum: float


class Spread(NamedTuple):
    sites: int
    box: Box


def matching(
    query: Select[*tuple[Any, ...]], wanted: SiteFilter
) -> Iterator[Select[*tuple[Any, ...]]]:
    """The query for each range of the index that may hold wanted sites."""
    query = query.where(*wanted.conditions())
    query = query.with_hint(sites, "FORCE INDEX (ix_sites_map)", "mysql")
    if wanted.box is not None:
        query = query.where(within(sites, wanted.box))
    for first, last in quad_ranges(wanted.box or WORLD):
        yield query.where(_column.quad.between(first, last))


def markers(db: Connection, wanted: SiteFilter, most: int) -> list[Row[*tuple[Any, ...]]] | None:
    """What it takes to draw each site, or None if there are more than `most`."""
    drawn = select(*_column["id", "lon", "lat", "type_1", "status", "severity", "work"])
    rows: list[Row[*tuple[Any, ...]]] = []
    for query in matching(drawn, wanted):
        rows += db.execute(query.limit(most + 1 - len(rows))).all()
        if len(rows) > most:
            return None
    return rows


def tallies(db: Connection, wanted: SiteFilter, level: int) -> Iterator[Tally]:
    """The sites of each grade in each square `level` steps up. A pair may come more than once."""
    square, grade = _square(level), _GRADE.label("grade")
    summed = select(square, grade, func.count(), func.sum(_column.lon), func.sum(_column.lat))
    for query in matching(summed.group_by(square, grade), wanted):
        yield from map(Tally._make, db.execute(query))


def spreads(db: Connection, wanted: SiteFilter, level: int) -> list[Spread]:
    """The count and the bounds of the sites in each square `level` steps up."""
    bounded = select(func.count(), *_bounds(sites.c), _square(level)).group_by("square")
    rows = (row for query in matching(bounded, wanted) for row in db.execute(query))
    return [Spread(count, Box(*bounds)) for count, *bounds, _ in rows]


def search(db: Connection, wanted: SiteFilter, text: str, most: int, *, by_case: bool) -> list[int]:
    """The sites of that number or 311 case, then those whose address has all of its words."""
    found = select(_column.id).where(*wanted.conditions()).limit(most)
    number = re.fullmatch(r"(?:site |#)?([0-9]{1,15})", text, re.IGNORECASE)
    numbered = db.scalars(found.where(_column.id == int(number[1]))).all() if number else []
    case_number = re.sub(r"(?i)^(?:311 )?case ", "", text)
    of_case = found.where(func.lower(_column.case_number) == func.lower(case_number))
    cased = db.scalars(of_case).all() if by_case else []
    # SQLite folds the case of ASCII alone, so each word is also tried as addresses are written.
    words = (
        or_(*(_column.address.icontains(form, autoescape=True) for form in _spellings(word)))
        for word in text.split()
    )
    addressed = found.where(*words).order_by(_GRADE == CLOSED, _GRADE.desc(), _column.id)
    return list(dict.fromkeys([*numbered, *cased, *db.scalars(addressed)]))[:most]


def driven_bounds(db: Connection) -> Box | None:
    bounds: Any = db.execute(select(*_bounds(cells.c)).where(cells.c.passes > 0)).one()
    return None if bounds[0] is None else Box(*bounds)


def _spellings(word: str) -> set[str]:
    return {word.lower()} if word.isascii() else {word.lower(), word.title(), word.upper()}


def _square(level: int) -> ColumnElement[int]:
    return _column.quad.bitwise_rshift(2 * level).label("square")


def _bounds(columns: Any) -> Sequence[Any]:
    return [limit(axis) for limit in (func.min, func.max) for axis in (columns.lon, columns.lat)]
