"""Recordings imported with no device share one, but no vehicle is in two places at once."""

from itertools import count

import numpy as np

from roadwatch.geo import distance_m
from roadwatch.motion.track import Track
from roadwatch.service.jobs import DEFAULT_DEVICE
from roadwatch.store import access, evidence_views
from roadwatch.store.database import Connection
from roadwatch.tracks import Point

SAME_PLACE_M = 50.0


def vehicle_of(db: Connection, device_id: int, track: Track, span: tuple[int, int]) -> int:
    """This device or, if it is the shared one and was elsewhere, the next of its kind that was not.

    Otherwise each of a fleet's drives of one morning would replace the others.
    """
    if access.lock_device(db, device_id)["name"] != DEFAULT_DEVICE:
        return device_id
    numbers = count(2)
    while _was_elsewhere(evidence_views.analysed_points(db, device_id, *span), track):
        device_id = access.device_id_for_import(db, f"{DEFAULT_DEVICE} {next(numbers)}")
    return device_id


def _was_elsewhere(points: list[Point], track: Track) -> bool:
    here = track.at(np.array([time_s for time_s, _, _ in points]))
    apart_m = [
        distance_m(lat, lon, own_lat, own_lon)
        for (_, lat, lon), own_lat, own_lon in zip(points, here.lat, here.lon, strict=True)
        if np.isfinite(own_lat)
    ]
    return bool(apart_m) and float(np.median(apart_m)) > SAME_PLACE_M
