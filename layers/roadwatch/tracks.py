"""Makes a track small: only the fixes that give it its shape, cut into a piece for each cell."""

import math
import struct
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise, product
from typing import NamedTuple

from roadwatch.cells import cells_near, core_of, moved, wrapped
from roadwatch.geo import METRES_PER_DEGREE, distance_m
from roadwatch.reports import Fix
from roadwatch.times import from_ms, to_ms

# Between fixes further apart than this, nobody knows which streets the phone took.
MAX_GAP_S = 30.0
MAX_STEP_M = 600.0
MAX_ACCURACY_M = 50.0  # a worse fix came from a mast, not from satellites
TOLERANCE_M = 3.0  # under the error of a fix
CAMERA_RANGE_M = 20.0

# Milliseconds since the piece began, then latitude and longitude in UNITS_PER_DEGREE.
POINT = struct.Struct("<iii")
UNITS_PER_DEGREE = 10_000_000

_STRIDE = 8
_TOLERANCE_DEG = TOLERANCE_M / METRES_PER_DEGREE
_MAX_PIECE_S = 3600.0
_NOWHERE = (0.0, 0.0, 0.0, 0.0)

Point = tuple[float, float, float]  # Unix seconds, latitude, longitude


class Piece(NamedTuple):
    """An unbroken stretch of a track, in and around one cell."""

    cell: int
    start_ms: int
    end_ms: int
    points: bytes


def cut(track: Sequence[Fix]) -> Iterator[Piece]:
    points = [
        (fix["time"].timestamp(), fix["lat"], fix["lon"])
        for fix in track
        if (fix.get("accuracy_m") or 0) <= MAX_ACCURACY_M
    ]
    points.sort()
    if points:
        kept = _thinned(points)
        for cell, first, last in _stretches(kept):
            yield _packed(cell, kept[first : last + 1])


def points_of(start_ms: int, packed: bytes) -> Iterator[Point]:
    for after_ms, lat, lon in POINT.iter_unpack(packed):
        yield (start_ms + after_ms) / 1000, lat / UNITS_PER_DEGREE, lon / UNITS_PER_DEGREE


def field_of_view(photo: Fix) -> list[Fix]:
    """The road that one photo shows, as a track along it, where its heading is known."""
    heading_deg = photo.get("heading_deg")
    if heading_deg is None:
        return [photo]
    lat, lon = moved(photo["lat"], photo["lon"], heading_deg, CAMERA_RANGE_M)
    return [photo, Fix(time=from_ms(to_ms(photo["time"]) + 2000), lat=lat, lon=lon)]


class Clock:
    """When a track came by a place, so that a report with no time can be tied to its pass."""

    _SQUARE_DEG = 0.0003  # about 30 m

    def __init__(self, track: Sequence[Fix]) -> None:
        self._track = track

    def time_at(self, lat: float, lon: float) -> int | None:
        row, column = self._square(lat, lon)
        around = product(range(row - 1, row + 2), range(column - 1, column + 2))
        near = [self._fixes[square] for square in around if square in self._fixes]
        if not near:
            return None
        return to_ms(
            min(near, key=lambda fix: distance_m(lat, lon, fix["lat"], fix["lon"]))["time"]
        )

    @cached_property
    def _fixes(self) -> dict[tuple[int, int], Fix]:
        return {self._square(fix["lat"], fix["lon"]): fix for fix in self._track}

    def _square(self, lat: float, lon: float) -> tuple[int, int]:
        east = lon * math.cos(math.radians(round(lat)))
        return round(lat / self._SQUARE_DEG), round(east / self._SQUARE_DEG)


def _thinned(points: list[Point]) -> list[Point]:
    """Drop the fixes that steady driving between their neighbours would predict."""
    kept, end = [points[0]], len(points) - 1
    for start in range(0, end, _STRIDE):
        _keep(points, start, min(start + _STRIDE, end), kept)
    return kept


def _keep(points: list[Point], first: int, last: int, kept: list[Point]) -> None:
    if last - first > 1:
        middle = (first + last) // 2
        time_a, lat_a, lon_a = points[first]
        time_m, lat_m, lon_m = points[middle]
        time_b, lat_b, lon_b = points[last]
        share = (time_m - time_a) / (time_b - time_a or 1)
        north = lat_a + share * (lat_b - lat_a) - lat_m
        east = (lon_a + share * (lon_b - lon_a) - lon_m) * math.cos(math.radians(lat_m))
        if time_b - time_a > MAX_GAP_S / 3 or math.hypot(north, east) > _TOLERANCE_DEG:
            _keep(points, first, middle, kept)
            _keep(points, middle, last, kept)
            return
    kept.append(points[last])


def _stretches(points: list[Point]) -> Iterator[tuple[int, int, int]]:
    """Each cell with the first and last index of a run of steps that come near it."""
    runs: dict[int, list[int]] = {}
    cells: list[int] = []
    # The first point is paired with itself, so that a lone fix is kept too.
    for index, (before, point) in enumerate(pairwise([points[0], *points])):
        time_s, lat, lon = point
        joined = index > 0 and time_s - before[0] <= MAX_GAP_S
        # Half of all steps stay in the core of the cell that they began in.
        west, south, east, north = core_of(cells[0]) if len(cells) == 1 else _NOWHERE
        if not (joined and south < lat < north and west < lon < east):
            joined = joined and distance_m(before[1], before[2], lat, lon) <= MAX_STEP_M
            cells = _cells_along(before if joined else point, point)
        first = index - joined
        for cell in cells:
            run = runs.get(cell)
            if run and run[1] == first and time_s - points[run[0]][0] < _MAX_PIECE_S:
                run[1] = index
            else:
                if run:
                    yield cell, run[0], run[1]
                runs[cell] = [first, index]
    for cell, (first, last) in runs.items():
        yield cell, first, last


def _cells_along(start: Point, end: Point) -> list[int]:
    (_, south, lon_a), (_, north, lon_b) = (start, end) if start[1] < end[1] else (end, start)
    east = wrapped(lon_b - lon_a)
    west = lon_a if east > 0 else lon_b
    return cells_near(south, west, north, west + abs(east))


def _packed(cell: int, points: list[Point]) -> Piece:
    start_s, scale, pack = points[0][0], UNITS_PER_DEGREE, POINT.pack
    packed = [
        pack(round((time_s - start_s) * 1000), round(lat * scale), round(lon * scale))
        for time_s, lat, lon in points
    ]
    return Piece(cell, round(start_s * 1000), round(points[-1][0] * 1000), b"".join(packed))
