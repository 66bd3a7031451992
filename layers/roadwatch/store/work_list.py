"""What to repair first."""

from collections.abc import Sequence

from sqlalchemy import Connection, RowMapping, case, func, select

from roadwatch.sites import COLUMNS
from roadwatch.store.map_views import matching
from roadwatch.store.sites import SiteFilter
from roadwatch.store.tables.sites import sites

UNKNOWN_SEVERITY = 3  # the middle of the scale: nobody has measured it
BUSY_PASSES = 20  # traffic's factor is half way from 0.5 to 1 at this many

_column = sites.c
# Passes count from the last repair, so a street would seem quiet just when its repair has failed.
_REOPENED = (_column.decision == "repaired") & (_column.status != "repaired")
# Each factor lies between 0 and 1. Traffic can only double a score: the fleet is a small and
# uneven sample of it, and a deep hole in a quiet street must still come before a shallow one.
_FACTORS = (
    (func.coalesce(_column.severity, UNKNOWN_SEVERITY) * 0.2).label("severity_factor"),
    case((_column.decision == "confirmed", 1.0), else_=_column.probability).label("certainty"),
    case((_REOPENED, 1.0), else_=1 - BUSY_PASSES * 0.5 / (_column.passes + BUSY_PASSES)).label(
        "traffic"
    ),
)
PRIORITY = _FACTORS[0] * _FACTORS[1] * _FACTORS[2]


def count(db: Connection, wanted: SiteFilter) -> int:
    counted = select(func.count()).select_from(sites)
    return sum(db.execute(query).scalar_one() for query in matching(counted, wanted))


def most_urgent(db: Connection, wanted: SiteFilter, most: int) -> list[int]:
    """Ids, by falling priority."""
    priority = PRIORITY.label("priority")
    best = select(priority, _column.id).order_by(priority.desc(), _column.id).limit(most)
    found = [row for query in matching(best, wanted) for row in db.execute(query)]
    return [row.id for row in sorted(found, key=lambda row: (-row.priority, row.id))[:most]]


def with_factors(db: Connection, ids: Sequence[int]) -> list[RowMapping]:
    """These sites in this order, each with the factors of its priority."""
    query = select(*_column[(*COLUMNS, "lat", "lon", "case_number")], *_FACTORS).where(
        _column.id.in_(ids)
    )
    by_id = {row["id"]: row for row in db.execute(query).mappings()}
    return [by_id[site_id] for site_id in ids]
