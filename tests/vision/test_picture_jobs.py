import io
import json
import os
from datetime import UTC, datetime, timedelta
from itertools import product

import pytest
from PIL import Image
from sqlalchemy import Engine, event

from roadwatch import detect
from roadwatch.errors import BadInput
from roadwatch.geo import METRES_PER_DEGREE
from roadwatch.models import model_path
from roadwatch.service.fuse import refresh_all
from roadwatch.service.job_runner import run_due_jobs
from tests.support.pictures import HOLE, encoded, exif, road_picture, write_gpx, write_video

NOW = datetime.now(UTC).replace(microsecond=0) - timedelta(days=1)
HERE = {"lat": 50.0, "lon": 8.0, "heading_deg": 0, "accuracy_m": 3}
IN_UTC = {"OffsetTimeOriginal": "+00:00"}


@pytest.fixture
def send(tmp_path):
    def send(client, content, **options):
        (file := tmp_path / "road.jpg").write_bytes(content)
        return client.wait(client.start_job("picture", file, options))

    return send


def sites(town, operator):
    refresh_all(town)
    return list(operator.sites())


def at(minutes=0):
    return HERE | {"time": (NOW + timedelta(minutes=minutes)).isoformat()}


def test_a_geotagged_photo_becomes_a_site_ahead_with_a_severity_and_a_bare_crop(
    town, operator, send
):
    tags = exif(50, 8, {"GPSImgDirection": 0}, {"DateTimeOriginal": f"{NOW:%Y:%m:%d %H:%M:%S}"})
    (box,) = send(operator, encoded(road_picture(), exif=tags))["result"]["boxes"]

    (site,) = sites(town, operator)
    lon, lat = site["geometry"]["coordinates"]
    assert 3 < box["ahead_m"] < 5
    assert ((lat - 50) * METRES_PER_DEGREE, lon) == pytest.approx((box["ahead_m"], 8), abs=0.5)
    assert site["properties"]["type_1"] == "pothole"
    assert site["properties"]["severity"] == box["severity"] == 4
    crop = Image.open(io.BytesIO(operator.call("GET", f"/v1/sites/{site['id']}/crop")))
    assert crop.size == pytest.approx((HOLE[2] - HOLE[0], HOLE[3] - HOLE[1]), abs=35)
    assert not crop.getexif()


def test_crops_leave_with_their_evidence_and_the_one_still_shown_with_its_device(
    town, operator, new_phone, send
):
    phone, day = new_phone(), -1440
    for days in (401, 400):
        send(phone, encoded(road_picture()), **at(days * day) | {"lat": 50 + days / 1e8})
    (site,) = sites(town, operator)
    operator.act(site["id"], "confirm")
    send(operator, encoded(road_picture(False)), **at() | {"heading_deg": 180})
    assert len(list(town.files.keys("crops/"))) == 2

    refresh_all(town)
    assert operator.call("GET", f"/v1/sites/{site['id']}/crop")
    assert len(list(town.files.keys("crops/"))) == 1
    (name,) = (d["name"] for d in operator.items("/v1/devices", "devices") if d["invite_id"])
    operator.call("DELETE", f"/v1/devices/{name}/data")
    assert not list(town.files.keys("crops/"))


def test_a_repeat_with_every_digit_of_its_position_is_not_redone(operator, tmp_path):
    (file := tmp_path / "road.jpg").write_bytes(encoded(road_picture(False)))
    shot = at() | {"lat": 50.123456789012345, "lon": 0.9999999999999999, "speed_mps": 9.0}
    operator.wait(operator.start_job("picture", str(file), shot))
    assert operator.start_job("picture", file, shot)["status"] == "done"


