import io
import json
import os
import threading
from pathlib import Path

from roadwatch.formats.import_sources import find_sources
from roadwatch.local.direct import DirectClient
from roadwatch.service.access import add_key
from roadwatch.times import rfc3339
from tests.support.drives import LAT, LON, START_S, drive, only, write_csv
from tests.support.pictures import encoded, exif, road_picture, write_video

LIST = "lat,lon,type,confidence\n52.1,4.3,pothole,0.9\n"


def write_gpx(path, seconds):
    points = (
        f'<trkpt lat="{LAT + s * 9e-5}" lon="{LON}">'
        f"<time>{rfc3339(int(START_S + s) * 1000)}</time></trkpt>"
        for s in range(seconds + 1)
    )
    path.write_text(f"<gpx><trk><trkseg>{''.join(points)}</trkseg></trk></gpx>")
    return path


def test_a_folder_of_every_kind_goes_to_a_server_and_a_bad_file_fails_alone(
    cli, server, sqlite_town, tmp_path
):
    (folder := tmp_path / "card").mkdir()
    (folder / "a_broken.jpg").write_bytes(b"not a picture")
    (folder / "._hidden.jpg").write_bytes(b"")
    (folder / "notes.txt").write_text("not for import")
    (folder / "list.csv").write_text(LIST)
    (folder / "photo.JPG").write_bytes(encoded(road_picture(), exif=exif(52.2, 4.3)))
    write_csv(folder / "drive.csv", drive(seconds=30, holes_s=(15,), start_s=START_S + 600))
    write_video(folder / "clip.mp4", [road_picture(False)] * 5)
    write_gpx(folder / "clip.gpx", 1)

    ran = cli("import", folder, "--json", "--url", server, "--key", add_key(sqlite_town, "me").key)
    results = {Path(r["file"]).name: r for r in map(json.loads, ran.out.splitlines())}
    assert ran.status == 1 and ran.err.count("\n") == 1 and "a_broken.jpg" in ran.err
    assert list(results) == ["a_broken.jpg", "clip.mp4", "drive.csv", "list.csv", "photo.JPG"]
    assert results["clip.mp4"]["pictures"] >= 1 and results["photo.JPG"]["pictures"] == 1
    assert results["drive.csv"]["potholes"] == results["list.csv"]["stored"] == 1


def test_a_recording_takes_its_track_from_a_gpx_file_given_with_it(cli, tmp_path):
    log = write_csv(tmp_path / "log.csv", only(drive(30, (15,)), "time", "ax", "ay", "az"))
    assert "--gpx" in cli("import", log).err
    gpx = write_gpx(tmp_path / "any.gpx", 30)
    assert cli("import", gpx).status == 1
    for _ in range(2):
        assert cli("import", log, gpx, tmp_path / "absent.csv").err.endswith("directory\n")
    assert json.loads(cli("status", "--json").out)["reports"] == 1


def test_an_app_s_unzipped_export_is_one_recording(cli, tmp_path):
    (folder := tmp_path / "drives/monday").mkdir(parents=True)
    columns = drive(30, (15,))
    time = {"time": [str(round(t * 1e3) * 10**6) for t in columns["time"]]}
    gravity = {"x": columns["gx"], "y": columns["gx"], "z": columns["gx"] + 9.81}
    write_csv(folder / "Gravity.csv", time | gravity)
    moving = {axis: columns[f"a{axis}"] - gravity[axis] for axis in "xyz"}
    write_csv(folder / "Accelerometer.csv", time | moving)
    places = {
        "latitude": columns["lat"],
        "longitude": columns["lon"],
        "speed": columns["speed_mps"],
    }
    write_csv(folder / "Location.csv", {n: values[::100] for n, values in (time | places).items()})
    assert [source.path for source in find_sources([folder.parent])] == [folder]
    assert json.loads(cli("import", folder.parent, "--json").out)["potholes"] == 1


def test_a_recording_dropped_on_the_map_as_a_list_is_analysed(sqlite_town, tmp_path):
    client = DirectClient(sqlite_town)
    log = write_csv(tmp_path / "log.csv", drive(30, (15,)))
    handed = client.wait(client.start_job("import", log))["result"]
    assert client.wait({"id": handed["next_job"]})["result"]["potholes"] == 1


def test_a_pipe_is_read_whole(cli, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=(LIST,), daemon=True).start()
    assert "1 stored" in cli("import", pipe).out


def test_a_track_named_after_one_file_is_not_given_to_another(tmp_path):
    paths = [tmp_path / name for name in ("bus.csv", "clip.mp4", "clip.gpx")]
    assert [source.track for source in find_sources(paths)] == [None, paths[2]]


def test_a_missing_track_is_named(cli, tmp_path):
    log = write_csv(tmp_path / "log.csv", drive(5, ()))
    assert "nope.gpx: No such file" in cli("import", log, "--gpx", tmp_path / "nope.gpx").err


def test_standard_input_may_hold_a_recording_or_a_photo(cli, tmp_path, monkeypatch):
    log = write_csv(tmp_path / "log.csv", drive(30, (15,))).read_bytes()
    photo = encoded(road_picture(), exif=exif(52.2, 4.3))
    for command, content, line in (
        ("import", log, "-: potholes 1"),
        ("import", photo, "-: damage found: 1"),
        ("analyze", log, "pothole"),
    ):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
        assert line in cli(command, "-").out


def test_a_cancelled_or_duplicate_case_is_no_repair(cli, tmp_path):
    statuses = ("Canceled", "Duplicate", "Closed - invalid", "Open")
    rows = [f"52.1,4.3,{status},2026-03-01T10:00Z" for status in statuses]
    (cases := tmp_path / "cases.csv").write_text("\n".join(["lat,lon,status,closed", *rows]))
    ran = cli("import", cases, "--type", "pothole", "--confidence", 0.8)
    assert "1 stored" in ran.out and "3 refused: status: 'Canceled'" in ran.out


def test_a_live_photo_is_its_picture_alone(tmp_path):
    for name in ("IMG_1.HEIC", "IMG_1.MOV", "IMG_2.MOV", "dash.jpg", "dash.mov", "dash.gpx"):
        (tmp_path / name).touch()
    found = [source.path.name for source in find_sources([tmp_path])]
    assert found == ["IMG_1.HEIC", "IMG_2.MOV", "dash.jpg", "dash.mov"]


def test_a_photo_in_an_apps_folder_is_found_and_a_videos_positions_are_no_reports(tmp_path):
    (app := tmp_path / "export").mkdir()
    for path in (app / "Accelerometer.csv", app / "hole.jpg", tmp_path / "clip.mp4"):
        path.touch()
    write_csv(tmp_path / "clip.csv", only(drive(2), "time", "lat", "lon"))
    found = {source.path.name: source.kind for source in find_sources([tmp_path])}
    assert found == {"export": "recording", "hole.jpg": "photo", "clip.mp4": "video"}
