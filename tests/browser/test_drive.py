"""The driver's app doing its job: finding, sending, and warning."""

import pytest
from playwright.sync_api import expect

from roadwatch.local.direct import DirectClient
from roadwatch.service import access
from roadwatch.service.status import read_status
from tests.support import drives
from tests.support.axe import serious_findings
from tests.support.map_page import panel
from tests.support.phones import (
    START_S,
    along_street,
    between,
    drive_north,
    lat_at,
    listen_to_batches,
    north_of,
)
from tests.support.waiting import eventually

pytestmark = pytest.mark.xdist_group("browser")


def sites_of(town):
    """From south to north, once the server has nothing left to do."""

    def is_idle():
        status = read_status(town)
        busy = status.jobs_by_status.get("waiting") or status.jobs_by_status.get("running")
        return not busy and not status.cells_waiting

    eventually(is_idle)
    return sorted(DirectClient(town).sites(), key=metres_north)


def metres_north(site):
    return north_of(site["geometry"]["coordinates"][1])


def lose_the_first_answer(phone, url):
    """The server gets the request, and the phone cannot know."""

    def cut_off(route):
        route.fetch()
        route.abort()

    phone.context.route(url, cut_off, times=1)


def test_a_hole_felt_offline_is_sent_once_mapped_and_warned_of(
    sqlite_town, open_phone, open_map, monkeypatch
):
    batches = listen_to_batches(monkeypatch)
    # Each hole's signal lies clear of the hidden trip ends, which reach up to 504 m at random.
    drive = drive_north(seconds=205, holes_s=(75, 125))
    phone = open_phone()
    phone.wait_until_cached()
    phone.tap("Start")
    phone.replay(between(drive, 0, 30))
    phone.context.set_offline(True)
    phone.replay(between(drive, 30, 100))
    expect(phone.page.locator(".figures")).to_contain_text("found1")
    eventually(lambda: phone.stored("held"))
    phone.page.reload()
    phone.shows("Looking for GPS")
    phone.replay(between(drive, 100, 205))
    phone.stop()
    phone.shows("2 finds.")
    phone.shows("No signal.")
    phone.page.reload()
    phone.shows("kB waiting")
    assert read_status(sqlite_town).reports == 0

    lose_the_first_answer(phone, "**/v1/reports")
    phone.context.set_offline(False)
    phone.shows("The server cannot be reached.")
    phone.tap("kB waiting")
    phone.tap("Send now")
    phone.wait_until_sent()
    assert batches[0] == batches[1]
    eventually(lambda: read_status(sqlite_town).jobs_by_status.get("done") == 2)
    assert [metres_north(site) for site in sites_of(sqlite_town)] == pytest.approx(
        [750, 1250], abs=15
    )
    assert read_status(sqlite_town).reports == 2
    assert any(batch["roughness"] for batch in batches)

    site = sites_of(sqlite_town)[0]
    page = open_map()
    page.locator(f"[data-site='{site['id']}'] a").click()
    panel(page).get_by_role("button", name="Confirm").click()
    page.get_by_role("dialog").get_by_role("button", name="Confirm").click()
    expect(panel(page).locator("header")).to_contain_text("Confirmed")
    page.close()

    second = open_phone(start_s=START_S + 1000, models=False, service_workers="block")
    eventually(lambda: second.stored("areas"))
    second.tap("Start")
    second.context.set_offline(True)
    second.replay(along_street(0, 720, START_S + 1000))
    expect(second.page.get_by_role("alert")).to_have_text("Pothole ahead")
    assert serious_findings(second.page) == []
    second.replay(along_street(730, 1400, START_S + 1073))
    reached_s = START_S + 1000 + metres_north(site) / 10
    sounded_s = set(second.page.evaluate("tonesS")) - {START_S + 1000}  # one is Start's own
    assert [reached_s - time_s for time_s in sounded_s] == [pytest.approx(5.5, abs=0.6)]
    assert all(reached_s - 6.1 < time_s < reached_s for time_s in second.page.evaluate("warnedS"))
    second.context.set_offline(False)
    second.stop()
    second.wait_until_sent()
    assert {warned for batch in batches for warned in batch["warned"]} == {site["id"]}


