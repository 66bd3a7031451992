"""What the driver's app reads from a phone, and the files that collection mode makes of it."""

import csv
import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from roadwatch.local.certificates import local_certificate
from tests.support import drives
from tests.support.axe import serious_findings
from tests.support.phones import START_S, between, drive_north, north_of
from tests.support.web import serving
from training.motion.own_drives import own_drives

pytestmark = pytest.mark.xdist_group("browser")


def test_collected_files_are_read_by_import_and_by_training(open_phone, cli, tmp_path):
    phone = open_phone(permissions=["camera"], service_workers="block")
    phone.collect("Video")
    phone.tap("Start")
    expect(phone.page.locator("video")).to_have_js_property("videoWidth", 640)
    drive = drive_north(seconds=120, holes_s=(60,))
    phone.replay(between(drive, 0, 61))
    phone.page.locator(".report").click()
    assert serious_findings(phone.page) == []
    phone.film_more()
    phone.replay(between(drive, 61, 120))
    phone.stop()
    sensors, video = sorted(phone.save_recordings(tmp_path / "saved"))

    with sensors.open() as file:
        placed_m = [north_of(float(row["lat"])) for row in csv.DictReader(file) if row["lat"]]
    assert min(placed_m) > 300 and max(placed_m) < 900
    ((mark,),) = (own.marks for own in own_drives(sensors.parent))
    assert mark.label == "pothole" and mark.start_s <= START_S + 60 <= mark.end_s
    ran = cli("import", video.parent, "--spacing", 1000, "--json")
    results = {Path(line["file"]): line for line in map(json.loads, ran.out.splitlines())}
    assert (ran.status, results[sensors]["potholes"]) == (0, 1)
    assert results[video]["pictures"] > 0


def test_over_https_chromiums_own_sensors_reach_the_file(sqlite_town, open_phone, tmp_path):
    """The readings enter below the page, so that the units and axes are the browser's own."""
    own = local_certificate(tmp_path / "https", "127.0.0.1")
    with serving(sqlite_town, certificate=own.server) as url:
        phone = open_phone(
            url=url,
            replayed=False,
            permissions=["geolocation", "accelerometer", "gyroscope"],
            geolocation={"latitude": drives.LAT, "longitude": drives.LON, "accuracy": 5},
            ignore_https_errors=True,
            service_workers="block",
        )
        devtools = phone.context.new_cdp_session(phone.page)
        for sensor, xyz in {
            "accelerometer": (1, 2, 9.5),
            "linear-acceleration": (0.5, 0, 0),
            "gyroscope": (0.1, 0.2, -0.3),
        }.items():
            reading = {"xyz": dict(zip("xyz", xyz, strict=True))}
            devtools.send("Emulation.setSensorOverrideEnabled", {"type": sensor, "enabled": True})
            devtools.send(
                "Emulation.setSensorOverrideReadings", {"type": sensor, "reading": reading}
            )
        phone.collect("Keep private places")
        phone.tap("Start")
        phone.shows("Private here")
        phone.page.evaluate("new Promise(felt => addEventListener('devicemotion', felt))")
        phone.stop()
        (saved,) = phone.save_recordings(tmp_path / "saved")
        phone.page.close()
    with saved.open() as file:
        rows = list(csv.DictReader(file))
    sample = [row for row in rows if row["ax"]][-1]
    found = [float(sample[name]) for name in ("ax", "ay", "az", "gx", "gy", "gz", "linear_x")]
    assert found == pytest.approx([1, 2, 9.5, 0.1, 0.2, -0.3, 0.5], abs=0.01)
    assert {row["lat"] for row in rows} == {"", str(drives.LAT)}
