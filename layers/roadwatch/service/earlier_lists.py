"""Sets the rows of a list beside those that earlier lists have stored."""

from collections import defaultdict
from collections.abc import Sequence

from roadwatch.formats.reports.rows import Listed
from roadwatch.geo import distance_m
from roadwatch.reports import Report
from roadwatch.store import listed
from roadwatch.store.database import Connection
from roadwatch.store.evidence_rows import digest_of_id
from roadwatch.store.listed import Stored
from roadwatch.times import MINUTE_MS, to_ms

SAME_PIN_M = 2.0  # as a spreadsheet rounds it
CORRECTED_PIN_M = 100.0


class Cases:
    """One device's 311 cases as they were before this list, which may have news of them."""

    def __init__(self, stored: Sequence[Stored]) -> None:
        self.outdated: list[int] = []  # digests, for the caller to delete
        self._by_number = defaultdict(list)
        for case in stored:
            self._by_number[_number(case.case_number)].append(case)

    def take(self, row: Listed) -> bool:
        """False if the row tells nothing new."""
        namesakes = self._by_number.get(_number(row.report.case), [])
        digest = digest_of_id(row.report.id)
        # The very same row first, since one case may have a row for each of several holes.
        likeliest = sorted(namesakes, key=lambda case: case.digest != digest)
        case = next((c for c in likeliest if c.digest == digest or _is_same_case(c, row)), None)
        if case is None:
            return True
        namesakes.remove(case)
        if case.closed_ms:
            news = row.state in ("void", "reopened")  # merely open, it is from an older list
        else:
            news = row.state in ("void", "closed") or _apart_m(case, row.report) > SAME_PIN_M
        if news and not (case.digest == digest and row.state == "closed"):  # that closes in place
            self.outdated.append(case.digest)
        return news or case.digest == digest


def part_reused_ids(db: Connection, device_id: int, reports: Sequence[Report]) -> None:
    """A sheet's ids may be mere row numbers, which the next sheet uses again for other places."""
    numbered = {digest_of_id(each.id): each for each in reports if (each.id or "").isdecimal()}
    for stored in listed.by_digest(db, device_id, numbered):
        if _apart_m(stored, report := numbered[stored.digest]) > CORRECTED_PIN_M:
            report.id = f"{report.id} {report.lat} {report.lon}"


def overruled(db: Connection, device_id: int, rows: Sequence[Listed]) -> list[int]:
    """Stored rows that these cancel or reopen. With no case number, only the same row can."""
    part_reused_ids(db, device_id, [row.report for row in rows])
    states = {digest_of_id(row.report.id): row.state for row in rows}
    stored = listed.by_digest(db, device_id, states)
    return [each.digest for each in stored if states[each.digest] == "void" or each.closed_ms]


def _number(case: str | None) -> str:
    """pandas writes a column of numbers that has a blank as decimals."""
    return (case or "").removesuffix(".0")


def _is_same_case(case: Stored, row: Listed) -> bool:
    """Two lists may use one number. A spreadsheet drops a time's seconds."""
    if row.dated and row.report.time:
        return abs(to_ms(row.report.time) - case.time_ms) < MINUTE_MS
    return _apart_m(case, row.report) <= CORRECTED_PIN_M


def _apart_m(stored: Stored, report: Report) -> float:
    return distance_m(stored.lat, stored.lon, report.lat, report.lon)
