"""How each repair has fared, which a site's history tells."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal

from sqlalchemy import Connection, select

from roadwatch.store.cell_sites import ACTOR
from roadwatch.store.sites import SiteFilter
from roadwatch.store.statements import within
from roadwatch.store.tables.sites import site_history, sites

Outcome = Literal["failed", "awaiting", "held"]

_entry = site_history.c
_SCHEDULING = ("scheduled", "unscheduled")
_ENTRIES = (
    select(*_entry["site_id", "time_ms", "event", "actor"], *sites.c["status", "work"])
    .join_from(site_history, sites, sites.c.id == _entry.site_id)
    .where(_entry.event.in_(["repaired", "reopened", "confirmed", "dismissed", *_SCHEDULING]))
    .order_by(_entry.site_id, _entry.id)
)


@dataclass
class Repair:
    site_id: int
    repaired_ms: int
    recorded: bool  # by an operator or the 311 link, where fusion only infers one
    was_scheduled: bool
    outcome: Outcome = "awaiting"
    overruled: bool = False  # it failed on an operator's word, the last decision on its site


def of_site(db: Connection, site_id: int) -> list[Repair]:
    """Oldest first."""
    return _replayed(db.execute(_ENTRIES.where(_entry.site_id == site_id)))


def failed_ms(db: Connection, site_id: int) -> list[int]:
    """When each of the site's repairs that failed was made."""
    return [repair.repaired_ms for repair in of_site(db, site_id) if repair.outcome == "failed"]


def made_since(db: Connection, wanted: SiteFilter, since_ms: int) -> Iterator[Repair]:
    lately = select(_entry.site_id).where(_entry.event == "repaired", _entry.time_ms >= since_ms)
    query = _ENTRIES.where(sites.c.id.in_(lately.correlate(None)), *wanted.conditions())
    if wanted.box is not None:
        query = query.where(within(sites, wanted.box))
    for _, entries in groupby(db.execute(query), lambda entry: entry.site_id):
        yield from (repair for repair in _replayed(entries) if repair.repaired_ms >= since_ms)


def _replayed(entries: Iterable[Any]) -> list[Repair]:
    """One site's repairs. All but the last have failed, or no other would have been needed."""
    found: list[Repair] = []
    scheduled = False
    for entry in entries:
        if entry.event in _SCHEDULING:
            scheduled = entry.event == "scheduled"
            continue
        by_fusion = entry.actor == ACTOR
        if found and not _outlasts(found[-1], entry.event, by_fusion):
            scheduled = found.pop().was_scheduled
        if entry.event == "repaired":
            found.append(Repair(entry.site_id, entry.time_ms, not by_fusion, scheduled))
        scheduled &= entry.event not in ("repaired", "dismissed")
    if found and found[-1].outcome != "failed":
        if entry.status != "repaired":
            found.pop()
        elif entry.work is None:
            found[-1].outcome = "held"
    return found


def _outlasts(last: Repair, event: str, by_fusion: bool) -> bool:
    """Applies the event to the repair, and says whether that still counts.

    An operator's "reopened" undoes a decision. Fusion's says that traffic found the hole.
    """
    if last.outcome == "failed":
        if last.overruled and event == "reopened" and not by_fusion:
            last.outcome = "awaiting"
        last.overruled &= event == "confirmed"
    elif event == ("reopened" if by_fusion else "confirmed"):
        last.outcome, last.overruled = "failed", not by_fusion
    else:
        return False  # undone, dismissed, or entered again with a better date
    return True
