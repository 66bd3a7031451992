"""OpenAddresses files: the CSV, or the lines of GeoJSON, plain or gzipped."""

import math
from collections.abc import Collection, Iterator
from itertools import chain, product
from pathlib import Path
from typing import TextIO

from pydantic_core import from_json

from roadwatch.errors import BadInput
from roadwatch.formats.delimited import open_table, parse_number
from roadwatch.formats.text_files import bounded_lines, open_text
from roadwatch.geo import METRES_PER_DEGREE, distance_m

REACH_M = 150.0  # an address further off would send a crew to the wrong block

Position = tuple[float, float]  # latitude, longitude
Address = tuple[float, float, object, object, object]  # then number, street, city

_SQUARE_DEG = 0.001
_COLUMNS = round(360 / _SQUARE_DEG)


def nearest_addresses(path: Path, positions: Collection[Position]) -> dict[Position, str]:
    """Reads the file once, and keeps none of it, so that it may be of any size."""
    nearby: dict[tuple[int, int], list[Position]] = {}
    for position in positions:
        for square in _squares_in_reach(*position):
            nearby.setdefault(square, []).append(position)
    best: dict[Position, tuple[float, str]] = {}
    for lat, lon, number, street, city in _addresses(path):
        square = (int((lat + 90) / _SQUARE_DEG), int((lon + 180) / _SQUARE_DEG) % _COLUMNS)
        for position in nearby.get(square, ()) if street else ():
            away_m = distance_m(lat, lon, *position)
            if away_m < best.get(position, (REACH_M,))[0]:
                label = f"{number or ''} {street}".strip()
                best[position] = (away_m, f"{label}, {city}" if city else label)
    return {position: label for position, (_, label) in best.items()}


def _squares_in_reach(lat: float, lon: float) -> Iterator[tuple[int, int]]:
    north = REACH_M / METRES_PER_DEGREE
    east = north / max(math.cos(math.radians(lat)), 0.02)

    def steps(middle: float, reach: float) -> range:
        return range(int((middle - reach) / _SQUARE_DEG), int((middle + reach) / _SQUARE_DEG) + 1)

    return product(steps(lat + 90, north), (x % _COLUMNS for x in steps(lon + 540, east)))


def _addresses(path: Path) -> Iterator[Address]:
    with open_text(path) as stream:
        is_json = stream.read(100).lstrip().startswith("{")
    with open_text(path) as stream:
        found = _from_features(stream) if is_json else _from_table(stream)
        on_the_globe = (row for row in found if abs(row[0]) <= 90 and abs(row[1]) <= 180)
        # Or every site would be marked, for good, as having no address.
        if (first := next(on_the_globe, None)) is None:
            raise BadInput("the file holds no address with a position")
        yield from chain([first], on_the_globe)


def _from_table(stream: TextIO) -> Iterator[Address]:
    wanted = ("lat", "lon", "number", "street")
    table = open_table(stream, lambda keys: set(wanted) <= set(keys), "LON, LAT, NUMBER and STREET")
    lat, lon, number, street = map(table.keys.index, wanted)
    city = table.find("city")
    for _, cells in table.split(bounded_lines(stream), table.header_line):
        try:
            north, east = parse_number(cells[lat]), parse_number(cells[lon])
        except BadInput:
            continue
        if north is not None and east is not None:
            yield north, east, cells[number], cells[street], None if city is None else cells[city]


def _from_features(stream: TextIO) -> Iterator[Address]:
    for line in bounded_lines(stream):
        try:
            feature = from_json(line.rstrip().removesuffix(","))
            (lon, lat, *_), facts = feature["geometry"]["coordinates"], feature["properties"]
            address = (
                float(lat),
                float(lon),
                facts.get("number"),
                facts["street"],
                facts.get("city"),
            )
        except ValueError, LookupError, TypeError, AttributeError, OverflowError:
            continue
        yield address
