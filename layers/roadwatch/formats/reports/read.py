"""The valid reports and batches of a file, and the reason for each one that is not."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from roadwatch.batches import CheckedBatch, check_batch
from roadwatch.errors import BadInput
from roadwatch.formats.dates import day_first_in, parse_as_written
from roadwatch.formats.reports.options import ImportOptions
from roadwatch.formats.reports.records import Record, read_records
from roadwatch.formats.reports.rows import Listed, Row, RowReader, time_texts
from roadwatch.formats.text_files import Progress
from roadwatch.reports import Identifier

SAMPLE_ROWS = 1000

_ROUNDED = re.compile(r"\d([.,]\d{1,5})?E\+\d\d")  # as Excel saves a number of 12 digits or more
_DEVICE: TypeAdapter[str | None] = TypeAdapter(Identifier | None)


class Posted(NamedTuple):
    """A batch as a phone would post it, with the name of that phone."""

    place: str
    device: str | None
    checked: CheckedBatch


class Refusal(NamedTuple):
    place: str
    reason: str


def read_reports(
    path: Path, options: ImportOptions, progress: Progress | None = None
) -> Iterator[Listed | Posted | Refusal]:
    """What the whole file lacks is raised before anything is given."""
    reader = RowReader(options, _look_over(path, options))
    for place, kind, content in read_records(path, options.columns, progress):
        try:
            if kind == "row":
                yield (listed := reader.read(content))
                if listed.state == "void":
                    status = str(content["status"]).strip()
                    yield Refusal(place, f"status: {status!r} tells of neither damage nor a repair")
            elif kind == "batch":
                yield Posted(place, _device(content) or options.device, check_batch(content))
            else:
                yield Refusal(place, content)
        except BadInput as fault:
            yield Refusal(place, str(fault))


def _device(batch: dict[str, Any]) -> str | None:
    try:
        return _DEVICE.validate_python(batch.get("device"))
    except ValidationError:
        raise BadInput("device: should be a name of 1 to 128 characters") from None


def _look_over(path: Path, options: ImportOptions) -> bool | None:
    """Name at once every option that the first rows need. Tells whether days come first."""
    sample = list(_rows(islice(read_records(path, options.columns), SAMPLE_ROWS)))
    placed = [row for row in sample if "lat" in row or "point" in row]
    times = [text for row in placed for text in time_texts(row)]
    needed = []
    for field, example in (("type", "pothole"), ("confidence", "0.8")):
        if placed and getattr(options, field) is None and not any(field in row for row in placed):
            needed.append(f"it has no {field}: give --{field}, as --{field} {example}")
    for field in ("case", "id"):
        rounded = [row[field] for row in placed if _ROUNDED.fullmatch(str(row.get(field)))]
        if rounded and not options.undo:
            needed.append(
                f"a spreadsheet has rounded its {field} numbers, as {rounded[0]!r}: "
                f"import the original file, or ignore them with --column {field}="
            )
    if options.timezone is None and any(map(_lacks_zone, times)):
        needed.append("its times have no zone: give --timezone, as --timezone America/Chicago")
    day_first = options.date_order == "dmy" if options.date_order else day_first_in(times)
    if day_first is None and (doubtful := next(filter(_reads_both_ways, times), None)):
        rows = _rows(read_records(path, options.columns))
        day_first = day_first_in(text for row in rows for text in time_texts(row))
        if day_first is None:
            needed.append(f"{doubtful!r} may have day or month first: give --date-order dmy or mdy")
    if needed:
        raise BadInput("; ".join(needed))
    return day_first


def _rows(records: Iterable[Record]) -> Iterator[Row]:
    """As far as the first batch, which takes no options, or a break, which is reported later."""
    given = False
    try:
        for record in records:
            if record.kind == "batch":
                return
            if record.kind == "row":
                given = True
                yield record.content
    except BadInput:
        if not given:
            raise


def _lacks_zone(text: str) -> bool:
    readings = _readings(text)
    return bool(readings) and readings[0].tzinfo is None


def _reads_both_ways(text: str) -> bool:
    return len(set(_readings(text))) == 2


def _readings(text: str) -> list[Any]:
    found = []
    for day_first in (True, False):
        with suppress(BadInput):
            found.append(parse_as_written(text, day_first))
    return found
