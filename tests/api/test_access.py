import re
from pathlib import Path

import pytest

from roadwatch.api.app import Api
from roadwatch.api.events import http_event
from roadwatch.api.routes import load_routes
from roadwatch.errors import Conflict, RateLimited, Unauthenticated
from roadwatch.local import open_town
from roadwatch.local.direct import DirectClient
from roadwatch.service import access
from roadwatch.settings import Settings
from roadwatch.telemetry import logger
from roadwatch.times import DAY_MS, now_ms

HOLE = {"lat": 52.123456, "lon": 4.3, "type": "pothole", "confidence": 0.9}
DOCS = Path(__file__).parents[2] / "docs/api.md"


def documented_callers():
    """The table of routes in the manual, which states who may call apart from the code."""
    rows = re.findall(r"^\| `([A-Z]+ /v1\S*)` \| ([a-z, ]+) \|", DOCS.read_text(), re.MULTILINE)
    return {route: set(callers.split(", ")) for route, callers in rows}


@pytest.mark.parametrize("public_sites", [False, True])
def test_every_route_lets_in_exactly_the_callers_that_the_manual_names(public_sites):
    town = open_town(Settings.from_environment(public_sites=public_sites))
    invite, old_key = access.add_invite(town).code, access.add_key(town, "old").key
    revoked = access.enrol(town, invite)
    DirectClient(town).call("PATCH", f"/v1/devices/{revoked.device}", {"revoked": True})
    access.revoke_key(town, "old")
    keys = [
        ("public" if public_sites else None, ""),
        ("device", access.enrol(town, invite).token),
        ("operator", access.add_key(town, "engineer").key),
        *((None, key) for key in ("rwk_guess", "rwd_guess", invite, old_key, revoked.token)),
    ]
    routes, allowed = load_routes(), documented_callers()
    assert {f"{route.method} {route.path}" for route in routes} == set(allowed)
    api = Api(town, routes)
    for route in routes:
        callers = allowed[f"{route.method} {route.path}"]
        for role, key in keys:
            headers = {"Authorization": f"Bearer {key}"} if key else {}
            event = http_event(route.method, re.sub(r"\{\w+\}", "9", route.path), headers, b"{}")
            status = api.handle(event)["statusCode"]
            assert status < 500, route.path
            assert (status not in (401, 403)) == bool({role, "anyone"} & callers), (
                route.path,
                role,
            )


def test_an_invite_serves_many_phones_until_it_expires_or_is_revoked(town, operator, monkeypatch):
    invite, other = (operator.call("POST", "/v1/invites", {}) for _ in range(2))
    phones = [DirectClient(town, caller=None) for _ in range(2)]
    assert len({phone.enrol(invite["code"]) for phone in phones}) == 2
    operator.call("DELETE", f"/v1/invites/{invite['id']}")
    with pytest.raises(Unauthenticated, match="revoked"):
        access.enrol(town, invite["code"])
    assert phones[0].post_reports([HOLE])["accepted"] == 1
    monkeypatch.setattr(access, "now_ms", lambda: now_ms() + 7 * DAY_MS + 1)
    with pytest.raises(Unauthenticated, match="expired"):
        access.enrol(town, other["code"])


def test_enrolment_is_limited_for_each_invite(town, monkeypatch):
    monkeypatch.setattr(access, "ENROLMENTS_PER_HOUR", 1)
    monkeypatch.setattr("roadwatch.store.access.now_ms", lambda: 1_800_000_000_000)
    access.enrol(town, code := access.add_invite(town).code)
    with pytest.raises(RateLimited, match="limit of 1 phones"):
        access.enrol(town, code)


def test_a_key_name_is_free_again_once_revoked(operator):
    operator.call("POST", "/v1/keys", {"name": "GIS / Zoë"})
    with pytest.raises(Conflict):
        operator.call("POST", "/v1/keys", {"name": "GIS / Zoë"})
    operator.call("DELETE", "/v1/keys/GIS%20%2F%20Zo%C3%AB")
    assert operator.call("POST", "/v1/keys", {"name": "GIS / Zoë"})["key"]


@pytest.mark.parametrize("measure", ["revoked", "distrusted"])
def test_stopping_a_device_can_be_undone(operator, new_phone, measure):
    phone = new_phone()
    operator.call("PATCH", f"/v1/devices/{phone.name}", {measure: True})
    with pytest.raises(Unauthenticated, match="revoked"):
        phone.post_reports([HOLE])
    operator.call("PATCH", f"/v1/devices/{phone.name}", {measure: False})
    assert phone.post_reports([HOLE])["accepted"] == 1


def test_a_driver_deletes_only_their_own_data(operator, new_phone):
    leaving, staying = new_phone(), new_phone()
    leaving.post_reports([HOLE, HOLE])
    staying.post_reports([HOLE])
    leaving.call("DELETE", "/v1/me/data")
    assert operator.call("GET", "/v1/status")["reports"] == 1


def test_secrets_are_not_stored_and_neither_they_nor_positions_are_logged(
    sqlite_town, caplog, monkeypatch
):
    town, level = sqlite_town, logger.log_level
    logger.setLevel("INFO")
    invite, phone = access.add_invite(town).code, DirectClient(town, caller=None)
    phone.enrol(invite)
    phone.post_reports([HOLE])
    phone.call("GET", "/v1/sites", bbox="4,52.123456,5,53")

    def quote_the_input(_, batches):
        raise ValueError(f"cannot store {batches}")

    monkeypatch.setattr("roadwatch.store.evidence.add_batches", quote_the_input)
    with pytest.raises(Exception, match="server broke"):
        phone.post_reports([HOLE])
    logger.setLevel(level)
    logged = str([vars(record) for record in caplog.records])
    assert "POST /v1/reports" in logged and "quote_the_input" in logged
    assert not any(private in logged for private in (invite, phone.key, "52.123456"))
    key = access.add_key(town, "engineer").key
    stored = b"".join(path.read_bytes() for path in town.settings.data.glob("*.db*"))
    assert phone.call("GET", "/v1/me")["name"].encode() in stored
    assert not any(secret.encode() in stored for secret in (invite, phone.key, key))
