import json
import random
import re
from dataclasses import replace

import pytest
from sqlalchemy import event

from roadwatch.errors import BadInput
from roadwatch.geo import Box
from roadwatch.local.direct import DirectClient
from roadwatch.service import map_roads
from roadwatch.service.map_views import MAX_MARKERS, MAX_SQUARES
from roadwatch.settings import Settings
from roadwatch.store import sites
from roadwatch.store.tables.motion import segments
from roadwatch.store.tables.sites import sites as site_table
from roadwatch.times import DAY_MS, HOUR_MS, now_ms, rfc3339
from roadwatch.web import content_security_policy, page_config
from tests.support.sites import SEEN_MS, add_site, segment_row, site_row


def scatter(town, count, west=4.2):
    rng = random.Random(count)
    rows = [
        site_row(
            52 + rng.random() / 5,
            (west + rng.random() / 3 + 180) % 360 - 180,
            severity=rng.choice([None, 1, 2, 3, 4, 5]),
            status=rng.choice(["confirmed", "candidate", "repaired"]),
            passes=rng.randrange(99),
            probability=rng.random(),
        )
        for _ in range(count)
    ]
    with town.database.writing() as db:
        db.execute(site_table.insert(), rows)
    return rows


def get(client, path, **query):
    return client.call("GET", path, **query)


def ids(reply):
    return [entry["site"]["id"] for entry in reply["sites"]]


def test_a_few_sites_come_one_by_one_without_the_merged_and_withdrawn(town, operator):
    site = add_site(town, work="scheduled")
    add_site(town, merged_into=site)
    add_site(town, withdrawn=True)
    add_site(town, lat=53)
    reply = get(operator, "/v1/map/sites", bbox="4,52,5,52.5")
    assert reply["markers"] == [[site, 4.3, 52.1, "pothole", "confirmed", 3, "scheduled"]]


@pytest.mark.parametrize(
    ("west", "bbox"), [(4.2, "4.25,52,4.6,52.15"), (179.8, "179.85,52,-179.8,52.15")]
)
def test_groups_count_each_site_in_view_once(town, operator, west, bbox):
    inside = [
        row
        for row in scatter(town, 3 * MAX_MARKERS, west)
        if row["lat"] <= 52.15 and row["lon"] % 360 >= west + 0.05
    ]
    reply = get(operator, "/v1/map/sites", bbox=bbox)
    grades = [6 if row["status"] == "repaired" else row["severity"] or 0 for row in inside]
    counted = [sum(counts[grade] for *_, counts in reply["groups"]) for grade in range(7)]
    assert counted == [grades.count(grade) for grade in range(7)]
    assert (reply["count"], reply["markers"]) == (len(inside), [])
    assert 100 < len(reply["groups"]) <= MAX_SQUARES
    assert all(west <= lon % 360 <= west + 0.34 for lon, *_ in reply["groups"])
    assert len(json.dumps(reply)) < 100_000


def test_a_view_reads_the_index_and_no_row(sqlite_town):
    scatter(sqlite_town, 2 * MAX_MARKERS)
    plans = []

    @event.listens_for(sqlite_town.database.engine, "before_cursor_execute")
    def explain(_, cursor, statement, parameters, *__):
        if "sites.quad BETWEEN" in statement:
            plans.append(cursor.execute(f"EXPLAIN QUERY PLAN {statement}", parameters).fetchall())

    filters = {"since": "2020-01-01T00:00Z", "until": "2030-01-01T00:00Z", "type": "pothole"}
    for path in ("/v1/map/sites", "/v1/map/extent", "/v1/work-list"):
        get(DirectClient(sqlite_town), path, bbox="4,52,5,53", **filters)
    assert plans
    assert all("COVERING INDEX ix_sites_map" in str(plan) for plan in plans)


@pytest.mark.parametrize("layer", ["roughness", "pavement"])
def test_many_roads_become_squares_like_most_of_their_road(town, operator, layer, monkeypatch):
    looks = {
        "roughness": [{"grade": "poor"}, {"grade": "good"}],
        "pavement": [{"surface": kind, "condition": None} for kind in ("unpaved", "asphalt")],
    }[layer]
    rows = [
        segment_row(52.1, 4.3, layer, looks[0] | {"width_m": 5}, length_m=100),
        *[segment_row(52.1, 4.3, layer, looks[1], length_m=40)] * 2,
        segment_row(52.1, 4.3, layer, looks[1], passes=0),
        segment_row(53, 4.3, layer, looks[1]),
    ]
    with town.database.writing() as db:
        db.execute(segments.insert(), rows)
    view = {"layer": layer, "bbox": "4,52,4.5,52.3"}
    lines = get(operator, "/v1/map/roads", **view)["lines"]
    assert [look for *_, look in lines] == [looks[0], looks[1], looks[1]]
    assert lines[0][1][0] == pytest.approx(rows[0]["path"][0])

    monkeypatch.setattr(map_roads, "MAX_LINES", 2)
    reply = get(operator, "/v1/map/roads", **view)
    ((square, look),) = reply["squares"]
    assert (reply["lines"], look) == ([], looks[0])
    assert Box(*square).holds(52.1, 4.3) and square[2] - square[0] < 0.03


