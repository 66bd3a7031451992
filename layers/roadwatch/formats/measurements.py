"""Tables that calibrate: a surveyed road profile, and measured pothole depths."""

import re
from pathlib import Path

from roadwatch.errors import BadInput
from roadwatch.formats.delimited import open_table, parse_number


def read_profile(path: Path) -> tuple[list[float], list[float]]:
    """Distances and heights in metres, from two columns. Lines of words are passed over."""
    distances_m, heights_m = [], []
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            if not re.match(r"""[\s"]*[-+.,]?\d""", line):
                continue
            cells = re.findall(r'[^\s;"]+', re.sub(r",\s", " ", line))
            cells = cells if len(cells) > 1 else cells[0].split(",")
            try:
                distance_m, height_m = (parse_number(cell) for cell in cells if cell != ",")
            except BadInput, ValueError:
                distance_m = height_m = None
            if distance_m is None or height_m is None:
                raise BadInput(f"{path}, line {number}: give a distance and a height, in metres")
            distances_m.append(distance_m)
            heights_m.append(height_m)
    if len(distances_m) < 2:
        raise BadInput(f"{path}: a profile needs two points or more")
    return distances_m, heights_m


def read_depths(path: Path) -> dict[int, float]:
    """Centimetres by site id, from the columns `site` (or `id`) and `depth_cm`."""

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
            try:
                site, depth_cm = (parse_number(cells[place]) for place in places)
            except BadInput as error:
                raise BadInput(f"{path}, line {line}: {error}") from None
            if depth_cm is not None:
                if site is None or not site.is_integer():
                    raise BadInput(f"{path}, line {line}: the site's id is not a whole number")
                depths_cm[int(site)] = depth_cm
    return depths_cm
