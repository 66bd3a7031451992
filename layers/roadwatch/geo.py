"""Boxes on the globe, and a key that sorts points so that a box is a few ranges of an index."""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from roadwatch.errors import BadInput

METRES_PER_DEGREE = 111_195.0
QUAD_BITS = 24  # for each axis: a step is at most 2.4 m


class Box(NamedTuple):
    """Degrees. West is greater than east where the box spans the date line."""

    west: float
    south: float
    east: float
    north: float

    @classmethod
    def parse(cls, text: str) -> Box:
        """Read "W,S,E,N", or OGC's six numbers, whose heights are ignored."""
        try:
            numbers = [float(part) for part in text.split(",")]
        except ValueError:
            numbers = []
        if len(numbers) == 6:
            numbers = numbers[:2] + numbers[3:5]
        if len(numbers) != 4:
            raise BadInput("bbox: give four numbers, west,south,east,north")
        box = cls(*numbers)
        if not (-180 <= box.west <= 180 and -180 <= box.east <= 180):
            raise BadInput("bbox: west and east must lie between -180 and 180")
        if not -90 <= box.south <= box.north <= 90:
            raise BadInput("bbox: south and north must lie between -90 and 90, south first")
        return box

    def holds(self, lat: float, lon: float) -> bool:
        return self.south <= lat <= self.north and any(
            half.west <= lon <= half.east for half in self.halves()
        )

    def meets(self, a: Sequence[float], b: Sequence[float]) -> bool:
        """Whether a short line, from one longitude and latitude to another, touches this half."""
        east, north = (b[0] - a[0] + 180) % 360 - 180, b[1] - a[1]
        corners = product((self.west, self.east), (self.south, self.north))
        sides = [east * (lat - a[1]) - north * (lon - a[0]) for lon, lat in corners]
        return (
            min(a[0], a[0] + east) <= self.east
            and max(a[0], a[0] + east) >= self.west
            and min(a[1], b[1]) <= self.north
            and max(a[1], b[1]) >= self.south
            and min(sides) <= 0 <= max(sides)
        )

    def widened(self, metres: float) -> Box:
        north = metres / METRES_PER_DEGREE
        east = north / math.cos(math.radians(max(-self.south, self.north)))
        latitudes = {"south": max(self.south - north, -90), "north": min(self.north + north, 90)}
        if sum(half.east - half.west for half in self.halves()) + 2 * east >= 360:
            return WORLD._replace(**latitudes)
        west, east = (self.west - east + 180) % 360 - 180, (self.east + east + 180) % 360 - 180
        return Box(west=west, east=east, **latitudes)

    def halves(self) -> list[Box]:
        """The box itself, or its parts on each side of the date line."""
        if self.west <= self.east:
            return [self]
        return [self._replace(west=-180.0), self._replace(east=180.0)]


WORLD = Box(-180.0, -90.0, 180.0, 90.0)


def distance_m(lat_a: float, lon_a: float, lat_b: float, lon_b: float) -> float:
    """Flat-earth distance, good to a part in a thousand across a town."""
    east = ((lon_b - lon_a + 180) % 360 - 180) * math.cos(math.radians((lat_a + lat_b) / 2))
    return math.hypot(east, lat_b - lat_a) * METRES_PER_DEGREE


def quad_of(lat: float, lon: float) -> int:
    """The point's place on a Z-order curve. `quad >> 2 * n` names the square n levels up."""
    return _interleave(*_steps(lat, lon))


def square_box(square: int, level: int) -> Box:
    """The square that `quad >> 2 * level` names."""
    bits, side = f"{square:0{2 * QUAD_BITS}b}", 1 << (QUAD_BITS - level)
    west, south = int(bits[1::2], 2) * 360 / side - 180, int(bits[::2], 2) * 180 / side - 90
    return Box(west, south, west + 360 / side, south + 180 / side)


def quad_ranges(box: Box) -> list[tuple[int, int]]:
    """Sorted, inclusive ranges of `quad_of` that cover the box, and a little more."""
    merged: list[tuple[int, int]] = []
    for first, last in sorted(span for half in box.halves() for span in _squares(half)):
        if merged and first <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(last, merged[-1][1]))
        else:
            merged.append((first, last))
    return merged


def _squares(box: Box) -> list[tuple[int, int]]:
    (x0, y0), (x1, y1) = _steps(box.south, box.west), _steps(box.north, box.east)
    level = 0
    while ((x1 >> level) - (x0 >> level) + 1) * ((y1 >> level) - (y0 >> level) + 1) > 16:
        level += 1
    starts = [
        _interleave(x << level, y << level)
        for x in range(x0 >> level, (x1 >> level) + 1)
        for y in range(y0 >> level, (y1 >> level) + 1)
    ]
    return [(start, start + 4**level - 1) for start in starts]


def _steps(lat: float, lon: float) -> tuple[int, int]:
    side = 1 << QUAD_BITS
    return min(int((lon + 180) / 360 * side), side - 1), min(int((lat + 90) / 180 * side), side - 1)


def _interleave(x: int, y: int) -> int:
    # Binary digits read in base 4 are the same bits with a gap after each.
    return int(f"{x:b}", 4) | int(f"{y:b}", 4) << 1
