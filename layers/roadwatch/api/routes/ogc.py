"""OGC API - Features, Part 1: Core and Part 5: Schemas, for QGIS, ArcGIS and GDAL."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import Field

from roadwatch.api import ogc
from roadwatch.api.features import FeaturePage, SiteQuery, feature_page
from roadwatch.api.ogc import Document
from roadwatch.api.request import GEOJSON, Request
from roadwatch.api.routing import KEY_HOLDERS, SITE_READERS, PageSize, Query, Routes
from roadwatch.errors import BadInput, NotFound
from roadwatch.geo import Box
from roadwatch.service import roads, sites
from roadwatch.sites import SiteFeature, SiteId
from roadwatch.store.sites import SiteFilter
from roadwatch.times import DAY_MS, to_ms

routes = Routes()

RoadLayer = Literal["roughness", "pavement"]


class Plain(Query):
    f: Literal["json", "geojson"] = Field("json", description="Some clients always send it")


class Paged(Plain):
    bbox: str | None = Field(None, description="West,south,east,north in degrees")
    datetime: str | None = Field(None, description="A time, or START/END with .. for an open end")
    limit: PageSize = ogc.DEFAULT_PAGE
    cursor: str | None = Field(None, description="From the `next` link of the page before")

    def during(self, wanted: SiteFilter) -> SiteFilter:
        if self.datetime is None:
            return wanted
        if wanted.seen_after_ms or wanted.seen_before_ms:
            raise BadInput("datetime: give it, or since and until, but not both")
        start_ms, end_ms = _interval(self.datetime)
        return replace(wanted, seen_after_ms=start_ms, seen_before_ms=end_ms)


class PagedSites(Paged, SiteQuery):
    pass


@routes.get("/v1/ogc", callers=SITE_READERS)
def ogc_landing_page(request: Request, query: Plain) -> Document:
    """The address to give to a GIS tool."""
    return ogc.landing_page(_root(request))


@routes.get("/v1/ogc/api", callers=SITE_READERS, content_type=ogc.OPENAPI)
def ogc_definition(request: Request, query: Plain) -> Document:
    """These routes alone, in OpenAPI 3.0."""
    return ogc.api_definition(_root(request))


@routes.get("/v1/ogc/conformance", callers=SITE_READERS)
def ogc_conformance(request: Request, query: Plain) -> Document:
    """The parts of the standard that are met."""
    return {"conformsTo": ogc.CONFORMS_TO}


@routes.get("/v1/ogc/collections", callers=SITE_READERS)
def ogc_collections(request: Request, query: Plain) -> Document:
    """The collections that the caller may read."""
    collections = [_collection(request, name) for name in _readable(request)]
    return {"collections": collections, "links": [ogc.link("self", request.url())]}


@routes.get("/v1/ogc/collections/{name}", callers=SITE_READERS)
def ogc_collection(request: Request, name: str, query: Plain) -> Document:
    """One collection, with its extent."""
    _check_readable(request, name)
    return _collection(request, name)


@routes.get("/v1/ogc/collections/{name}/schema", callers=SITE_READERS, content_type=ogc.SCHEMA)
def ogc_schema(request: Request, name: str, query: Plain) -> Document:
    """The columns and their types. With `f=geojson`, nested as they are in a feature."""
    _check_readable(request, name)
    return ogc.schema(request.url(), name, of_geojson=query.f == "geojson")


@routes.get("/v1/ogc/collections/sites/items", callers=SITE_READERS, content_type=GEOJSON)
def ogc_sites(request: Request, query: PagedSites) -> FeaturePage[SiteFeature]:
    """A page of sites. A site matches each time from its first report to its last."""
    wanted = query.during(query.filter())
    page = sites.find_sites(request.town, request.caller, wanted, query.cursor, query.limit)
    return feature_page(request, *page)


@routes.get("/v1/ogc/collections/sites/items/{site_id}", callers=SITE_READERS, content_type=GEOJSON)
def ogc_site(request: Request, site_id: SiteId, query: Plain) -> Document:
    """One site."""
    return _with_links(request, "sites", sites.read_site(request.town, request.caller, site_id))


@routes.get("/v1/ogc/collections/{layer}/items", callers=KEY_HOLDERS, content_type=GEOJSON)
def ogc_segments(request: Request, layer: RoadLayer, query: Paged) -> FeaturePage[Document]:
    """A page of road segments. A segment's time is that of its last pass."""
    wanted = query.during(SiteFilter(box=None if query.bbox is None else Box.parse(query.bbox)))
    page = roads.find_segments(
        request.town, request.caller, layer, wanted, query.cursor, query.limit
    )
    return feature_page(request, *page)


@routes.get(
    "/v1/ogc/collections/{layer}/items/{segment_id}", callers=KEY_HOLDERS, content_type=GEOJSON
)
def ogc_segment(request: Request, layer: RoadLayer, segment_id: SiteId, query: Plain) -> Document:
    """One road segment."""
    segment = roads.read_segment(request.town, request.caller, layer, segment_id)
    return _with_links(request, layer, segment)


def _interval(text: str) -> tuple[int | None, int | None]:
    """A bare date is that whole day. With no zone, as GDAL and QGIS may send it, a time is UTC."""

    def edge(part: str, into_day_ms: int) -> int | None:
        if part in ("", ".."):
            return None
        # The "+" of an offset that was not escaped arrives as a space.
        moment = datetime.fromisoformat(part.upper().replace(" ", "+"))
        time_ms = to_ms(moment.replace(tzinfo=moment.tzinfo or UTC))
        return time_ms if "T" in part.upper() else time_ms + into_day_ms

    first, last = text.split("/", 1) if "/" in text else (text, text)
    with suppress(ValueError, OverflowError):
        start_ms, end_ms = edge(first, 0), edge(last, DAY_MS - 1)
        if start_ms is None or end_ms is None or start_ms <= end_ms:
            return start_ms, end_ms
    raise BadInput("datetime: give a time as 2026-09-01T08:30:00Z, or START/END, earlier first")


def _root(request: Request) -> str:
    return f"{request.base_url}/v1/ogc"


def _readable(request: Request) -> list[str]:
    return ["sites"] if request.caller.role == "public" else list(ogc.COLLECTIONS)


def _check_readable(request: Request, name: str) -> None:
    if name not in _readable(request):
        raise NotFound(f"the collections are {', '.join(_readable(request))}")


def _collection(request: Request, name: str) -> Document:
    if name == "sites":
        extent = sites.sites_extent(request.town, request.caller)
    else:
        extent = roads.segments_extent(request.town, request.caller, name)
    return ogc.collection(_root(request), name, extent)


def _with_links(request: Request, name: str, feature: Any) -> Document:
    collection = ogc.link("collection", f"{_root(request)}/collections/{name}")
    return {**feature, "links": [ogc.link("self", request.url(), GEOJSON), collection]}
