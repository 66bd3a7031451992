"""Turns one row of a list, spelled as people spell it, into a report."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from hashlib import blake2b
from typing import Any, NamedTuple

from pydantic import ValidationError

from roadwatch.errors import BadInput, describe
from roadwatch.formats.case_status import State, state_of
from roadwatch.formats.dates import parse_time, parse_zone
from roadwatch.formats.delimited import parse_number
from roadwatch.formats.reports.options import ImportOptions
from roadwatch.reports import SOURCES, DetailedReport, canonical_type, latest_believable_ms
from roadwatch.times import to_ms

Row = dict[str, Any]

_NUMBERS = frozenset(
    "lat lon confidence accuracy_m heading_deg speed_mps speed_kmh peak_accel_mps2 ahead_m "  # noqa: SIM905
    "depth_cm".split()
)
_NEGATIVE_IS_UNKNOWN = ("accuracy_m", "heading_deg", "speed_mps")  # as phones write it
_SEVERITIES = {"low": 2, "minor": 2, "medium": 3, "moderate": 3, "high": 4, "severe": 5}
_POTHOLE = re.compile(r"pot[ _-]?hole", re.IGNORECASE)
_POINT = re.compile(r"point\s*z?\s*\(\s*(\S+)\s+([^\s)]+)[^)]*\)", re.IGNORECASE)
# What databases and spreadsheets write for no date.
_NO_DATE = re.compile(r"(^|[-/.])(000[01]|1753|1899|1900|1970|9999)($|[-/. ])")
_CLOCK = re.compile(r"\d\d?:\d\d")


class Listed(NamedTuple):
    device: str | None
    trip: str | None
    report: DetailedReport
    state: State
    dated: bool  # by the row itself


def time_texts(row: Row) -> Iterator[str]:
    """The cells that `RowReader` may read as times."""
    for cell in (_when(row), row.get("closed")):
        if cell is not None:
            yield str(cell)


class RowReader:
    """For one file, since it numbers the rows that are alike."""

    def __init__(self, options: ImportOptions, day_first: bool | None) -> None:
        self._options, self._day_first = options, day_first
        self._zone = parse_zone(options.timezone) if options.timezone else None
        self._alike = Counter[int]()
        self._defaults = options.model_dump(
            include={"type", "confidence", "source", "accuracy_m"}, exclude_none=True
        )
        if options.time:
            self._defaults["time"] = self._time("--time", options.time)

    def read(self, row: Row) -> Listed:
        """Raises BadInput with the field and the cause."""
        if _NO_DATE.search(str(row.get("closed"))):
            del row["closed"]
        stated = _position(row) | _measures(row) | _words(row)
        if (when := _when(row)) is not None:
            stated["time"] = self._time("time", when)
        values = self._defaults | stated
        if "case" in values:
            values.setdefault("source", "person")
        state = state_of(_text(row, "status") or "", has_closing_date="closed" in row)
        if state == "closed":
            values["closed"] = self._closing(row, values.get("time"))
            values.setdefault("time", values["closed"])
        device, trip = _text(row, "device") or self._options.device, _text(row, "trip")
        values["id"] = self._identity(stated, _text(row, "id"), device, trip)
        try:
            return Listed(
                device, trip, DetailedReport.model_validate(values), state, "time" in stated
            )
        except ValidationError as error:
            raise BadInput(describe(error.errors()[0])) from None

    def _time(self, field: str, cell: Any) -> datetime:
        try:
            return parse_time(str(cell), self._zone, self._day_first)
        except BadInput as error:
            raise BadInput(f"{field}: {error}") from None

    def _closing(self, row: Row, opened: datetime | None) -> datetime:
        cell = row.get("closed") or row.get("updated")
        try:
            closed = opened if cell is None else self._time("closed", cell)
        except BadInput as error:
            raise BadInput(f"{error} (--column closed= ignores that column)") from None
        if closed is None:
            raise BadInput("closed: the case has no date: give one with --time")
        if to_ms(closed) > latest_believable_ms():
            raise BadInput("closed: more than a day ahead of the server's clock")
        return max(closed, opened or closed)  # a date with no clock reads as midnight

    def _identity(self, stated: Row, own: str | None, device: str | None, trip: str | None) -> str:
        """The same when the file comes again, even re-sorted, extended or with other options."""
        if own is not None and device is not None and "case" not in stated:
            return own
        # Lists that name no device share one, and two of them may both number their rows from 1.
        place = f"{stated['lat']} {stated['lon']}"
        if "case" in stated:
            content = f"case {stated['case']} {place}"
        else:
            moment = stated.get("time") or self._defaults.get("time")
            kind = canonical_type(stated.get("type", self._options.type))
            content = f"{own} {place} {kind} {moment and to_ms(moment)}"
            if own is None:
                content += f" {trip} {stated.get('confidence')} {device}"
                self._alike[code := hash(content)] += 1
                content += f" {self._alike[code]}"
        return blake2b(content.encode(errors="replace"), digest_size=12).hexdigest()


def _position(row: Row) -> Row:
    if "lat" in row and "lon" in row:
        lat, lon = row["lat"], row["lon"]
    elif point := _POINT.fullmatch(str(row.get("point", ""))):
        lon, lat = point.groups()
    else:
        raise BadInput("no position")
    return {"lat": _number("lat", lat), "lon": _number("lon", lon)}


def _measures(row: Row) -> Row:
    found = {
        field: value
        for field in row
        if field in _NUMBERS and (value := _number(field, row[field])) is not None
    }
    found.pop("lat", None)
    found.pop("lon", None)
    if "speed_kmh" in found:
        found.setdefault("speed_mps", found.pop("speed_kmh") / 3.6)
    for field in _NEGATIVE_IS_UNKNOWN:
        if found.get(field) == -1:
            del found[field]
    return found


def _words(row: Row) -> Row:
    found: Row = {}
    if kind := _text(row, "type"):
        found["type"] = "pothole" if _POTHOLE.search(kind) else kind
    if case := _text(row, "case"):
        found["case"] = case
    # A town's list uses this header for its channels: phone, web, app.
    if (source := (_text(row, "source") or "").lower()) in SOURCES:
        found["source"] = source
    if severity := _text(row, "severity"):
        found["severity"] = _SEVERITIES.get(severity.lower()) or _number("severity", severity)
    return found


def _when(row: Row) -> Any:
    time = row.get("time")
    if "date" in row and time is not None and _CLOCK.match(str(time)):
        return f"{row['date']} {time}"
    return row.get("date") if time is None else time


def _text(row: Row, field: str) -> str | None:
    cell = row.get(field)
    if cell is None:
        return None
    if type(cell) not in (str, int, float):
        raise BadInput(f"{field}: should be text")
    text = str(cell).strip()
    if len(text) > 128 or not text.isprintable():
        raise BadInput(f"{field}: should be one line of at most 128 characters")
    return text or None


def _number(field: str, cell: Any) -> float | None:
    if type(cell) is float:
        return cell
    text = str(cell)
    try:
        if field == "confidence" and text.endswith("%"):
            percent = parse_number(text[:-1])
            return percent and percent / 100
        return parse_number(text.removesuffix("°"))
    except BadInput as error:
        raise BadInput(f"{field}: {error}") from None
