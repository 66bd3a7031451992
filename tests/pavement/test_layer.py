import json

import pytest
from PIL import Image

from roadwatch.segments import Stretch, segment_feature
from roadwatch.service.segments import add_stretches
from roadwatch.store import access, segments

HERE = {"lat": 48.1, "lon": 11.5, "time": "2026-06-01T10:00:00Z"}
MOUNTED = {"focal_35mm": 25.2, "camera_height_m": 0.95, "camera_pitch_deg": 22}


@pytest.fixture
def upload(town, frames):
    def send(phone, name="lane.jpg", **options):
        job = phone.start_job("picture", frames / name, HERE | options)
        return phone.wait(job)

    return send


def layer_of(town):
    with town.database.reading() as db:
        return [segment_feature(row) for row in segments.every(db, "pavement")]


def test_pictures_from_two_passes_fuse_into_one_segment(town, new_phone, upload, cli):
    upload(new_phone(), heading_deg=90, **MOUNTED)
    upload(new_phone(), heading_deg=92, lat=48.10003)
    (segment,) = json.loads(cli("export", "--format", "geojson", "--layer", "pavement").out)[
        "features"
    ]
    found = segment["properties"]
    assert (found["surface"], found["condition"], found["passes"]) == ("asphalt", "good", 2)
    assert found["width_m"] == pytest.approx(2, rel=0.05)
    start, end = segment["geometry"]["coordinates"]
    assert start == [11.5, 48.1] and end == pytest.approx([11.50054, 48.1], abs=1e-5)


def test_a_repeat_adds_nothing_and_a_picture_without_pavement_makes_no_segment(
    town, new_phone, upload, frames
):
    phone = new_phone()
    for _ in range(2):
        upload(phone, heading_deg=0)
    Image.new("RGB", (320, 240)).save(frames / "pocket.jpg")
    upload(phone, "pocket.jpg", heading_deg=0, lat=48.2, time="2026-06-01T11:00:00Z")
    assert [segment["properties"]["passes"] for segment in layer_of(town)] == [1]


def test_a_picture_with_no_heading_lies_along_a_road_that_is_known(town, new_phone, upload):
    eastwards = Stretch(0, 1, [(11.4995, 48.1), (11.5005, 48.1)], {"iri_m_per_km": 2.0})
    with town.database.writing() as db:
        add_stretches(db, "roughness", access.device_id_for_import(db, "van", "phone"), [eastwards])
    upload(new_phone())
    ((west, south), (east, north)) = layer_of(town)[0]["geometry"]["coordinates"]
    assert south == north == 48.1 and west < 11.5 < east
