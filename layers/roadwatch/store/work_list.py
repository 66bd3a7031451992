"""What to repair first, and how past repairs have fared."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from sqlalchemy import Connection, Exists, RowMapping, case, func, select

from roadwatch.sites import COLUMNS
from roadwatch.store.cell_sites import ACTOR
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
    query = select(*_column[(*COLUMNS, "lat", "lon", "case_number")], *_FACTORS).where(
        _column.id.in_(ids)
    )
    by_id = {row["id"]: row for row in db.execute(query).mappings()}
    return [by_id[site_id] for site_id in ids]


def repairs(db: Connection, wanted: SiteFilter, since_ms: int) -> list[Repair]:
    """The sites whose latest repair was made since then, unless an operator took it back."""
    entry, later = site_history.c, site_history.alias().c
    newest = select(func.max(entry.id)).where(entry.event == "repaired").group_by(entry.site_id)
    latest = select(entry.id, entry.site_id, entry.time_ms).where(entry.id.in_(newest)).subquery()

    def followed_by(event: str, *, by_fusion: bool) -> Exists:
        actor = later.actor == ACTOR if by_fusion else later.actor != ACTOR
        after = (later.site_id == _column.id, later.id > latest.c.id)
        return select(later.id).where(*after, later.event == event, actor).exists()

    # An operator's "reopened" withdraws the repair. Fusion's says that traffic found the hole.
    outcome = case(
        ((_column.status == "repaired") & _column.work.is_(None), "held"),
        (_column.status == "repaired", "awaiting"),
        (followed_by("reopened", by_fusion=True), "failed"),
        (followed_by("reopened", by_fusion=False), None),
        (followed_by("confirmed", by_fusion=False), "failed"),
    )
    query = select(_column.id, outcome, latest.c.time_ms)
    query = query.join(latest, latest.c.site_id == _column.id).where(latest.c.time_ms >= since_ms)
    if wanted.box is not None:
        query = query.where(within(sites, wanted.box))
    return [Repair(*row) for row in db.execute(query.where(*wanted.conditions())) if row[1]]
