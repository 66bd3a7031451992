import csv
import random
import re
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from playwright.sync_api import expect

from roadwatch.local.direct import DirectClient
from roadwatch.segments import Stretch
from roadwatch.service import access, map_roads
from roadwatch.service.fuse import refresh_all
from roadwatch.service.segments import add_stretches
from roadwatch.store import sites
from roadwatch.store.tables.sites import sites as site_table
from tests.support.axe import serious_findings
from tests.support.map_page import answer, colour_at, drawn, listed, middle, panel
from tests.support.pictures import encoded, road_picture
from tests.support.sites import add_site, site_row
from tests.support.waiting import eventually

pytestmark = pytest.mark.xdist_group("browser")

HERE = "at=17,52.1,4.3"
DARK_RED, DARK_GREEN, GROUND, LAND = "#a3121b", "#17703c", "#eef1f4", "#123456"
BASEMAP = "http://127.0.0.1:1/style.json"  # never called: each test answers for it
MARKUP = '<img src=x onerror="alert(1)"><b>Mill Lane</b>'


def new_phone(town):
    phone = DirectClient(town, caller=None)
    phone.enrol(access.add_invite(town).code)
    return phone


def test_a_click_on_a_star_over_the_basemap_shows_the_top_three_types(sqlite_town, open_map):
    kinds = [("pothole", 0.9)] * 24 + [("alligator_crack", 0.6)] * 6 + [("bump", 0.5)] * 3
    for kind, confidence in kinds:
        report = {"lat": 52.1, "lon": 4.3, "type": kind, "confidence": confidence}
        new_phone(sqlite_town).post_reports([report])
    refresh_all(sqlite_town)
    page = open_map(HERE, scale=1, basemap=BASEMAP, before=serve_basemap)
    drawn(page)
    assert "key=" not in page.url
    eventually(lambda: colour_at(page, 60) == LAND)
    assert colour_at(page, 0, -11) != LAND
    page.mouse.click(*middle(page))
    expect(panel(page).locator(".types li")).to_have_text(
        [
            "Pothole24 reports, 90% confidence",
            "Alligator crack6 reports, 60% confidence",
            "Bump3 reports, 50% confidence",
        ]
    )
    assert "site=" in page.url
    page.go_back()
    expect(panel(page)).to_be_hidden()


def test_shape_tells_the_type_and_sites_outlive_the_basemap(sqlite_town, open_map):
    add_site(sqlite_town, severity=5)
    add_site(sqlite_town, severity=1, type_1="alligator_crack", lon=4.3 + 100 * 360 / 512 / 2**17)
    page = open_map(HERE, scale=1, basemap=BASEMAP, before=refuse_basemap)
    expect(page.get_by_text("The basemap cannot be loaded")).to_be_visible()
    drawn(page)
    # A star has a tip above its middle and no corner. A square, 100 pixels on, is the opposite.
    assert colour_at(page, 0, -11) == DARK_RED != colour_at(page, -8, -8)
    assert colour_at(page, 92, -8) == DARK_GREEN != colour_at(page, 100, -13)


def refuse_basemap(page):
    page.route("**/style.json", lambda route: route.abort())


def serve_basemap(page):
    land = {"id": "land", "type": "background", "paint": {"background-color": LAND}}
    style = {"version": 8, "sources": {}, "layers": [land]}
    headers = {"Access-Control-Allow-Origin": "*"}
    page.route("**/style.json", lambda route: route.fulfill(json=style, headers=headers))


def test_an_engineer_filters_schedules_downloads_and_repairs(sqlite_town, open_map):
    slight, severe, serious = (
        add_site(sqlite_town, severity=severity, lon=4.3 + severity / 1000, decision="confirmed")
        for severity in (1, 5, 4)
    )
    page = open_map()
    eventually(lambda: listed(page) == [severe, serious, slight])

    page.get_by_role("button", name="Filters").click()
    page.get_by_role("combobox", name="Severity").select_option("4")
    eventually(lambda: listed(page) == [severe, serious])
    assert "severity=4" in page.url
    page.get_by_label("Select all listed").check()
    assert serious_findings(page) == []
    page.get_by_role("button", name="Schedule").click()
    answer(page, "Schedule", Note="Crew 2")
    expect(page.locator("[data-site] .tag")).to_have_text(["Scheduled"] * 2)

    page.get_by_role("button", name="Download").click()
    with page.expect_download() as saved:
        answer(page, "Download")
    rows = csv.DictReader(saved.value.path().read_text("utf-8-sig").splitlines())
    assert {int(row["id"]): row["work"] for row in rows} == dict.fromkeys(
        (severe, serious), "scheduled"
    )

    page.locator(f"[data-site='{severe}'] a").click()
    panel(page).get_by_role("button", name="Mark repaired").click()
    answer(page, "Mark repaired")
    eventually(lambda: listed(page) == [serious])
    page.get_by_role("link", name="Did repairs hold?").click()
    eventually(lambda: listed(page) == [severe])
    expect(page.locator(".outcomes li")).to_have_text(["0Held", "1Unverified", "0Failed"])
    page.get_by_role("button", name="Download").click()
    with page.expect_download() as saved:
        answer(page, "Download")
    (row,) = csv.DictReader(saved.value.path().read_text("utf-8-sig").splitlines())
    assert (row["site"], row["outcome"]) == (str(severe), "awaiting")


