"""The filters on sites, as a query string or an export's options give them."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field

from roadwatch.geo import Box
from roadwatch.reports import SpelledType, Time
from roadwatch.sites import SiteId, Status, Work
from roadwatch.store.sites import SiteFilter
from roadwatch.times import to_ms

type CommaList[Item] = Annotated[
    list[Item], BeforeValidator(lambda text: text.split(",") if isinstance(text, str) else text)
]


class SiteSearch(BaseModel, extra="forbid", defer_build=True):
    bbox: str | None = Field(None, description="West,south,east,north in degrees")
    status: CommaList[Status] = Field([])
    type: CommaList[SpelledType] = Field([], description="The site's commonest type")
    work: CommaList[Work] = Field([])
    min_severity: int | None = Field(None, ge=1, le=5)
    since: Time | None = Field(None, description="Last seen at or after")
    until: Time | None = Field(None, description="First seen at or before")
    ids: CommaList[SiteId] = Field([], max_length=5000)

    def filter(self) -> SiteFilter:
        return SiteFilter(
            box=None if self.bbox is None else Box.parse(self.bbox),
            statuses=self.status,
            types=self.type,
            works=self.work,
            min_severity=self.min_severity,
            seen_after_ms=to_ms(self.since) if self.since else None,
            seen_before_ms=to_ms(self.until) if self.until else None,
            ids=self.ids,
        )