@pytest.mark.parametrize("town", ["sqlite"], indirect=True)
class TestOnOneDatabase:
    def test_a_photo_without_a_position_is_refused_by_name(self, town, operator, send):
        with pytest.raises(BadInput, match=r"^road\.jpg: no position"):
            send(operator, encoded(road_picture()))
        with pytest.raises(BadInput, match="give both lat and lon"):
            send(operator, encoded(road_picture()), lat=50)
        assert not list(town.files.keys("crops/"))

    def test_the_cloud_rejects_what_the_phone_saw(self, town, operator, new_phone, send):
        phone = new_phone()
        phone.post_reports([at() | {"type": "pothole", "confidence": 0.9, "source": "vision"}])
        assert len(sites(town, operator)) == 1
        send(phone, encoded(road_picture(pothole=False)), **at())
        assert sites(town, operator) == []

    def test_the_cloud_corrects_the_phone_and_is_not_counted_beside_it(
        self, town, operator, new_phone, send
    ):
        phone = new_phone()
        send(phone, encoded(road_picture()), **at())
        phone.post_reports([at() | {"type": "crack", "confidence": 0.9, "source": "vision"}])
        (site,) = sites(town, operator)
        assert (site["properties"]["type_1"], site["properties"]["reports"]) == ("pothole", 1)

    def test_sound_road_is_evidence_and_darkness_is_none(self, town, operator, new_phone, send):
        def probability_after(image, hours):
            for hour in hours:
                send(new_phone(), encoded(image), **at(60 * hour))
            return sum(site["properties"]["probability"] for site in sites(town, operator))

        seen = probability_after(road_picture(), [0, 1])
        assert probability_after(Image.new("RGB", (640, 480), "#050505"), [2, 3]) == seen
        assert probability_after(road_picture(pothole=False), [4, 5, 6]) < seen

    def test_a_dark_picture_gives_no_report(self, town, operator, send):
        night = encoded(road_picture().point(lambda level: level // 8))
        assert next(detect(night)).boxes
        assert not send(operator, night, **at())["result"]["shows_road"]
        assert sites(town, operator) == []

    def test_two_boxes_of_one_photo_are_no_frozen_fix(self, town, operator, send):
        image = road_picture()
        image.paste(image.crop(HOLE), (HOLE[0] + 190, HOLE[1] + 50))
        for day in range(3):
            shot = at(-1440 * day) | {"lat": 50 + day / 1e5, "heading_deg": None}
            assert len(send(operator, encoded(image), **shot)["result"]["boxes"]) == 2
        assert [site["properties"]["hits"] for site in sites(town, operator)] == [3]

    def test_a_close_up_is_no_miss_for_the_road_ahead(self, town, operator, send):
        send(operator, encoded(road_picture()), **at() | {"lat": 50 + 15 / METRES_PER_DEGREE})
        send(operator, encoded(road_picture(False).crop((200, 280, 440, 480))), **at(60))
        assert [site["properties"]["passes"] for site in sites(town, operator)] == [1]

    def test_a_new_model_replaces_the_old_verdict_and_its_crop(
        self, town, operator, send, tmp_path, monkeypatch
    ):
        first = send(operator, encoded(road_picture()), **at())
        (models := tmp_path / "models").mkdir()
        renumbered = model_path("detector.onnx").read_bytes() + b"\x28\x02"  # model_version = 2
        (models / "detector.onnx").write_bytes(renumbered)
        monkeypatch.setenv("ROADWATCH_MODELS", str(models))
        assert operator.wait(operator.start_job("reinfer"))["result"]["queued"]["picture"] == 1
        run_due_jobs(town)
        assert operator.wait(first)["model_version"] != first["model_version"]
        assert [site["properties"]["reports"] for site in sites(town, operator)] == [1]
        assert len(list(town.files.keys("crops/"))) == 1

    def test_a_picture_costs_no_more_from_a_phone_with_many_reports(self, town, new_phone, send):
        def steps_for(reports):
            phone, steps = new_phone(), []
            phone.post_reports([HERE | {"type": "pothole", "confidence": 0.5}] * reports)

            def count(db, *_):
                db.connection.set_progress_handler(lambda: steps.append(1), 10)

            event.listen(Engine, "before_cursor_execute", count)
            send(phone, encoded(road_picture()), **at())
            event.remove(Engine, "before_cursor_execute", count)
            return len(steps)

        assert steps_for(1000) < 1.5 * steps_for(1)

    def test_import_names_a_bad_photo_and_goes_on(self, town, operator, cli, tmp_path):
        road_picture().save(untagged := tmp_path / "a.jpg")
        road_picture().save(tagged := tmp_path / "b.jpg", exif=exif(50, 8))
        for _ in range(2):
            ran = cli("import", untagged, tagged)
            assert (ran.status, "a.jpg: no position" in ran.err) == (1, True)
        assert [site["properties"]["reports"] for site in sites(town, operator)] == [1]

    def test_import_takes_names_from_a_card_that_are_not_utf_8(self, town, cli, tmp_path):
        (folder := tmp_path / "card").mkdir()
        name = folder / os.fsdecode("straße".encode("latin-1"))
        road_picture().save(name.with_suffix(".jpg"), exif=exif(50, 8))
        write_video(name.with_suffix(".mp4"), [road_picture()])
        write_gpx(name.with_suffix(".gpx"), NOW, [0, 10])
        ran = cli("import", folder)
        assert (ran.status, ran.out.count("damage found: 1")) == (0, 2)

    @pytest.mark.parametrize("name", ["road.jpg", "road.mp4"])
    def test_import_again_with_the_cameras_mounting_moves_the_site(
        self, town, operator, cli, tmp_path, name
    ):
        road_picture().save(tmp_path / "road.jpg", exif=exif(50, 8, {"GPSImgDirection": 0}))
        write_video(tmp_path / "road.mp4", [road_picture()], tags={"creation_time": at()["time"]})
        write_gpx(tmp_path / "road.gpx", NOW, [0, 10])

        def north_m(height_m):
            cli("import", tmp_path / name, "--height", height_m, "--pitch", 0, "--lens", 20)
            (site,) = sites(town, operator)
            return (site["geometry"]["coordinates"][1] - 50) * METRES_PER_DEGREE

        # The hole is 4 m ahead of a camera 1.3 m up.
        assert north_m(2.6) - north_m(1.3) == pytest.approx(4, abs=0.3)
        assert "--height: " in cli("import", tmp_path / name, "--height", 130).err

    def test_a_hole_seen_in_ten_frames_is_one_pass(self, town, operator, cli, tmp_path):
        tags = {"creation_time": NOW.isoformat()}
        video = write_video(tmp_path / "drive.mp4", [road_picture()] * 10, fps=2, tags=tags)
        track = write_gpx(tmp_path / "track.gpx", NOW, [1.1 * second for second in range(6)])
        ran = cli("import", video, "--gpx", track, "--spacing", 0.5, "--json")
        assert json.loads(ran.out)["reports"] == 10
        (site,) = sites(town, operator)
        assert (site["properties"]["reports"], site["properties"]["passes"]) == (10, 1)

    def test_a_corrected_offset_counts_in_a_video_longer_than_its_track(self, town, cli, tmp_path):
        frames = [road_picture(pothole=second >= 6) for second in range(10)]
        tags = {"creation_time": NOW.isoformat()}
        video = write_video(tmp_path / "drive.mp4", frames, fps=1, tags=tags)
        write_gpx(tmp_path / "drive.gpx", NOW + timedelta(seconds=3), [0, 10])
        first, second = (
            json.loads(cli("import", video, "--clock-offset", offset_s, "--json").out)
            for offset_s in (0, -4)
        )
        assert (first["reports"], second["reports"]) == (0, second["pictures"])
        assert second["notes"] == ["7 s of it have no fix in drive.gpx, and give no frames"]


def tagged(moment, hole=True, lat=50):
    tags = exif(lat, 8, {}, {"DateTimeOriginal": f"{moment:%Y:%m:%d %H:%M:%S}", **IN_UTC})
    return encoded(road_picture(hole), exif=tags)


def test_a_second_photo_on_each_visit_does_not_look_like_a_frozen_fix(town, operator, send):
    for visit, second in product(range(3), (0, 4)):
        send(operator, tagged(NOW - timedelta(visit, second), lat=50 + visit / 1e5))

    (site,) = sites(town, operator)
    assert (site["properties"]["status"], site["properties"]["passes"]) == ("confirmed", 3)


def test_more_photos_from_one_map_pin_do_not_make_a_hole_less_likely(town, operator, send):
    probabilities = []
    for days_ago in (3, 2, 1, 0):
        send(operator, tagged(NOW - timedelta(days_ago)))
        probabilities += [site["properties"]["probability"] for site in sites(town, operator)]

    assert probabilities == pytest.approx([probabilities[0]] * 4, abs=0.1)


def test_a_photo_timed_to_the_second_overrules_a_report_later_in_that_second(
    town, operator, new_phone, send
):
    phone, seen = new_phone(), {"type": "pothole", "confidence": 0.9, "source": "vision"}
    phone.call("POST", "/v1/reports", {"reports": [at(0.7 / 60) | seen]})
    assert sites(town, operator)

    send(phone, tagged(NOW, hole=False))

    assert not sites(town, operator)


def test_an_offset_corrects_the_clock_of_a_photo(town, operator, cli, tmp_path):
    wrong = NOW.replace(2000)
    (photo := tmp_path / "road.jpg").write_bytes(tagged(wrong))
    cli("import", photo)

    assert "gives no date" in cli("import", photo, "--clock-offset", 1e30).err
    assert cli("import", photo, "--clock-offset", (NOW - wrong).total_seconds()).status == 0

    (site,) = sites(town, operator)
    assert datetime.fromisoformat(site["properties"]["first_seen"]) == NOW
