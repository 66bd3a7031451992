"""The map's roughness and pavement layers. A reply's size follows the screen, not the town."""

from collections import Counter, defaultdict
from typing import Any, Literal

from pydantic import BaseModel, Field

from roadwatch.geo import Box, square_box
from roadwatch.segments import LONGEST_STRETCH_M, Point, Values
from roadwatch.service.map_views import square_level
from roadwatch.store import map_roads
from roadwatch.town import Town

Layer = Literal["roughness", "pavement"]

MAX_LINES = 4000  # 200 km of road, driven both ways
MAX_POINTS = 8  # of a line

_DRAWN_BY = {"roughness": ("grade",), "pavement": ("surface", "condition")}


class MapRoads(BaseModel):
    lines: list[tuple[int, list[Point], Values]] = Field(
        description=f"Up to {MAX_LINES} segments, each as id, path and what it is drawn by"
    )
    squares: list[tuple[Box, Values]] = Field(
        description="Or, of more, each square with what most of its road is like"
    )


def roads_in_view(town: Town, layer: Layer, box: Box) -> MapRoads:
    names, level = _DRAWN_BY[layer], square_level(box)
    box = box.widened(LONGEST_STRETCH_M / 2)  # a segment is found by its middle
    metres: dict[int, Counter[tuple[Any, ...]]] = defaultdict(Counter)
    with town.database.reading() as db:
        if (rows := map_roads.lines(db, layer, box, MAX_LINES)) is not None:
            lines = [
                (segment_id, _thinned(path), {name: fused.get(name) for name in names})
                for segment_id, path, fused in rows
            ]
            return MapRoads(lines=lines, squares=[])
        for square, length_m, *values in map_roads.lengths(db, layer, box, level, names):
            metres[square][tuple(values)] += length_m
    squares = [
        (square_box(square, level), dict(zip(names, kinds.most_common(1)[0][0], strict=True)))
        for square, kinds in metres.items()
    ]
    return MapRoads(lines=[], squares=squares)


def _thinned(path: list[Point]) -> list[Point]:
    count = min(len(path), MAX_POINTS)
    kept = (path[at * (len(path) - 1) // (count - 1)] for at in range(count))
    return [(round(lon, 6), round(lat, 6)) for lon, lat in kept]
