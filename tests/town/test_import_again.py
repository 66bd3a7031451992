"""What an import does to those before it."""

import json
import shutil
from datetime import UTC, datetime

import pytest
from sqlalchemy import select

from roadwatch.local import open_town
from roadwatch.models import model_path
from roadwatch.service import jobs
from roadwatch.store.tables.evidence import reports, track_pieces, warnings
from roadwatch.store.tables.motion import segment_passes
from roadwatch.times import DAY_MS, now_ms, rfc3339
from roadwatch.tracks import points_of
from tests.support.drives import LAT, START_S, drive, only, write_csv
from tests.support.pictures import encoded, exif, road_picture, write_gpx, write_video


def exported(cli, layer):
    return json.loads(cli("export", "--layer", layer).out)["features"]


def values(cli, layer, name):
    return sorted(feature["properties"][name] for feature in exported(cli, layer))


@pytest.fixture
def photo(tmp_path):
    (path := tmp_path / "hole.jpg").write_bytes(encoded(road_picture(), exif=exif(50, 8)))
    return path


@pytest.mark.usefixtures("town")
def test_unnamed_vehicles_that_drove_at_the_same_time_keep_their_own_results(cli, tmp_path):
    files = []
    for number in range(3):
        columns = drive(30, (15,), hz=50, start_s=START_S + number)
        columns["lat"] += 0.05 * number
        files.append(write_csv(tmp_path / f"bus{number}.csv", columns))
    files.append(write_csv(tmp_path / "copy.csv", columns, ";"))

    for _ in range(2):
        assert cli("import", *files).status == 0
        found = [feature["geometry"]["coordinates"][1] for feature in exported(cli, "reports")]
        assert sorted(found) == pytest.approx([LAT, LAT + 0.05, LAT + 0.1], abs=0.01)
        assert values(cli, "roughness", "passes") == [1] * 9
    uploads = json.loads(cli("jobs", "--json").out)
    assert cli("device", "forget", "imported 2").status == 0
    assert len(exported(cli, "reports")) == 2
    assert len(json.loads(cli("jobs", "--json").out)) == len(uploads) - 1


@pytest.mark.usefixtures("town")
def test_a_recording_with_a_corrected_start_replaces_itself(cli, tmp_path):
    log = write_csv(tmp_path / "drive.csv", drive(30, (15,), hz=50, start_s=0))
    for start in ("2026-03-01T10:00:00Z", "2026-03-01T16:00:00Z"):
        assert cli("import", log, "--start", start).status == 0
    assert [time[:16] for time in values(cli, "reports", "time")] == ["2026-03-01T16:00"]
    assert values(cli, "roughness", "passes") == [1] * 3


def test_a_video_with_a_corrected_clock_replaces_its_frames(cli, tmp_path):
    write_video(video := tmp_path / "clip.mp4", [road_picture()] * 5)
    start = datetime.fromtimestamp(START_S, UTC)
    write_gpx(tmp_path / "clip.gpx", start, range(0, 300, 10))
    places = []
    for offset in (0, 20):
        ran = cli(
            "import", video, "--start", rfc3339(int(START_S) * 1000), "--clock-offset", offset
        )
        assert ran.status == 0
        places.append([one["geometry"]["coordinates"][1] for one in exported(cli, "reports")])
    assert len(places[0]) == len(places[1]) and min(places[1]) > max(places[0])


def test_a_video_cut_into_fewer_frames_leaves_none_of_the_first_cut(cli, tmp_path):
    write_video(video := tmp_path / "clip.mp4", [road_picture()] * 5)
    write_gpx(tmp_path / "clip.gpx", datetime.fromtimestamp(START_S, UTC), range(0, 300, 10))
    command = ("import", video, "--start", rfc3339(int(START_S) * 1000), "--json")
    first = json.loads(cli(*command).out)
    second = json.loads(cli(*command, "--spacing", 1000).out)
    assert len(exported(cli, "reports")) == second["reports"] < first["reports"]
    assert len(list(open_town().files.keys("crops/"))) == second["reports"]

    cli(*command)
    assert json.loads(cli(*command, "--undo").out)["withdrawn"] == first["pictures"]
    assert exported(cli, "reports") == exported(cli, "pavement") == []


