"""Keeps the layers of road segments: adds passes, fuses them, and calibrates roughness."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate
from math import cos, radians
from statistics import median

from pydantic import BaseModel, Field

from roadwatch.cells import wrapped
from roadwatch.geo import METRES_PER_DEGREE, Box, quad_ranges
from roadwatch.motion.segment_fusing import Part, fuse
from roadwatch.motion.segment_matching import Network, middle
from roadwatch.segments import IRI_SCALES, LONGEST_STRETCH_M, Stretch, length_m
from roadwatch.store import segments
from roadwatch.store.database import Connection
from roadwatch.store.statements import in_batches
from roadwatch.town import Town

PARTS_KEPT = 24  # for each device on a segment: a dozen passes or more
_SEARCH_DEG = 0.005  # the side of the squares in which existing segments are looked up


class IriCalibration(BaseModel):
    known: dict[int, float] = Field(description="The measured IRI of each reference segment")
    scales: dict[str, float] = Field(
        description="What each calibrated device's IRI is multiplied by"
    )


def add_stretches(db: Connection, layer: str, device_id: int, stretches: Sequence[Stretch]) -> None:
    """A stretch whose time is already covered is left out: a repeat adds nothing, and a phone's
    late batch does not undo the cloud's analysis."""
    fresh = _not_yet_covered(db, layer, device_id, stretches)
    _settle(db, layer, device_id, _lay(db, layer, device_id, fresh, None))


def replace_stretches(
    db: Connection,
    layer: str,
    device_id: int,
    stretches: Sequence[Stretch],
    spans: Collection[tuple[int, int]],
    picture: str | None = None,
) -> None:
    """These stand in for all that the device measured in those spans of time.

    All spans go in one step, since a segment that is left with no pass loses its id.
    """
    touched: set[int] = set()
    for span in spans:
        touched |= segments.delete_span(db, layer, device_id, *span, picture)
    _settle(db, layer, device_id, touched | _lay(db, layer, device_id, stretches, picture))


def _lay(
    db: Connection, layer: str, device_id: int, stretches: Sequence[Stretch], picture: str | None
) -> set[int]:
    """Store the passes. Gives the segments that they lie on."""
    usable = [each for each in stretches if length_m(each.path) <= LONGEST_STRETCH_M]
    network, rows, touched = _network_near(db, layer, usable), [], set[int]()
    for stretch in usable:
        metres, leftovers = network.lay(stretch.path)
        for path in leftovers:
            new_id = segments.add(db, layer, path, middle(path), round(length_m(path), 1))
            network.add(new_id, path)
            metres[new_id] = length_m(path)
        shared = {"device_id": device_id, "layer": layer, "measured": stretch.values}
        shared |= {"start_ms": stretch.start_ms, "end_ms": stretch.end_ms, "picture": picture}
        rows += [shared | {"segment_id": key, "metres": value} for key, value in metres.items()]
        touched.update(metres)
    segments.add_passes(db, rows)
    return touched


def remove_stretches(
    db: Connection, layer: str, device_id: int, stretches: Sequence[Stretch]
) -> None:
    touched: set[int] = set()
    for each in stretches:
        touched |= segments.delete_pass(db, layer, device_id, each.start_ms, each.end_ms)
    _settle(db, layer, device_id, touched)


def _settle(db: Connection, layer: str, device_id: int, touched: set[int]) -> None:
    if layer == "roughness" and segments.known_iris(db, touched):
        touched |= _rescale(db, only=device_id)
    _refresh(db, touched)


def refresh_device(db: Connection, device_id: int) -> None:
    """After a device has been distrusted, or trusted again."""
    _refresh(db, segments.driven_by(db, device_id))


def forget_device(db: Connection, device_id: int) -> None:
    _refresh(db, segments.delete_device(db, device_id))


def set_known_iri(town: Town, segment_id: int, iri_m_per_km: float | None) -> IriCalibration:
    """Every device that has driven the segment, or will, is scaled to read this IRI there."""

    def change(db: Connection) -> None:
        if not segments.known_iris(db, [segment_id]):
            segments.one(db, "roughness", segment_id)
        segments.update_all(db, {segment_id: {"known_iri": iri_m_per_km}})
        _refresh(db, _rescale(db))

    town.database.write(change)
    return iri_calibration(town)


