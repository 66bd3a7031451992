"""Puts a log on Unix time, where the log, its GPX track or its owner says how."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo

import numpy as np

from roadwatch.errors import BadInput
from roadwatch.formats.dates import parse_time, unix_ticks_per_s
from roadwatch.formats.recordings.log import Log
from roadwatch.formats.recordings.options import ReadOptions
from roadwatch.motion.track import Floats, Track

Conversion = Callable[[Floats], Floats]

_NO_DATE = "no date: give the time of the first sample with --start"
_NO_ZONE = "its times have no time zone: give one with --timezone"
_ZONE_OFFSETS_S = np.arange(-12 * 4, 14 * 4 + 1) * 900
_OVERRUN_S = 2.0


def to_unix(log: Log, span_s: tuple[float, float], options: ReadOptions) -> Conversion | str:
    """The conversion, or else what is missing. `span_s` is the log's first and last time."""
    zone = options.zone
    if options.start:
        log.notes += ["--start took the place of its own date"] * (log.clock == "unix")
        start_s = parse_time(options.start, zone, options.day_first).timestamp()
        return _shift(start_s - span_s[0])
    if log.clock == "unix":
        return _shift(0)
    if log.clock == "elapsed":
        return _NO_DATE if log.stopwatch is None else _by_stopwatch(log.stopwatch, span_s[1])
    midnight_s = 0.0 if log.clock == "local" else _midnight_in(log.name)
    if log.clock == "day" and midnight_s is not None:
        log.notes.append("its times have no date: took the one in the file's name")
    if midnight_s is not None and zone is not None:
        return _shift(midnight_s - _offset_s(zone, midnight_s + span_s[0]))
    if log.gpx is not None:
        return _by_track(log, log.gpx, span_s, midnight_s, zone)
    return _NO_DATE if midnight_s is None else _NO_ZONE


def _shift(by_s: float) -> Conversion:
    return lambda time_s: time_s + by_s


def _offset_s(zone: tzinfo, wall_s: float) -> float:
    offset = datetime.fromtimestamp(wall_s, UTC).replace(tzinfo=zone).utcoffset()
    return (offset or timedelta()).total_seconds()


def _midnight_in(file_name: str) -> float | None:
    """Physics Toolbox has the date only in the file's name."""
    match = re.search(r"20\d\d-(0[1-9]|1[0-2])-[0-3]\d", file_name)
    return parse_time(match[0], UTC).timestamp() if match else None


def _by_stopwatch(stopwatch: Floats, last_s: float) -> Conversion | str:
    """phyphox stops its clock during a pause, so each START has its own offset."""
    is_start, experiment_s, unix_s = stopwatch
    starts = np.flatnonzero((is_start == 1) & np.isfinite(experiment_s + unix_s))
    if not len(starts) or unix_ticks_per_s(unix_s[starts[0]]) != 1:
        return _NO_DATE
    if not is_start[-1] and last_s > experiment_s[-1] + _OVERRUN_S:
        raise BadInput(
            f"it mixes two recordings: the acceleration runs for {last_s:.0f} s, "
            f"but meta/time.csv for {experiment_s[-1]:.0f} s"
        )
    offsets_s = np.maximum.accumulate((unix_s - experiment_s)[starts])
    resumed_s = np.sort(experiment_s[starts])[1:]
    return lambda time_s: time_s + offsets_s[np.searchsorted(resumed_s, time_s, "right")]


def _by_track(
    log: Log, gpx: Track, span_s: tuple[float, float], midnight_s: float | None, zone: tzinfo | None
) -> Conversion | str:
    """The one zone, and day if need be, that lays the log over the track."""
    first_s, last_s = gpx.time_s[[0, -1]]
    days_s = [midnight_s] if midnight_s is not None else (first_s // 86_400 + np.r_[-1:2]) * 86_400
    offsets_s = _ZONE_OFFSETS_S if zone is None else np.array([_offset_s(zone, first_s)])
    shifts_s = np.unique(np.subtract.outer(days_s, offsets_s))
    shared_s = np.minimum(span_s[1] + shifts_s, last_s) - np.maximum(span_s[0] + shifts_s, first_s)
    if shared_s.max() <= 0:
        raise BadInput("the GPX track is not of the same time as the log")
    if (shared_s > 0.9 * shared_s.max()).sum() > 1:
        return _NO_ZONE
    shift_s = float(shifts_s[shared_s.argmax()])
    began = datetime.fromtimestamp(span_s[0] + shift_s, UTC)
    log.notes.append(f"only a start at {began:%Y-%m-%d %H:%M:%S} UTC fits the GPX track: took that")
    return _shift(shift_s)
