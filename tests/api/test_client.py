import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from roadwatch.client import Client
from roadwatch.errors import RateLimited, Unavailable


@pytest.fixture
def scripted(monkeypatch):
    """A server that gives the listed replies in turn. None hangs up."""
    replies, asked, slept = [], [], []
    monkeypatch.setattr("roadwatch.client.time", type("Clock", (), {"sleep": slept.append}))

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if reply := replies.pop(0):
                status, headers, body = reply
                self.send_response(status)
                for name, value in {"Content-Type": "application/json", **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield Client(f"http://127.0.0.1:{server.server_port}", "key"), replies, asked, slept
        server.shutdown()


def test_a_batch_is_sent_until_it_is_taken_and_retry_after_is_obeyed(scripted):
    client, replies, _, slept = scripted
    replies += [(503, {"Retry-After": "7"}, {}), None, (200, {}, {"accepted": 1})]
    assert client.post_reports([]) == {"accepted": 1}
    assert slept[0] == 7


def test_an_action_whose_outcome_is_unknown_is_not_sent_twice(scripted):
    client, replies, asked, _ = scripted
    replies += [None, (200, {}, {})]
    with pytest.raises(Unavailable, match="cannot reach"):
        client.act(1, "note", note="once")
    assert len(asked) == 1


def test_a_long_wait_is_left_to_the_caller(scripted):
    client, replies, _, _ = scripted
    replies.append((429, {"Retry-After": "1800"}, {}))
    with pytest.raises(RateLimited) as refusal:
        client.post_reports([])
    assert refusal.value.retry_after_s == 1800


def test_pages_are_asked_of_the_same_server_wherever_a_link_points(scripted):
    client, replies, asked, _ = scripted
    link = {"rel": "next", "href": "/elsewhere?cursor=5"}
    replies += [(200, {}, {"features": [1], "links": [link]}), (200, {}, {"features": [2]})]
    assert list(client.sites()) == [1, 2]
    assert asked == ["/v1/sites", "/v1/sites?cursor=5"]


def test_numpys_numbers_are_sent_as_plain_ones(new_phone):
    hole = {"lat": np.float64(52), "lon": 4, "type": "pothole", "confidence": np.float32(0.5)}
    assert new_phone().post_reports([hole], warned=np.array([1]))["accepted"] == 1


def test_a_work_order_is_not_taken_for_a_strangers_web_page(operator):
    assert b"<html" in operator.call("GET", "/v1/export", format="work-order")


def test_a_monitor_may_ask_for_health_with_head(server):
    assert Client(server).call("HEAD", "/v1/health") is None
