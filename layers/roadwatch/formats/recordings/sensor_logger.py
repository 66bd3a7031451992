"""Sensor Logger's JSON export, and its HTTP push bodies one after another."""

import json
import math
from array import array
from collections import defaultdict
from io import TextIOWrapper
from typing import Any

import numpy as np

from roadwatch.errors import BadInput, TooLarge
from roadwatch.formats.recordings.columns import SENSOR_LOGGER_SENSORS
from roadwatch.formats.recordings.log import Log
from roadwatch.formats.recordings.pushes import FIELDS
from roadwatch.motion.recording import Samples
from roadwatch.motion.track import Track

MAX_CHARS = 1_000_000_000


def read_json(stream: TextIOWrapper, name: str) -> Log:
    text = stream.read(MAX_CHARS + 1)
    if len(text) > MAX_CHARS:
        raise TooLarge("over the limit of 1 GB of JSON: export it as zipped CSV")
    numbers: dict[str, array[float]] = defaultdict(lambda: array("d"))

    def keep(item: dict[str, Any]) -> dict[str, Any] | None:
        """Takes each reading as it is parsed, so that millions of dicts never pile up."""
        sensor = item.get("sensor") or item.get("name")
        if not isinstance(sensor, str):
            return item
        if fields := FIELDS.get(sensor := sensor.lower()):
            values = item.get("values", item)
            row = (item.get("time"), *(values.get(field) for field in fields))
            numbers[sensor].extend(math.nan if cell in (None, "") else float(cell) for cell in row)
        return None

    decoder, place = json.JSONDecoder(object_hook=keep), 0
    try:
        while (place := _next_document(text, place)) < len(text):
            place = decoder.raw_decode(text, place)[1]
    except json.JSONDecodeError as error:
        raise BadInput(f"line {error.lineno}: not valid JSON: {error.msg}") from None
    except ValueError, TypeError, AttributeError, OverflowError, RecursionError:
        raise BadInput("a reading's values are not numbers, as Sensor Logger writes them") from None

    log = Log(name, sign_known=False)
    for sensor, flat in numbers.items():
        columns = np.array(flat).reshape(-1, 1 + len(FIELDS[sensor])).T
        if sensor == "location":
            log.track = Track.from_rows(columns[0] / 1e9, *columns[1:])
        elif len(samples := Samples.from_rows(columns[0] / 1e9, columns[1:])) > 1:
            log.sensors[SENSOR_LOGGER_SENSORS[sensor]] = samples
    return log


def _next_document(text: str, place: int) -> int:
    while text[place : place + 1].isspace():
        place += 1
    return place
