"""Shows sites, to each caller only those that it may see."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from roadwatch.errors import Forbidden, NotFound
from roadwatch.geo import Box
from roadwatch.service.access import Caller, shown
from roadwatch.sites import SiteFeature, explain, site_feature
from roadwatch.store import evidence_views, extents, repairs, sites
from roadwatch.store.sites import SiteFilter
from roadwatch.times import DAY_MS, day_start_ms, rfc3339, utc_date
from roadwatch.town import Town


class Event(BaseModel):
    time: str
    event: str
    actor: str
    note: str | None


class Day(BaseModel):
    day: str
    hits: int
    misses: int


class SiteStory(BaseModel):
    site: SiteFeature
    explanation: str
    has_crop: bool
    decided: bool  # an operator has set its status, and `reopen` would undo that
    failed_repairs: list[str]  # when each was made
    days: list[Day]
    history: list[Event]


def visible_to(caller: Caller, wanted: SiteFilter) -> SiteFilter:
    """A candidate may be one person's one trip, so only operators see more than confirmed sites."""
    if caller.role == "operator":
        return wanted
    if wanted.statuses and "confirmed" not in wanted.statuses:
        raise Forbidden("status: only an operator's key sees sites that are not confirmed")
    # Whole days, or narrowing a filter would find the time that `Caller.told` hides.
    after_ms, before_ms = wanted.seen_after_ms, wanted.seen_before_ms
    return replace(
        wanted,
        statuses=["confirmed"],
        seen_after_ms=None if after_ms is None else day_start_ms(after_ms),
        seen_before_ms=None if before_ms is None else day_start_ms(before_ms) + DAY_MS - 1,
    )


def find_sites(
    town: Town, caller: Caller, wanted: SiteFilter, cursor: str | None, size: int
) -> tuple[list[SiteFeature], str | None]:
    """A page of sites, and the cursor of the next."""
    with town.database.reading() as db:
        page = sites.page(db, visible_to(caller, wanted), cursor, size)
    return [site_feature(caller.told(row)) for row in page.rows], page.next_cursor


def read_site(town: Town, caller: Caller, site_id: int) -> SiteFeature:
    """The site, or the one that it was merged into."""
    with town.database.reading() as db:
        row = sites.resolve(db, site_id)
    if caller.role != "operator" and row["status"] != "confirmed":
        raise NotFound(f"there is no site {site_id}")
    return site_feature(caller.told(on_map(row)))


def sites_extent(town: Town, caller: Caller) -> Box | None:
    with town.database.reading() as db:
        return extents.of_sites(db, visible_to(caller, SiteFilter()))


def read_story(town: Town, site_id: int) -> SiteStory:
    with town.database.reading() as db:
        row = on_map(sites.resolve(db, site_id))
        days, history = evidence_views.timeline(db, row["id"]), sites.history(db, row["id"])
        failed_ms = repairs.failed_ms(db, row["id"])
    site = site_feature(row)
    return SiteStory(
        site=site,
        explanation=explain(site["properties"], row["case_number"]),
        has_crop=row["crop"] is not None,
        decided=row["decision"] is not None,
        failed_repairs=[rfc3339(time_ms) for time_ms in failed_ms],
        days=[Day(day=utc_date(day.day_ms), hits=day.hits, misses=day.misses) for day in days],
        history=[Event(**shown(entry)) for entry in history],
    )


def on_map(row: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """Refuses a withdrawn site. It still has its last facts, whose sender may have deleted them."""
    if row["withdrawn"]:
        raise NotFound(f"site {row['id']} has left the map: no evidence supports it now")
    return row


def read_crop(town: Town, site_id: int) -> bytes:
    with town.database.reading() as db:
        key = on_map(sites.resolve(db, site_id))["crop"]
    if key is None:
        raise NotFound(f"site {site_id} has no picture")
    return town.files.read(key)
