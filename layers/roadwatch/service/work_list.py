"""The engineer's two questions: what do I repair first, and did the repairs hold?"""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from pydantic import BaseModel, Field

from roadwatch.reports import DAMAGE_TYPES
from roadwatch.service.access import Caller
from roadwatch.service.sites import visible_to
from roadwatch.sites import SiteFeature, explain, site_feature
from roadwatch.store import work_list
from roadwatch.store.database import Connection
from roadwatch.store.repairs import Outcome, Repair, made_since
from roadwatch.store.sites import SiteFilter
from roadwatch.times import DAY_MS, now_ms, rfc3339
from roadwatch.town import Town

MAX_REPAIR_DAYS = 36_500

_OPEN = ("confirmed", "candidate")
_TO_REPAIR = [kind for kind in DAMAGE_TYPES if kind != "bump"]  # a bump is built on purpose
_OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)


class RankedSite(BaseModel):
    site: SiteFeature
    evidence: str
    priority: float = Field(description="100 times the product of the three factors")
    severity: float = Field(description="A fifth of the site's severity")
    certainty: float = Field(description="Its probability, or 1 if an operator confirmed it")
    traffic: float = Field(
        description="From 0.5 with no passes toward 1; 1 if they show a failed repair"
    )


class WorkList(BaseModel):
    count: int
    sites: list[RankedSite]


class RepairedSite(BaseModel):
    site: SiteFeature
    outcome: Outcome
    repaired: str = Field(description="When the repair was made")


class Repairs(BaseModel):
    counts: dict[Outcome, int]
    sites: list[RepairedSite] = Field(description="A site comes once for each of its repairs")


def to_repair(wanted: SiteFilter, statuses: Sequence[str]) -> SiteFilter:
    """These statuses and no bumps, unless the filter asks for others or for hand-picked sites."""
    if wanted.ids or wanted.works:
        return wanted
    return replace(wanted, statuses=wanted.statuses or statuses, types=wanted.types or _TO_REPAIR)


def ranked(town: Town, caller: Caller, wanted: SiteFilter, most: int) -> WorkList:
    wanted = to_repair(visible_to(caller, wanted), _OPEN)
    with town.database.reading() as db:
        ids = work_list.most_urgent(db, wanted, most)
        count = work_list.count(db, wanted) if len(ids) == most else len(ids)
        rows = work_list.with_factors(db, ids)
    is_operator = caller.role == "operator"
    found = [
        RankedSite(
            site=(site := site_feature(caller.told(row))),
            evidence=explain(site["properties"], row["case_number"] if is_operator else None),
            priority=round(100 * row["severity_factor"] * row["certainty"] * row["traffic"], 1),
            severity=round(row["severity_factor"], 3),
            certainty=round(row["certainty"], 3),
            traffic=round(row["traffic"], 3),
        )
        for row in rows
    ]
    return WorkList(count=count, sites=found)


def repairs(town: Town, wanted: SiteFilter, days: int, most: int) -> Repairs:
    with town.database.reading() as db:
        found = recent_repairs(db, wanted, days)
        rows = work_list.with_factors(db, [repair.site_id for repair in found[:most]])
    return Repairs(
        counts={outcome: sum(one.outcome == outcome for one in found) for outcome in _OUTCOMES},
        sites=[
            RepairedSite(
                site=site_feature(row), outcome=one.outcome, repaired=rfc3339(one.repaired_ms)
            )
            for row, one in zip(rows, found, strict=False)
        ],
    )


def recent_repairs(db: Connection, wanted: SiteFilter, days: int) -> list[Repair]:
    """Failed ones first, then those that await traffic, then those that held; newest first."""
    return sorted(
        made_since(db, wanted, now_ms() - days * DAY_MS),
        key=lambda one: (_OUTCOMES.index(one.outcome), -one.repaired_ms, one.site_id),
    )
