"""Turns a plain HTTP request into the event that API Gateway would send, and its result back."""

import base64
from collections.abc import Mapping
from typing import Any


def http_event(method: str, target: str, headers: Mapping[str, str], body: bytes) -> dict[str, Any]:
    """`target` is the path and query as they came on the wire."""
    path, _, query = target.partition("?")
    return {
        "version": "2.0",
        "routeKey": "$default",
        "rawPath": path,
        "rawQueryString": query,
        "headers": {name.lower(): value for name, value in headers.items()},
        "requestContext": {"stage": "$default", "http": {"method": method, "path": path}},
        "body": base64.b64encode(body).decode(),
        "isBase64Encoded": True,
    }


def result_content(result: Mapping[str, Any]) -> bytes:
    body: str = result["body"] or ""
    return base64.b64decode(body) if result["isBase64Encoded"] else body.encode()
