"""What each app calls its columns, and the unit that each name implies."""

import math
import re
from dataclasses import dataclass
from pathlib import PurePath

G = 9.80665
# "ms" is m/s² from a file that was not saved as UTF-8.
_ACCELERATION = {"": 1.0, "ms2": 1.0, "mps2": 1.0, "ms": 1.0, "g": G}
_ROTATION = {"": 1.0, "rads": 1.0, "s": math.pi / 180, "degs": math.pi / 180}  # "s" is °/s
_SPEED = {"ms": 1.0, "mps": 1.0, "kmh": 1 / 3.6, "kph": 1 / 3.6, "mph": 0.44704}
_DEGREES = {"": 1.0, "deg": 1.0, "degrees": 1.0, "wgs84": 1.0}

# The beginnings of names, without spaces or punctuation, best first. An axis and a unit follow.
_SENSORS: list[tuple[str, tuple[str, ...], dict[str, float]]] = [
    ("accel", ("gf",), {"": G}),  # Physics Toolbox, whose own ax has no gravity
    ("accel", ("a", "accelerometeracceleration", "accelerometer", "acceleration"), _ACCELERATION),
    ("accel", ("totalacceleration", "accel", "acc"), _ACCELERATION),
    ("linear", ("linearacceleration", "motionuseracceleration"), _ACCELERATION),
    ("gravity", ("gravity", "motiongravity"), _ACCELERATION),
    ("gyro", ("g", "w", "gyroscope", "gyrorotation", "gyro", "motionrotationrate"), _ROTATION),
]
_FIX_FIELDS: dict[str, tuple[tuple[str, ...], dict[str, float]]] = {
    "lat": (("lat", "latitude"), _DEGREES),
    "lon": (("lon", "longitude", "lng", "long"), _DEGREES),
    "speed_mps": (("speed", "velocity"), _SPEED),
    "heading_deg": (("heading", "bearing", "direction", "course"), _DEGREES),
    "accuracy_m": (("accuracy", "horizontalaccuracy"), {"": 1.0, "m": 1.0}),
}
_FIX_PREFIXES = ("", "location", "gps")
# Each with its ticks in a second, where the name gives a unit.
_TIMES = {
    **dict.fromkeys(("time", "timestamp", "datetime", "timeutc", "loggingtimetxt", "t"), 1),
    **dict.fromkeys(("times", "timestamps", "yyyymoddhhmisssss", "elapseds", "secondselapsed"), 1),
    **dict.fromkeys(("timems", "timestampms"), 10**3),
    **dict.fromkeys(("timeus", "timestampus"), 10**6),
    **dict.fromkeys(("timens", "timestampns"), 10**9),
}
# The sensor's own clock, where the row's time is only when the app wrote it.
_SENSOR_TICKS = {"accelerometertimestampsincereboots": 1, "timesincestartinms": 1000}
_FIX_TIME = "locationtimestampsince1970s"

# Sensor Logger and phyphox on iOS head the columns x, y and z, and name the sensor by the file.
SENSOR_LOGGER_SENSORS = {
    "totalacceleration": "accel",
    "accelerometer": "linear",
    "gravity": "gravity",
    "gyroscope": "gyro",
}
_PHYPHOX_SENSORS = {
    "accelerometer": "accel",
    "linearaccelerometer": "linear",
    "linearacceleration": "linear",
    "gravity": "gravity",
    "gyroscope": "gyro",
}
_WORN = ("headphone", "wristmotion")  # Sensor Logger's files of what the driver wears

Column = tuple[int, float]  # its place, and the factor to SI


@dataclass(frozen=True)
class Layout:
    time: Column
    sensor_ticks: Column | None
    fix_time: Column | None
    sensors: dict[str, list[Column]]
    fix: dict[str, Column]
    unitless_speed: bool


def layout_of(keys: list[str], file_name: str, alone: bool = True) -> Layout | None:
    """None unless these are the keys of a log. `alone` is false for one file of an export."""
    places = {key.replace("_", ""): place for place, key in reversed(list(enumerate(keys)))}
    time = next(((places[name], 1 / _TIMES[name]) for name in _TIMES if name in places), None)
    file_key = re.sub(r"[^a-z]", "", PurePath(file_name).name.split(".")[0].lower())
    if time is None or (file_key in _WORN and not alone):
        return None
    sensor_logger = "secondselapsed" in places
    sensors: dict[str, list[Column]] = {}
    for sensor, stems, units in _SENSORS:
        if sensor not in sensors and (axes := _axes(places, stems, units)):
            sensors[sensor] = axes
    named = (SENSOR_LOGGER_SENSORS if sensor_logger else _PHYPHOX_SENSORS).get(
        file_key, "accel" if alone else None
    )
    if named and (axes := _axes(places, ("",), _ROTATION if named == "gyro" else _ACCELERATION)):
        sensors.setdefault(named, axes)
    fix = {
        field: column
        for field, (stems, units) in _FIX_FIELDS.items()
        if (column := _first(places, [of + stem for of in _FIX_PREFIXES for stem in stems], units))
    }
    if sensor_logger and "speed" in places:
        fix["speed_mps"] = (places["speed"], 1.0)
    if not sensors and not {"lat", "lon"} <= fix.keys():
        return None
    ticks = ((places[name], 1 / rate) for name, rate in _SENSOR_TICKS.items() if name in places)
    return Layout(
        time,
        next(ticks, None),
        (places[_FIX_TIME], 1.0) if _FIX_TIME in places else None,
        sensors,
        fix,
        "speed" in places and "speed_mps" not in fix,
    )


def _axes(places: dict[str, int], stems: tuple[str, ...], units: dict[str, float]) -> list[Column]:
    for stem in stems:
        found = [column for axis in "xyz" if (column := _first(places, [stem + axis], units))]
        if len(found) == 3:
            return found
    return []


def _first(places: dict[str, int], stems: list[str], units: dict[str, float]) -> Column | None:
    names = ((stem + unit, factor) for stem in stems for unit, factor in units.items())
    return next(((places[name], factor) for name, factor in names if name in places), None)
