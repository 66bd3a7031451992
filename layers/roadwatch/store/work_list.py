"""What to repair first, and how past repairs have fared."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from sqlalchemy import Connection, RowMapping, case, func, select

from roadwatch.sites import COLUMNS
from roadwatch.store.map_views import matching
from roadwatch.store.sites import SiteFilter
from roadwatch.store.statements import within
from roadwatch.store.tables.sites import site_history, sites

Outcome = Literal["failed", "awaiting", "held"]

UNKNOWN_SEVERITY = 3  # the middle of the scale: nobody has measured it
BUSY_PASSES = 20  # traffic's factor is half way from 0.5 to 1 at this many

_column = sites.c
# Each factor lies between 0 and 1. Traffic can only double a score: the fleet is a small and
# uneven sample of it, and a deep hole in a quiet street must still come before a shallow one.
_FACTORS = (
    (func.coalesce(_column.severity, UNKNOWN_SEVERITY) * 0.2).label("severity_factor"),
    case((_column.decision == "confirmed", 1.0), else_=_column.probability).label("certainty"),
    (1 - BUSY_PASSES * 0.5 / (_column.passes + BUSY_PASSES)).label("traffic"),
)
PRIORITY = _FACTORS[0] * _FACTORS[1] * _FACTORS[2]


class Repair(NamedTuple):
    site_id: int
    outcome: Outcome
    repaired_ms: int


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
    query = select(*_column[(*COLUMNS, "lat", "lon")], *_FACTORS).where(_column.id.in_(ids))
    by_id = {row["id"]: row for row in db.execute(query).mappings()}
    return [by_id[site_id] for site_id in ids]


def repairs(db: Connection, wanted: SiteFilter, since_ms: int) -> list[Repair]:
    """The sites whose latest repair was made since then, unless an operator took it back."""
    entry, later = site_history.c, site_history.alias().c
    latest = (
        select(entry.site_id, func.max(entry.time_ms).label("ms"), func.max(entry.id).label("id"))
        .where(entry.event == "repaired", entry.time_ms >= since_ms)
        .group_by(entry.site_id)
        .subquery()
    )
    # An operator's "reopened" withdraws the repair. Fusion's says that traffic found the hole.
    found_again = select(later.id).where(
        later.site_id == _column.id,
        later.id > latest.c.id,
        later.event == "reopened",
        later.actor == "fusion",
    )
    outcome = case(
        ((_column.status == "repaired") & _column.work.is_(None), "held"),
        (_column.status == "repaired", "awaiting"),
        (found_again.exists(), "failed"),
    )
    query = select(_column.id, outcome, latest.c.ms).join(latest, latest.c.site_id == _column.id)
    if wanted.box is not None:
        query = query.where(within(sites, wanted.box))
    return [Repair(*row) for row in db.execute(query.where(*wanted.conditions())) if row[1]]
