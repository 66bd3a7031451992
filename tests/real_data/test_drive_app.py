"""Real drives, replayed through the driver's app in Chromium, against `roadwatch analyze`."""

import json
from contextlib import closing
from datetime import datetime

import numpy as np
import pytest

from roadwatch.service import access
from tests.support.phones import START_S, Phone, fix_row, listen_to_batches

COLUMNS = "time,ax,ay,az,gx,gy,gz,lat,lon,speed_mps,heading_deg,accuracy_m"
AWAY_DEG = 0.08  # 9 km


def read_drive(folder, name):
    """Samples and fixes, by COLUMNS. Like a browser, it gives 0 for a silent gyroscope."""
    samples = np.genfromtxt(folder / f"{name}_motion.csv.gz", delimiter=",", skip_header=1)
    gps = np.genfromtxt(folder / f"{name}_gps.csv", delimiter=",", names=True)
    fixes = np.column_stack([gps[it] for it in ("t", "lat", "lon", "speed", "heading", "h_acc")])
    for rows in (samples, fixes):
        rows[:, 0] += START_S
    return np.nan_to_num(samples).tolist(), fixes.tolist()


def time_s(item):
    return datetime.fromisoformat(item["time"]).timestamp()


@pytest.mark.parametrize("name", ["rsq_q2_00", "rsq_q2_01", "rsq_q3_00", "rsq_q3_01", "test_00"])
def test_the_browser_finds_what_analyze_finds(
    name, data_folder, sqlite_town, server, launch_chromium, cli, tmp_path, monkeypatch
):
    samples, fixes = read_drive(data_folder / "motion/hungary-phyphox-drives", name)
    rows = sorted([*samples, *([at, *[""] * 6, *rest] for at, *rest in fixes)], key=lambda r: r[0])
    lines = (",".join(map(str, [*row, *[""] * (12 - len(row))])) for row in rows)
    (tmp_path / "drive.csv").write_text("\n".join([COLUMNS, *lines]))
    analysis = json.loads(cli("analyze", tmp_path / "drive.csv", "--json").out)

    # The trip begins and ends far from the drive, so that privacy hides none of it.
    (first_s, lat, lon, *_), last_s = fixes[0], fixes[-1][0]
    ends = [fix_row(at, lat - AWAY_DEG, lon) for at in (first_s - 280, last_s + 280)]
    batches = listen_to_batches(monkeypatch)
    with closing(launch_chromium()) as browser:
        invite = access.add_invite(sqlite_town).code
        phone = Phone(browser, server, invite, START_S - 300, service_workers="block")
        phone.tap("Start")
        replayed = [*ends, *samples, *(fix_row(*fix) for fix in fixes)]
        phone.replay(sorted(replayed, key=lambda row: row[0]))
        phone.stop()
        phone.wait_until_sent()
        used_kb = int(phone.page.evaluate("localStorage['roadwatch.drive.bytesUsed']")) / 1000

    reports = [report for batch in batches for report in batch["reports"]]
    events = [event for event in analysis["events"] if event["lat"] is not None]
    assert [report["type"] for report in reports] == [event["type"] for event in events]
    assert list(map(time_s, reports)) == pytest.approx(list(map(time_s, events)), abs=0.011)
    for key, within in {
        "confidence": 0.005,
        "peak_accel_mps2": 0.05,
        "lat": 1e-5,
        "lon": 1e-5,
    }.items():
        assert [it[key] for it in reports] == pytest.approx([it[key] for it in events], abs=within)
    sent_iri = [each["iri_m_per_km"] for batch in batches for each in batch["roughness"]]
    placed_iri = [each["iri_m_per_km"] for each in analysis["roughness"] if each["path"]]
    # Where a fix has no speed, the two work it out differently, and so cut other stretches.
    assert len(sent_iri) == len(placed_iri) > 5
    assert np.mean(sent_iri) == pytest.approx(np.mean(placed_iri), rel=0.02)
    print(f"{name}: {len(reports)} events agree")
    print(f"mean IRI {np.mean(sent_iri):.2f} in the browser, {np.mean(placed_iri):.2f} in Python")
    print(f"{used_kb:.0f} KB used in {analysis['distance_m'] / 1000:.1f} km")
