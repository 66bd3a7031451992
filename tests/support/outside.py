"""Stand-ins for a 311 system and a geocoder, on loopback, written from their specifications."""

import json
import threading
from contextlib import contextmanager
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.etree import ElementTree

from roadwatch.times import now_ms, rfc3339

HANG_UP = object()


@contextmanager
def listening(answer):
    """`answer(method, path, fields)` gives (status, body[, headers]), or HANG_UP."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            if form:
                assert self.headers["Content-Type"].startswith("application/x-www-form-urlencoded")
            reply = answer(self.command, unquote(url.path), dict(parse_qsl(form or url.query)))
            if reply is not HANG_UP:
                status, body, *headers = reply
                self.send_response(status)
                for name, value in dict(*headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # a client that has stopped waiting
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
            thread.join()


class GeoReport:
    """Open311 GeoReport v2. `kind` is realtime, batch or blackbox."""

    KEY = "s3cret-key"

    def __init__(self):
        self.kind, self.formats, self.page_size, self.required = "realtime", {"json", "xml"}, 0, []
        self.requests, self.tokens, self.calls = [], {}, []
        self.instead = None  # a reply to give to a POST in place of acting
        self.afterwards = None  # called after acting on a POST, to give the reply

    def add(self, description="", time_ms=None, **fields):
        request = {
            "service_request_id": 600_000 + len(self.requests),
            "status": "open",
            "service_code": "001",
            "description": description,
            "requested_datetime": rfc3339(time_ms or now_ms()),
        }
        self.requests.append(request | fields)
        return self.requests[-1]

    def close(self, index, notes=None):
        self.requests[index].update(
            status="closed", status_notes=notes, updated_datetime=rfc3339(now_ms())
        )

    def __call__(self, method, path, fields):
        self.calls.append((method, path))
        resource, _, suffix = path.removeprefix("/v2/").rpartition(".")
        if suffix not in self.formats:
            return 404, b"<html>Not found</html>"
        if method == "POST" and self.instead:
            return self.instead
        status, entries = self._post(fields) if method == "POST" else self._get(resource, fields)
        if method == "POST" and self.afterwards:
            return self.afterwards()
        if suffix == "json":
            return status, entries
        names = (
            ("services", "service") if resource == "services" else ("service_requests", "request")
        )
        return status, _xml(*(names if status < 400 else ("errors", "error")), entries)

    def _post(self, form):
        if form.pop("api_key", None) != self.KEY:
            return _error(403, "Invalid api_key received")
        for name in ("service_code", "lat", "long", *self.required):
            if name not in form:
                return _error(400, f"{name} was not provided")
        assert len(form["description"]) <= 4000
        request_id = self.add(**form)["service_request_id"]
        if self.kind == "batch":
            return 200, [{"token": f"t/{request_id}"}]
        return 201, [{"service_request_id": request_id if self.kind == "realtime" else None}]

    def _get(self, resource, query):
        group, _, name = resource.partition("/")
        if group == "services":
            return 200, [{"service_code": code, "type": self.kind} for code in ("001", "002")]
        if group == "tokens":
            return 200, [{"token": name, "service_request_id": self.tokens.get(name)}]
        if ids := name or query.get("service_request_id"):
            found = [r for r in self.requests if str(r["service_request_id"]) in ids.split(",")]
        else:
            start, end = (datetime.fromisoformat(query[at]) for at in ("start_date", "end_date"))
            found = [
                request
                for request in reversed(self.requests)
                if request["service_code"] == query["service_code"]
                and start <= datetime.fromisoformat(request["requested_datetime"]) <= end
            ]
        if name and not found:
            return _error(404, "no such request")
        skipped = (int(query.get("page", 1)) - 1) * self.page_size
        return 200, found[skipped : skipped + (self.page_size or 1000)]


def _error(code, description):
    return code, [{"code": code, "description": description}]


def _xml(outer, inner, entries):
    root = ElementTree.Element(outer)
    for entry in entries:
        element = ElementTree.SubElement(root, inner)
        for name, value in entry.items():
            if name.isidentifier():
                ElementTree.SubElement(element, name).text = None if value is None else str(value)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)
