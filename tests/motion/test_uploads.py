"""Recordings that reach a server: as a file, or as Sensor Logger's live push."""

import json

import numpy as np
import pytest
from sqlalchemy import select

from roadwatch.errors import BadInput, NotFound, RoadwatchError
from roadwatch.models import model_path, model_version
from roadwatch.service import pushes
from roadwatch.service.fuse import refresh_all
from roadwatch.service.job_runner import run_due_jobs
from roadwatch.store.tables.evidence import analyses
from roadwatch.times import rfc3339
from tests.support.drives import LAT, LON, METRES_PER_DEGREE, START_S, drive, only, write_csv

ROUGHNESS = "/v1/ogc/collections/roughness/items"
on_sqlite = pytest.mark.parametrize("town", ["sqlite"], indirect=True)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return write_csv(tmp_path_factory.mktemp("drive") / "drive.csv", drive(hz=50))


def at(elapsed_s):
    return rfc3339(round((START_S + elapsed_s) * 1000))


def phones_report(elapsed_s):
    place = {"lat": LAT + 10 * elapsed_s / METRES_PER_DEGREE, "lon": LON, "time": at(elapsed_s)}
    return place | {"type": "pothole", "confidence": 0.9, "source": "motion"}


def sites(town, operator):
    """Metres along the drive, and reports."""
    refresh_all(town)
    return sorted(
        (round((lat - LAT) * METRES_PER_DEGREE / 100) * 100, site["properties"]["reports"])
        for site in operator.sites()
        if (lat := site["geometry"]["coordinates"][1])
    )


def passes(operator):
    segments = operator.items(ROUGHNESS, "features")
    return [each["properties"]["passes"] for each in segments]


def test_the_phones_own_reports_count_again_once_its_upload_is_withdrawn(
    town, operator, new_phone, recording
):
    phone = new_phone()
    phone.post_reports([phones_report(40)])
    before, name = sites(town, operator), phone.call("GET", "/v1/me")["name"]
    phone.wait(phone.start_job("recording", recording, id="monday"))
    assert sites(town, operator) != before
    with pytest.raises(RoadwatchError, match="operator"):
        phone.withdraw("recording", "monday", name)

    assert operator.withdraw("recording", "monday", name) == 1
    assert (sites(town, operator), passes(operator)) == (before, [])
    assert phone.call("GET", "/v1/jobs")["jobs"] == []


def test_a_phone_cannot_follow_anothers_trip_on_the_roughness_layer(operator, new_phone):
    driver, onlooker, second = (new_phone() for _ in range(3))
    path = [[LON, LAT], [LON, LAT + 100 / METRES_PER_DEGREE]]
    batch = {"roughness": [{"time": at(5), "duration_s": 10, "path": path, "iri_m_per_km": 3}]}
    driver.call("POST", "/v1/reports", batch)
    (segment,) = operator.items(ROUGHNESS, "features")
    assert (passes(driver), passes(onlooker)) == ([1], [])
    assert "extent" not in onlooker.call("GET", ROUGHNESS.removesuffix("/items"))
    with pytest.raises(NotFound):
        onlooker.call("GET", f"{ROUGHNESS}/{segment['id']}")

    second.call("POST", "/v1/reports", batch)
    (seen,) = onlooker.items(ROUGHNESS, "features")
    assert seen["properties"]["last_seen"] == f"{at(5)[:10]}T00:00:00Z"
    assert not list(onlooker.items(ROUGHNESS, "features", datetime=f"{at(1)}/{at(60)}"))


@pytest.mark.parametrize("withdrawn", ["first", "second", "clip"])
def test_withdrawing_one_recording_of_a_drive_leaves_the_others_roughness(
    town, operator, recording, withdrawn
):
    for name, options in {"first": {}, "second": {}, "clip": {"check": [at(0), at(30)]}}.items():
        operator.wait(operator.start_job("recording", recording, options, id=name))
    before = sites(town, operator), passes(operator)
    assert len(before[1]) > 5

    assert operator.withdraw("recording", withdrawn) == 1
    assert (sites(town, operator), passes(operator)) == before


