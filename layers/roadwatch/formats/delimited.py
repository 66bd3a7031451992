"""Delimited text as people save it: any usual separator, under a title, with empty rows."""

import csv
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TextIO

from roadwatch.errors import BadInput

SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 100
MAX_HEADER_CHARS = 65_536
MISSING = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null", "none"})
_DECIMAL = re.compile(r" ?-?\d+[.,]\d+")


@dataclass
class Table:
    """A header, and the stream of lines below it. The stream can be read once."""

    headers: list[str]
    keys: list[str]
    separator: str
    header_line: int
    stream: TextIO

    def find(self, *keys: str) -> int | None:
        """The column of the first of these keys that the table has."""
        return next((self.keys.index(key) for key in keys if key in self.keys), None)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """The line number and cells of each row that holds anything."""
        return self.split(self.stream, self.header_line)

    def split(self, lines: Iterable[str], lines_before: int) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        first = 1
        try:
            for row in reader:
                if reader.line_num > first and any(map(self._holds_a_row, row)):
                    raise BadInput(f'line {lines_before + first}: a quote (") is never closed')
                first = reader.line_num + 1
                cells = [cell.strip() for cell in row]
                if any(cells):
                    cells += [""] * (len(self.keys) - len(cells))
                    yield lines_before + reader.line_num, cells
        except csv.Error as error:
            raise BadInput(f"line {lines_before + reader.line_num}: {error}") from None

    def _holds_a_row(self, cell: str) -> bool:
        """A stray quote makes one cell of the lines that follow it."""
        inner = (line.split(self.separator) for line in cell.splitlines()[1:])
        return any(
            len(cells) == len(self.keys) and sum(map(bool, map(_DECIMAL.fullmatch, cells))) > 1
            for cells in inner
        )


def open_table(stream: TextIO, is_header: Callable[[list[str]], bool], wanted: str) -> Table:
    """Read as far as the first line whose column keys satisfy `is_header`.

    `wanted` describes those columns, for the error. Open the stream with `newline=""`.
    """
    widest: list[str] = []
    for number in range(1, MAX_TITLE_LINES + 1):
        line = stream.readline(MAX_HEADER_CHARS)
        if "\0" in line:
            raise BadInput("this is not UTF-8 text: if it is a table, save it as CSV UTF-8")
        splits = [(_cells(line, separator), separator) for separator in SEPARATORS]
        for headers, separator in sorted(splits, key=lambda split: -len(split[0])):
            keys = [column_key(header) for header in headers]
            if is_header(keys):
                return Table(headers, keys, separator, number, stream)
            if sum(map(bool, keys)) > len(widest):
                widest = [header for header in headers if header]
    if not widest:
        raise BadInput("the file is empty")
    found = ", ".join(widest)
    raise BadInput(f"no header with {wanted}; found {found[:200]!r}")


def _cells(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line.strip("\r\n")], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def column_key(header: str) -> str:
    """A header without its case, spacing and punctuation: "Speed (m/s)" is "speed_m_s"."""
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", header).casefold()))


def parse_number(cell: str) -> float | None:
    """None for an empty cell. A comma is a decimal mark: no quantity here needs thousands."""
    text = cell.strip()
    if text.casefold() in MISSING:
        return None
    try:
        number = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise BadInput(f"{text[:40]!r} is not a number")
    return number
