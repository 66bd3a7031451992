"""The shipped model, through the whole analysis."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from roadwatch.motion import analysis
from roadwatch.motion.recording import Recording, Samples
from roadwatch.motion.track import NO_TRACK, Track
from tests.support.drives import LAT, METRES_PER_DEGREE, START_S, drive


def axes(columns, sensor="a"):
    return np.array([columns[sensor + axis] for axis in "xyz"])


def analyse(columns, accel=None, gyro=None, gps=True):
    time_s = columns["time"]
    recording = Recording(
        Samples.from_rows(time_s, axes(columns) if accel is None else accel),
        None if gyro is None else Samples.from_rows(time_s, gyro),
        Track.from_rows(time_s, columns["lat"], columns["lon"], columns["speed_mps"])
        if gps
        else NO_TRACK,
        undated=None,
    )
    return analysis.analyze_recording(recording)


def times_s(found):
    return [event.elapsed_s for event in found.events]


def iris(found):
    return [each.iri_m_per_km for each in found.roughness]


def test_an_event_is_at_the_peak_in_time_and_between_fixes_in_place():
    (event,) = analyse(drive(holes_s=[20.5])).events
    assert (event.type, event.elapsed_s) == ("pothole", pytest.approx(20.5, abs=0.03))
    assert event.time.startswith("2026-01-01T00:00:20.5")
    assert (event.lat - LAT) * METRES_PER_DEGREE == pytest.approx(205, abs=1)
    assert (event.speed_mps, event.heading_deg) == (10, 0)
    assert event.peak_accel_mps2 == pytest.approx(8, abs=1.5)


@pytest.mark.parametrize("speed_mps", [1.5, 3, 8, 15, 28])
def test_one_hole_is_one_event_though_two_axles_hit_it(speed_mps):
    found = analyse(drive(holes_s=[20, 30], speed_mps=speed_mps))
    assert times_s(found) == pytest.approx([20, 30], abs=0.1)


@pytest.mark.parametrize("hz", [5, 10, 25, 50, 60, 200])
def test_any_rate_from_5_to_200_hz_finds_the_holes(hz):
    assert times_s(analyse(drive(holes_s=[20, 41], hz=hz))) == pytest.approx([20, 41], abs=0.3)


@settings(max_examples=25)
@given(st.tuples(*[st.floats(-180, 180)] * 3), st.sampled_from([1, -1]), st.integers(0, 99))
def test_any_mounting_angle_and_either_sign_give_the_same_result(angles, sign, seed):
    columns = drive(seconds=30, holes_s=[8, 21], rms_mps2=0.5, seed=seed)
    gyro = 0.05 * axes(drive(seconds=30, seed=seed + 1)) - [[0], [0], [0.4]]
    turn = Rotation.from_euler("xyz", angles, degrees=True).as_matrix()

    flat = analyse(columns, gyro=gyro)
    turned = analyse(columns, sign * turn @ axes(columns), turn @ gyro)

    assert len(flat.events) >= 2
    for one, other in zip(flat.events, turned.events, strict=True):
        assert (one.elapsed_s, one.type) == (other.elapsed_s, other.type)
        assert one.confidence == pytest.approx(other.confidence, abs=0.003)
    assert iris(turned) == pytest.approx(iris(flat), abs=0.011)


def test_braking_and_turning_are_no_events_and_hide_none():
    columns = drive(holes_s=[21])
    elapsed_s = columns["time"] - START_S
    columns["ay"] += np.interp(elapsed_s, [8, 8.5, 11, 11.5], [0, -4, -4, 0])
    columns["ax"] += np.interp(elapsed_s, [18, 19, 24, 25], [0, 3, 3, 0])
    assert times_s(analyse(columns)) == pytest.approx([21], abs=0.1)


@pytest.mark.parametrize("gps", [True, False])
def test_a_door_slammed_on_a_parked_car_is_no_event(gps):
    found = analyse(drive(holes_s=[20, 35], speed_mps=0, rms_mps2=0.03), gps=gps)
    assert (found.events, found.roughness) == ([], [])


@pytest.mark.parametrize("has_gyro", [True, False])
@pytest.mark.parametrize("put_back", [True, False])
def test_a_phone_moved_mid_drive_gives_no_event_and_goes_on_working(has_gyro, put_back):
    columns = drive(holes_s=[10, 25.5, 45])  # the second is the hand's knock
    elapsed_s = columns["time"] - START_S
    angle = np.interp(elapsed_s, [25, 26, 29, 30], [0, 1.2, 1.2, 0 if put_back else 1.2])
    accel = Rotation.from_rotvec(np.outer(angle, [1, 0, 0])).apply(axes(columns).T).T
    gyro = np.outer([-1, 0, 0], np.gradient(angle, elapsed_s)) if has_gyro else None
    assert times_s(analyse(columns, accel, gyro)) == pytest.approx([10, 45], abs=0.1)


@pytest.mark.parametrize(("speed_mps", "step_mps2"), [(1.3, 4), (2.7, 25)])
def test_a_phone_carried_on_foot_gives_no_event(speed_mps, step_mps2):
    columns = drive(holes_s=[20, 40], speed_mps=speed_mps)
    columns["az"] += step_mps2 * (np.cos(np.pi * 2.3 * (columns["time"] - START_S)) ** 4 - 3 / 8)
    assert analyse(columns).events == []


def test_the_tap_that_starts_or_stops_a_recording_is_no_event():
    assert analyse(drive(holes_s=[0.05, 59.8])).events == []


def test_gaps_and_uneven_times_move_no_event():
    columns = drive(seconds=90, holes_s=[20, 70])
    kept = np.random.default_rng(0).random(9000) < 0.6
    kept[0], kept[3000:5000] = True, False
    found = analyse({name: column[kept] for name, column in columns.items()})
    assert times_s(found) == pytest.approx([20, 70], abs=0.1)
    assert found.notes == ["20 s of 90 s are gaps, or sampled too slowly"]


def test_the_result_does_not_depend_on_where_chunks_are_cut(monkeypatch):
    columns = drive(seconds=90, holes_s=[19.9, 40, 60.1], rms_mps2=0.6)
    whole = analyse(columns)
    monkeypatch.setattr(analysis, "CHUNK", 2000)
    assert analyse(columns).as_json() == whole.as_json()


def test_a_smooth_main_road_is_quiet_and_reads_as_one():
    found = analyse(drive(seconds=170, holes_s=[], speed_mps=18, rms_mps2=0.3))
    assert found.events == []
    assert len(found.roughness) == 30
    assert min(iris(found)) > 1 and max(iris(found)) < 3


def test_twice_the_shaking_is_twice_the_iri():
    fair, poor = (analyse(drive(holes_s=[], rms_mps2=rms)) for rms in (0.3, 0.6))
    assert iris(poor) == pytest.approx(2 * np.array(iris(fair)), rel=0.02)
    assert {each.grade for each in poor.roughness} == {"poor"}
