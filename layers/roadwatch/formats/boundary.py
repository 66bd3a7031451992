"""A town's boundary: every polygon of a GeoJSON file."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import from_json

from roadwatch.errors import BadInput

Ring = list[tuple[float, float]]  # longitude, latitude; closed

_POLYGON = TypeAdapter(list[list[list[float]]])


@dataclass(frozen=True)
class Boundary:
    polygons: list[list[Ring]]  # each one's outline, then its holes

    def holds(self, lat: float, lon: float) -> bool:
        """Inside, if a ray to the east crosses the rings of a polygon an odd number of times."""
        return any(
            sum(
                lon < x0 + (lat - y0) / (y1 - y0) * (x1 - x0)
                for ring in rings
                for (x0, y0), (x1, y1) in pairwise(ring)
                if (y0 > lat) != (y1 > lat)
            )
            % 2
            for rings in self.polygons
        )


def read_boundary(path: Path) -> Boundary:
    try:
        return _parsed(path.expanduser().read_text("utf-8-sig", errors="replace"), path)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None


@lru_cache(maxsize=1)  # it is asked for every few seconds, and seldom changes
def _parsed(text: str, path: Path) -> Boundary:
    try:
        document = from_json(text)
        polygons = [
            [[(x, y) for x, y, *_ in [*ring, ring[0]]] for ring in _POLYGON.validate_python(rings)]
            for rings in _polygons(document)
        ]
    except ValueError, IndexError:
        raise BadInput(f"{path} is not valid GeoJSON") from None
    points = [point for rings in polygons for ring in rings for point in ring]
    if not points:
        raise BadInput(f"{path} holds no Polygon or MultiPolygon")
    if not all(abs(lon) <= 180 and abs(lat) <= 90 for lon, lat in points):
        raise BadInput(f"{path} is not in degrees: save it in WGS 84 (EPSG:4326)")
    return Boundary(polygons)


def _polygons(node: Any) -> Iterator[Any]:
    match node:
        case {"type": "Polygon", "coordinates": rings}:
            yield rings
        case {"type": "MultiPolygon", "coordinates": list(polygons)}:
            yield from polygons
        case {"geometry": part}:
            yield from _polygons(part)
        case {"features": list(parts)} | {"geometries": list(parts)}:
            for part in parts:
                yield from _polygons(part)