@pytest.mark.parametrize("phone_first", [True, False])
def test_the_clouds_result_replaces_the_phones(town, operator, new_phone, recording, phone_first):
    phone = new_phone()
    path = [[LON, LAT], [LON, LAT + 100 / METRES_PER_DEGREE]]
    batch = {
        "reports": [phones_report(20), phones_report(40), phones_report(90)],
        "roughness": [{"time": at(0), "duration_s": 10, "path": path, "iri_m_per_km": 50}],
    }
    steps = [
        lambda: phone.call("POST", "/v1/reports", batch),
        lambda: phone.wait(phone.start_job("recording", recording)),
    ]
    for step in steps if phone_first else reversed(steps):
        step()

    assert sites(town, operator) == [(200, 1), (900, 1)]
    segments = operator.items(ROUGHNESS, "features")
    assert [each["properties"]["iri_m_per_km"] < 5 for each in segments] == [True] * 6


def test_the_same_drive_in_another_file_counts_once(town, operator, new_phone, recording, tmp_path):
    phone = new_phone()
    for path in (recording, write_csv(tmp_path / "again.csv", drive(hz=50), ";")):
        phone.wait(phone.start_job("recording", path))
    assert sites(town, operator) == [(200, 1)]
    assert passes(operator) == [1] * 6


@on_sqlite
def test_a_second_opinion_judges_only_its_span(town, operator, new_phone, recording):
    phone = new_phone()
    phone.post_reports([phones_report(40), phones_report(55)])
    phone.wait(phone.start_job("recording", recording, {"check": [at(35), at(45)]}))
    assert [metres > 400 for metres, _ in sites(town, operator)] == [True]
    assert passes(operator) == []


@on_sqlite
def test_reinfer_runs_a_newer_model_over_what_is_stored(
    town, operator, cli, recording, tmp_path, monkeypatch
):
    assert "potholes 1, bumps 0" in cli("import", recording).out
    # An unknown field changes the file's version and nothing else.
    newer = tmp_path / "motion.onnx"
    newer.write_bytes(model_path("motion.onnx").read_bytes() + b"\xf8\x07\x01")
    monkeypatch.setenv("ROADWATCH_MODELS", str(tmp_path))

    assert cli("reinfer").status == 0
    run_due_jobs(town)

    with town.database.reading() as db:
        assert db.scalars(select(analyses.c.model_version)).all() == [model_version(newer)]
    assert sites(town, operator) == [(200, 1)]
    assert passes(operator) == [1] * 6


def test_a_corrected_clock_gives_back_the_roughness_of_a_drive_that_it_overlapped(
    operator, cli, recording, tmp_path
):
    elsewhere = drive(hz=50, seed=1)
    other = write_csv(tmp_path / "other.csv", elsewhere | {"lon": elsewhere["lon"] + 0.1})
    cli("import", recording, "--device", "bus")
    cli("import", other, "--device", "bus")
    assert passes(operator) == [1] * 6

    cli("import", other, "--device", "bus", "--start", at(3600))

    assert passes(operator) == [1] * 12


def test_a_measured_iri_outlasts_an_undo(operator, cli, recording):
    cli("import", recording)
    cli("calibrate", "roughness", next(operator.items(ROUGHNESS, "features"))["id"], "2")
    calibration = operator.call("GET", "/v1/calibration/roughness")
    cli("import", recording, "--undo")
    assert passes(operator) == []

    cli("import", recording)

    assert operator.call("GET", "/v1/calibration/roughness") == calibration


def test_a_second_import_that_is_refused_leaves_the_first_as_it_was(
    operator, cli, recording, tmp_path
):
    log = write_csv(tmp_path / "log.csv", only(drive(hz=50), "time", "ax", "ay", "az"))
    assert cli("import", log, "--gpx", recording).status == 0
    before = list(operator.items("/v1/jobs", "jobs"))

    assert "no GPS positions" in cli("import", log).err

    assert list(operator.items("/v1/jobs", "jobs")) == before


