"""A client for the HTTP API, with retries and paging."""

import gzip
import secrets
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, cast
from urllib.parse import urlencode, urljoin, urlsplit

import urllib3
from pydantic_core import from_json, to_json

from roadwatch import errors
from roadwatch.files import content_id
from roadwatch.reports import Fix, Report, Sensor
from roadwatch.sites import SiteFeature, Status

_ERRORS = {status: kind for kind, status in errors.STATUS.items()}
_LONGEST_WAIT_S = 60


@dataclass(frozen=True)
class Answer:
    status: int
    headers: Mapping[str, str]
    content: bytes


class Client:
    """Raises the errors of `roadwatch.errors`, with the server's own words."""

    def __init__(self, url: str, key: str | None = None, retries: int = 4) -> None:
        if urlsplit(url).scheme not in ("http", "https"):
            raise errors.BadInput(f"the URL must start with https:// or http://, unlike {url!r}")
        if key and not (key.isascii() and key.strip().isprintable()):
            raise errors.BadInput("the key holds characters that no key has")
        self.url, self.key, self._retries = url.rstrip("/"), key and key.strip(), retries
        self._http = urllib3.PoolManager(
            timeout=urllib3.Timeout(connect=10, read=60), retries=False
        )

    def enrol(self, invite: str, label: str | None = None) -> str:
        """Join as a device, and return its name. `key` is then its token: keep it."""
        joined = self.call("POST", "/v1/devices", {"invite": invite, "label": label})
        self.key = joined["token"]
        return str(joined["device"])

    def post_reports(
        self,
        reports: Sequence[Report | Mapping[str, Any]],
        track: Sequence[Fix | Mapping[str, Any]] = (),
        sensors: Sequence[Sensor] | None = None,
        trip: str | None = None,
        warned: Sequence[int] = (),
    ) -> dict[str, Any]:
        batch = {"reports": reports, "track": track, "sensors": sensors, "trip": trip}
        return dict(self.call("POST", "/v1/reports", batch | {"warned": warned}, repeatable=True))

    def sites(
        self, bbox: Sequence[float] | None = None, status: Sequence[Status] = (), **filters: object
    ) -> Iterator[SiteFeature]:
        """Every matching site, a page at a time. `bbox` is west, south, east, north."""
        return self.items("/v1/sites", "features", bbox=bbox, status=status or None, **filters)

    def act(self, site_id: int, action: str, **details: object) -> SiteFeature:
        """Confirm, dismiss, schedule, repair or reopen a site, or add a note to it."""
        path = f"/v1/sites/{site_id}/actions"
        return cast(SiteFeature, self.call("POST", path, {"action": action, **details}))

    def start_job(
        self,
        kind: str,
        file: Path | str | None = None,
        options: Mapping[str, Any] | None = None,
        **more: Any,
    ) -> dict[str, Any]:
        """Start a job, uploading its file unless the server has it. `more`: id, device, name."""
        request: dict[str, Any] = {
            "kind": kind,
            "options": options or {},
            "id": secrets.token_hex(16),
        }
        if path := Path(file) if file else None:
            request["size"] = path.stat().st_size
            request["id"] = more.get("id") or content_id(path, options)
            # A file's name need not be UTF-8.
            more["name"] = more.get("name", path.name).encode(errors="replace").decode()
        for attempt in range(self._retries + 1):
            # Asked for anew with each try, since a link does not outlive a restart of the server.
            job: dict[str, Any] = self.call("POST", "/v1/jobs", request | more, repeatable=True)
            try:
                if path and job["upload"]:
                    self._upload(job, path)
                break
            except errors.TryLater as refusal:
                self._wait_out(refusal, attempt)
        return job

    def withdraw(
        self, kind: str, id: str, device: str | None = None, from_frame: int | None = None
    ) -> int:
        """Take back an upload and what was found in it. Gives how many uploads went."""
        asked = {"kind": kind, "id": id, "device": device, "from_frame": from_frame}
        return int(self.wait(self.start_job("withdrawal", options=asked))["result"]["withdrawn"])

    def wait(self, job: Mapping[str, Any]) -> dict[str, Any]:
        """The job once it is done. If it failed, its reason is raised."""
        pause_s = 0.05
        while (now := self._read_job(job["id"]))["status"] in ("waiting", "running"):
            time.sleep(pause_s := min(pause_s * 1.5, 3))
        if now["status"] == "failed":
            raise errors.BadInput(now["error"])
        return dict(now)

    def download(self, job: Mapping[str, Any], target: BinaryIO) -> None:
        """Write out what a finished job made."""
        reply = self._open("GET", urljoin(self.url, job["download"]), preload_content=False)
        if reply.status != 200:
            _check(Answer(reply.status, reply.headers, reply.data))
        try:
            shutil.copyfileobj(reply, target)
        except urllib3.exceptions.HTTPError:
            raise errors.Unavailable("the download was cut off") from None

    def items(self, path: str, member: str, **query: Any) -> Iterator[Any]:
        """The list named `member` of each page."""
        page = self.call("GET", path, **query)
        yield from page[member]
        while link := _next_link(page):
            # Only the query is taken from a link, so that the key goes to no other host.
            page = self.call("GET", f"{path}?{urlsplit(link).query}")
            yield from page[member]

    def call(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        repeatable: bool = False,
        **query: object,
    ) -> Any:
        """Any route: its JSON, or its bytes if it gives something else.

        A 429 or 503 changed nothing, so it is always retried. After a broken connection the
        outcome is unknown, so only a GET or a `repeatable` request is sent again.
        """
        if given := {name: _as_text(value) for name, value in query.items() if value is not None}:
            path = f"{path}?{urlencode(given)}"
        content = b"" if body is None else to_json(body, fallback=_from_numpy)
        for attempt in range(self._retries + 1):
            answer = None
            try:
                answer = self._send(method, path, content)
                _check(answer)
                break
            except errors.TryLater as refusal:
                safe = repeatable or method == "GET" or (answer and answer.status in (429, 503))
                if not safe:
                    raise
                self._wait_out(refusal, attempt)
        assert answer is not None
        if "json" in answer.headers.get("Content-Type", ""):
            return from_json(answer.content)
        is_file = "Content-Disposition" in answer.headers
        if "html" in answer.headers.get("Content-Type", "") and not is_file:
            raise errors.BadInput(f"{self.url} gave a web page: it is not a roadwatch API")
        return answer.content or None

    def _wait_out(self, refusal: errors.TryLater, attempt: int) -> None:
        if attempt == self._retries or refusal.retry_after_s > _LONGEST_WAIT_S:
            raise refusal
        time.sleep(max(refusal.retry_after_s, 0.25 * 2**attempt))

    def _read_job(self, job_id: str) -> dict[str, Any]:
        return dict(self.call("GET", f"/v1/jobs/{job_id}"))

    def _send(self, method: str, target: str, content: bytes) -> Answer:
        headers = {"Accept-Encoding": "gzip", "Content-Type": "application/json"}
        if self.key:
            headers["Authorization"] = f"Bearer {self.key}"
        if len(content) > 1000:
            content, headers["Content-Encoding"] = gzip.compress(content, 3), "gzip"
        reply = self._open(method, self.url + target, body=content or None, headers=headers)
        return Answer(reply.status, reply.headers, reply.data)

    def _upload(self, job: Mapping[str, Any], path: Path) -> None:
        # The form is made round a marker, so that a large file need not be held in memory.
        marker = secrets.token_hex(16).encode()
        fields = [*job["upload"]["fields"].items(), ("file", ("file", marker))]
        form, content_type = urllib3.encode_multipart_formdata(fields)
        before, after = form.split(marker)
        length = len(before) + path.stat().st_size + len(after)
        headers = {"Content-Type": content_type, "Content-Length": str(length)}
        with path.open("rb") as file:
            body = chain([before], iter(lambda: file.read(1 << 20), b""), [after])
            reply = self._open(
                "POST", urljoin(self.url, job["upload"]["url"]), body=body, headers=headers
            )
        _check(Answer(reply.status, reply.headers, reply.data))

    def _open(self, method: str, url: str, **options: Any) -> urllib3.BaseHTTPResponse:
        try:
            return self._http.request(method, url, **options)
        except urllib3.exceptions.HTTPError as error:
            cause = error.__cause__ or error
            raise errors.Unavailable(f"cannot reach {urlsplit(url).netloc}: {cause}", 0) from None


def _check(answer: Answer) -> None:
    if answer.status < 300:
        return
    detail = f"the server answered {answer.status}"
    if "problem+json" in answer.headers.get("Content-Type", ""):
        detail = from_json(answer.content)["detail"]
    kind = errors.Unavailable if answer.status in (502, 504) else _ERRORS.get(answer.status)
    if kind and issubclass(kind, errors.TryLater):
        wait_s = answer.headers.get("Retry-After", "")
        raise kind(detail, int(wait_s) if wait_s.isdecimal() else 1)
    raise (kind or errors.RoadwatchError)(detail)


def _from_numpy(value: Any) -> Any:
    return value.tolist()


def _next_link(page: Mapping[str, Any]) -> str | None:
    links = (link["href"] for link in page.get("links", ()) if link["rel"] == "next")
    return page.get("next") or next(links, None)


def _as_text(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
