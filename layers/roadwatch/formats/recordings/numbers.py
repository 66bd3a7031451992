"""The wanted columns of a long table, a block at a time: in bulk, or else cell by cell."""

import io
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
from pydantic_core import from_json

from roadwatch.errors import BadInput, TooLarge
from roadwatch.formats.delimited import Table, parse_number
from roadwatch.motion.track import Floats

BLOCK_CHARS = 1 << 18  # a larger block leaves the processor's cache, and is read more slowly
MAX_ROWS = 10_000_000  # 27 hours at 100 Hz
MAX_CHARS = 2_000_000_000

_DIGIT = re.compile(r"\d")
_UTC_TIMES = re.compile(r"(?:[-0-9]{10}T[0-9:.]++Z)++")


def read_columns(
    table: Table, time: int, others: list[int], parse_time: Callable[[str], float]
) -> dict[int, Floats]:
    """Each column by its place, with NaN for an empty cell."""
    places = [time, *sorted(set(others) - {time})]
    pieces: list[list[Floats]] = [[np.empty(0)] for _ in places]
    lines_before, rows, chars = table.header_line, 0, 0
    while text := table.stream.read(BLOCK_CHARS):
        text += table.stream.readline(BLOCK_CHARS)
        try:
            block = _by_numpy(table, text, places, parse_time)
        except ValueError, BadInput:
            found = list(_by_cell(table, text, lines_before, places, parse_time))
            block = np.array(found).reshape(-1, len(places))
        for piece, column in zip(pieces, block.T, strict=True):
            piece.append(column.copy())
        lines_before += text.count("\n") or text.count("\r")
        rows, chars = rows + len(block), chars + len(text)
        if rows > MAX_ROWS or chars > MAX_CHARS:
            raise TooLarge(f"over the limit of {MAX_ROWS} rows or 2 GB in one recording: split it")
    return {place: np.concatenate(pieces.pop(0)) for place in places}


def _by_numpy(
    table: Table, text: str, places: list[int], parse_time: Callable[[str], float]
) -> Floats:
    separator = table.separator
    if separator != ",":
        text = text.replace(",", ".")
    lines = text.splitlines()
    first = next(table.split(lines, 0), (0, []))[1]
    if not first or any(first[len(table.keys) :]):
        raise ValueError("not for numpy to judge")
    is_text = not re.fullmatch(r"[-+.\deE]+", first[places[0]])

    with suppress(ValueError, OverflowError):
        return _as_json(lines, separator, parse_time if is_text else None, places)

    def load(lines: list[str]) -> Floats:
        block: Floats = np.loadtxt(
            lines,
            delimiter=separator,
            quotechar='"',
            comments=None,
            usecols=places,
            converters={places[0]: parse_time} if is_text else None,
            ndmin=2,
        )
        return block

    try:
        return load(lines)
    except ValueError:
        empty, filled = 2 * separator, f"{separator}nan{separator}"
        closed = f"{separator}\n".join(filter(None, lines)) + separator
        return load(closed.replace(empty, filled).replace(empty, filled).splitlines())


def _as_json(
    lines: list[str], separator: str, parse_time: Callable[[str], float] | None, places: list[int]
) -> Floats:
    """Most logs hold only plain numbers, which this parser reads much faster than Python's."""
    widths = {line.count(separator) + 1 for line in lines}
    if len(widths) > 1 or min(widths) <= max(places) or (parse_time and places[0] != 0):
        raise ValueError("the rows differ in length, or have a date among their numbers")
    times = [line.partition(separator)[0] for line in lines] if parse_time else []
    untimed = map(str.removeprefix, lines, times, strict=True)
    text = ("".join(untimed)[1:] if times else ",".join(lines)).replace(separator, ",")
    if any(mark in text for mark in '"[{tfn'):
        raise ValueError("this is more than numbers")
    numbers = from_json(f"[{text}]", allow_inf_nan=False)
    block = np.fromiter(numbers, float, len(numbers)).reshape(len(lines), -1)
    if parse_time:
        block = np.column_stack([_times(times, parse_time), block])
    return block[:, places]


def _times(cells: list[str], parse_time: Callable[[str], float]) -> Floats:
    """All at once, where each is RFC 3339 in UTC."""
    if not _UTC_TIMES.fullmatch(text := "".join(cells)) or text.count("Z") != len(cells):
        return np.array([parse_time(cell) for cell in cells])
    parse_time(cells[0])  # which notes the kind of clock
    return np.array([cell[:-1] for cell in cells], "datetime64[us]").astype(np.int64) / 1e6


def _by_cell(
    table: Table,
    text: str,
    lines_before: int,
    places: list[int],
    parse_time: Callable[[str], float],
) -> Iterator[list[float]]:
    whole, _, last = text.rpartition("\n")
    if whole and last.count(table.separator) < max(places):
        text = whole  # the app was stopped in the middle of its last line
    for line, cells in table.split(io.StringIO(text, newline=""), lines_before):
        if cells[0].startswith("#") or not _DIGIT.search(cells[places[0]]):
            continue  # a comment, units, a total or the header again
        if any(cells[len(table.keys) :]):
            raise BadInput(
                f"line {line}: more cells than the header has; "
                "with decimal commas, separate the cells by semicolons"
            )
        row = []
        for place in places:
            try:
                value = (parse_time if place == places[0] else parse_number)(cells[place])
            except BadInput as error:
                raise BadInput(f"line {line}, {table.headers[place][:60]}: {error}") from None
            row.append(math.nan if value is None else value)
        yield row
