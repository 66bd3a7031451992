"""Where the phone was, and how fast it went, at any moment between its fixes."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from roadwatch.errors import BadInput
from roadwatch.geo import METRES_PER_DEGREE
from roadwatch.reports import Fix
from roadwatch.times import from_ms

Floats = NDArray[np.float64]

MAX_GAP_S = 10.0  # across a longer one, the vehicle may have turned or stopped
EDGE_S = 1.0  # a fix stands for this long beside a gap, or at either end
WORST_ACCURACY_M = 100.0  # worse is a cell tower's guess
WORST_ACCURACY_FOR_SPEED_M = 30.0
STANDING_MPS = 1.0
HELD_S = 3.0  # the start of a stop may still be a wait for the next fix
LEAP_MPS = 50.0  # no vehicle pulls away from a stop like this
OTHER_UNITS_PER_MPS = np.array([3.6, 2.237])  # km/h and mph


@dataclass(frozen=True)
class Track:
    """Arrays of one length, in order of time. NaN is unknown."""

    time_s: Floats
    lat: Floats
    lon: Floats
    speed_mps: Floats
    heading_deg: Floats
    accuracy_m: Floats

    @classmethod
    def from_rows(
        cls,
        time_s: Floats,
        lat: Floats | None = None,
        lon: Floats | None = None,
        speed_mps: Floats | None = None,
        heading_deg: Floats | None = None,
        accuracy_m: Floats | None = None,
    ) -> Self:
        """A track from rows as apps write them: unsorted, with -1 for unknown, fixes repeated."""
        given = (lat, lon, speed_mps, heading_deg, accuracy_m)
        rows = _telling_rows(time_s, [column for column in given[:3] if column is not None])
        time_s = time_s[rows]
        lat, lon, speed, heading, accuracy = (
            np.full(len(rows), np.nan) if column is None else column[rows] for column in given
        )
        if (np.abs(lat) > 90).any() or (np.abs(lon) > 180).any():
            raise BadInput("a position is off the globe: give latitude and longitude in degrees")
        speed[(speed < 0) | (speed > 150)] = np.nan
        heading[(heading < 0) | (heading > 360)] = np.nan
        accuracy[accuracy <= 0] = np.nan
        # Loggers that get no speed or bearing from the receiver write 0 throughout.
        for column in (speed, heading):
            if not (column > 0).any() and np.isfinite(lat).any():
                column[:] = np.nan
        lost = np.isnan(lat + lon) | ((lat == 0) & (lon == 0)) | (accuracy > WORST_ACCURACY_M)
        lat[lost] = lon[lost] = np.nan
        if not lost.all():
            speed[lost & (speed == 0)] = np.nan  # what loggers write while they have no fix
        stale = _stale(time_s, lat, lon, speed)
        lat[stale] = lon[stale] = np.nan
        seen_speed, seen_heading = _movement(time_s, lat, lon, accuracy)
        if len(stale) and _is_rounded(lat, lon):
            seen_speed[:] = np.nan
        if _in_another_unit(speed, seen_speed):
            speed[:] = np.nan
        speed = np.where(np.isnan(_between(time_s, time_s, speed)), seen_speed, speed)
        heading = np.where(np.isnan(heading), seen_heading, heading)
        return cls(time_s, lat, lon, speed, heading, accuracy)

    @property
    def has_positions(self) -> bool:
        return bool(np.isfinite(self.lat).any())

    def why_too_sparse(self) -> str | None:
        gaps_s = np.diff(self.time_s[np.isfinite(self.lat)])
        if not len(gaps_s) or (usual_s := np.median(gaps_s)) <= MAX_GAP_S:
            return None
        return f"the fixes are {usual_s:.0f} s apart, and must be {MAX_GAP_S:.0f} s or less"

    def at(self, times_s: Floats) -> Track:
        return Track(
            times_s,
            _between(times_s, self.time_s, self.lat),
            _angles_between(times_s, self.time_s, self.lon, least=-180),
            self.speed_at(times_s),
            _angles_between(times_s, self.time_s, self.heading_deg, least=0),
            _between(times_s, self.time_s, self.accuracy_m),
        )

    def speed_at(self, times_s: Floats) -> Floats:
        return _between(times_s, self.time_s, self.speed_mps)

    def is_placed_at(self, times_s: Floats) -> NDArray[np.bool_]:
        return np.isfinite(_between(times_s, self.time_s, self.lat))

    def fixes(self) -> list[Fix]:
        """At most one a second, as a phone would post them. The times must be Unix times."""
        times_s = self.time_s[np.isfinite(self.lat)]
        kept = self.at(times_s[_changes(np.floor(times_s))])
        columns = (kept.lat, kept.lon, kept.speed_mps, kept.heading_deg, kept.accuracy_m)
        return [
            Fix(
                time=from_ms(round(time_s * 1000)),
                lat=lat,
                lon=lon,
                speed_mps=known(speed, 2),
                heading_deg=known(heading, 1),
                accuracy_m=known(accuracy, 1),
            )
            for time_s, lat, lon, speed, heading, accuracy in np.column_stack(
                [kept.time_s, *columns]
            ).tolist()
        ]


NO_TRACK = Track(*np.empty((6, 0)))


def known(value: float, digits: int) -> float | None:
    return None if math.isnan(value) else round(float(value), digits)


def _changes(values: Floats) -> NDArray[np.bool_]:
    changed = np.ones(len(values), dtype=bool)
    changed[1:] = values[1:] != values[:-1]
    return changed


def _telling_rows(time_s: Floats, columns: list[Floats]) -> NDArray[np.intp]:
    """In order of time: each row with news, up to five a second, and otherwise one a second."""
    filled = np.zeros(len(time_s), dtype=bool)
    for column in columns:
        filled |= np.isfinite(column)
    rows = np.flatnonzero(filled & np.isfinite(time_s))
    rows = rows[np.argsort(time_s[rows], kind="stable")]
    times_s = time_s[rows]
    news, due = np.zeros(len(rows), dtype=bool), _changes(np.floor(times_s))
    for column in columns:
        values = column[rows]
        fresh = np.flatnonzero(_changes(values) & np.isfinite(values))
        news[fresh[_changes(np.floor(times_s[fresh] * 5))]] = True
    return rows[news | due]


def _stale(time_s: Floats, lat: Floats, lon: Floats, speed: Floats) -> NDArray[np.intp]:
    """The rows that only repeat the last fix while the vehicle moves on."""
    rows = np.flatnonzero(np.isfinite(lat))
    moved = _changes(lat[rows]) | _changes(lon[rows])
    held_s = time_s[rows] - np.maximum.accumulate(np.where(moved, time_s[rows], -np.inf))
    # A slow receiver's fix lasts for seconds too. Were it a stop, the next is near by anyway.
    fresh, hold = rows[moved], moved.cumsum() - 1
    waiting = (held_s < HELD_S) | (np.diff(time_s[fresh], append=np.inf)[hold] <= MAX_GAP_S)
    # With no speed, a leap to the next fix shows that the receiver had lost the vehicle.
    east = np.diff(np.unwrap(lon[fresh], period=360)) * np.cos(np.radians(lat[fresh[1:]]))
    leap_m = np.hypot(np.diff(lat[fresh]), east) * METRES_PER_DEGREE
    leapt = np.r_[leap_m > LEAP_MPS * np.maximum(np.diff(time_s[rows])[moved[1:]], 1), False]
    moving = np.where(np.isnan(speed[rows]), leapt[hold], speed[rows] > 2 * STANDING_MPS)
    return rows[~moved & (waiting | moving)]


def _is_rounded(lat: Floats, lon: Floats) -> bool:
    """To three decimals or fewer, a position moves in leaps of 100 m."""
    places = np.column_stack([lat, lon])[np.isfinite(lat)]
    return bool((places.round(3) == places).all() and np.ptp(places, axis=0).any())


def _in_another_unit(speed: Floats, seen_speed: Floats) -> bool:
    """Whether a stated speed, set against the positions, is plainly not in m/s."""
    both = np.isfinite(speed) & (seen_speed > 3 * STANDING_MPS)
    if both.sum() < 10:
        return False
    ratio = np.median(speed[both] / seen_speed[both])
    return bool((np.abs(ratio / OTHER_UNITS_PER_MPS - 1) < 0.1).any())


def _movement(time_s: Floats, lat: Floats, lon: Floats, accuracy: Floats) -> tuple[Floats, Floats]:
    """Speed and heading as the positions show them, over two seconds."""
    speed, heading = np.full((2, len(time_s)), np.nan)
    rows = np.flatnonzero(np.isfinite(lat) & ~(accuracy > WORST_ACCURACY_FOR_SPEED_M))
    if len(rows) < 2:
        return speed, heading
    times_s, lat, lon = time_s[rows], lat[rows], np.unwrap(lon[rows], period=360)
    apart = np.diff(times_s) > MAX_GAP_S
    before_s, after_s = times_s - np.r_[0, ~apart], times_s + np.r_[~apart, 0]
    before_s, after_s = np.maximum(before_s, times_s[0]), np.minimum(after_s, times_s[-1])
    north, east = (
        (np.interp(after_s, times_s, axis) - np.interp(before_s, times_s, axis)) * METRES_PER_DEGREE
        for axis in (lat, lon)
    )
    east *= np.cos(np.radians(lat))
    speed[rows] = np.hypot(north, east) / np.where(after_s > before_s, after_s - before_s, np.nan)
    speed[speed > 150] = np.nan
    heading[rows] = np.where(
        speed[rows] > STANDING_MPS, np.degrees(np.arctan2(east, north)), np.nan
    )
    return speed, heading % 360


def _known_near(wanted_s: Floats, time_s: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Only what bears on these times, so that a moment of a long drive costs little."""
    span_s = wanted_s.min(initial=np.inf) - MAX_GAP_S, wanted_s.max(initial=-np.inf) + MAX_GAP_S
    near = slice(*np.searchsorted(time_s, span_s))
    present = np.isfinite(values[near])
    return time_s[near][present], values[near][present]


