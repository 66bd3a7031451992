"""Lays a driven stretch on the segments that exist, and makes new ones of what is left."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise, product

from roadwatch.cells import wrapped
from roadwatch.geo import METRES_PER_DEGREE
from roadwatch.segments import Point, length_m

STEP_M = 10.0
REACH_M = 15.0  # both lanes, and the error of two fixes
ALIGNED = math.cos(math.radians(35))  # in either direction of travel
SHORTEST_LEFTOVER_M = 30.0
SHORTEST_M = 8.0
_SQUARE_M = 50.0

Edge = tuple[int, Point, Point]


class Network:
    """The segments near a drive, by the squares that they cross."""

    def __init__(self) -> None:
        self._edges: dict[tuple[int, int], list[Edge]] = defaultdict(list)

    def add(self, segment_id: int, path: list[Point]) -> None:
        for start, end in pairwise(path):
            for square in {_square(point) for point in steps([start, end], _SQUARE_M / 2)}:
                self._edges[square].append((segment_id, start, end))

    def lay(self, path: list[Point]) -> tuple[dict[int, float], list[list[Point]]]:
        """The metres of the path along each segment, and its parts that need a new one."""
        if (total_m := length_m(path)) < SHORTEST_M:
            return {}, []
        points = steps(path, STEP_M)
        step_m = total_m / (len(points) - 1)
        metres: dict[int, float] = defaultdict(float)
        leftovers, first = [], 0
        for segment_id, group in groupby(self._under(*step) for step in pairwise(points)):
            count = len(list(group))
            if segment_id is not None:
                metres[segment_id] += count * step_m
            elif count == len(points) - 1:
                leftovers.append(path)
            elif count * step_m >= SHORTEST_LEFTOVER_M:
                leftovers.append(points[first : first + count + 1])
            first += count
        return metres, leftovers

    def _under(self, start: Point, end: Point) -> int | None:
        """The nearest segment that runs beside this step."""
        east, north = _offset_m(start, end)
        step_m, best = math.hypot(east, north), (REACH_M, 0)
        for segment_id, one, other in self._near(start):
            (ax, ay), (bx, by) = _offset_m(one, start), _offset_m(one, other)
            edge_m = math.hypot(bx, by)
            if abs(east * bx + north * by) <= ALIGNED * step_m * edge_m:
                continue
            ax, ay = ax + east / 2, ay + north / 2
            along_m = (ax * bx + ay * by) / edge_m
            beyond_m = max(-along_m, along_m - edge_m, 0)
            if beyond_m <= step_m / 4:  # half would take in the step after a segment's end
                best = min(best, (math.hypot((ax * by - ay * bx) / edge_m, beyond_m), segment_id))
        return best[1] or None

    def _near(self, point: Point) -> Iterator[Edge]:
        row, column = _square(point)
        for square in product(range(row - 1, row + 2), range(column - 1, column + 2)):
            yield from self._edges.get(square, ())


def steps(path: list[Point], most_m: float) -> list[Point]:
    """Points at even distances along the path, from its start to its end."""
    lengths_m = [math.hypot(*_offset_m(*edge)) for edge in pairwise(path)]
    count = max(math.ceil(sum(lengths_m) / most_m), 1)
    step_m, points, before_m = sum(lengths_m) / count, [path[0]], 0.0
    for (start, end), edge_m in zip(pairwise(path), lengths_m, strict=True):
        while len(points) < count and len(points) * step_m < before_m + edge_m:
            share = (len(points) * step_m - before_m) / edge_m
            lon = wrapped(start[0] + share * wrapped(end[0] - start[0]))
            points.append((round(lon, 7), round(start[1] + share * (end[1] - start[1]), 7)))
        before_m += edge_m
    return [*points, path[-1]]


def middle(path: list[Point]) -> Point:
    return steps(path, length_m(path) / 1.5)[1]


def _offset_m(start: Point, end: Point) -> tuple[float, float]:
    east = wrapped(end[0] - start[0]) * math.cos(math.radians(start[1]))
    return east * METRES_PER_DEGREE, (end[1] - start[1]) * METRES_PER_DEGREE


def _square(point: Point) -> tuple[int, int]:
    """At least 50 m wide as far north as there are roads, and twice that at the equator."""
    side_deg = _SQUARE_M / METRES_PER_DEGREE
    width_deg = side_deg * (2 if abs(point[1]) < 60 else 5)
    return math.floor(point[1] / side_deg), math.floor(point[0] / width_deg)