@pytest.mark.usefixtures("town")
@pytest.mark.parametrize("expired", [False, True])
def test_undo_takes_back_one_import_and_leaves_the_rest(cli, photo, monkeypatch, expired):
    logs = []
    for number in range(2):  # at the same time, so the second goes to another device
        columns = drive(30, (15,), hz=50)
        columns["lat"] += 0.05 * number
        logs.append(write_csv(photo.with_name(f"bus{number}.csv"), columns))

    def stored():
        cli("fuse")
        layers = ("reports", "sites", "roughness", "pavement")
        return [len(exported(cli, layer)) for layer in layers], [*open_town().files.keys("crops/")]

    cli("import", logs[0])
    before = stored()
    cli("import", logs[1], photo)
    cli("import", logs[0], "--device", "a mistake")
    if expired:
        with monkeypatch.context() as later:
            later.setattr(jobs, "now_ms", lambda: now_ms() + 91 * DAY_MS)
            cli("fuse")
    assert stored() != before

    assert cli("import", logs[1], photo, "--undo").out.count("taken back") == 2
    assert cli("import", logs[0], "--device", "a mistake", "--undo").status == 0
    assert stored() == before
    assert values(cli, "roughness", "passes") == [1] * 3
    again = cli("import", photo, "--undo")
    assert again.status == 1 and "it is not stored" in again.err
    assert "damage found: 1" in cli("import", photo).out


@pytest.mark.usefixtures("town")
def test_undo_takes_back_a_list_read_in_the_wrong_zone_and_leaves_other_lists(cli, tmp_path):
    header = "id,lat,lon,type,confidence,time\n"
    (other := tmp_path / "a.csv").write_text(f"{header}1,51,8,pothole,0.9,2026-03-01T09:00Z\n")
    (file := tmp_path / "b.csv").write_text(f"{header}1,50,8,pothole,0.9,2026-03-01 10:00\n")
    cli("import", other)
    cli("import", file, "--timezone", "UTC")
    cli("fuse")
    assert len(exported(cli, "sites")) == 2

    wrong = cli("import", file, "--timezone", "Europe/Berlin", "--device", "nobody", "--undo")
    assert wrong.status == 1 and "the same options" in wrong.err
    assert "nobody" not in cli("device", "list").out
    assert "taken back" in cli("import", file, "--timezone", "UTC", "--undo").out
    cli("fuse")
    assert [site["geometry"]["coordinates"] for site in exported(cli, "sites")] == [[8, 51]]
    cli("import", file, "--timezone", "America/Chicago")
    assert [time[11:16] for time in values(cli, "reports", "time")] == ["09:00", "16:00"]


def test_undo_takes_back_a_batch_with_its_track_and_roughness(cli, town, tmp_path):
    def trip(day):
        times = [rfc3339(now_ms() - day * DAY_MS + 1000 * second) for second in range(11)]
        track = [{"lat": 50, "lon": 8 + 1e-4 * n, "time": time} for n, time in enumerate(times)]
        path = [[fix["lon"], fix["lat"]] for fix in track]
        rough = {"time": times[0], "duration_s": 10, "iri_m_per_km": day, "path": path}
        report = {"type": "pothole", "confidence": 0.9, **track[5]}
        batch = {"device": "bus", "track": track, "reports": [report], "roughness": [rough]}
        (file := tmp_path / f"{day}.jsonl").write_text(json.dumps(batch | {"warned": [day]}))
        return file

    def rows():
        with town.database.reading() as db:
            tables = (reports, track_pieces, warnings, segment_passes)
            return [db.execute(table.select()).all() for table in tables]

    cli("import", trip(2))
    before = rows()
    cli("import", mistake := trip(8))
    assert all(len(now) > len(then) > 0 for now, then in zip(rows(), before, strict=True))

    assert cli("import", mistake, "--undo").status == 0
    assert rows() == before
    assert values(cli, "roughness", "iri_m_per_km") == [2]


def test_an_undated_photo_says_so_and_takes_the_time_that_is_given(cli, photo):
    assert "no date" in cli("import", photo).out
    assert "no date" not in cli("import", photo, "--time", "2026-03-01T10:00:00Z").out
    assert [time[:16] for time in values(cli, "reports", "time")] == ["2026-03-01T10:00"]
    assert values(cli, "pavement", "passes") == [1]


