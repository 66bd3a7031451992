"""Road segments, the passes behind them, and each device's IRI scale."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    RowMapping,
    and_,
    bindparam,
    case,
    exists,
    literal,
    select,
)

from roadwatch.errors import NotFound
from roadwatch.geo import Box, quad_of
from roadwatch.motion.segment_fusing import Part
from roadwatch.segments import Point
from roadwatch.store.statements import Page, in_batches, insert_new, page_by_place, upsert
from roadwatch.store.tables.access import devices
from roadwatch.store.tables.motion import iri_scales, segment_passes, segments
from roadwatch.times import DAY_MS

_segment, _pass = segments.c, segment_passes.c


def shown(layer: str, device_id: int | None = None) -> ColumnElement[bool]:
    """A road that one other device alone has driven would show a device that one's route."""
    standing = and_(_segment.layer == layer, _segment.passes > 0)
    if device_id is None:
        return standing
    own = exists().where(_pass.segment_id == _segment.id, _pass.device_id == device_id)
    return and_(standing, (_segment.devices > 1) | own)


def page(
    db: Connection, among: ColumnElement[bool], box: Box | None, cursor: str | None, size: int
) -> Page:
    """A segment is in a box if its middle is."""
    return page_by_place(db, segments, select(segments).where(among), box, cursor, size)


def every(db: Connection, layer: str, box: Box | None = None) -> Iterator[RowMapping]:
    found = page(db, shown(layer), box, None, 5000)
    yield from found.rows
    while found.next_cursor:
        found = page(db, shown(layer), box, found.next_cursor, 5000)
        yield from found.rows


def one(db: Connection, layer: str, segment_id: int, device_id: int | None = None) -> RowMapping:
    query = select(segments).where(shown(layer, device_id), _segment.id == segment_id)
    if (row := db.execute(query).mappings().first()) is None:
        raise NotFound(f"there is no {layer} segment {segment_id}")
    return row


def paths_in(
    db: Connection, layer: str, ranges: Sequence[tuple[int, int]]
) -> dict[int, list[Point]]:
    """The segments whose middles lie in these ranges of `quad`."""
    query = select(_segment.id, _segment.path).where(
        _segment.layer == layer, _segment.quad.between(bindparam("first"), bindparam("last"))
    )
    found = (db.execute(query, {"first": first, "last": last}) for first, last in ranges)
    return {row.id: row.path for rows in found for row in rows}


def add(db: Connection, layer: str, path: list[Point], middle: Point, length_m: float) -> int:
    lon, lat = middle
    place = {"path": path, "length_m": length_m, "lat": lat, "lon": lon, "quad": quad_of(lat, lon)}
    empty = {"layer": layer, "fused": {}, "passes": 0, "devices": 0}
    return int(db.execute(segments.insert(), place | empty).lastrowid)


