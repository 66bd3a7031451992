"""Tables that calibrate: a surveyed road profile, and measured pothole depths."""

import re
from pathlib import Path

from roadwatch.errors import BadInput
from roadwatch.formats.delimited import open_table, parse_number

_METRES = {"mm": 0.001, "cm": 0.01, "m": 1.0, "km": 1000.0, "in": 0.0254, "inches": 0.0254}
_METRES |= {"ft": 0.3048, "feet": 0.3048, "mi": 1609.344, "miles": 1609.344}
_NAMES = "|".join(_METRES)
# After a bracket or an underscore, or as the last word of a column's name.
_UNIT = re.compile(
    rf'(?:[(\[_]|(?<=[a-z]) (?=\w+ *(?:[;,"\t]|$)))({_NAMES})(?![a-z0-9/_])', re.IGNORECASE
)


def read_profile(path: Path) -> tuple[list[float], list[float]]:
    """Distances and heights in metres, from two columns. A header may name other units."""
    distances_m: list[float] = []
    heights_m: list[float] = []
    scales = [1.0, 1.0]
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            if not re.match(r"""[\s"]*[-+.,]?\d""", line):
                if not distances_m and line.strip():
                    scales = _metres_in(line, f"{path}, line {number}") or scales
                continue
            cells = re.findall(r'[^\s;"]+', re.sub(r",\s", " ", line))
            cells = cells if len(cells) > 1 else cells[0].split(",")
            try:
                distance_m, height_m = (parse_number(cell) for cell in cells if cell != ",")
            except BadInput, ValueError:
                distance_m = height_m = None
            if distance_m is None or height_m is None:
                raise BadInput(f"{path}, line {number}: give a distance and a height")
            distances_m.append(distance_m * scales[0])
            heights_m.append(height_m * scales[1])
    if len(distances_m) < 2:
        raise BadInput(f"{path}: a profile needs two points or more")
    return distances_m, heights_m


def _metres_in(header: str, place: str) -> list[float] | None:
    """The two columns' units, as in "Distance (ft)" or "height_mm". A title has none."""
    units = [unit.lower() for unit in _UNIT.findall(header)]
    if len(units) != 2 and set(units) - {"m"}:
        raise BadInput(f"{place}: name the unit of both columns, as distance_m and height_mm")
    return [_METRES[unit] for unit in units] if len(units) == 2 else None


def read_depths(path: Path) -> dict[int, float]:
    """Centimetres by site id, from the columns `site` (or `id`) and `depth_cm`.

    In an export of sites, a depth with an error beside it is an estimate, and is left out.
    """

    def is_header(keys: list[str]) -> bool:
        return "depth_cm" in keys and bool({"site", "id"} & set(keys))

    depths_cm = {}
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as stream:
        table = open_table(stream, is_header, "site and depth_cm")
        places = (
            table.keys.index("site" if "site" in table.keys else "id"),
            table.keys.index("depth_cm"),
        )
        for line, cells in table.rows():
            if dict(zip(table.keys, cells, strict=False)).get("depth_error_cm"):
                continue
            try:
                site, depth_cm = (parse_number(cells[place]) for place in places)
            except BadInput as error:
                raise BadInput(f"{path}, line {line}: {error}") from None
            if depth_cm is not None:
                if site is None or not site.is_integer():
                    raise BadInput(f"{path}, line {line}: the site's id is not a whole number")
                depths_cm[int(site)] = depth_cm
    return depths_cm
