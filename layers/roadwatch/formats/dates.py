"""Dates as people and spreadsheets spell them. Neither a zone nor a day order is ever guessed."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from roadwatch.errors import BadInput

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_OFFSET = r"(?:z|utc|gmt)?\s*(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>[0-5]\d)?)?"
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,:](?P<fraction>\d+))?)?"
    rf"\s*(?P<half>[ap]m)?\s*(?P<zone>{_OFFSET})"
)
_DATE = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<a>\d{1,4}|[a-z]{3,9})(?:\. |[-/. ])(?P<b>\d\d?|[a-z]{3,9})(?:[.,] |[-/. ])(?P<c>\d{1,4})"
)
_SPELLED = re.compile(rf"{_DATE}(?:(?:t|,? |_){_CLOCK})?", re.ASCII)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:e\+?\d\d?)?", re.ASCII)
_SPREADSHEET_DAY_0 = datetime.fromisoformat("1899-12-30")
# From 1990 to 2100. The range spans less than a factor of 1000, so the unit is never in doubt.
_UNIX_S = (631_152_000, 4_102_444_800)


def parse_zone(name: str) -> tzinfo:
    """An IANA name such as Europe/Paris, or an offset such as +01:00."""
    with suppress(ValueError, KeyError, OSError):
        match = re.fullmatch(_OFFSET, name.strip().lower())
        return _fixed_zone(match) if match and match[0] else ZoneInfo(name.strip())
    raise BadInput(f"{name[:60]!r} is not a time zone: give one as Europe/Paris or +01:00")


def unix_ticks_per_s(number: float) -> int | None:
    """1, 1000 and so on if the number is a Unix time in seconds, milliseconds or finer."""
    units = (1, 10**3, 10**6, 10**9)
    return next((unit for unit in units if _UNIX_S[0] <= number / unit < _UNIX_S[1]), None)


def day_first_in(cells: Iterable[str]) -> bool | None:
    """Whether a column's dates put the day before the month, if any of them shows it."""
    for cell in cells:
        match = _SPELLED.fullmatch(_tidy(cell))
        if match and len(match["a"]) <= 2 and (match["a"] + match["b"]).isdigit():
            first, second = int(match["a"]), int(match["b"])
            if (first > 12) != (second > 12):
                return first > 12
    return None


def parse_time(text: str, zone: tzinfo | None = None, day_first: bool | None = None) -> datetime:
    """The moment meant. `zone` applies only where the text has none of its own."""
    moment = parse_as_written(text, day_first)
    if moment.tzinfo is not None:
        return moment
    if zone is None:
        raise BadInput(f"{text[:40]!r} has no time zone: give one with --timezone")
    return moment.replace(tzinfo=zone)


def parse_as_written(text: str, day_first: bool | None = None) -> datetime:
    """As `parse_time`, but naive where the text names no zone."""
    with suppress(ValueError):
        if text[4:5] == "-" and text[19:20] != ":":
            return datetime.fromisoformat(text)
    tidy = _tidy(text)
    with suppress(ValueError, OverflowError):
        if _NUMBER.fullmatch(tidy):
            return _from_number(tidy)
        if match := _SPELLED.fullmatch(tidy):
            return _from_parts(match, day_first)
    raise BadInput(f"{text[:40]!r} is not a date and time: write it as 2026-09-01T08:30:00Z")


def _tidy(text: str) -> str:
    return " ".join(text.lower().split())


def _from_number(text: str) -> datetime:
    number = float(text.replace(",", "."))
    if unit := unix_ticks_per_s(number):
        return datetime.fromtimestamp(number / unit, UTC)
    if 32_874 <= number < 73_051:  # the same years, as a spreadsheet counts days
        return _SPREADSHEET_DAY_0 + timedelta(milliseconds=round(number * 86_400_000))
    return datetime.fromisoformat(text)  # 20260901


def _from_parts(match: re.Match[str], day_first: bool | None) -> datetime:
    year, month, day = _year_month_day(match, day_first)
    hour, minute, second = (int(match[part] or 0) for part in ("hour", "minute", "second"))
    if match["half"]:
        hour = hour % 12 + (12 if match["half"] == "pm" else 0)
    microsecond = int((match["fraction"] or "").ljust(6, "0")[:6])
    zone = _fixed_zone(match) if match["zone"] else None
    return datetime(year, month, day, hour, minute, second, microsecond, zone)


def _year_month_day(match: re.Match[str], day_first: bool | None) -> tuple[int, int, int]:
    a, b, c = match["a"], match["b"], match["c"]
    if a.isdigit() and len(a) == 4:
        return int(a), _month(b), int(c)
    if len(c) not in (2, 4):
        raise ValueError("no year")
    year = int(c) if len(c) == 4 else (int(c) - 1990) % 100 + 1990
    if not (a + b).isdigit():
        day_first = a.isdigit()
    elif day_first is None:
        if max(int(a), int(b)) <= 12 and int(a) != int(b):
            raise BadInput(
                f"{match[0]!r} could have the day or the month first: give --date-order dmy or mdy"
            )
        day_first = int(a) > 12
    return (year, _month(b), int(a)) if day_first else (year, _month(a), int(b))


def _month(text: str) -> int:
    return int(text) if text.isdigit() else _MONTHS.index(text[:3]) + 1


def _fixed_zone(match: re.Match[str]) -> tzinfo:
    offset = timedelta(hours=int(match["hours"] or 0), minutes=int(match["minutes"] or 0))
    return timezone(-offset if match["sign"] == "-" else offset)
