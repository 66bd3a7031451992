"""Splits a file into records, whatever its format, which it tells from the content."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Literal, NamedTuple, TextIO

from pydantic_core import from_json

from roadwatch.errors import BadInput
from roadwatch.formats.delimited import MISSING, open_table
from roadwatch.formats.reports.columns import find_columns, has_position
from roadwatch.formats.reports.json_stream import TOO_DEEP, elements
from roadwatch.formats.text_files import Progress, bounded_lines, open_text

_HEAD_CHARS = 65_536
# A list, a FeatureCollection, or an object that is still open at the end of its first line.
_DOCUMENT = re.compile(r'\s*(\[\s*[{\]]|\{.*"features"\s*:\s*\[|\{(.*[\[{,])?[ \t]*\r?\n(?!\{"))')
_JSON_LINE = re.compile(r'^[ \t\x1e]*\{[ \t]*["}]', re.MULTILINE)


class Record(NamedTuple):
    place: str  # as "line 12"
    kind: Literal["row", "batch", "fault"]
    content: Any  # a row's values by field, a batch as it would be posted, or the cause


def read_records(
    path: Path, chosen: Mapping[str, str], progress: Progress | None = None
) -> Iterator[Record]:
    with open_text(path) as stream:
        head = stream.read(_HEAD_CHARS)
    with open_text(path, progress) as stream:
        if head.startswith("PK\x03\x04"):
            raise BadInput("this is a zip file or a workbook: unzip it, or save it as CSV")
        if head.startswith("SQLite format 3"):
            raise BadInput("this is a GeoPackage or a database: save it as GeoJSON or CSV")
        if _DOCUMENT.match(head):
            yield from _document(stream, _JsonRecords(chosen))
        elif _JSON_LINE.search(head, 0, 4096):
            yield from _json_lines(stream, _JsonRecords(chosen))
        else:
            yield from _table(stream, chosen)


def _table(stream: TextIO, chosen: Mapping[str, str]) -> Iterator[Record]:
    table = open_table(
        stream,
        lambda keys: has_position(find_columns(keys, chosen)),
        "lat and lon (name other headers with --column lat=HEADER --column lon=HEADER)",
    )
    columns, width = find_columns(table.keys, chosen), len(table.keys)
    for field, header in chosen.items():
        if header and field not in columns:
            raise BadInput(f"--column {field}: there is no column {header[:60]!r}")
    for number, cells in table.split(bounded_lines(stream), table.header_line):
        if any(cells[width:]):  # a stray separator has shifted the values
            yield Record(f"line {number}", "fault", "the row has more cells than the header")
        else:
            row = {f: cells[at] for f, at in columns.items() if cells[at].lower() not in MISSING}
            yield Record(f"line {number}", "row", row)


def _json_lines(stream: TextIO, records: _JsonRecords) -> Iterator[Record]:
    for number, line in enumerate(bounded_lines(stream), 1):
        if line.isspace():
            continue
        try:
            document = from_json(line.lstrip("\x1e"), cache_strings="keys")  # RFC 8142's separator
        except ValueError as error:
            cause = TOO_DEEP if "recursion limit" in str(error) else "not valid JSON, or cut off"
            yield Record(f"line {number}", "fault", cause)
        else:
            yield records.of(f"line {number}", document)


def _document(stream: TextIO, records: _JsonRecords) -> Iterator[Record]:
    for number, element in enumerate(elements(stream), 1):
        yield records.of(f"item {number}", element)


class _JsonRecords:
    def __init__(self, chosen: Mapping[str, str]) -> None:
        self._columns = lru_cache(maxsize=256)(partial(find_columns, chosen=chosen))

    def of(self, place: str, document: Any) -> Record:
        if not isinstance(document, dict):
            return Record(place, "fault", "not a JSON object")
        if document.get("type") == "Feature":
            return self._feature(place, document)
        if isinstance(document.get("events"), list):  # from `roadwatch analyze --json`
            document.setdefault("reports", document["events"])
        if any(isinstance(document.get(name), list) for name in ("reports", "track", "roughness")):
            return Record(place, "batch", document)
        return Record(place, "row", self._row(document))

    def _feature(self, place: str, feature: dict[str, Any]) -> Record:
        properties = feature.get("properties")
        row = self._row(properties) if isinstance(properties, dict) else {}
        if feature.get("id") is not None:
            row.setdefault("id", feature["id"])
        match feature.get("geometry"):
            case {"type": "Point", "coordinates": [lon, lat, *_]} | {
                "type": "MultiPoint",
                "coordinates": [[lon, lat, *_]],
            }:
                return Record(place, "row", row | {"lat": lat, "lon": lon})
            case None:
                return Record(place, "row", row)
        return Record(place, "fault", "geometry: not a Point")

    def _row(self, document: dict[str, Any]) -> dict[str, Any]:
        values = list(document.values())
        columns = self._columns(tuple(document))
        return {field: values[at] for field, at in columns.items() if values[at] not in (None, "")}
