"""One drive, written as each app writes it, reads as the same recording."""

import gzip
import json
import zipfile
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadwatch.errors import BadInput
from roadwatch.formats.recordings.kinds import is_recording, with_track
from roadwatch.formats.recordings.options import ReadOptions
from roadwatch.formats.recordings.read import read_recording
from roadwatch.motion.analysis import analyze_recording
from tests.support.drives import START_S, drive, only, write_csv

G = 9.80665
DRIVE = drive(seconds=8, holes_s=[4], hz=50) | {"gz": np.full(400, 0.1)}
ELAPSED = DRIVE["time"] - START_S
ACCEL = np.array([DRIVE["ax"], DRIVE["ay"], DRIVE["az"]])
GRAVITY = np.outer([0, 0, G], np.ones(400))
BARE = only(DRIVE, "time", "ax", "ay", "az")
PARIS = ReadOptions(timezone="Europe/Paris")


def axes(pattern, values, names="xyz"):
    return {pattern.format(name): row for name, row in zip(names, values, strict=True)}


def spelled(form, hours_ahead=0, cut=None):
    moments = (datetime.fromtimestamp(s + 3600 * hours_ahead, UTC) for s in DRIVE["time"])
    return [moment.strftime(form)[:cut] for moment in moments]


def zipped(folder, tables, **dialect):
    with zipfile.ZipFile(path := folder / "export.zip", "w") as archive:
        for name, columns in tables.items():
            archive.write(write_csv(folder / "member", columns, **dialect), name)
    return path


def gpx(path, shift_s=0):
    points = "".join(
        f'<trkpt lat="{lat}" lon="8.5"><time>{datetime.fromtimestamp(s + shift_s, UTC):%FT%TZ}'
        "</time></trkpt>"
        for s, lat in zip(DRIVE["time"][::50], DRIVE["lat"][::50], strict=True)
    )
    path.write_text(f"<gpx><trk><trkseg>{points}</trkseg></trk></gpx>")
    return path


def assert_is_the_drive(recording, sign=1):
    assert recording.accel.time_s == pytest.approx(DRIVE["time"], abs=2e-3, rel=0)
    assert recording.accel.xyz == pytest.approx(sign * ACCEL, abs=1e-3)
    place = recording.track.at(np.array([START_S + 4]))
    assert place.lat[0] == pytest.approx(DRIVE["lat"][200], abs=2e-6)
    assert place.speed_mps[0] == pytest.approx(10, abs=0.1)


@pytest.mark.parametrize(
    "time",
    [DRIVE["time"], DRIVE["time"] * 1000, spelled("%FT%T.%fZ"), spelled("%FT%T.%f+02:00", 2)],
)
def test_the_plain_csv_with_any_spelling_of_time(tmp_path, time):
    recording = read_recording(write_csv(tmp_path / "a.csv", DRIVE | {"time": time}))
    assert_is_the_drive(recording)
    assert recording.gyro.xyz[2] == pytest.approx(0.1)


def test_the_plain_csv_as_a_spreadsheet_saves_it_and_gzipped(tmp_path):
    shouted = {name.upper(): column for name, column in reversed(DRIVE.items())}
    text = write_csv(tmp_path / "a.csv", shouted, ";", ",").read_bytes()
    (path := tmp_path / "a.gz").write_bytes(gzip.compress(b"\xef\xbb\xbfBus 12\r\n\r\n" + text))
    assert_is_the_drive(read_recording(path))


@pytest.mark.parametrize("dialect", [",.", "\t.", ";.", "\t,", ";,"])
def test_phyphox_in_each_dialect(tmp_path, dialect):
    fixes = {"Latitude (°)": "lat", "Longitude (°)": "lon", "Velocity (m/s)": "speed_mps"}
    tables = {
        "Accelerometer.csv": {"Time (s)": ELAPSED} | axes("Acceleration {} (m/s^2)", ACCEL),
        "Location.csv": {"Time (s)": ELAPSED[::50]}
        | {header: DRIVE[name][::50] for header, name in fixes.items()},
        "meta/time.csv": {"event": ["START"], "experiment time": [0], "system time": [START_S]},
        "meta/device.csv": {"property": ["version"], "value": ["1.1"]},
    }
    path = zipped(tmp_path, tables, separator=dialect[0], decimal=dialect[1])
    assert_is_the_drive(read_recording(path))


def test_a_pause_in_phyphox_is_a_gap(tmp_path):
    stopwatch = {
        "event": ["START", "PAUSE", "START"],
        "experiment time": [0, 3, 3],
        "system time": [START_S, START_S + 3, START_S + 103],
    }
    samples = {"Time (s)": ELAPSED} | axes("Acceleration {} (m/s^2)", ACCEL)
    path = zipped(tmp_path, {"Raw Data.csv": samples, "meta/time.csv": stopwatch})
    assert read_recording(path).accel.time_s[[149, 150]] - START_S == pytest.approx([2.98, 103])


