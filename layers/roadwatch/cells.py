"""The grid that fusion works on: cells of about 450 m a side, at any latitude.

Rows are bands of latitude, each cut into as many columns as keep its cells square. A cell is fused
from the evidence inside it and in a halo around it, so that damage on its edge is seen whole.
"""

import math
from functools import lru_cache

from roadwatch.geo import METRES_PER_DEGREE, Box

CELL_DEG = 0.004
HALO_M = 50.0  # a camera's range, the lag of a fix and its error, together

_ROWS = round(180 / CELL_DEG)
_COLUMN_BITS = 17
_HALO_DEG = HALO_M / METRES_PER_DEGREE


def cell_of(lat: float, lon: float) -> int:
    row = min(int((lat + 90) / CELL_DEG), _ROWS - 1)
    columns, _ = _band(row)
    return row << _COLUMN_BITS | int((lon + 180) / 360 * columns) % columns


def cells_near(south: float, west: float, north: float, east: float) -> list[int]:
    """The cells whose halo reaches a small box. Past the date line, `east` runs on beyond 180."""
    found = []
    last_row = min(int((north + 90 + _HALO_DEG) / CELL_DEG), _ROWS - 1)
    for row in range(int((south + 90 - _HALO_DEG) / CELL_DEG), last_row + 1):
        columns, halo_deg = _band(row)
        # A whole turn is added so that int() rounds down.
        first = int((west + 540 - halo_deg) / 360 * columns)
        last = int((east + 540 + halo_deg) / 360 * columns)
        if first == last:
            found.append(row << _COLUMN_BITS | first % columns)
        else:
            spanned = range(first, min(last + 1, first + columns))
            found += [row << _COLUMN_BITS | column % columns for column in spanned]
    return found


def neighbours(cell: int) -> list[int]:
    """The other cells that this one's halo overlaps."""
    west, south, east, north = box_of(cell)
    return [other for other in cells_near(south, west, north, east) if other != cell]


def colour_of(cell: int) -> tuple[int, int]:
    """One of four, which no two neighbours share, unless across the date line or near a pole."""
    return (cell >> _COLUMN_BITS) % 2, cell % 2


def box_of(cell: int) -> Box:
    row, column = divmod(cell, 1 << _COLUMN_BITS)
    width = 360 / _band(row)[0]
    south = row * CELL_DEG - 90
    return Box(column * width - 180, south, (column + 1) * width - 180, south + CELL_DEG)


def halo_of(cell: int) -> Box:
    """The cell's box with its halo."""
    west, south, east, north = box_of(cell)
    _, halo_deg = _band(cell >> _COLUMN_BITS)
    south, north = max(south - _HALO_DEG, -90), min(north + _HALO_DEG, 90)
    if east - west + 2 * halo_deg >= 360:
        return Box(-180, south, 180, north)
    return Box(wrapped(west - halo_deg), south, wrapped(east + halo_deg), north)


@lru_cache(maxsize=4096)
def core_of(cell: int) -> Box:
    """The part of the cell that lies in no other's halo. Near a pole there is none."""
    west, south, east, north = box_of(cell)
    _, halo_deg = _band(cell >> _COLUMN_BITS)
    return Box(west + halo_deg, south + _HALO_DEG, east - halo_deg, north - _HALO_DEG)


def centre_of(cell: int) -> tuple[float, float]:
    west, south, east, north = box_of(cell)
    return (south + north) / 2, (west + east) / 2


def wrapped(lon: float) -> float:
    return (lon + 180) % 360 - 180


def moved(lat: float, lon: float, heading_deg: float, metres: float) -> tuple[float, float]:
    """The point a short way ahead."""
    heading, step = math.radians(heading_deg), metres / METRES_PER_DEGREE
    east = step * math.sin(heading) / math.cos(math.radians(lat))
    return min(max(lat + step * math.cos(heading), -90), 90), wrapped(lon + east)


@lru_cache(maxsize=4096)
def _band(row: int) -> tuple[int, float]:
    """How many columns the row has, and the halo's width there in degrees of longitude."""
    middle = abs((row + 0.5) * CELL_DEG - 90)
    columns = max(1, int(360 / CELL_DEG * math.cos(math.radians(middle))))
    poleward = min(middle + CELL_DEG / 2 + _HALO_DEG, 90)
    return columns, min(_HALO_DEG / math.cos(math.radians(poleward)), 180)
