import io
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadwatch.errors import BadInput
from roadwatch.formats.dates import day_first_in, parse_time, parse_zone
from roadwatch.formats.delimited import open_table, parse_number
from roadwatch.formats.recordings.numbers import read_columns


def table_of(text):
    return open_table(io.StringIO(text, newline=""), lambda keys: "lat" in keys, "lat")


@pytest.mark.parametrize("separator", ",;\t|")
def test_the_header_is_found_under_a_title_whatever_the_separator(separator):
    text = 'sep=!\r\nRoads, north\r\n\r\n" LAT "!Speed (m/s)\r\n1! 2\r\n!\r\n3\r\n'
    table = table_of(text.replace("!", separator))
    assert table.keys == ["lat", "speed_m_s"]
    assert list(table.rows()) == [(5, ["1", "2"]), (7, ["3", ""])]


def test_a_missing_header_lists_what_was_found():
    with pytest.raises(BadInput, match="no header with lat; found 'a, b'"):
        table_of("a,b\n1,2\n")


def test_numbers_take_either_decimal_mark():
    assert [parse_number(cell) for cell in ("1,25E-1", " 2.5", "N/A")] == [0.125, 2.5, None]
    for cell in ("inf", "1,234.5", "fast"):
        with pytest.raises(BadInput, match="not a number"):
            parse_number(cell)


@pytest.mark.parametrize(
    "text",
    [
        "2026-09-21T13:30:00Z",
        "2026-09-21 15:30:00",
        "2026-09-21 15:30:00:000",
        "2026-09-21 09:30:00.000 UTC-04:00",
        "2026/09/21 15:30",
        "21.09.2026 15:30:00",
        "9/21/26 3:30 PM",
        "21-Sep-2026 15:30",
        "September 21, 2026 3:30:00 pm",
        "Mon, 21 Sep 2026 13:30:00 GMT",
        "1789997400",
        "1789997400000",
        "46286.6458333333",
    ],
)
def test_every_spelling_gives_the_same_moment(text):
    assert parse_time(text, parse_zone("Europe/Paris")) == datetime(2026, 9, 21, 13, 30, tzinfo=UTC)


def test_neither_the_zone_nor_the_day_order_is_guessed():
    with pytest.raises(BadInput, match="--timezone"):
        parse_time("2026-09-21 15:30")
    with pytest.raises(BadInput, match="--date-order"):
        parse_time("01/02/2026", UTC)
    assert parse_time("01/02/2026", UTC, day_first_in(["01/02/2026", "13/02/2026"])).month == 2


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text('0123456789-/.:,;+ "TZelatpm\r\n', max_size=30))
def test_any_text_is_read_or_refused_by_name(text):
    for read in (parse_zone, parse_number, lambda text: parse_time(text, UTC)):
        with suppress(BadInput):
            read(text)
    with suppress(BadInput):
        list(table_of("lat\n" + text).rows())


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.sampled_from(["1", "-0.25", "1e-3", " 7", "+1", ".5", "true", "[1]", '"2"', ""])),
    st.sampled_from(["1790000000.5", "2026-09-21T13:30:00.25Z", "2026-13-21T13:30:00Z"]),
    st.sampled_from(",;\t"),
)
def test_the_quick_ways_read_a_log_as_it_is_read_cell_by_cell(cells, time, separator):
    rows = [["lat", "x", "y"], *([time, "3", cell] for cell in ["0", *cells])]
    text = "".join(separator.join(row) + "\n" for row in rows)

    def outcome(text):
        try:
            found = read_columns(table_of(text), 0, [2], lambda cell: parse_time(cell).timestamp())
        except BadInput as error:
            return str(error)
        return repr([column.tolist() for column in found.values()])

    assert outcome(text) == outcome(text + "# a comment, which only the slow way passes over\n")
