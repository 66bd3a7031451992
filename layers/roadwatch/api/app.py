"""Takes an event to its route: finds it, checks the caller, and shapes the reply."""

import gzip
import re
import threading
import time
from collections.abc import Mapping
from functools import partial
from typing import Any

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver, Response
from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEventV2

from roadwatch.api.problems import problem, problem_for
from roadwatch.api.request import Reply, Request
from roadwatch.api.routing import Route
from roadwatch.errors import Forbidden, Unauthenticated
from roadwatch.service.access import PUBLIC, Caller, authenticate
from roadwatch.telemetry import logger, measure
from roadwatch.town import Town

_ALWAYS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


class Api:
    def __init__(self, town: Town, routes: list[Route], caller: Caller | None = None) -> None:
        """With `caller`, no key is asked for: the command line already holds the database."""
        self._town, self._routes, self._caller = town, routes, caller
        self._thread = threading.local()

    def handle(self, event: Mapping[str, Any], context: Any = None) -> dict[str, Any]:
        # Powertools expects one request at a time, and keeps its event on a class. So each thread
        # has its own resolver, on which an instance attribute hides the shared one.
        if not hasattr(self._thread, "resolver"):
            self._thread.resolver = self._new_resolver()
        resolver: APIGatewayHttpResolver = self._thread.resolver
        event = {**event, "rawPath": event["rawPath"].rstrip("/") or "/"}  # as GIS users paste it
        resolver.current_event = APIGatewayProxyEventV2(dict(event))
        return resolver.resolve(event, context)

    def _new_resolver(self) -> APIGatewayHttpResolver:
        resolver = APIGatewayHttpResolver()
        for route in self._routes:
            rule = route.path.replace("{", "<").replace("}", ">")
            answer = partial(self._answer, resolver, route)
            answer.__name__ = route.function.__name__  # type: ignore[attr-defined]
            resolver.route(rule, route.method)(answer)
        resolver.not_found(lambda _: self._no_route(resolver))
        return resolver

    def _answer(
        self, resolver: APIGatewayHttpResolver, route: Route, **parts: str
    ) -> Response[Any]:
        started = time.perf_counter()
        request = Request(self._town, resolver.current_event.raw_event)
        try:
            request.caller = self._caller or _admit(route, request)
            reply = route.answer(request, parts)
        except Exception as error:
            reply = problem_for(
                error,
                log_outage=self._caller is None,  # a command prints it
                to_operator=request.caller.role == "operator",
            )
        took_ms = round((time.perf_counter() - started) * 1000, 1)
        logger.info(
            "request", route=f"{route.method} {route.path}", status=reply.status, ms=took_ms
        )
        if reply.status >= 500:
            measure("ServerErrors", 1)
        return _response(request, reply)

    def _no_route(self, resolver: APIGatewayHttpResolver) -> Response[Any]:
        event = resolver.current_event
        allowed = ", ".join(
            route.method
            for route in self._routes
            if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", route.path), event.path)
        )
        reply = problem(404, "there is no such route: /v1/openapi.json lists them")
        if allowed and event.http_method not in allowed:
            reply = problem(405, f"this route takes only {allowed}")
            reply.headers["Allow"] = allowed
        return _response(Request(self._town, event.raw_event), reply)


def _admit(route: Route, request: Request) -> Caller:
    if "anyone" in route.callers:
        return PUBLIC
    scheme, _, token = request.header("authorization").strip().partition(" ")
    token = token.strip() if scheme.lower() == "bearer" else ""
    if route.token_in_query:
        token = request.parameters.pop("token", token)
    if not token:
        if "public" in route.callers and request.town.settings.public_sites:
            return PUBLIC
        raise Unauthenticated('Authorization: send a key, as "Authorization: Bearer KEY"')
    caller = authenticate(request.town, token)
    if caller.role not in route.callers:
        needed = "an operator's key" if "operator" in route.callers else "a device's token"
        raise Forbidden(f"Authorization: this route needs {needed}")
    return caller


def _response(request: Request, reply: Reply) -> Response[Any]:
    headers = _ALWAYS | reply.headers
    if not reply.content:
        return Response(reply.status, headers=headers, body="")
    body: bytes | str = reply.content
    if len(body) > 1000 and "gzip" in request.header("accept-encoding") and not _packed(reply):
        # Powertools would use level 9, which takes several times as long for little gain.
        body = gzip.compress(reply.content, compresslevel=3)
        headers |= {"Content-Encoding": "gzip", "Vary": "Accept-Encoding"}
    elif reply.content_type.endswith("json"):
        body = reply.content.decode()  # text is not put in base64, so more of it fits
    return Response(reply.status, reply.content_type, body, headers)


def _packed(reply: Reply) -> bool:
    return reply.content_type.startswith("image/") or "Content-Encoding" in reply.headers
