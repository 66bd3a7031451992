"""A GPX track, with or without its namespace."""

import math
from array import array
from datetime import UTC
from typing import IO
from xml.parsers import expat

import numpy as np

from roadwatch.errors import BadInput, TooLarge
from roadwatch.formats.dates import parse_time
from roadwatch.formats.delimited import parse_number
from roadwatch.motion.track import Track

MAX_BYTES = 500_000_000


def read_gpx(stream: IO[bytes]) -> Track:
    numbers, point, text = array("d"), dict[str, str](), list[str]()

    def start(tag: str, attributes: dict[str, str]) -> None:
        text.clear()
        if _plain(tag) == "trkpt":
            point.clear()
            point.update(attributes)

    def end(tag: str) -> None:
        if _plain(tag) in ("time", "speed", "course"):
            point[_plain(tag)] = "".join(text).strip()
        elif _plain(tag) == "trkpt" and point.get("time"):
            # The standard has every time in UTC, and the speed in m/s.
            numbers.append(parse_time(point["time"], UTC).timestamp())
            cells = (parse_number(point.get(key, "")) for key in ("lat", "lon", "speed", "course"))
            numbers.extend(math.nan if cell is None else cell for cell in cells)

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = text.append
    parser.EntityDeclHandler = _refuse_entity
    try:
        while block := stream.read(1 << 20):
            parser.Parse(block)
            if stream.tell() > MAX_BYTES:
                raise TooLarge("over the limit of 500 MB of GPX")
        parser.Parse(b"", True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise BadInput(f"not valid GPX: {error}") from None
    track = Track.from_rows(*np.array(numbers).reshape(-1, 5).T)
    if not track.has_positions:
        raise BadInput("the GPX has no track points with times")
    return track


def _plain(tag: str) -> str:
    return tag.rpartition(":")[2]


def _refuse_entity(*_: object) -> None:
    raise BadInput("not valid GPX: it declares XML entities")
