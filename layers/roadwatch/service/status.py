"""Counts of what is stored, and of what is waiting."""

from pydantic import BaseModel, Field

from roadwatch import __version__
from roadwatch.sites import STATUSES
from roadwatch.store import access, evidence_views, jobs, outbox, sites, tickets
from roadwatch.times import now_ms
from roadwatch.town import Town


class Status(BaseModel):
    version: str
    reports: int
    sites: int
    sites_by_status: dict[str, int]
    devices: int
    jobs_by_status: dict[str, int]
    cells_waiting: int = Field(description="Cells with evidence that the map does not show yet")
    fusion_lag_s: int = Field(description="How long the oldest of them has waited")
    jobs_lag_s: int = Field(description="How long the job that has been due longest has waited")
    tickets_stuck: int = Field(description="311 tickets that wait for a decision")
    outages: list[str] = Field(description="Why a geocoder or 311 system is not answering")


def read_status(town: Town) -> Status:
    with town.database.reading() as db:
        evidence, by_status = evidence_views.counts(db), sites.count_by_status(db)
        return Status(
            version=__version__,
            reports=evidence.reports,
            sites=sum(by_status.values()),
            sites_by_status={status: by_status.get(status, 0) for status in STATUSES},
            devices=access.count_devices(db),
            jobs_by_status=jobs.count_by_status(db),
            cells_waiting=evidence.cells_waiting,
            fusion_lag_s=_waited_s(evidence.oldest_news_ms),
            jobs_lag_s=_waited_s(jobs.earliest_due_ms(db)),
            tickets_stuck=tickets.count(db, "needs_operator"),
            outages=outbox.outages(db, town.settings.outside_services()),
        )


def check_database(town: Town) -> None:
    with town.database.reading() as db:
        access.listed(db, access.operator_keys, most=1)


def _waited_s(since_ms: int | None) -> int:
    return max(now_ms() - since_ms, 0) // 1000 if since_ms else 0
