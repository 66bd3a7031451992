import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from roadwatch.local.direct import DirectClient
from roadwatch.service import access, devices
from roadwatch.web import PAGES
from tests.support import drives
from tests.support.axe import serious_findings
from tests.support.map_page import answer, listed, panel
from tests.support.pictures import encoded, exif, road_picture
from tests.support.sites import add_site
from tests.support.waiting import eventually

pytestmark = pytest.mark.xdist_group("browser")

MARKUP = "<img src=x><b>Truck</b>"
DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def test_the_html_and_css_name_no_other_host():
    files = [PAGES / "index.html", *PAGES.glob("assets/*.css")]
    text = "".join(path.read_text(encoding="utf-8") for path in files)
    assert "/assets/" in text
    assert re.findall(r"""(?:src=|href=|url\(|@import )["']?(?:https?:)?//""", text) == []


def test_the_map_asks_for_a_key_and_leaves_when_it_is_revoked(sqlite_town, open_map):
    key = access.add_key(sqlite_town, "pat").key
    access.add_key(sqlite_town, "another")
    page = open_map(key="")
    page.get_by_label("Operator key").fill("rwk_wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That key is not known.")
    assert serious_findings(page) == []

    page.get_by_label("Operator key").fill(f" {key} ")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="Invite a phone")).to_be_visible()
    assert serious_findings(page) == []

    access.revoke_key(sqlite_town, "pat")
    expect(page.get_by_role("alert")).to_have_text("That key was revoked.")
    assert key not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")


def test_signing_out_signs_out_every_tab(sqlite_town, open_map):
    key = access.add_key(sqlite_town, "pat").key
    first = open_map("page=devices", key="")
    second = first.context.new_page()
    second.goto(first.url)
    for tab in (first, second):
        tab.get_by_label("Stay signed in").uncheck()  # each tab then keeps a copy of its own
        tab.get_by_label("Operator key").fill(key)
        tab.keyboard.press("Enter")
        expect(tab.get_by_role("button", name="Sign out")).to_be_visible()

    first.get_by_role("button", name="Sign out").click()
    for tab in (first, second):
        expect(tab.get_by_label("Operator key")).to_be_visible()
        assert key not in tab.evaluate("JSON.stringify([localStorage, sessionStorage])")


def test_a_public_map_shows_confirmed_sites_and_no_controls(sqlite_town, open_map):
    confirmed = add_site(sqlite_town)
    add_site(sqlite_town, status="candidate", lon=4.3001)
    page = open_map(f"site={confirmed}", key="", public_sites=True)
    expect(panel(page)).to_contain_text("3 of 5")
    expect(panel(page).locator(".facts")).to_contain_text("Last seen1 Jan 2026First seen1 Jan 2026")
    assert panel(page).locator("time[title]").count() == 0
    eventually(lambda: listed(page) == [confirmed])
    assert page.get_by_role("button", name=re.compile("Schedule|Download")).count() == 0
    expect(page.get_by_role("button", name="Sign in")).to_be_visible()


def test_a_phone_is_invited_and_then_distrusted(sqlite_town, open_map):
    page = open_map("page=devices", public_url="https://roads.example")
    expect(page.get_by_text("No phone has joined yet")).to_be_visible()
    page.get_by_role("button", name="Invite phones").click()
    answer(page, "Make the QR code", Name=MARKUP)
    expect(page.get_by_role("img", name="QR code")).to_be_visible()
    address, code = page.locator(".invite-link").inner_text().split("#invite=")
    assert address == "https://roads.example/drive/"
    assert serious_findings(page) == []
    DirectClient(sqlite_town, caller=None).enrol(code)
    page.get_by_role("button", name="Done").click()

    access.add_invite(sqlite_town, "Spare")
    page.get_by_role("button", name="Revoke the invite: Spare").click()
    answer(page, "Revoke")
    page.get_by_role("button", name=f"Distrust: {MARKUP}").click()
    page.get_by_label(f"Also revoke “{MARKUP}”").check()
    answer(page, "Distrust")
    expect(page.get_by_role("table", name="Devices")).to_contain_text("Distrusted")
    assert devices.list_devices(sqlite_town, 0, 1)[0].distrusted
    assert all(invite.revoked for invite in access.list_invites(sqlite_town))
    assert page.locator("b, img[src=x]").count() == 0
    assert serious_findings(page) == []


def test_a_dropped_list_is_asked_about_imported_and_mapped(open_map):
    page = open_map()
    expect(page.get_by_text("No sites yet")).to_be_visible()
    when = f"{datetime.now(UTC) - timedelta(days=1):%Y-%m-%d %H:%M}"
    rows = f"Latitude;Longitude;Date\n52,1;4,3;{when}\n95;4,3;{when}\n"
    page.evaluate(DROP, ["cases.csv", rows])
    expect(page.get_by_text("Needs an answer")).to_be_visible()
    assert serious_findings(page) == []
    page.get_by_label("Time zone").select_option("Europe/Amsterdam")
    page.get_by_role("button", name="Import again").click()
    expect(page.get_by_text("1 report stored, 1 refused.")).to_be_visible()
    expect(page.get_by_text(re.compile("1 refused, first at line 3: lat"))).to_be_visible()

    page.get_by_role("link", name="See the map").click()
    expect(page.locator("[data-site]")).to_contain_text("52.10000, 4.30000")


def test_phones_uploads_do_not_hide_the_operators_imports(sqlite_town, open_map):
    office, phone = DirectClient(sqlite_town), DirectClient(sqlite_town, caller=None)
    phone.enrol(access.add_invite(sqlite_town).code)
    office.call("POST", "/v1/jobs", {"kind": "import", "name": "cases.csv"})
    office.call("POST", "/v1/jobs", {"kind": "picture", "name": "survey.jpg", "device": "van"})
    office.call("POST", "/v1/jobs", {"kind": "export"})
    for _ in range(30):
        phone.call("POST", "/v1/jobs", {"kind": "recording"})
    assert phone.call("GET", "/v1/jobs", imported="true")["jobs"] == []
    page = open_map("page=import")
    expect(page.locator(".uploads strong")).to_have_text(["survey.jpg", "cases.csv"])


def test_recordings_and_photos_are_analysed_and_each_refusal_has_its_reason(open_map, tmp_path):
    drives.write_csv(tmp_path / "drive.csv", drives.drive(seconds=40))
    (tmp_path / "placed.jpg").write_bytes(encoded(road_picture(), exif=exif(52.1, 4.3)))
    (tmp_path / "unplaced.jpg").write_bytes(encoded(road_picture()))
    (tmp_path / "empty.csv").touch()
    (tmp_path / "clip.mp4").write_bytes(b"video")
    expected = {
        "drive.csv": "1 pothole and 0 bumps in 0.4 km",
        "placed.jpg": "Done",
        "unplaced.jpg": "No position",
        "empty.csv": "The file is empty",
        "clip.mp4": "roadwatch import",
    }
    page = open_map("page=import")
    page.get_by_label("Drop files here").set_input_files([tmp_path / name for name in expected])
    expect(page.get_by_role("heading", name="5 files", exact=True)).to_be_visible()
    for name, words in expected.items():
        row = page.get_by_role("listitem").filter(has=page.get_by_text(name, exact=True))
        assert words in row.inner_text()
