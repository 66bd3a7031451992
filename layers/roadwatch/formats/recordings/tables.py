"""One delimited file: the plain CSV, SensorLog, AndroSensor, Physics Toolbox, or an app's part."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime, time
from io import TextIOWrapper

import numpy as np

from roadwatch.errors import BadInput
from roadwatch.formats.dates import parse_as_written, unix_ticks_per_s
from roadwatch.formats.delimited import MAX_HEADER_CHARS, Table, open_table, parse_number
from roadwatch.formats.recordings.columns import Column, Layout
from roadwatch.formats.recordings.log import Clock, Log
from roadwatch.formats.recordings.numbers import read_columns
from roadwatch.formats.recordings.options import ReadOptions
from roadwatch.motion.recording import Samples
from roadwatch.motion.track import Floats, Track

DAY_S = 86_400
LATE_ROW_S = 5.0  # rows may be this far out of order; more, and a clock with no date has restarted
CLOCKS_WENT_BACK_S = 900

_TIME_OF_DAY = re.compile(r"(\d\d?):(\d\d):(\d\d)")
_FRACTION = re.compile(r"(.*?\d:\d\d:\d\d)[:.,](\d+)(.*)")


class _Times:
    """Turns cells into seconds, and remembers which kinds of clock it has met."""

    def __init__(self, options: ReadOptions) -> None:
        self.zone = options.zone
        self.day_first = options.day_first
        self.clocks: set[Clock] = set()
        self._last_text, self._last_s = "", -math.inf

    def __call__(self, cell: str) -> float:
        if cell[-1:] == "Z":  # the usual case, kept quick
            with suppress(ValueError):
                return self._met("unix", datetime.fromisoformat(cell).timestamp())
        if ":" not in cell:
            number = parse_number(cell)
            return math.nan if number is None else number
        match = _FRACTION.match(cell)
        text, fraction_s = (match[1] + match[3], float(f"0.{match[2]}")) if match else (cell, 0)
        if text != self._last_text:  # a second has many rows
            self._last_text, self._last_s = text, self._whole_seconds(text.strip())
        return self._last_s + fraction_s

    def _whole_seconds(self, text: str) -> float:
        if match := _TIME_OF_DAY.fullmatch(text):
            return self._met("day", int(match[1]) * 3600 + int(match[2]) * 60 + int(match[3]))
        moment = parse_as_written(text, self.day_first)
        zone = moment.tzinfo or self.zone
        moment = moment.replace(tzinfo=zone or UTC)
        if (time_s := moment.timestamp()) < self._last_s - CLOCKS_WENT_BACK_S:
            time_s = moment.replace(fold=1).timestamp()  # differs only in autumn's repeated hour
        return self._met("unix" if zone else "local", time_s)

    def _met(self, clock: Clock, time_s: float) -> float:
        self.clocks.add(clock)
        return time_s


def read_table(table: Table, layout: Layout, name: str, options: ReadOptions) -> Log:
    wanted = [*layout.fix.values(), layout.sensor_ticks, layout.fix_time]
    wanted += [column for axes in layout.sensors.values() for column in axes]
    times, first_date = _Times(options), _first_date(table)
    cells = read_columns(table, layout.time[0], [each[0] for each in wanted if each], times)

    def take(column: Column) -> Floats:
        return cells[column[0]] if column[1] == 1 else cells[column[0]] * column[1]

    clock, time_s = _clock_of(take(layout.time), times.clocks)
    if len(time_s) == 1 and "accel" in layout.sensors and "lat" in layout.fix:
        raise BadInput("it has only one row")
    if clock == "day" and first_date:
        day = parse_as_written(first_date, options.day_first).date()
        clock, time_s = "local", time_s + datetime.combine(day, time(), UTC).timestamp()
    log = Log(name, clock, sign_known="seconds_elapsed" not in table.keys)
    sensor_s = time_s
    if layout.sensor_ticks and np.isfinite(lag_s := time_s - take(layout.sensor_ticks)).any():
        # Unless a restart broke the count, the ticks have the finer spacing.
        sensor_s = time_s - lag_s + np.nanmedian(lag_s) if _steady(lag_s) else time_s
    for sensor, axes in layout.sensors.items():
        with np.errstate(over="ignore"):
            xyz = np.array([take(axis) for axis in axes], dtype=np.float32)
        if len(samples := Samples.from_rows(sensor_s, xyz)) > 1:
            log.sensors[sensor] = samples
    if len(time_s) and layout.fix.keys() & {"lat", "speed_mps"}:
        fix_s = take(layout.fix_time) if layout.fix_time and clock == "unix" else time_s
        log.track = Track.from_rows(fix_s, **{key: take(at) for key, at in layout.fix.items()})
    if layout.unitless_speed:
        log.notes.append("the speed column names no unit and was not used: head it speed_mps")
    return log


def _first_date(table: Table) -> str | None:
    """From a column beside the time of day. The stream is left where it was."""
    if (place := table.find("date")) is None:
        return None
    start = table.stream.tell()
    rows = table.split(table.stream.read(MAX_HEADER_CHARS).splitlines(), table.header_line)
    table.stream.seek(start)
    return next((cells[place] for _, cells in rows if re.search(r"\d", cells[place])), None)


def _steady(lag_s: Floats) -> bool:
    return bool(np.nanmax(lag_s) - np.nanmin(lag_s) < LATE_ROW_S)


def _clock_of(time_s: Floats, met: set[Clock]) -> tuple[Clock, Floats]:
    if len(met) > 1:
        raise BadInput("some times have a date or a zone, and some do not")
    present = time_s[np.isfinite(time_s)]
    if not len(present):
        return "elapsed", time_s
    clock: Clock = min(met) if met else "elapsed"
    if not met and (ticks_per_s := unix_ticks_per_s(float(present[len(present) // 2]))):
        return "unix", time_s / ticks_per_s
    if clock == "day":
        time_s[np.isfinite(time_s)] = present = np.unwrap(present, period=DAY_S)
    if clock != "unix" and (np.diff(present) < -LATE_ROW_S).any():
        raise BadInput("the time runs backwards partway: give one recording at a time")
    return clock, time_s


def read_stopwatch(text: TextIOWrapper) -> Floats:
    """phyphox's meta/time.csv, as `Log.stopwatch` has it."""
    keys = ["event", "experiment_time", "system_time"]
    table = open_table(text, lambda found: set(keys) <= set(found), "phyphox's times")
    event, *times = map(table.keys.index, keys)
    rows = [
        [cells[event].upper() == "START", *(parse_number(cells[place]) for place in times)]
        for (_, cells), _ in zip(table.rows(), range(10_000), strict=False)
    ]
    return np.array(rows, dtype=float).reshape(-1, 3).T
