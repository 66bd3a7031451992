"""Logs with a slow receiver, a wrong unit or a spoiled clock: read right, or the cause is told."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

import roadwatch
from roadwatch.errors import BadInput
from roadwatch.formats.measurements import read_profile
from roadwatch.segments import length_m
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


def in_a_tunnel(column, value=None):
    """From 16 s to 31 s: this value, or else the last one again."""
    return np.r_[column[:800], np.full(750, column[799] if value is None else value), column[1550:]]


@pytest.mark.parametrize(
    "columns",
    [
        PLACED | {"lat": in_a_tunnel(DRIVE["lat"], np.nan)},
        PLACED | {"lat": in_a_tunnel(DRIVE["lat"])},
        DRIVE | {name: in_a_tunnel(DRIVE[name], 0) for name in ("lat", "lon", "speed_mps")},
    ],
    ids=["empty", "repeated", "zero"],
)
def test_a_lost_fix_is_no_stop_and_no_stretch_spans_it(analyze, columns):
    found = analyze(columns)
    assert [(round(event.elapsed_s), event.lat) for event in found.events] == [(20, None)]
    assert "has no GPS" in found.notes[0] and len(found.roughness) == 5
    for stretch in found.roughness:
        assert stretch.speed_mps == pytest.approx(10, abs=0.2)
        assert length_m(stretch.path) == pytest.approx(stretch.length_m, abs=12)


def test_a_lost_fix_is_told_of_though_its_speed_is_repeated(analyze):
    assert "has no GPS" in analyze(DRIVE | {"lat": in_a_tunnel(DRIVE["lat"])}).notes[0]


def test_a_long_stop_with_no_stated_speed_is_not_a_lost_fix(analyze):
    lat = np.r_[DRIVE["lat"][:800], np.full(750, DRIVE["lat"][799]), DRIVE["lat"][800:2250]]
    found = analyze(PLACED | {"lat": lat})
    assert (found.events, found.notes) == ([], [])


def test_a_sensor_that_has_stopped_is_no_smooth_road(analyze):
    found = analyze(DRIVE | {name: in_a_tunnel(DRIVE[name]) for name in SENSED[1:]})
    assert min(stretch.iri_m_per_km for stretch in found.roughness) > 1.5
    assert "sensor had stopped" in found.notes[0]


@pytest.mark.parametrize(("unit", "per_s"), [("ms", 1e3), ("us", 1e6), ("ns", 1e9)])
def test_a_stopwatch_in_a_finer_unit_must_name_it(analyze, unit, per_s):
    ticks, sensed = (DRIVE["time"] - START_S) * per_s, only(DRIVE, *SENSED[1:])
    with pytest.raises(BadInput, match=r"time \(ms\)"):
        analyze({"timestamp": ticks} | sensed)
    assert analyze({f"timestamp_{unit}": ticks} | sensed).duration_s == 59.98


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


def test_a_date_column_counts_for_more_than_the_date_in_the_name(tmp_path):
    clock = {"date": spelled(DRIVE["time"], "%Y/%m/%d"), "time": spelled(DRIVE["time"], "%T.%f")}
    log = write_csv(tmp_path / "saved 2020-03-05.csv", PLACED | clock)
    (event,) = roadwatch.analyze(log, timezone="UTC").events
    assert datetime.fromisoformat(event.time).timestamp() == pytest.approx(START_S + 20, abs=0.1)


def test_a_log_in_excels_own_encoding_with_gps_columns_is_read(analyze, tmp_path):
    heads = {f"a{axis}": f"a{axis} (m/s²)" for axis in "xyz"} | {"lat": "gps_lat", "lon": "gps_lon"}
    log = write_csv(tmp_path / "excel.csv", {heads.get(k, k): v for k, v in PLACED.items()})
    log.write_bytes(log.read_text().encode("cp1252"))
    assert roadwatch.analyze(log).events == analyze(PLACED).events


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        (PLACED | {"time": ["1.79914E+18"] * 3000}, "times hardly advance"),
        ({name: column[:1] for name, column in PLACED.items()}, "only one row"),
    ],
)
def test_a_log_that_spans_no_time_says_why(analyze, columns, cause):
    with pytest.raises(BadInput, match=cause):
        analyze(columns)
