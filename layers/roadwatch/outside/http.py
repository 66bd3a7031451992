"""One HTTP request, never repeated or redirected, that says whether it can have arrived."""

import time
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlencode

import urllib3
from urllib3.exceptions import ConnectTimeoutError, HTTPError

from roadwatch import __version__
from roadwatch.calls import CallFailed

CONNECT_S = 5.0
READ_S = 20.0
MAX_REPLY_BYTES = 20_000_000  # a thousand requests, each with the longest description, take 5 MB

_HEADERS = {"User-Agent": f"roadwatch/{__version__}"}
_POOL = urllib3.PoolManager(retries=False)


class Response(NamedTuple):
    status: int
    content: bytes
    retry_after_s: int


def get(url: str, query: Mapping[str, object]) -> Response:
    return _send("GET", f"{url}?{urlencode(query)}" if query else url, None, {})


def post(url: str, form: Mapping[str, object]) -> Response:
    kind = {"Content-Type": "application/x-www-form-urlencoded; charset=utf-8"}
    return _send("POST", url, urlencode(form), kind)


def _send(method: str, url: str, body: str | None, headers: dict[str, str]) -> Response:
    try:
        reply = _POOL.request(
            method,
            url,
            body=body,
            headers=_HEADERS | headers,
            timeout=urllib3.Timeout(connect=CONNECT_S, read=READ_S),
            preload_content=False,
        )
        content = _read(reply)
    except ConnectTimeoutError:  # its subclasses cover a refusal and an unknown name
        raise CallFailed("outage", "the server cannot be reached") from None
    except HTTPError as error:
        # The error's own text holds the URL, and so a position.
        raise CallFailed("unknown", f"no whole reply came ({type(error).__name__})") from None
    wait_s = reply.headers.get("Retry-After", "")
    return Response(reply.status, content, int(wait_s[:9]) if wait_s.isdecimal() else 0)


def _read(reply: urllib3.BaseHTTPResponse) -> bytes:
    content, deadline = bytearray(), time.monotonic() + READ_S
    while part := reply.read1(65_536):
        content += part
        if len(content) > MAX_REPLY_BYTES or time.monotonic() > deadline:
            reply.close()
            raise CallFailed("unknown", "the reply is too long, or too slow")
    reply.release_conn()
    return bytes(content)
