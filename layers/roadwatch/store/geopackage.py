"""Writes a layer as an OGC GeoPackage 1.3, which is a SQLite file."""

import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from itertools import chain
from math import inf
from operator import itemgetter
from pathlib import Path
from typing import Any

from roadwatch.errors import Unavailable
from roadwatch.features import Layer, column_type

_SQL_TYPES = {int: "INTEGER", float: "DOUBLE", str: "TEXT", datetime: "DATETIME"}
_WGS84 = (
    'GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],'
    'PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433],AUTHORITY["EPSG","4326"]]'
)
# "GP", version 0, little-endian with no envelope, the reference system; then little-endian WKB.
_GEOMETRY_START = b"GP\0\1" + struct.pack("<i", 4326) + b"\1"

# The standard fixes these tables, and the three reference systems.
_SCHEMA = f"""
PRAGMA application_id = {int.from_bytes(b"GPKG")};
PRAGMA user_version = 10300;
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
CREATE TABLE gpkg_spatial_ref_sys (
    srs_name TEXT NOT NULL, srs_id INTEGER NOT NULL PRIMARY KEY, organization TEXT NOT NULL,
    organization_coordsys_id INTEGER NOT NULL, definition TEXT NOT NULL, description TEXT);
INSERT INTO gpkg_spatial_ref_sys VALUES
    ('Undefined Cartesian', -1, 'NONE', -1, 'undefined', NULL),
    ('Undefined geographic', 0, 'NONE', 0, 'undefined', NULL),
    ('WGS 84', 4326, 'EPSG', 4326, '{_WGS84}', NULL);
CREATE TABLE gpkg_contents (
    table_name TEXT NOT NULL PRIMARY KEY, data_type TEXT NOT NULL, identifier TEXT UNIQUE,
    description TEXT DEFAULT '',
    last_change DATETIME NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ','now')),
    min_x DOUBLE, min_y DOUBLE, max_x DOUBLE, max_y DOUBLE,
    srs_id INTEGER REFERENCES gpkg_spatial_ref_sys (srs_id));
CREATE TABLE gpkg_geometry_columns (
    table_name TEXT NOT NULL UNIQUE REFERENCES gpkg_contents (table_name),
    column_name TEXT NOT NULL, geometry_type_name TEXT NOT NULL,
    srs_id INTEGER NOT NULL REFERENCES gpkg_spatial_ref_sys (srs_id),
    z TINYINT NOT NULL, m TINYINT NOT NULL, PRIMARY KEY (table_name, column_name));
"""


def write_geopackage(layer: Layer, path: Path) -> None:
    """The layer's name and its columns' are ours, never a user's text."""
    name, shape, extent = layer.name, layer.geometry.upper(), [inf, inf, -inf, -inf]
    columns = ", ".join(f'"{column}" {_SQL_TYPES[column_type(column)]}' for column in layer.columns)
    try:
        with closing(sqlite3.connect(path)) as db, db:
            db.executescript(_SCHEMA)
            db.execute(
                f'CREATE TABLE "{name}" '
                f"(fid INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, geom {shape}, {columns})"
            )
            marks = ", ?" * len(layer.columns)
            db.executemany(f'INSERT INTO "{name}" VALUES (?, ?{marks})', _rows(layer, extent))
            db.execute(
                "INSERT INTO gpkg_contents (table_name, data_type, identifier, srs_id,"
                " min_x, min_y, max_x, max_y) VALUES (?, 'features', ?, 4326, ?, ?, ?, ?)",
                (name, name, *([None] * 4 if inf in extent else extent)),
            )
            db.execute(
                "INSERT INTO gpkg_geometry_columns VALUES (?, 'geom', ?, 4326, 0, 0)", (name, shape)
            )
    except sqlite3.OperationalError as error:
        raise Unavailable(f"the GeoPackage cannot be written: {error}") from None


def _rows(layer: Layer, extent: list[float]) -> Iterator[list[Any]]:
    """Widens `extent` as it goes."""
    values = itemgetter(*layer.columns)
    times = [at for at, name in enumerate(layer.columns, 2) if column_type(name) is datetime]
    for feature in layer.features:
        points = feature["geometry"]["coordinates"]
        if layer.geometry == "Point":
            geometry, points = struct.pack("<I2d", 1, *points), [points]
        else:
            geometry = struct.pack(f"<II{2 * len(points)}d", 2, len(points), *chain(*points))
        for lon, lat in points:
            west, south, east, north = extent
            if not (west <= lon <= east and south <= lat <= north):
                extent[:] = min(west, lon), min(south, lat), max(east, lon), max(north, lat)
        row: list[Any] = [feature.get("id"), _GEOMETRY_START + geometry]
        row += values(feature["properties"])
        for at in times:
            if row[at] and "." not in row[at]:
                row[at] = f"{row[at][:-1]}.000Z"  # version 1.3 asks for the milliseconds
        yield row
