"""A client of Open311 GeoReport v2, for one round of calls."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from urllib.parse import parse_qsl, quote

from roadwatch.calls import Answer, Call, CallFailed
from roadwatch.errors import BadInput
from roadwatch.formats.case_status import state_of
from roadwatch.formats.dates import parse_time
from roadwatch.formats.delimited import parse_number
from roadwatch.formats.open311 import Entry, read_entries
from roadwatch.geo import distance_m
from roadwatch.outside import http
from roadwatch.settings import Settings
from roadwatch.times import DAY_MS, MINUTE_MS, rfc3339, to_ms

LIST_CAP = 1000  # the specification's limit on one reply
SEARCH_S = 60
SAME_HOLE_M = 25
NEAR_MS = 15 * MINUTE_MS
LONGEST_SPAN_MS = 90 * DAY_MS  # that the specification lets one search cover

_NOT_OF_AN_ERROR = {"service_code", "service_request_id", "token"}


class Open311:
    def __init__(self, settings: Settings, calls: Sequence[Call]) -> None:
        """Asks for the list of services, so that an outage shows before anything is filed."""
        self._settings, self._suffix = settings, "json"
        self._url = (settings.open311_url or "").rstrip("/")
        self._shared = {"jurisdiction_id": settings.open311_jurisdiction}
        self._followed = [call.request_id for call in calls if call.step == "follow"]
        self._known: dict[str, Entry] = {}
        self._open: dict[str, list[Entry]] = {}  # by service code
        try:
            services = self._services()
        except CallFailed as failure:
            cause = f"the list of services: {failure.cause}"
            raise CallFailed("outage", cause, failure.retry_after_s) from None
        self._types = {service.get("service_code"): service.get("type") for service in services}

    def __call__(self, call: Call) -> Answer:
        if call.step == "file":
            return self._file(call)
        if call.step == "resolve":
            return _first(self._get(f"tokens/{quote(call.token, safe='')}"))
        return self._search(call) if call.step == "search" else self._follow(call.request_id)

    def _services(self) -> list[Entry]:
        with suppress(CallFailed):
            return self._get("services")
        self._suffix = "xml"  # the one format that every server must have
        return self._get("services")

    def _file(self, call: Call) -> Answer:
        if call.service_code not in self._types:
            cause = f"the server lists no service {call.service_code!r}"
            raise CallFailed("outage", f"ROADWATCH_OPEN311_SERVICE_CODE: {cause}")
        if self._types[call.service_code] != "blackbox" and (earlier := self._filed_already(call)):
            return earlier
        form = self._shared | {
            "api_key": self._settings.open311_key,
            "service_code": call.service_code,
            "lat": f"{call.lat:.7f}",
            "long": f"{call.lon:.7f}",
            "description": call.description,
        }
        for code, value in parse_qsl(self._settings.open311_attributes or ""):
            form[f"attribute[{code}]"] = value
        reply = http.post(f"{self._url}/requests.{self._suffix}", _given(form))
        try:
            return _first(self._entries(reply, keyed=True))
        except CallFailed as failure:
            # The standard answers 400 for any failure, even one after the request was made.
            if failure.status == "refused":
                with suppress(CallFailed):
                    if made := self._find(call, NEAR_MS, deadline=0):  # on the first page
                        return made
            raise

    def _filed_already(self, call: Call) -> Answer | None:
        """An open request for this site, which a town restored from a backup has forgotten."""
        if (code := call.service_code) not in self._open:
            self._open[code] = []
            span = _dates(call.sent_ms - LONGEST_SPAN_MS + DAY_MS, call.sent_ms + DAY_MS)
            with suppress(CallFailed):
                self._open[code] = self._get("requests", service_code=code, status="open", **span)
        of_site = call.reference.rpartition("-")[0] + "-"
        listed = (_first([e]) for e in self._open[code] if of_site in e.get("description", ""))
        for answer in listed:
            # Another town on this server, or this one since its backup, may have used the number.
            here = (
                answer.position and distance_m(call.lat, call.lon, *answer.position) < SAME_HOLE_M
            )
            if here and answer.request_id and not answer.closed:
                return answer
        return None

    def _follow(self, request_id: str) -> Answer:
        if len(self._followed) > 1:
            together, self._followed = ",".join(self._followed), []
            # A server may cap the list or ignore the filter. What it leaves out is asked for alone.
            with suppress(CallFailed):
                listed = self._get("requests", service_request_id=together)
                self._known = {entry.get("service_request_id", ""): entry for entry in listed}
        if request_id in self._known:
            return _first([self._known[request_id]])
        if not (entries := self._get(f"requests/{quote(request_id, safe='')}")):
            raise CallFailed("refused", "the server does not know this request")
        return _first(entries)

    def _search(self, call: Call) -> Answer:
        deadline = time.monotonic() + SEARCH_S
        # The wider span is for servers that take local time for UTC.
        return self._find(call, NEAR_MS, deadline) or self._find(call, DAY_MS, deadline) or Answer()

    def _find(self, call: Call, reach_ms: int, deadline: float) -> Answer | None:
        span = (call.sent_ms - reach_ms, call.sent_ms + reach_ms)
        for entry in self._requests(call.service_code, *span, deadline):
            if call.reference in entry.get("description", ""):
                return _first([entry])
        return None

    def _requests(self, code: str, start_ms: int, end_ms: int, deadline: float) -> Iterator[Entry]:
        """By `page`, a common extension, or where a reply is cut at the cap, by halves."""
        query = {"service_code": code} | _dates(start_ms, end_ms)
        seen: set[str] = set()
        entries, page = self._get("requests", **query), 1
        while fresh := {str(entry) for entry in entries} - seen:
            yield from entries
            seen |= fresh
            entries, page = [], page + 1
            if time.monotonic() < deadline:
                with suppress(CallFailed):
                    entries = self._get("requests", **query, page=str(page))
        if len(seen) == LIST_CAP and end_ms - start_ms > 2000:
            middle_ms = (start_ms + end_ms) // 2
            for half in ((start_ms, middle_ms), (middle_ms, end_ms)):
                if time.monotonic() < deadline:
                    yield from self._requests(code, *half, deadline)

    def _get(self, path: str, **query: str) -> list[Entry]:
        url = f"{self._url}/{path}.{self._suffix}"
        return self._entries(http.get(url, _given(self._shared | query)))

    def _entries(self, reply: http.Response, *, keyed: bool = False) -> list[Entry]:
        entries = None
        with suppress(BadInput):
            entries = read_entries(reply.content)
        # Some servers send an error with status 200.
        first = entries[0] if entries else {}
        error = first if "code" in first and not first.keys() & _NOT_OF_AN_ERROR else None
        if reply.status < 300 and entries is not None and error is None:
            return entries
        cause = f"the server answered {reply.status}"
        if error:
            words, key = error.get("description", error["code"]), self._settings.open311_key
            cause += f": {words.replace(key, '(the key)') if key else words}"
        elif reply.status < 300:
            cause += ", but not in Open311"
        # A bad key stops every filing. Where no key was sent, it is one request that is private.
        if reply.status == 429 or (keyed and reply.status in (401, 403)):
            raise CallFailed("outage", cause, reply.retry_after_s)
        stated = error["code"] if error and reply.status < 300 else str(reply.status)
        if stated.startswith("4"):
            raise CallFailed("refused", cause)
        # A gateway's 5xx may come after the system behind it has acted.
        raise CallFailed("unknown", cause, reply.retry_after_s)


def _dates(start_ms: int, end_ms: int) -> dict[str, str]:
    return {"start_date": rfc3339(start_ms), "end_date": rfc3339(end_ms)}


def _given(fields: Mapping[str, str | None]) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value}


def _first(entries: list[Entry]) -> Answer:
    entry, updated_ms, lat, lon = entries[0] if entries else {}, None, None, None
    with suppress(BadInput):
        lat, lon = (parse_number(entry.get(name, "")) for name in ("lat", "long"))
    with suppress(BadInput, OverflowError, ValueError):
        updated_ms = to_ms(parse_time(entry.get("updated_datetime", "")))
    status, notes = entry.get("status", ""), entry.get("status_notes", "")
    state = state_of(status)  # the standard has only open and closed, but servers say more
    if state == "void":
        notes = f"{status} {notes}".strip()
    return Answer(
        request_id=entry.get("service_request_id", "")[:128] or None,
        token=entry.get("token", "")[:255] or None,
        closed=state in ("closed", "void"),
        position=(lat, lon) if lat and lon else None,  # some servers write 0 for none
        updated_ms=updated_ms,
        notes=notes[:1000] or None,
    )