def test_a_camera_that_sees_a_pothole_puts_its_crop_on_the_map(
    sqlite_town, open_phone, open_map, monkeypatch
):
    batches = listen_to_batches(monkeypatch)
    phone = open_phone(permissions=["camera"], service_workers="block")
    phone.switch_on("Camera")
    phone.tap("Start")
    expect(phone.page.locator("video")).to_have_js_property("videoWidth", 640)
    fixes = along_street(0, 1200)
    for _, coords in fixes[:60] + fixes[61:]:
        coords["speed"] = 0  # a frame is taken only on the move, and this film shows one place
    phone.replay(fixes[:61])
    expect(phone.page.locator(".figures")).not_to_contain_text("found0")
    phone.replay(fixes[61:])
    phone.stop()
    phone.wait_until_sent()
    sent = [(report["source"], report["type"]) for batch in batches for report in batch["reports"]]
    assert ("vision", "pothole") in sent

    site = next(site for site in sites_of(sqlite_town) if site["properties"]["type_1"] == "pothole")
    assert 595 < metres_north(site) < 630
    photo = open_map(f"site={site['id']}").get_by_alt_text("Photo of the pothole")
    eventually(lambda: photo.evaluate("photo => photo.naturalWidth") > 50)


def test_trip_ends_and_zones_stay_on_the_phone_and_the_rest_can_be_deleted(
    sqlite_town, open_phone, monkeypatch
):
    batches = listen_to_batches(monkeypatch)
    phone = open_phone(models=False, service_workers="block")
    phone.tap("Privacy")
    phone.tap("Add a zone")
    phone.page.get_by_label("Name").fill("<b>School</b>")
    phone.page.get_by_label("Centre").fill(f"{drives.LAT + 1500 / 111_195}, {drives.LON}")
    phone.tap("Hide this place")
    phone.shows("<b>School</b>")
    assert serious_findings(phone.page) == []
    phone.tap("Close")

    phone.tap("Start")
    fixes, driven = along_street(0, 3000), 0
    for second, answer in ((10, "Private"), (75, "Noted"), (150, "Private"), (290, "Noted")):
        phone.replay(fixes[driven : second + 1])
        phone.page.locator(".report").click()
        phone.shows(answer)
        driven = second + 1
    phone.replay(fixes[driven:])
    phone.stop()
    phone.shows("3.0 km driven, 4 finds. 3 were too near a private place to send.")
    phone.wait_until_sent()

    def sent_m(part):
        return {round(north_of(item["lat"])) for batch in batches for item in batch[part]}

    assert sent_m("reports") == {750}
    assert sent_m("track") >= {*range(520, 990, 10), *range(2020, 2490, 10)}
    assert min(abs(at - hidden) for at in sent_m("track") for hidden in (0, 1500, 3000)) >= 300
    assert len(sites_of(sqlite_town)) == 1

    phone.tap("Privacy")
    phone.tap("Delete all that I have sent")
    phone.shows("Everything that this phone sent has been deleted.")
    assert (sites_of(sqlite_town), read_status(sqlite_town).reports) == ([], 0)


