"""The box that holds all of a layer."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, func, select

from roadwatch.geo import Box
from roadwatch.store.sites import SiteFilter
from roadwatch.store.tables.motion import segments
from roadwatch.store.tables.sites import sites


def of_sites(db: Connection, wanted: SiteFilter) -> Box | None:
    return _extent(db, sites, *wanted.conditions())


def of_segment_middles(db: Connection, among: ColumnElement[bool]) -> Box | None:
    return _extent(db, segments, among)


def _extent(db: Connection, table: Table, *conditions: Any) -> Box | None:
    lat, lon = table.c.lat, table.c.lon
    edges = select(func.min(lon), func.min(lat), func.max(lon), func.max(lat))
    box = Box(*db.execute(edges.where(*conditions)).one())
    return None if box.west is None else box
