"""The modules that hold routes, by the function that serves them on AWS."""

from collections.abc import Iterable
from importlib import import_module

from roadwatch.api.routing import Route

INGEST = [
    "ingest",
    "sensor_logger",
]
QUERY = [
    "access",
    "calibration",
    "exports",
    "jobs",
    "map",
    "meta",
    "ogc",
    "sites",
    "tickets",
]


def load_routes(modules: Iterable[str] = (*INGEST, *QUERY)) -> list[Route]:
    """Each function imports only its own modules, which keeps its cold start short."""
    return [route for name in modules for route in import_module(f"{__name__}.{name}").routes]