def sensor_logger(sign):
    clock = {"time": [str(round(s * 1000) * 10**6) for s in DRIVE["time"]]}
    clock["seconds_elapsed"] = ELAPSED
    fixes = {"longitude": DRIVE["lon"], "latitude": DRIVE["lat"], "speed": DRIVE["speed_mps"]}
    return {
        "Accelerometer": clock | axes("{}", sign * (ACCEL - GRAVITY)[::-1], "zyx"),
        "Gravity": clock | axes("{}", sign * GRAVITY[::-1], "zyx"),
        "Location": {name: column[::50] for name, column in (clock | fixes).items()},
    }


def test_sensor_loggers_zip_and_its_unzipped_folder(tmp_path):
    tables = {f"{name}.csv": columns for name, columns in sensor_logger(1).items()}
    path = zipped(tmp_path, tables | {"Annotation.csv": {}})
    zipfile.ZipFile(path).extractall(tmp_path / "folder")
    assert_is_the_drive(read_recording(path))
    assert_is_the_drive(read_recording(tmp_path / "folder"))


def test_an_export_unzipped_into_a_folder_of_its_own(tmp_path):
    tables = {f"monday/{name}.csv": columns for name, columns in sensor_logger(1).items()}
    zipfile.ZipFile(zipped(tmp_path, tables)).extractall(tmp_path / "folder")
    assert_is_the_drive(read_recording(tmp_path / "folder"))


@pytest.mark.parametrize("worn", ["WristMotion", "Headphone"])
def test_what_the_driver_wears_is_not_the_phone(tmp_path, worn):
    tables = {f"{name}.csv": columns for name, columns in sensor_logger(1).items()}
    columns = only(tables["Gravity.csv"], "time", "seconds_elapsed")
    columns |= axes("gravity{}", GRAVITY / G, "XYZ") | axes("acceleration{}", GRAVITY * 0, "XYZ")
    assert_is_the_drive(read_recording(zipped(tmp_path, tables | {f"{worn}.csv": columns})))


def test_a_log_reads_the_same_when_it_is_packed_with_its_track(tmp_path):
    log = write_csv(tmp_path / "a.csv", only(DRIVE, "time") | axes("{}", ACCEL))
    with with_track(log, gpx(tmp_path / "watch.gpx")) as packed:
        assert_is_the_drive(read_recording(packed))


@pytest.mark.parametrize(
    ("names", "cause"),
    [(["a.csv", "b.csv"], r"a\.csv: no header with .*Zeit"), (["xl/workbook.xml"], "export.* CSV")],
)
def test_a_zip_with_no_log_says_what_it_holds(tmp_path, names, cause):
    with pytest.raises(BadInput, match=cause):
        read_recording(zipped(tmp_path, {name: {"Zeit (s)": ELAPSED} for name in names}))


def test_a_fault_in_the_track_names_the_track(tmp_path):
    (track := tmp_path / "watch.gpx").touch()
    with pytest.raises(BadInput, match=r"^watch\.gpx: the file is empty"):
        read_recording(write_csv(tmp_path / "a.csv", BARE), gpx=track)


def test_sensor_loggers_json_from_an_iphone(tmp_path):
    readings = [
        {"sensor": name} | dict(zip(columns, map(str, row), strict=True))
        for name, columns in sensor_logger(-1).items()
        for row in zip(*columns.values(), strict=True)
    ]
    (path := tmp_path / "a.json").write_text(json.dumps(readings))
    assert_is_the_drive(read_recording(path), sign=-1)


def test_sensorlog_in_g_with_the_last_fix_on_every_row(tmp_path):
    columns = {
        "loggingTime(txt)": spelled("%FT%T.%f-04:00", -4),
        "locationTimestamp_since1970(s)": np.floor(DRIVE["time"]),
        "locationLatitude(WGS84)": DRIVE["lat"],
        "locationLongitude(WGS84)": DRIVE["lon"],
        "locationSpeed(m/s)": DRIVE["speed_mps"],
        "accelerometerTimestamp_sinceReboot(s)": ELAPSED + 112_249,
    } | axes("accelerometerAcceleration{}(G)", -ACCEL / G, "XYZ")
    assert_is_the_drive(read_recording(write_csv(tmp_path / "a.csv", columns)), sign=-1)


def test_androsensor_in_km_h_has_a_date_only_with_a_zone(tmp_path):
    columns = axes("ACCELEROMETER {} (m/s²)", ACCEL, "XYZ") | {
        "GRAVITY X (m/s²)": [""] * 400,
        "LOCATION Latitude : ": DRIVE["lat"],
        "LOCATION Longitude : ": DRIVE["lon"],
        "LOCATION Speed ( Kmh)": DRIVE["speed_mps"] * 3.6,
        "GPS NMEA": ["$GPGSV,3,3,10"] * 400,
        "YYYY-MO-DD HH-MI-SS_SSS": spelled("%F %T:%f", 1, cut=-3),
    }
    path = write_csv(tmp_path / "a.csv", columns)
    assert_is_the_drive(read_recording(path, PARIS))
    assert "--timezone" in read_recording(path).undated


