"""Sites, and what operators do with them."""

from pydantic import BaseModel, Field

from roadwatch.api.features import FeaturePage, SiteQuery, feature_page
from roadwatch.api.request import GEOJSON, Reply, Request
from roadwatch.api.routing import OPERATOR, SITE_READERS, PageSize, Routes
from roadwatch.service import sites
from roadwatch.service.site_actions import Action, act_on_sites
from roadwatch.service.sites import SiteStory
from roadwatch.sites import SiteFeature, SiteId

routes = Routes()


class SitePageQuery(SiteQuery):
    limit: PageSize = 1000
    cursor: str | None = Field(None, description="From the `next` link of the page before")


class ActionOnMany(Action):
    sites: list[SiteId] = Field(min_length=1, max_length=1000)


class ChangedSites(BaseModel):
    sites: list[SiteFeature]


@routes.get("/v1/sites", callers=SITE_READERS, content_type=GEOJSON)
def list_sites(request: Request, query: SitePageQuery) -> FeaturePage[SiteFeature]:
    """A page of sites. Only an operator sees those that are not confirmed."""
    page = sites.find_sites(request.town, request.caller, query.filter(), query.cursor, query.limit)
    return feature_page(request, *page)


@routes.get("/v1/sites/{site_id}", callers=SITE_READERS, content_type=GEOJSON)
def read_site(request: Request, site_id: SiteId) -> SiteFeature:
    """One site. The id of a site that was merged gives the one that it joined."""
    return sites.read_site(request.town, request.caller, site_id)


@routes.get("/v1/sites/{site_id}/story", callers=OPERATOR)
def read_story(request: Request, site_id: SiteId) -> SiteStory:
    """A site with its evidence in words, its hits and misses by day, and its history."""
    return sites.read_story(request.town, site_id)


@routes.get("/v1/sites/{site_id}/crop", callers=OPERATOR, content_type="image/jpeg")
def read_crop(request: Request, site_id: SiteId) -> Reply:
    """A tight picture of the damage."""
    return Reply(sites.read_crop(request.town, site_id), "image/jpeg")


@routes.post("/v1/sites/{site_id}/actions", callers=OPERATOR, content_type=GEOJSON)
def act_on_site(request: Request, site_id: SiteId, body: Action) -> SiteFeature:
    """Confirm, dismiss, schedule, repair or reopen a site, or add a note."""
    return act_on_sites(request.town, request.caller.name, [site_id], body)[0]


@routes.post("/v1/site-actions", callers=OPERATOR)
def act_on_many(request: Request, body: ActionOnMany) -> ChangedSites:
    """The same action on many sites: on all of them or on none."""
    return ChangedSites(sites=act_on_sites(request.town, request.caller.name, body.sites, body))
