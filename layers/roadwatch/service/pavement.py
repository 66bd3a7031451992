"""What the pavement pipeline gives a town: the `pavement` layer, and reports of measured holes."""

import hashlib
import math
from itertools import pairwise

from roadwatch.cells import moved, wrapped
from roadwatch.errors import BadInput
from roadwatch.formats.pictures import Picture
from roadwatch.geo import Box, distance_m, quad_ranges
from roadwatch.motion.segment_matching import REACH_M, STEP_M, steps
from roadwatch.pavement import Assessment, Camera, Pipeline
from roadwatch.pavement.potholes import Pothole
from roadwatch.reports import DetailedReport, Fix
from roadwatch.segments import LAYERS, LONGEST_STRETCH_M, Point, Stretch
from roadwatch.service.segments import replace_stretches
from roadwatch.shots import Shot
from roadwatch.store import segments
from roadwatch.store.database import Connection
from roadwatch.times import to_ms

OSM_SURFACES = {
    "asphalt": "asphalt",
    "paver": "paving_stones",
    "concrete": "concrete",
    "unpaved": "unpaved",
}
VIEW_AHEAD_M = 40.0  # the length of road that a picture along it speaks for
CLOSE_UP_M = 10.0  # and one that looks down, or in an unknown direction
MEASURED_CONFIDENCE = 0.95  # a hollow in a depth image may still be a drain


def survey_picture(picture: Picture, shot: Shot) -> Assessment:
    """There is a width only if the lens and the camera's height and pitch are all known."""
    mounting, camera = (shot.camera_height_m, shot.camera_pitch_deg), None
    if shot.focal_35mm and None not in mounting:
        camera = Camera.from_focal_35mm(picture.size, shot.focal_35mm, *mounting)
    # A new one is cheap: the models and the speed table are made once in a process.
    return Pipeline().assess(picture.image, camera=camera)


def store_survey(db: Connection, device_id: int, job_id: str, fix: Fix, found: Assessment) -> None:
    """Replaces whatever this picture gave before."""
    time_ms, stretches = to_ms(fix["time"]), []
    if found.surface:
        facts = found.as_json() | {"surface": OSM_SURFACES[found.surface]}
        values = {name: facts[name] for name in LAYERS["pavement"]}
        stretches.append(Stretch(time_ms, time_ms, _path_in_view(db, fix, found), values))
    replace_stretches(db, "pavement", device_id, stretches, [(time_ms, time_ms)], job_id)


def pothole_reports(potholes: list[Pothole], shot: Shot) -> list[DetailedReport]:
    """For `roadwatch import`. An id follows from the content, so a repeat is stored once."""
    if shot.lat is None or shot.lon is None:
        raise BadInput(
            "a measured pothole needs a position: it has no GPS tags, and none was given"
        )
    return [
        DetailedReport(
            **shot.model_dump(include={*Fix.__annotations__}),
            id=hashlib.sha256(repr((shot.time, shot.lat, shot.lon, hole)).encode()).hexdigest()[
                :24
            ],
            type="pothole",
            source="vision",
            confidence=MEASURED_CONFIDENCE,
            ahead_m=round(min(max(hole.ahead_m, 0.0), 200.0), 2),
            severity=hole.severity,
            depth_cm=round(100 * hole.depth_m, 1),
        )
        for hole in potholes
    ]


def _path_in_view(db: Connection, fix: Fix, found: Assessment) -> list[Point]:
    lat, lon, heading_deg = fix["lat"], fix["lon"], fix.get("heading_deg")
    looks_down = found.segmentation.on_way[0].any()
    if heading_deg is None or looks_down:
        heading_deg = _heading_of_road(db, lat, lon, otherwise=heading_deg or 0.0)
        ends_m = (-CLOSE_UP_M / 2, CLOSE_UP_M / 2)
    else:
        ends_m = (0.0, VIEW_AHEAD_M)
    ends = (moved(lat, lon, heading_deg, metres) for metres in ends_m)
    return [(round(lon, 7), round(lat, 7)) for lat, lon in ends]


def _heading_of_road(db: Connection, lat: float, lon: float, otherwise: float) -> float:
    """Along the nearest segment of any layer, if one passes this place."""
    ranges = quad_ranges(Box(lon, lat, lon, lat).widened(LONGEST_STRETCH_M))
    nearest = (REACH_M, otherwise)
    for layer in LAYERS:
        for path in segments.paths_in(db, layer, ranges).values():
            for (lon_a, lat_a), (lon_b, lat_b) in pairwise(steps(path, STEP_M)):
                east = wrapped(lon_b - lon_a) * math.cos(math.radians(lat))
                heading_deg = math.degrees(math.atan2(east, lat_b - lat_a))
                nearest = min(nearest, (distance_m(lat, lon, lat_a, lon_a), heading_deg))
    return nearest[1]