def test_the_map_opens_on_the_town_despite_a_stray(town, operator):
    assert get(operator, "/v1/map/extent") == {"count": 0, "bbox": None}
    add_site(town, lat=40.0, lon=-80.0)
    add_site(town)
    assert get(operator, "/v1/map/extent") == {"count": 2, "bbox": [-80, 40, 4.3, 52.1]}
    scatter(town, 50)
    west, south, east, north = get(operator, "/v1/map/extent")["bbox"]
    assert 4.2 < west < east < 4.6 and 52 < south < north < 52.2


def test_the_work_list_is_ranked_by_severity_certainty_and_traffic(town, operator):
    quiet = add_site(town, severity=4, probability=1, passes=0)
    busy = add_site(town, severity=4, probability=1, passes=20)
    doubtful = add_site(town, severity=5, probability=0.2, passes=20, status="candidate")
    vouched = add_site(town, severity=5, probability=0.2, passes=60, decision="confirmed")
    unmeasured = add_site(town, severity=None, probability=1)
    bump = add_site(town, type_1="bump")
    add_site(town, status="repaired")
    reply = get(operator, "/v1/work-list")
    assert ids(reply) == [vouched, busy, quiet, unmeasured, doubtful]
    assert [entry["priority"] for entry in reply["sites"]] == [87.5, 60, 40, 30, 15]
    assert ids(get(operator, "/v1/work-list", type="bump")) == [bump]


def test_a_short_list_is_the_top_of_the_long_one(town, operator):
    scatter(town, 400)
    whole = get(operator, "/v1/work-list", bbox="4.2,52,4.6,52.2", limit=500)
    top = get(operator, "/v1/work-list", bbox="4.2,52,4.6,52.2", limit=20)
    assert (ids(top), top["count"]) == (ids(whole)[:20], len(whole["sites"]))


def test_a_repair_held_failed_or_awaits_traffic(town, operator):
    def site(events, days_ago=1, **values):
        site_id = add_site(town, **values)
        with town.database.writing() as db:
            for name, actor in events:
                sites.add_history(db, site_id, now_ms() - days_ago * DAY_MS, name, actor)
        return site_id

    repaired, found_again = ("repaired", "pat"), ("reopened", "fusion")
    patched_twice = site([repaired, found_again, repaired], days_ago=2, status="repaired")
    awaiting = site([repaired], status="repaired", work="awaiting_verification")
    failed = site([repaired, found_again])
    site([repaired, ("reopened", "pat")])
    old = site([repaired], days_ago=40, status="repaired")
    reply = get(operator, "/v1/repairs")
    assert reply["counts"] == {"failed": 2, "awaiting": 1, "held": 1}
    assert ids(reply) == [failed, patched_twice, awaiting, patched_twice]
    assert ids(get(operator, "/v1/repairs", days=90))[-1] == old
    assert ids(get(operator, "/v1/repairs", bbox="0,0,1,1")) == []


def test_a_repair_takes_its_corrected_date_and_fails_when_an_operator_finds_the_hole(
    town, operator
):
    site_id, earlier = add_site(town), rfc3339(now_ms() - 4 * DAY_MS)
    for action, details in (("repair", {}), ("reopen", {}), ("repair", {"time": earlier})):
        operator.act(site_id, action, **details)
    operator.act(site_id, "confirm")
    (repair,) = get(operator, "/v1/repairs")["sites"]
    assert (repair["repaired"], repair["outcome"]) == (earlier, "failed")


@pytest.mark.parametrize(
    ("actions", "outcomes"),
    [
        ("repair repair", ["awaiting"]),
        ("repair dismiss", []),
        ("repair confirm repair", ["failed", "awaiting"]),
        ("repair confirm repair confirm", ["failed", "failed"]),
        ("repair confirm repair reopen", ["failed"]),
        ("repair confirm repair reopen confirm reopen", ["failed"]),
        ("repair confirm dismiss reopen", ["failed"]),
        ("repair confirm reopen", ["awaiting"]),
        ("repair confirm reopen reopen", []),
    ],
)
def test_each_repair_counts_unless_it_is_undone(town, operator, actions, outcomes):
    site_id = add_site(town)
    for action in actions.split():
        site = operator.act(site_id, action, reason="other" if action == "dismiss" else None)
    assert [repair["outcome"] for repair in get(operator, "/v1/repairs")["sites"]] == outcomes
    assert (site["properties"]["status"] == "repaired") == ("awaiting" in outcomes)