def iri_calibration(town: Town) -> IriCalibration:
    with town.database.reading() as db:
        return IriCalibration(known=segments.known_iris(db), scales=segments.scales_by_name(db))


def _not_yet_covered(
    db: Connection, layer: str, device_id: int, stretches: Sequence[Stretch]
) -> list[Stretch]:
    if not stretches:
        return []
    span = min(each.start_ms for each in stretches), max(each.end_ms for each in stretches)
    driven = sorted(segments.spans_driven(db, layer, device_id, *span))
    starts, reaches = [start for start, _ in driven], [-1, *accumulate((e for _, e in driven), max)]
    middles = ((each, (each.start_ms + each.end_ms) // 2) for each in stretches)
    return [each for each, at_ms in middles if reaches[bisect_right(starts, at_ms)] < at_ms]


def _network_near(db: Connection, layer: str, stretches: list[Stretch]) -> Network:
    points = (point for stretch in stretches for point in stretch.path)
    squares = {(lon // _SEARCH_DEG, lat // _SEARCH_DEG) for lon, lat in points}
    ranges = {span for square in squares for span in quad_ranges(_around(*square))}
    network = Network()
    for segment_id, path in segments.paths_in(db, layer, list(_merged(ranges))).items():
        network.add(segment_id, path)
    return network


def _around(column: float, row: float) -> Box:
    """The square, and as far around it as the middle of a segment that touches a stretch in it."""
    west, south = column * _SEARCH_DEG, row * _SEARCH_DEG
    tall = LONGEST_STRETCH_M / METRES_PER_DEGREE
    wide = tall / max(cos(radians(south)), 0.1)
    east, north = west + _SEARCH_DEG + wide, south + _SEARCH_DEG + tall
    return Box(wrapped(west - wide), max(south - tall, -90), wrapped(east), min(north, 90))


def _merged(ranges: set[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    first, last = 0, -2
    for start, end in sorted(ranges):
        if start > last + 1:
            if last >= 0:
                yield first, last
            first = start
        last = max(last, end)
    if last >= 0:
        yield first, last


def _refresh(db: Connection, segment_ids: Collection[int]) -> None:
    scales = segments.scales(db) if segment_ids else {}
    for batch in in_batches(segment_ids):
        segments.lock(db, batch)
        parts = segments.trusted_parts(db, batch)
        segments.delete_parts(db, [(key, old) for key in batch for old in _shed(parts[key])])
        segments.update_all(db, {key: fuse(parts[key], scales) for key in batch})
        if bare := [key for key in batch if not parts[key]]:
            segments.delete_undriven(db, bare)


def _shed(parts: list[Part]) -> list[Part]:
    """Take each device's oldest parts out of the list, so that a bus route stays cheap."""
    counts: dict[int, int] = defaultdict(int)
    kept: list[Part] = []
    shed: list[Part] = []
    for part in sorted(parts, key=lambda part: -part.start_ms):
        counts[part.device_id] += 1
        (kept if counts[part.device_id] <= PARTS_KEPT else shed).append(part)
    parts[:] = kept
    return shed


def _rescale(db: Connection, only: int | None = None) -> set[int]:
    """Set devices' scales from the reference segments. Gives the segments that this changes."""
    known, before = segments.known_iris(db), segments.scales(db)
    ratios = defaultdict(list)
    for segment_id, parts in segments.trusted_parts(db, list(known)).items():
        for device_id in {part.device_id for part in parts}:
            own = fuse([part for part in parts if part.device_id == device_id], {})["fused"]
            ratios[device_id].append(known[segment_id] / max(own["iri_m_per_km"], 0.01))
    changed: set[int] = set()
    for device_id in ratios.keys() | before.keys() if only is None else [only]:
        believable = [each for each in ratios[device_id] if IRI_SCALES[0] <= each <= IRI_SCALES[1]]
        scale = round(median(believable), 2) if believable else None
        # On a phone's own post, a drift of a twentieth is not worth fusing all its roads again.
        if only is None or abs((scale or 1) / before.get(device_id, 1) - 1) > 0.05:
            segments.set_scale(db, device_id, scale)
            changed |= segments.driven_by(db, device_id)
    return changed