def test_a_repair_is_called_failed_in_those_words_and_that_can_be_undone(sqlite_town, open_map):
    site = add_site(sqlite_town)
    DirectClient(sqlite_town).act(site, "repair")
    page = open_map(f"{HERE}&list=repairs&site={site}")
    actions, outcomes = panel(page).locator("footer button"), page.locator(".outcomes li")
    expect(actions).to_have_text(["Repair failed", "Undo decision", "Add note"])
    actions.first.click()
    expect(page.get_by_role("dialog")).to_contain_text("goes back on the work list")
    answer(page, "Repair failed")
    expect(outcomes).to_have_text(["0Held", "0Unverified", "1Failed"])
    expect(panel(page)).to_contain_text(re.compile(r"The repair of \d+ \w+ \d+ failed"))

    panel(page).get_by_role("button", name="Undo decision").click()
    answer(page, "Undo decision")
    expect(outcomes).to_have_text(["0Held", "1Unverified", "0Failed"])


def test_ticks_outlast_the_camera_but_not_their_site_or_the_filter(sqlite_town, open_map):
    add = partial(add_site, sqlite_town, decision="confirmed")
    near, gone, far = (add(lon=lon) for lon in (4.3, 4.3005, 4.4))
    office, page = DirectClient(sqlite_town), open_map(HERE)
    bulk, tick_all = page.get_by_label("Selected sites"), page.get_by_label("Select all listed")

    def move_to(lon, *expected):
        page.evaluate(f"location.hash = 'at=17,52.1,{lon}'")
        eventually(lambda: listed(page) == list(expected))

    eventually(lambda: listed(page) == [near, gone])
    tick_all.check()
    move_to(4.4, far)
    expect(bulk).to_contain_text("2 sites selected, 2 out of view")
    tick_all.check()
    assert serious_findings(page) == []
    office.act(gone, "dismiss", reason="duplicate")
    move_to(4.3, near)
    expect(bulk).to_contain_text("2 sites selected, 1 out of view")
    bulk.get_by_role("button", name="Schedule").click()
    answer(page, "Schedule")
    expect(bulk).to_be_hidden()
    assert {site["id"] for site in office.sites(work="scheduled")} == {near, far}

    tick_all.check()
    bulk.get_by_role("button", name="Clear").click()
    expect(bulk).to_be_hidden()
    tick_all.check()
    page.get_by_role("button", name="Filters").click()
    page.get_by_role("combobox", name="Severity").select_option("2")
    expect(bulk).to_be_hidden()


def test_a_keyboard_schedules_a_site_and_prints_the_scheduled_ones(sqlite_town, open_map):
    add = partial(add_site, sqlite_town, decision="confirmed")
    bump = add(type_1="bump", work="scheduled", severity=1, lon=4.299)
    first, *_ = (add(lon=4.3 + step / 1000) for step in range(9))
    page = open_map()
    tick = page.get_by_label(f"Select site {first}", exact=True)
    tick.press("Space")
    for _ in range(9):
        page.keyboard.press("Shift+Tab")
        if page.evaluate("document.activeElement.textContent") == "Schedule":
            break
    expect(page.get_by_role("button", name="Schedule")).to_be_focused()
    page.keyboard.press("Enter")
    answer(page, "Schedule")
    expect(page.locator(f"[data-site='{first}'] .tag")).to_have_text("Scheduled")
    expect(tick).to_be_focused()

    page.get_by_role("button", name="Filters").click()
    page.get_by_label("Scheduled only").press("Space")
    eventually(lambda: listed(page) == [first, bump])
    page.get_by_role("button", name="Download").click()
    with page.expect_download() as saved:
        answer(page, "Download", Format="work-order")
    assert re.findall(r"Site (\d+)", saved.value.path().read_text()) == [str(first), str(bump)]