def test_a_311_case_is_named_and_not_counted_as_a_phone(town, operator):
    site_id = add_site(town, case_number="SR-101", reports=1, passes=31, hits=1)
    said = get(operator, f"/v1/sites/{site_id}/story")["explanation"]
    assert said == "311 case SR-101: 1 report, 30 passes without finding it"
    assert get(operator, "/v1/work-list")["sites"][0]["evidence"] == said


def test_search_takes_words_in_any_case_and_no_wildcard(town, operator):
    street = add_site(town, address="12 Üllői út, Budapest")
    lane = add_site(town, address="Mill Lane")

    def found(text):
        return [site["id"] for site in get(operator, "/v1/map/search", text=text)["sites"]]

    assert found("budapest üllői") == [street]
    assert found("MILL") == found(f"Site {lane}") == [lane]
    assert found("%") == found("M_ll") == []


def test_only_an_operator_finds_a_site_by_its_311_case(town, operator, new_phone):
    lettered = add_site(town, case_number="SR-101")
    numbered = add_site(town, case_number="101004113473")

    def found(text, client=operator):
        return [site["id"] for site in get(client, "/v1/map/search", text=text)["sites"]]

    assert found("sr-101") == found("311 case SR-101") == [lettered]
    assert found("101004113473") == found("Case 101004113473") == [numbered]
    assert found("SR-1") == found("SR-101", new_phone()) == []


def test_the_public_learns_nothing_of_a_candidate(town):
    confirmed = add_site(town, address="Mill Lane")
    hidden = add_site(town, lat=52.2, status="candidate", address="Mill Lane")
    opened = replace(town, settings=town.settings.model_copy(update={"public_sites": True}))
    public = DirectClient(opened, caller=None)
    assert get(public, "/v1/map/sites")["count"] == 1
    assert get(public, "/v1/map/extent")["bbox"] == [4.3, 52.1, 4.3, 52.1]
    assert ids(get(public, "/v1/work-list", status="confirmed,candidate")) == [confirmed]
    assert len(get(public, "/v1/map/search", text="mill")["sites"]) == 1
    assert get(public, "/v1/map/search", text=str(hidden))["sites"] == []


def test_only_an_operator_learns_the_time_of_day_at_which_a_site_was_seen(
    town, operator, new_phone
):
    times = {"first_seen_ms": SEEN_MS + 8 * HOUR_MS, "last_seen_ms": SEEN_MS + 9 * HOUR_MS}
    site = add_site(town, **times)
    opened = replace(town, settings=town.settings.model_copy(update={"public_sites": True}))
    others = new_phone(), DirectClient(opened, caller=None)
    items = "/v1/ogc/collections/sites/items"

    def hours(client, path, **query):
        return re.findall(r"_seen': '2026-01-01T(\d\d):00:00Z", str(get(client, path, **query)))

    for path in ("/v1/sites", f"/v1/sites/{site}", items, f"{items}/{site}", "/v1/work-list"):
        assert hours(operator, path) == ["08", "09"]
        assert [hours(other, path) for other in others] == [["00", "00"]] * 2
    assert hours(others[0], "/v1/map/search", text=str(site)) == ["00", "00"]

    def finds(client, **query):
        counted = ("/v1/map/sites", "/v1/map/extent", "/v1/work-list")
        counts = {get(client, path, **query)["count"] for path in counted}
        return counts | {
            get(client, path, **query)["numberReturned"] for path in ("/v1/sites", items)
        }

    for query in ({"since": "2026-01-01T23:59:59Z"}, {"until": "2026-01-01T00:00:00Z"}):
        assert [finds(client, **query) for client in (operator, *others)] == [{0}, {1}, {1}]
    for query in ({"since": "2026-01-02T00:00:00Z"}, {"until": "2025-12-31T23:59:59Z"}):
        assert finds(others[0], **query) == {0}
    assert hours(others[0], items, datetime="2026-01-01T03:00:00Z") == ["00", "00"]


def test_only_the_basemap_comes_from_another_host(monkeypatch):
    assert "https://tiles.openfreemap.org;" in content_security_policy(Settings())
    assert "http" not in content_security_policy(Settings(basemap="none"))
    assert page_config(Settings(basemap="none"))["basemap"] is None
    monkeypatch.setenv("ROADWATCH_BASEMAP", "positron")
    with pytest.raises(BadInput, match="ROADWATCH_BASEMAP"):
        Settings.from_environment()
