"""What the routes that list features share: the filters on sites, and pages with links."""

from typing import Generic, Literal, TypeVar

from pydantic import Field
from typing_extensions import TypedDict

from roadwatch.api.request import GEOJSON, Request
from roadwatch.api.routing import CommaList, Query
from roadwatch.geo import Box
from roadwatch.reports import DamageType, Time
from roadwatch.sites import Status, Work
from roadwatch.store.sites import SiteFilter
from roadwatch.times import to_ms

Feature = TypeVar("Feature")


class SiteQuery(Query):
    bbox: str | None = Field(None, description="West,south,east,north in degrees")
    status: CommaList[Status] = Field([])
    type: CommaList[DamageType] = Field([], description="The site's commonest type")
    work: CommaList[Work] = Field([])
    min_severity: int | None = Field(None, ge=1, le=5)
    since: Time | None = Field(None, description="Last seen at or after")
    until: Time | None = Field(None, description="First seen at or before")

    def filter(self) -> SiteFilter:
        return SiteFilter(
            box=None if self.bbox is None else Box.parse(self.bbox),
            statuses=self.status,
            types=self.type,
            works=self.work,
            min_severity=self.min_severity,
            seen_after_ms=to_ms(self.since) if self.since else None,
            seen_before_ms=to_ms(self.until) if self.until else None,
        )


class Link(TypedDict):
    rel: str
    type: str
    href: str


class FeaturePage(TypedDict, Generic[Feature]):
    type: Literal["FeatureCollection"]
    features: list[Feature]
    numberReturned: int
    links: list[Link]


def feature_page(
    request: Request, features: list[Feature], next_cursor: str | None
) -> FeaturePage[Feature]:
    links = [Link(rel="self", type=GEOJSON, href=request.url())]
    if next_cursor:
        links.append(Link(rel="next", type=GEOJSON, href=request.url(cursor=next_cursor)))
    return {
        "type": "FeatureCollection",
        "features": features,
        "numberReturned": len(features),
        "links": links,
    }
