"""GeoJSON and CSV."""

import csv
import io
from collections.abc import Iterator
from itertools import batched
from operator import itemgetter
from typing import Any, BinaryIO

from pydantic_core import to_json

from roadwatch.features import Feature, Layer, column_type

# What a spreadsheet takes for the start of a formula, in full width too.
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def write_geojson(layer: Layer, target: BinaryIO) -> None:
    """A feature on each line, so that two exports can be compared."""
    target.write(b'{"type":"FeatureCollection","name":%s,"features":[' % to_json(layer.name))
    separator = b"\n"
    for part in _parts(layer):
        target.write(separator + b",\n".join([to_json(feature) for feature in part]))
        separator = b",\n"
    target.write(b"\n]}\n")


def write_csv(layer: Layer, target: BinaryIO) -> None:
    """Points have `lat` and `lon`, and lines `wkt`: the names that GDAL and QGIS look for."""
    is_point = layer.geometry == "Point"
    values = itemgetter(*layer.columns)
    texts = [at for at, name in enumerate(layer.columns) if column_type(name) is str]

    def cells(feature: Feature) -> list[Any]:
        row, place = list(values(feature["properties"])), feature["geometry"]["coordinates"]
        for at in texts:
            if row[at] and row[at].lstrip().startswith(_FORMULA_STARTS):
                row[at] = f"'{row[at]}"
        if is_point:
            return [*row, place[1], place[0]]
        return [*row, f"LINESTRING ({', '.join(f'{lon} {lat}' for lon, lat in place)})"]

    target.write(_csv([[*layer.columns, *(("lat", "lon") if is_point else ("wkt",))]]))
    for part in _parts(layer):
        target.write(_csv([cells(feature) for feature in part]))


def _csv(rows: list[list[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def _parts(layer: Layer) -> Iterator[list[Feature]]:
    return map(list, batched(layer.features, 500, strict=False))