def add_passes(db: Connection, rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        db.execute(insert_new(segment_passes), rows)


def _overlapping(layer: str, device_id: int, start_ms: int, end_ms: int) -> Any:
    return and_(
        _pass.device_id == device_id,
        _pass.layer == layer,
        _pass.start_ms.between(start_ms - DAY_MS, end_ms),
        _pass.end_ms >= start_ms,
    )


def spans_driven(
    db: Connection, layer: str, device_id: int, start_ms: int, end_ms: int
) -> list[tuple[int, int]]:
    query = select(_pass.start_ms, _pass.end_ms).distinct()
    rows = db.execute(query.where(_overlapping(layer, device_id, start_ms, end_ms)))
    return [(start, end) for start, end in rows]


def delete_span(
    db: Connection, layer: str, device_id: int, start_ms: int, end_ms: int, picture: str | None
) -> set[int]:
    """Delete the device's passes whose middles fall in the span, but for other pictures'."""
    doubled_middle = _pass.start_ms + _pass.end_ms
    inside = doubled_middle.between(2 * start_ms, 2 * end_ms)
    own = _pass.picture.is_(None) | (_pass.picture == picture)
    return _delete(db, and_(_overlapping(layer, device_id, start_ms, end_ms), inside, own))


def delete_pass(db: Connection, layer: str, device_id: int, start_ms: int, end_ms: int) -> set[int]:
    same = (_pass.start_ms == start_ms, _pass.end_ms == end_ms)
    return _delete(db, and_(_pass.device_id == device_id, _pass.layer == layer, *same))


def delete_device(db: Connection, device_id: int) -> set[int]:
    db.execute(iri_scales.delete().where(iri_scales.c.device_id == device_id))
    return _delete(db, _pass.device_id == device_id)


def _delete(db: Connection, condition: Any) -> set[int]:
    """Gives the segments that those passes lay on."""
    touched = set(db.scalars(select(_pass.segment_id).where(condition)))
    db.execute(segment_passes.delete().where(condition))
    return touched


def delete_parts(db: Connection, parts: Sequence[tuple[int, Part]]) -> None:
    same = (
        _pass[name] == bindparam(f"_{name}") for name in ("segment_id", "device_id", "start_ms")
    )
    keys = [
        {"_segment_id": segment_id, "_device_id": part.device_id, "_start_ms": part.start_ms}
        for segment_id, part in parts
    ]
    if keys:
        db.execute(segment_passes.delete().where(*same), keys)


def driven_by(db: Connection, device_id: int) -> set[int]:
    return set(db.scalars(select(_pass.segment_id).where(_pass.device_id == device_id).distinct()))


def lock(db: Connection, segment_ids: Sequence[int]) -> None:
    query = select(_segment.id).where(_segment.id.in_(segment_ids)).order_by(_segment.id)
    db.execute(query.with_for_update())


def trusted_parts(db: Connection, segment_ids: Sequence[int]) -> dict[int, list[Part]]:
    query = (
        select(_pass.segment_id, *_pass[Part._fields])
        .join(devices, devices.c.id == _pass.device_id)
        .where(_pass.segment_id.in_(segment_ids), ~devices.c.distrusted)
    )
    found = defaultdict(list)
    for segment_id, *part in db.execute(query):
        found[segment_id].append(Part(*part))
    return found


def update_all(db: Connection, columns_by_id: dict[int, dict[str, Any]]) -> None:
    """In one statement: PyMySQL would make a round trip for each row, with all of them locked."""
    values = {
        name: case(
            {key: literal(row[name], _segment[name].type) for key, row in columns_by_id.items()},
            value=_segment.id,
        )
        for name in next(iter(columns_by_id.values()))
    }
    db.execute(segments.update().where(_segment.id.in_(columns_by_id)).values(values))


def delete_undriven(db: Connection, segment_ids: Sequence[int]) -> None:
    """A segment's line is a piece of somebody's track, so it goes with its last pass.

    One whose IRI the operator has measured stays, unseen, for the next drive along it.
    """
    driven = select(_pass.segment_id).where(_pass.segment_id == _segment.id).exists()
    unmeasured = _segment.known_iri.is_(None)
    db.execute(segments.delete().where(_segment.id.in_(segment_ids), ~driven, unmeasured))


def known_iris(db: Connection, among: Collection[int] | None = None) -> dict[int, float]:
    query = select(_segment.id, _segment.known_iri).where(_segment.known_iri.is_not(None))
    if among is None:
        return {row.id: row.known_iri for row in db.execute(query)}
    batches = (db.execute(query.where(_segment.id.in_(batch))) for batch in in_batches(among))
    return {row.id: row.known_iri for rows in batches for row in rows}


def scales(db: Connection) -> dict[int, float]:
    return {row.device_id: row.scale for row in db.execute(select(iri_scales))}


def scales_by_name(db: Connection) -> dict[str, float]:
    query = select(devices.c.name, iri_scales.c.scale).where(devices.c.id == iri_scales.c.device_id)
    return {row.name: row.scale for row in db.execute(query)}


def set_scale(db: Connection, device_id: int, scale: float | None) -> None:
    if scale is None:
        db.execute(iri_scales.delete().where(iri_scales.c.device_id == device_id))
    else:
        upsert(db, iri_scales, [{"device_id": device_id, "scale": scale}])
