"""About the service itself."""

from functools import cache
from typing import Any

from pydantic import BaseModel

from roadwatch import __version__
from roadwatch.api.openapi import openapi_document
from roadwatch.api.request import Request
from roadwatch.api.routes import load_routes
from roadwatch.api.routing import ANYONE, OPERATOR, Routes
from roadwatch.service.status import Status, check_database, read_status

routes = Routes()


class Health(BaseModel):
    status: str
    version: str


@routes.get("/v1/health", callers=ANYONE)
def health(request: Request) -> Health:
    """Whether the service and its database answer."""
    check_database(request.town)
    return Health(status="ok", version=__version__)


@routes.route("HEAD", "/v1/health", callers=ANYONE, status=204)
def health_without_a_body(request: Request) -> None:
    """The same, as uptime monitors ask for it."""
    check_database(request.town)


@routes.get("/v1/openapi.json", callers=ANYONE)
def openapi(request: Request) -> dict[str, Any]:
    """This document."""
    return _document()


@routes.get("/v1/status", callers=OPERATOR)
def status(request: Request) -> Status:
    """Counts of what is stored, and of what is waiting to be done."""
    return read_status(request.town)


@cache
def _document() -> dict[str, Any]:
    return openapi_document(load_routes())
