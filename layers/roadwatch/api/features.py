"""What the routes that list features share: the filters on sites, and pages with links."""

from typing import Literal

from typing_extensions import TypedDict

from roadwatch.api.request import GEOJSON, Request
from roadwatch.api.routing import Query
from roadwatch.service.site_search import SiteSearch


class SiteQuery(SiteSearch, Query):
    """The filters on sites, in a query string."""


class Link(TypedDict):
    rel: str
    type: str
    href: str


class FeaturePage[Feature](TypedDict):
    type: Literal["FeatureCollection"]
    features: list[Feature]
    numberReturned: int
    links: list[Link]


def feature_page[Feature](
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
