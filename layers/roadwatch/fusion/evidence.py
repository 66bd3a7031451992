"""What fusion is given for one cell, and the flat plane on which it works."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from roadwatch.cells import box_of, centre_of
from roadwatch.fusion.arrays import Columns, Flags, Floats, Ints, Points
from roadwatch.geo import METRES_PER_DEGREE

MAX_SIGMAS = 4.0  # how far off a fix may be, in its standard deviations


@dataclass
class Reports(Columns):
    """NaN stands for what a report did not say."""

    device: Ints
    listed: Flags  # a row of an imported list, and so a witness of its own
    trip: Ints
    time_ms: Ints
    lat: Floats
    lon: Floats
    type: Ints
    confidence: Floats
    source: Floats
    accuracy_m: Floats
    heading_deg: Floats
    speed_mps: Floats
    peak_accel_mps2: Floats
    ahead_m: Floats
    closed_ms: Floats
    severity: Floats
    depth_cm: Floats
    case_number: NDArray[np.object_]
    crop: NDArray[np.object_]


@dataclass
class Pieces(Columns):
    """Stretches of track, as `roadwatch.tracks` cuts them."""

    device: Ints
    analysed: Flags  # from the cloud's analysis of an upload, and so complete in itself
    trip: Ints
    sensors: Ints  # a bit for each sensor that could have detected damage
    start_ms: Ints
    points: NDArray[np.object_]


@dataclass
class Warnings(Columns):
    site_id: Ints
    device: Ints
    start_ms: Ints
    end_ms: Ints


@dataclass
class Evidence:
    """All that lies in a cell and its halo."""

    cell: int
    reports: Reports
    pieces: Pieces
    warnings: Warnings
    plane: Plane = field(init=False)

    def __post_init__(self) -> None:
        self.plane = Plane(self.cell)

    @property
    def items(self) -> int:
        return len(self.reports) + len(self.pieces)


class Plane:
    """Metres east and north of a cell's centre."""

    def __init__(self, cell: int) -> None:
        self.lat, self.lon = centre_of(cell)
        self.metres_per_lon = METRES_PER_DEGREE * math.cos(math.radians(self.lat))
        west, south, east, north = box_of(cell)
        self.half_width_m = (east - west) / 2 * self.metres_per_lon
        self.half_height_m = (north - south) / 2 * METRES_PER_DEGREE

    def place(self, lat: Floats, lon: Floats) -> Points:
        east = lon - self.lon
        places = np.empty(len(lat), complex)
        places.real = (east - 360 * np.rint(east / 360)) * self.metres_per_lon
        places.imag = (lat - self.lat) * METRES_PER_DEGREE
        return places

    def degrees(self, places: Points) -> tuple[Floats, Floats]:
        lat = np.clip(self.lat + places.imag / METRES_PER_DEGREE, -90, 90)
        return lat, (self.lon + places.real / self.metres_per_lon + 180) % 360 - 180

    def outside_m(self, places: Points) -> Floats:
        """How far each place lies beyond the cell's edge; negative inside."""
        beyond_sides = np.abs(places.real) - self.half_width_m
        return np.maximum(beyond_sides, np.abs(places.imag) - self.half_height_m)


def direction_of(heading_deg: Floats) -> Points:
    """A unit vector for each compass heading; 0 for NaN."""
    unknown = np.isnan(heading_deg)
    return np.where(unknown, 0, 1j * np.exp(-1j * np.radians(np.where(unknown, 0, heading_deg))))


def heading_of(direction: Points) -> Floats:
    return np.where(direction == 0, np.nan, (90 - np.angle(direction, deg=True)) % 360)