def test_each_trouble_is_said_in_plain_words(sqlite_town, open_phone):
    phone = open_phone("not-an-invite", models=False, service_workers="block")
    phone.shows("That invite does not work")
    assert serious_findings(phone.page) == []
    link = f"https://roads.example/drive/#invite={access.add_invite(sqlite_town).code}"
    phone.page.get_by_label("Invite link or code").fill(link)
    phone.tap("Join")
    phone.tap("Settings")
    assert serious_findings(phone.page) == []
    phone.page.evaluate("void (navigator.clipboard.writeText = async (text) => (copied = text))")
    phone.tap("Copy the push address")
    token = phone.page.evaluate("copied").partition("/v1/sensor-logger?token=")[2]
    assert access.authenticate(sqlite_town, token).role == "device"
    phone.tap("Close")
    phone.tap("Start")
    phone.shows("Pothole detection is not running")
    phone.replay([*along_street(0, 100), [START_S + 30]])
    phone.shows("No GPS signal")
    phone.shows("No motion sensor is answering")
    assert serious_findings(phone.page) == []

    phone.set_hidden(True)
    phone.replay([[START_S + 40]])
    phone.set_hidden(False)
    phone.replay(drive_north(seconds=1, holes_s=(), start_s=START_S + 40))
    phone.shows("Nothing was recorded while you were away")
    assert phone.page.evaluate("wakeLocks.map(lock => lock.released)") == [True, False]

    operator = DirectClient(sqlite_town)
    (device,) = operator.items("/v1/devices", "devices")
    operator.call("PATCH", f"/v1/devices/{device['name']}", {"revoked": True})
    phone.replay(along_street(420, 1500, START_S + 42))
    phone.stop()
    phone.shows("This phone's access has been withdrawn")
    assert phone.stored("outbox") and serious_findings(phone.page) == []
    phone.page.get_by_label("Invite link or code").fill(link)
    phone.tap("Join")
    expect(phone.page.get_by_role("alert")).to_have_text("This phone's access has been withdrawn.")
    phone.page.get_by_label("Invite link or code").fill(access.add_invite(sqlite_town).code)
    phone.tap("Join")
    phone.shows("Nothing waiting")

    phone.page.on("dialog", lambda dialog: dialog.accept())
    phone.page.get_by_role("button", name="Privacy").click()
    phone.tap("Delete all that I have sent")
    phone.shows(f"which it sent as {device['name']}")


def test_a_rough_or_stale_fix_is_named_and_not_acted_on(sqlite_town, open_phone):
    phone = open_phone("", models=False, service_workers="block")
    hole = {
        "id": 1,
        "geometry": {"coordinates": [drives.LON, lat_at(650)]},
        "properties": {"type_1": "pothole", "heading_deg": 0},
    }
    sites = {"features": [hole], "links": []}
    phone.context.route("**/v1/sites?*", lambda route: route.fulfill(json=sites))
    phone.page.get_by_label("Invite link or code").fill(access.add_invite(sqlite_town).code)
    phone.tap("Join")
    eventually(lambda: phone.stored("areas"))
    phone.tap("Start")
    fixes = along_street(0, 630)
    fixes[60][1]["accuracy"] = 80
    phone.replay(fixes[:61])
    phone.shows("Your position is too rough for warnings")
    expect(phone.page.locator(".warning")).to_be_hidden()
    phone.replay(fixes[61:62])
    phone.shows("Pothole ahead")
    expect(phone.page.get_by_text("too rough")).to_have_count(0)

    phone.replay([[START_S + 65]])
    expect(phone.page.locator(".warning")).to_be_hidden()
    phone.page.locator(".report").click()
    expect(phone.page.locator(".figures")).to_contain_text("found0")
    phone.shows("No position: not noted")

    # A phone whose clock is 4 s ahead of the satellites' still has fresh fixes.
    phone.replay([[START_S + 66, fixes[62][1], 4]])
    phone.page.locator(".report").click()
    expect(phone.page.locator(".figures")).to_contain_text("found1")


def test_refused_permissions_are_named(open_phone):
    phone = open_phone(replayed=False, permissions=[], service_workers="block")
    phone.switch_on("Camera")
    phone.tap("Start")
    phone.shows("Location is not allowed")
    phone.shows("Motion sensors are not allowed")
    phone.context.set_geolocation({"latitude": drives.LAT, "longitude": drives.LON})
    phone.context.grant_permissions(["geolocation"])
    phone.tap("Stop")
    phone.tap("Start")
    phone.shows("Private here")
    phone.shows("The camera is not allowed")