def _between(wanted_s: Floats, time_s: Floats, values: Floats) -> Floats:
    """Linear between known values, and NaN where none is near."""
    time_s, values = _known_near(wanted_s, time_s, values)
    if not len(time_s):
        return np.full(len(wanted_s), np.nan)
    # Each gap, and each end, gets the last value again and then a NaN, which np.interp spreads.
    ends = np.flatnonzero(np.diff(time_s, append=np.inf) > MAX_GAP_S)
    starts = np.r_[0, ends[:-1] + 1]
    beyond_s = np.r_[time_s[ends] + 2 * EDGE_S, time_s[starts] - 2 * EDGE_S]
    knots_s = np.r_[time_s, time_s[ends] + EDGE_S, time_s[starts] - EDGE_S, beyond_s]
    knots = np.r_[values, values[ends], values[starts], np.full(len(beyond_s), np.nan)]
    order = np.argsort(knots_s, kind="stable")
    found: Floats = np.interp(wanted_s, knots_s[order], knots[order])
    return found


def _angles_between(wanted_s: Floats, time_s: Floats, degrees: Floats, least: int) -> Floats:
    time_s, degrees = _known_near(wanted_s, time_s, degrees)
    unwrapped = _between(wanted_s, time_s, np.unwrap(degrees, period=360))
    return (unwrapped - least) % 360 + least