def test_a_photos_own_clock_is_read_in_the_zone_that_is_given(cli, photo):
    tags = exif(50, 8, camera={"DateTimeOriginal": "2026-03-01 10:00:00"})
    photo.write_bytes(encoded(road_picture(), exif=tags))
    cli("import", photo, "--timezone", "America/Chicago", "--time", "2026-01-01 00:00")
    assert [time[:16] for time in values(cli, "reports", "time")] == ["2026-03-01T16:00"]


def test_fuse_expires_an_original_and_the_same_photo_then_adds_nothing(cli, photo, monkeypatch):
    cli("import", photo)
    with monkeypatch.context() as later:
        later.setattr(jobs, "now_ms", lambda: now_ms() + 91 * DAY_MS)
        cli("fuse")
    assert not list(open_town().files.keys("uploads/"))
    cli("import", photo)
    assert len(exported(cli, "reports")) == 1


@pytest.mark.parametrize("name", ["detector.onnx", "pavement.onnx", "motion.onnx"])
def test_reinfer_refuses_a_wrong_model_and_leaves_the_uploads(cli, photo, monkeypatch, name):
    cli("import", photo)
    other = "detector.onnx" if name == "motion.onnx" else "motion.onnx"
    shutil.copy(model_path(other), photo.with_name(name))
    monkeypatch.setenv("ROADWATCH_MODELS", str(photo.parent))
    ran = cli("reinfer")
    assert ran.status == 1 and f"{name} is not a" in ran.err
    assert [job["kind"] for job in json.loads(cli("jobs", "--failed", "--json").out)] == ["reinfer"]


def test_reinfer_tells_of_failures_and_takes_them_up_the_next_time(cli, photo, monkeypatch):
    cli("import", photo)
    newer = model_path("detector.onnx").read_bytes() + b"\xf8\x07\x01"  # an unknown field
    photo.with_name("detector.onnx").write_bytes(newer)
    monkeypatch.setenv("ROADWATCH_MODELS", str(photo.parent))
    files = open_town().files
    (key,) = files.keys("uploads/")
    files.put(key, b"damaged")
    ran = cli("reinfer")
    assert ran.status == 1 and "1 failed" in ran.err
    files.put(key, photo)
    assert "picture: 1 to analyse again" in cli("reinfer").out
    assert json.loads(cli("jobs", "--failed", "--json").out) == []


@pytest.mark.usefixtures("town")
def test_a_recording_with_a_corrected_track_replaces_itself(cli, tmp_path):
    columns = drive(30, (15,), hz=50)
    log = write_csv(tmp_path / "log.csv", only(columns, "time", "ax", "ay", "az"))
    for north in (0.01, 0.02, 0):
        track = write_csv(tmp_path / "track.csv", columns | {"lat": columns["lat"] + north})
        assert cli("import", log, "--gpx", track).status == 0
        (report,) = exported(cli, "reports")
        assert report["geometry"]["coordinates"][1] == pytest.approx(LAT + north, abs=0.003)
        assert values(cli, "roughness", "passes") == [1] * 3
    assert cli("import", log, "--undo").status == 0


def test_time_with_a_handled_phone_is_no_evidence_of_sound_road(cli, town, tmp_path):
    columns = drive(60, (), hz=50)
    columns["gx"] = 3.0 * (abs(columns["time"] - START_S - 30) < 10)
    knock = {"lat": LAT, "lon": 8.5, "type": "pothole", "confidence": 0.9, "source": "motion"}
    (own := tmp_path / "own.jsonl").write_text(json.dumps(knock | {"time": START_S + 30}))
    ran = cli("import", own, write_csv(tmp_path / "log.csv", columns))
    assert "1 stored" in ran.out and "left out" in ran.out and not exported(cli, "reports")
    with town.database.reading() as db:
        pieces = db.execute(select(track_pieces.c.start_ms, track_pieces.c.points)).all()
    covered = [[time_s - START_S for time_s, _, _ in points_of(*piece)] for piece in pieces]
    assert covered and all(times[-1] < 20 or times[0] > 40 for times in covered)


def test_one_time_does_not_move_a_drive_that_comes_with_other_files(cli, photo):
    write_csv(photo.with_name("drive.csv"), drive(30, (15,), hz=50))
    ran = cli("import", photo.parent, "--time", "2026-03-01T10:00:00Z")
    assert ran.status == 1 and "would move" in ran.err
    assert exported(cli, "reports") == []


