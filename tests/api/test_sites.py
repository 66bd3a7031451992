import random

import pytest

from roadwatch.errors import BadInput, Conflict, Forbidden, NotFound
from roadwatch.store.tables.sites import sites
from tests.support.sites import SEEN_MS, add_site, site_row


def ids(features):
    return sorted(site["id"] for site in features)


def test_pages_hold_each_site_in_the_box_once_even_across_the_date_line(town, operator):
    rng = random.Random(1)
    places = [(rng.uniform(-1, 1), (rng.uniform(179, 181) + 180) % 360 - 180) for _ in range(300)]
    places += [(0.25, 179.75)] * 20
    with town.database.writing() as db:
        db.execute(sites.insert(), [site_row(lat, lon) for lat, lon in places])
    for west, south, east, north in [
        (179.5, -0.5, -179.5, 0.5),
        (179.1, 0, 179.9, 1),
        (-180, -90, 180, 90),
    ]:
        found = list(operator.sites([west, south, east, north], limit=17))
        inside = [
            lat
            for lat, lon in places
            if south <= lat <= north and (lon - west) % 360 <= ((east - west) % 360 or 360)
        ]
        assert len(set(ids(found))) == len(found) == len(inside)


def test_a_phone_sees_only_confirmed_sites(town, operator, new_phone):
    confirmed, candidate = add_site(town), add_site(town, status="candidate")
    phone = new_phone()
    assert ids(operator.sites()) == [confirmed, candidate]
    assert ids(phone.sites()) == ids(phone.sites(status=["confirmed", "candidate"])) == [confirmed]
    with pytest.raises(Forbidden):
        next(phone.sites(status=["candidate"]))
    with pytest.raises(NotFound):
        phone.call("GET", f"/v1/sites/{candidate}")


def test_filters_narrow_the_list(town, operator):
    old = add_site(town)
    crack = add_site(town, type_1="crack", severity=5, last_seen_ms=SEEN_MS + 10**10)
    assert ids(operator.sites(type="crack")) == ids(operator.sites(min_severity=4)) == [crack]
    assert ids(operator.sites(since="2026-02-01T00:00:00Z")) == [crack]
    assert ids(operator.sites(type="crack,pothole")) == [old, crack]


def test_a_wrong_parameter_is_named(operator):
    for name, value in [
        ("bbox", "1,2,3"),
        ("bbox", "nan,1,2,3"),
        ("limit", 0),
        ("cursor", "x"),
        ("staus", "a"),
    ]:
        with pytest.raises(BadInput, match=f"^{name}"):
            operator.call("GET", "/v1/sites", **{name: value})


def test_a_merged_id_resolves_and_is_not_listed(town, operator):
    kept = add_site(town)
    merged = add_site(town, merged_into=kept)
    assert operator.call("GET", f"/v1/sites/{merged}")["id"] == kept
    assert operator.act(merged, "schedule")["id"] == kept
    assert ids(operator.sites()) == [kept]


def test_each_action_sets_the_state_and_joins_the_history(town, operator):
    site = add_site(town, status="candidate")
    steps = [
        ("confirm", {}, "confirmed", None),
        ("schedule", {"note": "crew 2"}, "confirmed", "scheduled"),
        ("repair", {}, "repaired", "awaiting_verification"),
        ("reopen", {}, "candidate", "scheduled"),
        ("dismiss", {"reason": "will_not_fix", "note": "private road"}, "dismissed", None),
        ("note", {"note": "<b>'); --"}, "dismissed", None),
    ]
    for action, details, status, work in steps:
        operator.act(site, action, **details)
        now = operator.call("GET", f"/v1/sites/{site}")["properties"]
        assert (now["status"], now["work"]) == (status, work)
    history = operator.call("GET", f"/v1/sites/{site}/story")["history"]
    assert {entry["actor"] for entry in history} == {"engineer"}
    notes = [None, "crew 2", None, None, "will not fix: private road", "<b>'); --"]
    assert [entry["note"] for entry in history] == notes


@pytest.mark.parametrize(
    ("actions", "work"),
    [
        ("schedule repair repair reopen", "scheduled"),
        ("schedule repair reopen repair reopen", "scheduled"),
        ("schedule repair confirm reopen reopen", "scheduled"),
        ("schedule unschedule repair reopen", None),
        ("schedule repair confirm repair reopen", None),
    ],
)
def test_undoing_a_repair_restores_only_the_schedule_that_it_ended(town, operator, actions, work):
    site = add_site(town)
    *_, last = (operator.act(site, action) for action in actions.split())
    assert last["properties"]["work"] == work


def test_a_dismissal_needs_its_reason(town, operator):
    with pytest.raises(BadInput, match="reason"):
        operator.act(add_site(town), "dismiss")


def test_a_repair_is_not_dated_before_the_damage_was_found(town, operator):
    site = add_site(town)
    with pytest.raises(Conflict, match=f"site {site} was first seen later, at 2026-01-01"):
        operator.act(site, "repair", time="2025-01-08T12:00:00Z")
    assert ids(operator.sites(status=["confirmed"])) == [site]


def test_an_action_on_many_changes_all_or_none(town, operator):
    both = [add_site(town), add_site(town, status="dismissed")]
    with pytest.raises(Conflict, match=f"site {both[1]} is dismissed"):
        operator.call("POST", "/v1/site-actions", {"sites": both, "action": "schedule"})
    assert not list(operator.sites(work="scheduled"))
