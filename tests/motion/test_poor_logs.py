"""Logs with a slow receiver, a wrong unit or a spoiled clock: read right, or the cause is told."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

import roadwatch
from roadwatch.errors import BadInput
from roadwatch.formats.measurements import read_profile
from tests.support.drives import START_S, drive, only, write_csv

DRIVE = drive(60, (20,), hz=50)
SENSED = ("time", "ax", "ay", "az")
PLACED = only(DRIVE, *SENSED, "lat", "lon")


@pytest.fixture
def analyze(tmp_path):
    return lambda columns, **how: roadwatch.analyze(write_csv(tmp_path / "log.csv", columns), **how)


def spelled(times_s, form, zone=UTC):
    return [datetime.fromtimestamp(time_s, zone).strftime(form) for time_s in times_s]


@pytest.mark.parametrize("every_s", [4, 5, 9])
def test_a_slow_receivers_fix_is_not_a_stop(analyze, every_s):
    held = DRIVE["lat"][np.arange(3000) // (50 * every_s) * 50 * every_s]
    found = analyze(PLACED | {"lat": held})
    assert [event.speed_mps for event in found.events] == [pytest.approx(10, abs=0.2)]


@pytest.mark.parametrize("per_mps", [3.6, 2.237])
def test_a_speed_in_another_unit_gives_way_to_the_positions(analyze, per_mps):
    found = analyze(DRIVE | {"speed_mps": DRIVE["speed_mps"] * per_mps})
    assert found.distance_m == pytest.approx(600, abs=15)


def test_positions_rounded_to_100_m_give_no_roughness(analyze):
    found = analyze(PLACED | {"lat": DRIVE["lat"].round(3)})
    assert not found.roughness and "too coarse" in found.notes[0]


def test_fixes_too_far_apart_are_named_as_the_cause(analyze):
    lat = np.where(np.arange(3000) % 600, np.nan, DRIVE["lat"])
    found = analyze(PLACED | {"lat": ["" if np.isnan(each) else each for each in lat]})
    assert "12 s apart" in found.notes[0]


def test_a_gyroscope_in_degrees_is_named_as_a_cause(analyze):
    found = analyze(DRIVE | {"gx": DRIVE["gx"] + 3})
    assert "rad/s" in found.notes[0] and not found.events


def test_times_that_have_lost_their_seconds_are_refused(analyze):
    columns = drive(200, hz=10)
    with pytest.raises(BadInput, match="steps of 60 s"):
        analyze(columns | {"time": spelled(columns["time"], "%F %R")}, timezone="UTC")


def test_a_drive_goes_on_through_the_hour_that_autumn_repeats(analyze):
    paris, change_s = ZoneInfo("Europe/Paris"), datetime(2025, 10, 26, 1, tzinfo=UTC).timestamp()
    times = spelled(DRIVE["time"] - START_S + change_s - 10, "%F %T.%f", paris)
    found = analyze(DRIVE | {"time": times}, timezone=paris)
    assert [event.time[:19] for event in found.events] == ["2025-10-26T01:00:10"]


def test_a_start_moves_the_log_and_not_the_recording_that_is_its_track(analyze, tmp_path):
    track = write_csv(tmp_path / "track.csv", DRIVE)
    undated = only(DRIVE, *SENSED) | {"time": DRIVE["time"] - START_S}
    found = analyze(undated, gpx=track, start=datetime.fromtimestamp(START_S + 30, UTC))
    assert [event.lat for event in found.events] == [pytest.approx(DRIVE["lat"][2500], abs=2e-5)]


def test_a_profiles_units_may_end_its_columns_names(tmp_path):
    (path := tmp_path / "p.csv").write_text("Survey in March\nDistance m;Height mm\n0;0\n1;5\n")
    assert read_profile(path) == ([0, 1], [0, 0.005])
