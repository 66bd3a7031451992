"""Measured depths, the line fitted to them, and the `depth_cm` that sites show."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, Row, Update, and_, bindparam, case, func, null, or_, select

from roadwatch.motion.depth_line import DepthLine
from roadwatch.store.statements import in_batches, upsert
from roadwatch.store.tables.motion import depth_lines, depth_measurements
from roadwatch.store.tables.sites import site_history, sites

_site, _measurement = sites.c, depth_measurements.c
_LINE = select(depth_lines)


def measure(db: Connection, site: Any, depth_cm: float | None, time_ms: int) -> None:
    """None withdraws the measurement."""
    if depth_cm is None:
        db.execute(depth_measurements.delete().where(_measurement.site_id == site["id"]))
    else:
        row = {"site_id": site["id"], "jolt_mps2": site["jolt_mps2"], "time_ms": time_ms}
        upsert(db, depth_measurements, [row | {"depth_cm": depth_cm}])


def jolts_and_depths(db: Connection) -> list[tuple[float, float]]:
    """Of potholes measured by an operator, or by whoever reported them."""
    jolt = func.coalesce(_measurement.jolt_mps2, _site.jolt_mps2)
    depth = func.coalesce(_measurement.depth_cm, _site.measured_depth_cm)
    query = (
        select(jolt, depth)
        .select_from(sites.outerjoin(depth_measurements, _measurement.site_id == _site.id))
        .where(jolt.is_not(None), depth.is_not(None), _site.merged_into.is_(None))
        .where(or_(_measurement.site_id.is_not(None), _site.type_1 == "pothole"))
    )
    return [(jolt, depth) for jolt, depth in db.execute(query)]


def set_line(db: Connection, line: DepthLine | None) -> None:
    if line is None:
        db.execute(depth_lines.delete())
    else:
        upsert(db, depth_lines, [{"id": 1, **line.model_dump()}])


def apply(db: Connection, site_ids: Sequence[int] | None = None) -> None:
    """Set the depth of these sites, or of all: as measured, else by the line, else null."""
    of_all, of_some = _changes(db.execute(_LINE).first())
    if site_ids is None:
        db.execute(of_all)
        return
    for some in in_batches(site_ids):
        db.execute(of_some, {"ids": some})


@lru_cache(maxsize=1)  # fusion applies it to every cell, and building it costs more than running it
def _changes(line: Row[Any] | None) -> tuple[Update, Update]:
    repaired_since = select(site_history.c.id).where(
        site_history.c.site_id == _measurement.site_id,
        site_history.c.time_ms > _measurement.time_ms,
        site_history.c.event.startswith("repair"),
    )
    own = select(_measurement.depth_cm).where(
        _measurement.site_id == _site.id, ~repaired_since.exists()
    )
    measured = func.coalesce(own.scalar_subquery(), _site.measured_depth_cm)
    depth: Any = measured
    error: Any = null()
    if line:
        jolt = _site.jolt_mps2
        in_reach = jolt.between(line.least_mps2, line.most_mps2)
        estimated = and_(measured.is_(None), _site.type_1 == "pothole", in_reach)
        # Rounded by tenths of a whole number, since MySQL's ROUND keeps a double's noise.
        tenths = func.round(10 * (line.base_cm + line.cm_per_mps2 * jolt))
        depth = case((estimated, tenths / 10.0), else_=measured)
        error = case((estimated, line.error_cm))
    change = sites.update().values(depth_cm=depth, depth_error_cm=error)
    return change, change.where(_site.id.in_(bindparam("ids", expanding=True)))