def test_a_drive_that_comes_in_two_forms_makes_no_site_likelier(cli, tmp_path, monkeypatch):
    columns, found = drive(60, (10, 30, 50), hz=50), []
    for separators in (",", ",;\t"):
        monkeypatch.setenv("ROADWATCH_DATA", str(tmp_path / str(len(separators))))
        cli("import", *(write_csv(tmp_path / f"{ord(s)}.csv", columns, s) for s in separators))
        cli("fuse")
        found.append(values(cli, "sites", "probability"))
    assert found[0] == found[1] != []


def test_more_photos_from_the_very_same_spot_are_no_misses(cli, photo):
    for day in (1, 2, 3):
        tags = exif(50, 8, camera={"DateTimeOriginal": f"2026-03-0{day} 10:00:00"})
        photo.write_bytes(encoded(road_picture(), exif=tags))
        cli("import", photo, "--timezone", "UTC")
    cli("fuse")
    assert values(cli, "sites", "probability")[0] > 0.5


@pytest.mark.usefixtures("town")
def test_photos_that_share_a_time_each_keep_their_pavement(cli, photo):
    other = photo.with_name("other.jpg")
    other.write_bytes(encoded(road_picture(), exif=exif(51, 8)))
    cli("import", photo, other, "--time", "2026-03-01T10:00:00Z")
    assert values(cli, "pavement", "passes") == [1, 1]
    cli("import", other, "--undo")
    assert values(cli, "pavement", "passes") == [1]


def test_an_old_survey_can_come_back_once_the_row_that_outdated_it_is_undone(cli, tmp_path):
    header = "lat,lon,type,confidence,time\n"
    (old := tmp_path / "old.csv").write_text(f"{header}40.1,-80.1,pothole,0.9,2024-10-01T10:00Z")
    (new := tmp_path / "new.csv").write_text(f"{header}40.1003,-80.1,pothole,0.9,2026-10-01T10:00Z")
    for step in ([old, "--device", "van"], [new], [new, "--undo"], [old, "--device", "van"]):
        cli("import", *step)
        cli("fuse")
    assert values(cli, "sites", "last_seen") == ["2024-10-01T10:00:00Z"]


@pytest.mark.usefixtures("town")
@pytest.mark.parametrize(("header", "saved_as"), [("id", "{}"), ("case", "{}.0")])
def test_a_newer_list_is_matched_by_an_id_or_a_number_saved_as_a_decimal(
    cli, tmp_path, header, saved_as
):
    def load(number, statuses):
        rows = [
            f"{number.format(n)},2026-01-01T09:00Z,{status},40.{n},-80,pothole,0.8"
            for n, status in enumerate(statuses, 1)
        ]
        columns = f"{header},created,status,lat,lon,type,confidence"
        (file := tmp_path / "list.csv").write_text("\n".join([columns, *rows]))
        cli("import", file)
        cli("fuse")
        found = {site["geometry"]["coordinates"][1]: site for site in exported(cli, "sites")}
        return {lat: site["properties"]["status"] for lat, site in found.items()}

    load("{}", ["Open", "Open", "Closed", "Open"])
    newer = load(saved_as, ["Closed", "Cancelled", "Reopened", "Open"])
    assert newer == {40.1: "repaired", 40.3: "candidate", 40.4: "candidate"}


def test_the_result_of_analyze_imports_with_its_events(cli, tmp_path):
    log = write_csv(tmp_path / "drive.csv", drive(30, (15,), hz=50))
    (result := tmp_path / "result.json").write_text(cli("analyze", log, "--json").out)
    assert "1 stored" in cli("import", result).out


def test_a_cancelled_row_takes_nothing_from_another_sheet_that_used_its_number(cli, tmp_path):
    for lat, status in ((40.1, "Open"), (40.2, "Cancelled")):
        sheet = f"id,status,lat,lon,type,confidence\n1,{status},{lat},-80,pothole,0.8"
        (file := tmp_path / "sheet.csv").write_text(sheet)
        cli("import", file, "--device", "van")
    assert [report["geometry"]["coordinates"][1] for report in exported(cli, "reports")] == [40.1]