def test_users_text_stays_text_and_a_phone_and_a_keyboard_can_work(sqlite_town, open_map):
    sqlite_town.files.put("crops/one.jpg", encoded(road_picture().resize((64, 48))))
    site = add_site(sqlite_town, address=MARKUP, crop="crops/one.jpg", decision="confirmed")
    with sqlite_town.database.writing() as db:
        sites.add_history(db, site, 0, "note", MARKUP, MARKUP)
    page = open_map(size=(360, 700))
    link = page.get_by_role("link", name=MARKUP)
    link.press("Enter")
    expect(panel(page).get_by_role("heading", name="Pothole")).to_be_focused()
    expect(panel(page).get_by_text(MARKUP)).to_have_count(3)
    expect(page.get_by_alt_text("Photo of the pothole")).to_have_js_property("naturalWidth", 64)
    assert page.locator("b, img[src=x]").count() == 0
    assert page.evaluate("document.querySelector('main').scrollWidth") == 360
    assert serious_findings(page) == []
    page.keyboard.press("Escape")
    expect(link).to_be_focused()

    page.get_by_role("searchbox").fill("mill lane")
    page.keyboard.press("Enter")
    expect(panel(page)).to_contain_text(f"Site {site}")


def test_many_sites_are_rings_until_a_link_leads_to_one(sqlite_town, open_map):
    rng = random.Random(1)
    rows = [site_row(52 + rng.random() / 9, 4.2 + rng.random() / 5) for _ in range(3000)]
    with sqlite_town.database.writing() as db:
        db.execute(site_table.insert(), rows)
    page = open_map()
    expect(page.get_by_text("3,000 open sites in view")).to_be_visible()
    expect(page.locator(".legend")).to_contain_text("Groups")

    page.locator("[data-site] a").first.click()
    expect(page.locator(".legend")).to_contain_text("Pothole")
    expect(page.get_by_text("3,000 open sites in view")).to_be_visible()
    panel(page).get_by_role("button", name="Close").click()
    expect(page.locator(".legend")).to_contain_text("Groups")


def test_layers_show_roughness_pavement_and_where_nobody_drove(sqlite_town, open_map, monkeypatch):
    start = datetime.now(UTC) - timedelta(hours=1)
    track = [
        {"time": (start + timedelta(seconds=s)).isoformat(), "lat": 52.0991 + s / 1e4, "lon": 4.3}
        for s in range(18)
    ]
    new_phone(sqlite_town).call("POST", "/v1/reports", {"track": track, "sensors": ["motion"]})
    path = [(4.3, 52.0995), (4.3, 52.1005)]
    paved = {"surface": "unpaved", "condition": "bad", "speed_factor": 0.4}
    with sqlite_town.database.writing() as db:
        add_stretches(db, "roughness", 1, [Stretch(0, 9000, path, {"iri_m_per_km": 5.0})])
        add_stretches(db, "pavement", 1, [Stretch(0, 9000, path, paved)])
    refresh_all(sqlite_town)

    page = open_map("at=14,52.1,4.3&layer=roughness", scale=1)
    eventually(lambda: colour_at(page) == "#5d2490")
    page.mouse.click(*middle(page))
    expect(page.get_by_text("Poor: IRI about 5.0 m/km")).to_be_visible()
    page.get_by_label("Pavement").check()
    eventually(lambda: colour_at(page) == "#a5763f")

    page.get_by_label("Coverage").check()
    eventually(lambda: len({colour_at(page, right) for right in (300, 302, 304, 306)}) > 1)
    driven = {colour_at(page, right) for right in (-9, -7, -5)} | {colour_at(page, 0, -25)}
    assert GROUND not in driven

    monkeypatch.setattr(map_roads, "MAX_LINES", 0)
    page.get_by_label("Roughness").check()
    expect(page.get_by_text("Each square shows what most of its road is like")).to_be_visible()
    eventually(lambda: len({colour_at(page, 9), colour_at(page, -9)} - {GROUND}) == 1)
    monkeypatch.setattr(map_roads, "MAX_LINES", 9)
    page.goto(page.url.partition("#")[0] + f"#{HERE}")
    eventually(lambda: [colour_at(page, at) for at in (-40, 0, 40)] == [GROUND, "#ffffff", GROUND])


def test_a_failing_server_is_named_and_recovered_from(sqlite_town, open_map):
    site = add_site(sqlite_town)
    page = open_map(f"{HERE}&site=999")
    expect(panel(page)).to_contain_text("There is no site 999.")
    problem = {"status": 503, "json": {"detail": "the database is unavailable"}}
    page.route("**/v1/**", lambda route: route.fulfill(**problem))
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Zoom out").click()
    expect(page.get_by_text("The map may be out of date. The database is")).to_be_visible()
    expect(page.get_by_role("alert").first).to_contain_text("The database is unavailable.")
    assert serious_findings(page) == []

    page.unroute("**/v1/**")
    page.get_by_role("button", name="Try again").click()
    eventually(lambda: listed(page) == [site])
    expect(page.get_by_text(re.compile("out of date"))).to_be_hidden()
