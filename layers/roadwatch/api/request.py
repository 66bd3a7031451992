"""A request as a route sees it, and the replies that a route can give."""

import base64
import gzip
import io
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, urlencode

from pydantic_core import from_json, to_json

from roadwatch.errors import BadInput, TooLarge
from roadwatch.service.access import PUBLIC, Caller
from roadwatch.town import Town

MAX_BODY_BYTES = 4_000_000  # in base64, about what fits in a Lambda event
MAX_UNZIPPED_BYTES = 20_000_000
BODY_TOO_LARGE = f"body: over the limit of {MAX_BODY_BYTES} bytes; gzip it or split it"
GEOJSON = "application/geo+json"


@dataclass
class Request:
    town: Town
    event: Mapping[str, Any]  # API Gateway's payload format 2.0
    caller: Caller = PUBLIC

    def header(self, name: str) -> str:
        """`name` is in lower case, as the gateway gives it."""
        return str((self.event.get("headers") or {}).get(name, ""))

    @cached_property
    def parameters(self) -> dict[str, str]:
        """The query string. The values of a repeated name are joined with commas."""
        found: dict[str, str] = {}
        for name, value in parse_qsl(self.event.get("rawQueryString", "")):
            found[name] = f"{found[name]},{value}" if name in found else value
        return found

    @cached_property
    def base_url(self) -> str:
        """How the caller reached us, for links."""
        if public_url := self.town.settings.public_url:
            return public_url.rstrip("/")
        host = self.header("x-forwarded-host") or self.header("host")
        return f"{self.header('x-forwarded-proto') or 'https'}://{host}"

    def url(self, **changed: object) -> str:
        """This request's own address, with some parameters changed."""
        query = urlencode(self.parameters | changed)
        return f"{self.base_url}{self.event['rawPath']}{'?' if query else ''}{query}"

    def next_url(self, page: Sequence[Any], limit: int, parameter: str) -> str | None:
        """The page that follows the last id of this one. A short page is the last."""
        return self.url(**{parameter: page[-1].id}) if len(page) == limit else None

    def content(self) -> bytes:
        body = self.event.get("body") or ""
        sent = base64.b64decode(body) if self.event.get("isBase64Encoded") else body.encode()
        if len(sent) > MAX_BODY_BYTES:
            raise TooLarge(BODY_TOO_LARGE)
        encoding = self.header("content-encoding").strip().lower()
        if encoding not in ("", "identity", "gzip"):
            raise BadInput("Content-Encoding: only gzip is understood")
        return _unzipped(sent) if encoding == "gzip" else sent

    def json(self) -> Any:
        """NaN is let through, so that it costs only the item that holds it."""
        try:
            return from_json(self.content())
        except ValueError as error:
            if "recursion limit" in str(error):
                raise BadInput("body: nested deeper than the limit of 200 levels") from None
            raise BadInput(f"body: not valid JSON: {error}") from None


def _unzipped(sent: bytes) -> bytes:
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(sent)).read(MAX_UNZIPPED_BYTES + 1)
    except OSError, EOFError, zlib.error:
        raise BadInput("body: Content-Encoding says gzip, but it is not, or is cut off") from None
    if len(content) > MAX_UNZIPPED_BYTES:
        raise TooLarge(f"body: unzips to more than the limit of {MAX_UNZIPPED_BYTES} bytes")
    return content


@dataclass
class Reply:
    """For a route that gives more than JSON with its usual status."""

    content: bytes
    content_type: str = "application/json"
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, value: Any, content_type: str = "application/json", status: int = 200) -> Reply:
        return cls(to_json(value, inf_nan_mode="null"), content_type, status)
