"""The documents with which OGC API - Features describes itself."""

from typing import Any

from roadwatch import __version__
from roadwatch.api.problems import PROBLEM_JSON
from roadwatch.api.request import GEOJSON
from roadwatch.api.routing import MAX_PAGE
from roadwatch.geo import Box

Document = dict[str, Any]

JSON = "application/json"
OPENAPI = "application/vnd.oai.openapi+json;version=3.0"  # QGIS looks for exactly this
CRS84 = "http://www.opengis.net/def/crs/OGC/1.3/CRS84"
CONFORMS_TO = [
    f"http://www.opengis.net/spec/ogcapi-features-1/1.0/conf/{part}"
    for part in ("core", "geojson", "oas30")
]
DEFAULT_PAGE = 1000

COLLECTIONS = {
    "sites": "Road damage, each site fused from many reports",
    "roughness": "Road segments with their estimated IRI",
    "pavement": "Road segments with their surface, condition and width",
}


def link(rel: str, href: str, kind: str = JSON) -> Document:
    return {"rel": rel, "type": kind, "href": href}


def landing_page(root: str) -> Document:
    links = [
        link("self", root),
        link("service-desc", f"{root}/api", OPENAPI),
        link("conformance", f"{root}/conformance"),
        link("data", f"{root}/collections"),
    ]
    return {"title": "roadwatch", "description": "Road damage and condition", "links": links}


def collection(root: str, name: str, extent: Box | None) -> Document:
    address = f"{root}/collections/{name}"
    return {
        "id": name,
        "title": name,
        "description": COLLECTIONS[name],
        "itemType": "feature",
        "crs": [CRS84],
        **({"extent": {"spatial": {"bbox": [extent], "crs": CRS84}}} if extent else {}),
        "links": [link("self", address), link("items", f"{address}/items", GEOJSON)],
    }


def api_definition(root: str) -> Document:
    """Apart from /v1/openapi.json, which is OpenAPI 3.1: the standard and its clients need 3.0."""
    paths = {
        "/": _operation("The landing page", JSON),
        "/api": _operation("This document", OPENAPI),
        "/conformance": _operation("The parts of the standard that are met", JSON),
        "/collections": _operation("The collections", JSON),
    }
    for name, description in COLLECTIONS.items():
        path = f"/collections/{name}"
        filters = [
            "bbox",
            "datetime",
            "limit",
            "cursor",
            *(_SITE_FILTERS if name == "sites" else ()),
        ]
        paths[path] = _operation(description, JSON)
        paths[f"{path}/items"] = _operation("A page of features", GEOJSON, *filters)
        paths[f"{path}/items/{{featureId}}"] = _operation("One feature", GEOJSON, "featureId")
    return {
        "openapi": "3.0.3",
        "info": {"title": "roadwatch: OGC API - Features", "version": __version__},
        "servers": [{"url": root}],
        "security": [{"key": []}],
        "paths": paths,
        "components": {
            "parameters": _PARAMETERS,
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(summary: str, kind: str, *parameters: str) -> Document:
    named = [{"$ref": f"#/components/parameters/{name}"} for name in (*parameters, "f")]
    responses = {
        "200": {"description": summary, "content": {kind: {}}},
        "default": {"description": "What is wrong", "content": {PROBLEM_JSON: {}}},
    }
    return {"get": {"summary": summary, "parameters": named, "responses": responses}}


def _in_query(name: str, **schema: Any) -> Document:
    how = {"in": "query", "required": False, "style": "form", "explode": False}
    return {name: {"name": name, **how, "schema": {"type": "string"} | schema}}


_SITE_FILTERS = (
    _in_query("status")
    | _in_query("type")
    | _in_query("work")
    | _in_query("min_severity", type="integer", minimum=1, maximum=5)
)
_PARAMETERS = (
    _in_query("bbox", type="array", items={"type": "number"}, minItems=4, maxItems=6)
    | _in_query("datetime")
    | _in_query("limit", type="integer", minimum=1, maximum=MAX_PAGE, default=DEFAULT_PAGE)
    | _in_query("cursor")
    | _in_query("f", enum=["json", "geojson"])
    | _SITE_FILTERS
    | {
        "featureId": {
            "name": "featureId",
            "in": "path",
            "required": True,
            "schema": {"type": "string"},
        }
    }
)
