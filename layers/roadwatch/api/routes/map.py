"""What the engineer's map asks for."""

from pydantic import Field

from roadwatch.api.features import SiteQuery
from roadwatch.api.request import Request
from roadwatch.api.routing import OPERATOR, SITE_READERS, Query, Routes
from roadwatch.geo import Box
from roadwatch.service import map_roads, map_views, work_list
from roadwatch.service.map_roads import Layer, MapRoads
from roadwatch.service.map_views import Coverage, Extent, Found, MapSites
from roadwatch.service.work_list import MAX_REPAIR_DAYS, Repairs, WorkList

routes = Routes()


class ListQuery(SiteQuery):
    limit: int = Field(50, ge=1, le=500)


class RepairQuery(ListQuery):
    days: int = Field(30, ge=1, le=MAX_REPAIR_DAYS, description="How far back to look")


class SearchQuery(Query, str_strip_whitespace=True):
    text: str = Field(min_length=1, max_length=100)


class BoxQuery(Query):
    bbox: str = Field(description="West,south,east,north in degrees")


class RoadQuery(BoxQuery):
    layer: Layer


@routes.get("/v1/map/sites", callers=SITE_READERS)
def sites_in_view(request: Request, query: SiteQuery) -> MapSites:
    """The sites in a view, or where they are many, their counts by square."""
    return map_views.sites_in_view(request.town, request.caller, query.filter())


@routes.get("/v1/map/extent", callers=SITE_READERS)
def read_extent(request: Request, query: SiteQuery) -> Extent:
    """The box to open a map on."""
    return map_views.extent(request.town, request.caller, query.filter())


@routes.get("/v1/map/search", callers=SITE_READERS)
def search_sites(request: Request, query: SearchQuery) -> Found:
    """A few sites with this number, with these words in their address, or with this 311 case.

    Only an operator can search by case.
    """
    return map_views.search(request.town, request.caller, query.text)


@routes.get("/v1/map/roads", callers=OPERATOR)
def roads_in_view(request: Request, query: RoadQuery) -> MapRoads:
    """The roughness or pavement in a view, or where its segments are many, the same by square."""
    return map_roads.roads_in_view(request.town, query.layer, Box.parse(query.bbox))


@routes.get("/v1/map/coverage", callers=OPERATOR)
def read_coverage(request: Request, query: BoxQuery) -> Coverage:
    """The squares, of about 450 m, that phones have driven through."""
    return map_views.coverage(request.town, Box.parse(query.bbox))


@routes.get("/v1/work-list", callers=SITE_READERS)
def read_work_list(request: Request, query: ListQuery) -> WorkList:
    """What to repair first, ranked by severity, certainty and traffic."""
    return work_list.ranked(request.town, request.caller, query.filter(), query.limit)


@routes.get("/v1/repairs", callers=OPERATOR)
def read_repairs(request: Request, query: RepairQuery) -> Repairs:
    """Recent repairs, and whether traffic has found that each held or failed."""
    return work_list.repairs(request.town, query.filter(), query.days, query.limit)
