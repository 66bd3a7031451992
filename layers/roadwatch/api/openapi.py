"""Makes the OpenAPI document from the routes' annotations."""

import inspect
from collections.abc import Sequence
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import JsonSchemaMode

from roadwatch import __version__
from roadwatch.api.problems import PROBLEM_JSON, Problem
from roadwatch.api.request import Reply
from roadwatch.api.routing import Route

_REF = "#/components/schemas/{model}"
_PROBLEM = {
    "description": "What is wrong, and where. A 429 or 503 comes with Retry-After.",
    "content": {PROBLEM_JSON: {"schema": {"$ref": _REF.format(model="Problem")}}},
}


def openapi_document(routes: Sequence[Route]) -> dict[str, Any]:
    schemas, shared = _schemas(routes)
    paths: dict[str, dict[str, Any]] = {}
    for index, route in enumerate(routes):
        own = {name: schema for ((at, name), _), schema in schemas.items() if at == index}
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, own, shared)
    return {
        "openapi": "3.1.0",
        "info": {"title": "roadwatch", "version": __version__},
        "paths": paths,
        "components": {
            "schemas": shared | {"Problem": Problem.model_json_schema()},
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _schemas(routes: Sequence[Route]) -> tuple[dict[Any, Any], dict[str, Any]]:
    """The schema of each argument and result by (route's index, name), and what they refer to."""
    wanted: list[tuple[tuple[int, str], JsonSchemaMode, TypeAdapter[Any]]] = []
    for index, route in enumerate(routes):
        inputs = route.arguments | ({"body": TypeAdapter(route.takes)} if route.takes else {})
        wanted += [((index, name), "validation", adapter) for name, adapter in inputs.items()]
        if (gives := route.gives or route.hints["return"]) not in (Reply, type(None)):
            wanted.append(((index, "return"), "serialization", TypeAdapter(gives)))
    schemas, shared = TypeAdapter.json_schemas(wanted, ref_template=_REF)
    return schemas, shared.get("$defs", {})


def _operation(route: Route, schemas: dict[str, Any], shared: dict[str, Any]) -> dict[str, Any]:
    summary, _, description = (inspect.getdoc(route.function) or "").partition("\n\n")
    success: dict[str, Any] = {"204": {"description": "Done"}}
    if route.hints["return"] is not type(None):
        content = {route.content_type: {"schema": schemas.pop("return", {})}}
        success = {str(route.status): {"description": "Success", "content": content}}
    operation = {
        "operationId": route.function.__name__,
        "tags": [route.function.__module__.rpartition(".")[2]],
        "summary": summary,
        "description": f"{description}\n\nFor: {', '.join(sorted(route.callers))}.".strip(),
        "security": [] if "anyone" in route.callers else [{"key": []}],
        "responses": success | {"default": _PROBLEM},
    }
    if body := schemas.pop("body", None):
        operation["requestBody"] = {
            "required": True,
            "content": {"application/json": {"schema": body}},
        }
    query = shared[schemas.pop("query")["$ref"].rpartition("/")[2]] if "query" in schemas else {}
    operation["parameters"] = [
        {"name": name, "in": "path", "required": True, "schema": schema}
        for name, schema in schemas.items()
    ] + [
        {
            "name": name,
            "in": "query",
            "required": name in query.get("required", ()),
            "schema": schema,
        }
        | {"explode": False}
        for name, schema in query.get("properties", {}).items()
    ]
    return operation