@pytest.fixture
def toolbox(tmp_path):
    columns = {"time": spelled("%T:%f", 1, cut=-2)} | axes("gF{}", ACCEL / G)
    return write_csv(tmp_path / "2026-01-0101.00.00.csv", columns, ";", ",")


def test_physics_toolbox_takes_its_zone_from_a_gpx_track_and_says_so(tmp_path, toolbox):
    track = gpx(tmp_path / "watch.gpx")
    with with_track(toolbox, track) as packed:
        for recording in (read_recording(toolbox, gpx=track), read_recording(packed)):
            assert_is_the_drive(recording)
            assert "2026-01-01 00:00:00 UTC fits the GPX" in recording.notes[1]
            assert "the one in the file's name" in recording.notes[0]


def test_the_track_of_another_drive_is_refused(tmp_path, toolbox):
    with pytest.raises(BadInput, match="not of the same time"):
        read_recording(toolbox, PARIS, gpx(tmp_path / "watch.gpx", shift_s=600))


def test_a_log_with_no_date_takes_a_start(tmp_path):
    path = write_csv(tmp_path / "a.csv", DRIVE | {"time": ELAPSED})
    assert "--start" in read_recording(path).undated
    assert_is_the_drive(read_recording(path, ReadOptions(start="2026-01-01T00:00:00Z")))


def test_rows_out_of_order_or_repeated_change_nothing(tmp_path):
    rows = np.random.default_rng(0).permutation(np.r_[0:400, 100:150])
    mixed = {name: column[rows] for name, column in DRIVE.items()}
    assert_is_the_drive(read_recording(write_csv(tmp_path / "a.csv", mixed)))


def test_samples_that_share_a_coarse_tick_are_spread_over_it(tmp_path):
    coarse = DRIVE | {"time": np.floor(DRIVE["time"])}
    accel = read_recording(write_csv(tmp_path / "a.csv", coarse)).accel
    assert accel.time_s[:350] - START_S == pytest.approx(ELAPSED[:350], abs=1e-3)


def test_a_last_line_cut_short_is_dropped(tmp_path):
    path = write_csv(tmp_path / "a.csv", DRIVE)
    path.write_bytes(path.read_bytes() + b"1767225608.0,0.1")
    assert_is_the_drive(read_recording(path))


def test_without_gravity_up_is_worked_out_and_noted(tmp_path):
    columns = {"Time (s)": ELAPSED} | axes("Linear Acceleration {} (m/s^2)", ACCEL - GRAVITY)
    recording = read_recording(write_csv(tmp_path / "a.csv", columns))
    assert recording.accel.xyz[2].mean() > 8.5
    assert "no gravity" in recording.notes[0]


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({}, "the file is empty"),
        (dict.fromkeys(DRIVE, ()), "no acceleration was recorded"),
        ({"when": ["1"], "what": ["2"]}, "no header with time and acceleration.*when, what"),
        (only(DRIVE, "time", "lat", "lon"), "location only: no acceleration"),
        (BARE | axes("a{}", ACCEL / G), "seems to be in g"),
        (BARE | axes("a{}", ACCEL * 100), "at rest is 9[0-9][0-9]"),
        (BARE | {"ax": ["fast"] * 400}, "line 2, ax: 'fast' is not a number"),
        (DRIVE | {"lat": DRIVE["lat"] * 1e7}, "off the globe"),
        (BARE | {"time": ELAPSED * 5 % 20}, "runs backwards"),
        (BARE | {"time": ELAPSED * 25}, "0.5 s apart"),
        (BARE | {"time": spelled("%d/%m/2026 %T.%f", 24)}, "--date-order"),
    ],
)
def test_what_cannot_be_used_is_refused_with_its_cause(tmp_path, columns, cause):
    with pytest.raises(BadInput, match=cause):
        analyze_recording(read_recording(write_csv(tmp_path / "a.csv", columns)))


def test_a_log_is_told_from_a_list_of_reports(tmp_path):
    assert is_recording(write_csv(tmp_path / "a.csv", DRIVE))
    assert not is_recording(write_csv(tmp_path / "b.csv", only(DRIVE, "time", "lat", "lon")))


@pytest.fixture(scope="module")
def sound_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    tables = {f"{name}.csv": columns for name, columns in sensor_logger(1).items()}
    paths = [write_csv(folder / "a.csv", DRIVE), zipped(folder, tables), gpx(folder / "a.gpx")]
    return folder / "damaged", [path.read_bytes() for path in paths]


@given(st.integers(0, 2), st.floats(0, 1), st.binary(max_size=8), st.booleans())
def test_a_damaged_file_is_analysed_or_refused_by_name(sound_files, which, share, noise, cut):
    path, contents = sound_files
    place = int(share**3 * len(contents[which]))
    rest = b"" if cut else contents[which][place + len(noise) :]
    path.write_bytes(contents[which][:place] + noise + rest)
    with suppress(BadInput):
        json.dumps(analyze_recording(read_recording(path)).as_json(), allow_nan=False)
