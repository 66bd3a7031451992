"""Road segments as a map needs them: the line and the look of each, or their metres by square."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Row, Select, func, select

from roadwatch.geo import Box, quad_ranges
from roadwatch.store.statements import within
from roadwatch.store.tables.motion import segments

_column = segments.c


def lines(db: Connection, layer: str, box: Box, most: int) -> list[Row[*tuple[Any, ...]]] | None:
    """The id, path and fused values of each segment, or None if there are more than `most`."""
    # Counted first, so that no path is parsed only to be thrown away.
    ids = _matching(select(_column.id).limit(most + 1), layer, box)
    if (
        sum(db.scalar(select(func.count()).select_from(each.subquery())) or 0 for each in ids)
        > most
    ):
        return None
    drawn = select(*_column["id", "path", "fused"])
    return [row for query in _matching(drawn, layer, box) for row in db.execute(query)]


def lengths(
    db: Connection, layer: str, box: Box, level: int, names: Sequence[str]
) -> Iterator[Row[*tuple[Any, ...]]]:
    """The square `level` steps up, metres of road, and the values of `names` that they share."""
    square = _column.quad.bitwise_rshift(2 * level).label("square")
    values = [_column.fused[name].as_string().label(name) for name in names]
    summed = select(square, func.sum(_column.length_m), *values).group_by("square", *names)
    for query in _matching(summed, layer, box):
        yield from db.execute(query)


def _matching(
    query: Select[*tuple[Any, ...]], layer: str, box: Box
) -> Iterator[Select[*tuple[Any, ...]]]:
    query = query.where(_column.layer == layer, _column.passes > 0, within(segments, box))
    return (query.where(_column.quad.between(*span)) for span in quad_ranges(box))
