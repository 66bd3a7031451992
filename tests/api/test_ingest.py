import gzip
import json
from datetime import UTC, datetime, timedelta

import pytest
import urllib3

from roadwatch.api.request import MAX_BODY_BYTES
from roadwatch.batches import MAX_REPORTS
from roadwatch.client import Client
from roadwatch.errors import RateLimited
from roadwatch.service import access

HOLE = {"lat": 52.1, "lon": 4.3, "type": "pothole", "confidence": 0.9}


def stored(operator):
    return operator.call("GET", "/v1/status")["reports"]


def test_a_repeated_batch_adds_nothing_even_without_ids(new_phone, operator):
    phone, batch = new_phone(), [HOLE, HOLE, HOLE | {"id": "a"}]
    assert phone.post_reports(batch) == {"accepted": 3, "duplicates": 0, "rejected": []}
    assert phone.post_reports(batch) == {"accepted": 0, "duplicates": 3, "rejected": []}
    assert stored(operator) == 3


def test_ids_belong_to_their_device_and_keep_their_case(new_phone):
    assert new_phone().post_reports([HOLE | {"id": "a"}, HOLE | {"id": "A"}])["accepted"] == 2
    assert new_phone().post_reports([HOLE | {"id": "a"}])["accepted"] == 1


@pytest.fixture
def post(server, sqlite_town):
    phone = Client(server)
    phone.enrol(access.add_invite(sqlite_town).code)

    def send(body, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        headers["Authorization"] = f"Bearer {phone.key}"
        return urllib3.request(
            "POST", f"{server}/v1/reports", body=body, headers=headers, retries=False
        )

    return send


def test_each_bad_report_is_refused_by_index_and_cause_and_the_rest_are_stored(post):
    bad = [
        ({"lat": float("nan")}, "lat"),
        ({"lon": 181}, "lon"),
        ({"lat": 0, "lon": 0}, "0,0"),
        ({"type": "crater"}, "type"),
        ({"confidence": "0.5"}, "confidence"),
        ({"confidence": True}, "confidence"),
        ({"time": (datetime.now(UTC) + timedelta(hours=25)).isoformat()}, "ahead"),
        ({"time": "2026-01-01T10:00:00"}, "timezone"),
        ({"time": 1767225600}, "RFC 3339"),
    ]
    reports = [HOLE | change for change, _ in bad] + [None, HOLE | {"type": "D40"}]
    receipt = post(json.dumps({"reports": reports})).json()
    assert receipt["accepted"] == 1
    assert [refusal["index"] for refusal in receipt["rejected"]] == list(range(len(bad) + 1))
    for refusal, (_, cause) in zip(receipt["rejected"], bad, strict=False):
        assert cause in refusal["reason"]


def test_a_bad_fix_costs_only_itself(post):
    fix = {"time": "2026-01-01T10:00:00Z", "lat": 52.1, "lon": 4.3}
    receipt = post(json.dumps({"reports": [HOLE], "track": [fix, fix | {"lat": 91}]})).json()
    assert receipt["accepted"] == 1
    assert [refusal["index"] for refusal in receipt["rejected_fixes"]] == [1]


def test_a_gzipped_body_is_read(post):
    body = gzip.compress(json.dumps({"reports": [HOLE]}).encode())
    assert post(body, Content_Encoding="gzip").json()["accepted"] == 1


def test_a_bad_body_gets_a_problem_that_names_the_cause_or_the_limit(post):
    zipped = {"Content_Encoding": "gzip"}
    for body, headers, status, cause in [
        (b'{"reports": [', {}, 400, "not valid JSON"),
        (b"\xff\xfe", {}, 400, "not valid JSON"),
        (b"", {}, 400, "not valid JSON"),
        (b"[]", {}, 400, "JSON object"),
        (b'{"holes": []}', {}, 400, '"reports" or "track"'),
        (b'{"Report": [{}], "track": []}', {}, 400, 'Report: name it "reports"'),
        (b'{"reports": 5}', {}, 400, "reports"),
        (b"[" * 100_000, {}, 400, "limit of 200"),
        (b"{}", zipped, 400, "gzip"),
        (b"{}", {"Content_Encoding": "br"}, 400, "only gzip"),
        (gzip.compress(b" " * 50_000_000, 1), zipped, 413, "limit of 20000000"),
        (b" " * (MAX_BODY_BYTES + 1), {}, 413, f"limit of {MAX_BODY_BYTES}"),
        (json.dumps({"reports": [{}] * (MAX_REPORTS + 1)}), {}, 413, f"limit of {MAX_REPORTS}"),
    ]:
        reply = post(body, **headers)
        assert (reply.status, reply.headers["Content-Type"]) == (status, "application/problem+json")
        assert cause in reply.json()["detail"]


def test_a_device_past_its_rate_waits_and_others_do_not(new_phone, operator, monkeypatch):
    monkeypatch.setattr(access, "DEVICE_COST_PER_HOUR", 3)
    monkeypatch.setattr("roadwatch.store.access.now_ms", lambda: 1_800_000_000_000)
    noisy = new_phone()
    for number in range(3):
        noisy.post_reports([HOLE | {"id": number}])
    with pytest.raises(RateLimited, match="limit of 3") as refusal:
        noisy.post_reports([HOLE])
    assert 0 < refusal.value.retry_after_s <= 3601
    assert new_phone().post_reports([HOLE])["accepted"] == 1
    monkeypatch.setattr("roadwatch.store.access.now_ms", lambda: 1_800_003_600_000)
    assert noisy.post_reports([HOLE])["accepted"] == 1
    assert stored(operator) == 5