@on_sqlite
@pytest.mark.parametrize("name", ["Raw Data.csv", "TotalAcceleration.csv"])
def test_an_unzipped_export_is_imported_as_one_recording(operator, cli, tmp_path, name):
    (folder := tmp_path / "export").mkdir()
    write_csv(folder / name, only(drive(hz=50), "time", "ax", "ay", "az"))
    write_csv(folder / "Location.csv", only(drive(hz=50), "time", "lat", "lon"))

    assert cli("import", folder).status == 0
    assert passes(operator) == [1] * 6


def test_a_corrected_clock_keeps_the_segments_and_their_calibration(operator, cli, recording):
    cli("import", recording)
    before = [each["id"] for each in operator.items(ROUGHNESS, "features")]
    cli("calibrate", "roughness", before[0], "2")
    cli("import", recording, "--start", at(3600))
    assert [each["id"] for each in operator.items(ROUGHNESS, "features")] == before
    assert operator.call("GET", "/v1/calibration/roughness")["known"] == {str(before[0]): 2}


@on_sqlite
def test_a_stretch_that_begins_while_the_phone_is_handled_is_kept(operator, cli, tmp_path):
    columns = drive(hz=50)
    columns["gx"] = np.where(abs(columns["time"] - START_S - 30) < 1, 2.0, 0)
    cli("import", write_csv(tmp_path / "a.csv", columns))
    segments = operator.items(ROUGHNESS, "features")
    assert len({each["properties"]["last_seen"] for each in segments}) == 6


@on_sqlite
def test_a_bad_upload_fails_with_its_reason_and_stores_nothing(operator, new_phone, tmp_path):
    phone, path = new_phone(), write_csv(tmp_path / "a.csv", drive(hz=25, start_s=4e9))
    with pytest.raises(BadInput, match="ahead of the server"):
        phone.wait(phone.start_job("recording", path))
    assert passes(operator) == []


def messages(sensors=("accelerometer", "gravity", "location")):
    columns = drive(seconds=30, hz=50)
    readings = []
    for row in range(1500):
        now = {name: float(column[row]) for name, column in columns.items()}
        values = {
            "accelerometer": {"x": now["ax"], "y": now["ay"], "z": now["az"] - 9.81},
            "gravity": {"x": 0, "y": 0, "z": 9.81},
            "location": {"latitude": now["lat"], "longitude": LON, "speed": 10, "bearing": -1},
        }
        time = round(now["time"] * 1000) * 10**6
        readings.append([{"name": name, "time": time, "values": values[name]} for name in sensors])
    return [
        {"messageId": n, "sessionId": "s", "deviceId": "d"}
        | {"payload": [each for row in readings[250 * n : 250 * n + 250] for each in row]}
        for n in range(6)
    ]


def test_pushes_out_of_order_and_repeated_become_one_drive(town, operator, new_phone, monkeypatch):
    phone, sent = new_phone(), messages()
    for number in (1, 0, 2, 4, 4, 3, 5):
        phone.call("POST", "/v1/sensor-logger", sent[number])
    pushes.queue_pushes(town)
    assert phone.call("GET", "/v1/jobs")["jobs"] == []  # the phone may still be sending

    monkeypatch.setattr(pushes, "QUIET_MS", -1000)
    pushes.queue_pushes(town)
    pushes.queue_pushes(town)

    (job,) = phone.call("GET", "/v1/jobs")["jobs"]
    assert phone.wait(job)["result"]["duration_s"] == 29.98
    assert sites(town, operator) == [(200, 1)]


@on_sqlite
def test_a_push_may_carry_its_token_in_the_url_and_is_told_to_switch_gravity_on(new_phone):
    phone = new_phone()
    token, phone.key = phone.key, None
    assert phone.call("POST", "/v1/sensor-logger", messages()[0], token=token) == b"stored"
    blind = json.dumps(messages(["accelerometer"])[1]).encode()
    answer = phone._send("POST", f"/v1/sensor-logger?token={token}", blind)
    assert answer.status == 499 and b"Gravity" in answer.content
    with pytest.raises(RoadwatchError, match="key"):
        phone.call("POST", "/v1/sensor-logger", messages()[0])
