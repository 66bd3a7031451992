import struct
import zlib
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from roadwatch.errors import BadInput, TooLarge
from roadwatch.formats.pictures import as_jpeg, read_picture, read_time
from roadwatch.shots import Shot
from tests.support.pictures import encoded, exif, road_picture

SMALL = road_picture().resize((64, 48))


def difference(a, b):
    return np.abs(np.asarray(a, float) - np.asarray(b, float)).mean()


def shot_of(**tags):
    return read_picture(encoded(SMALL, exif=exif(**tags))).shot


def png_that_claims(width, height):
    png = bytearray(encoded(SMALL, "PNG"))
    png[16:24] = struct.pack(">II", width, height)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    return bytes(png)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_comes_out_upright(orientation, format, tmp_path):
    (file := tmp_path / "turned").write_bytes(
        encoded(SMALL, format, exif=exif(orientation=orientation))
    )
    stored = SMALL.copy()
    stored.getexif()[274] = orientation
    upright = ImageOps.exif_transpose(stored)
    picture = read_picture(file)
    assert picture.size == picture.image.size == upright.size
    assert difference(picture.image, upright) < 4


@pytest.mark.parametrize(
    ("mode", "format"),
    [("L", "JPEG"), ("CMYK", "JPEG"), ("RGBA", "PNG"), ("P", "PNG"), ("LA", "PNG"), ("RGB", "BMP")],
)
def test_any_colour_mode_gives_the_same_scene(mode, format):
    image = read_picture(encoded(SMALL.convert(mode), format)).image
    assert image.mode == "RGB"
    assert difference(image, SMALL.convert(mode).convert("RGB")) < 3


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_sixteen_bit_grey_is_scaled_and_not_clipped(format):
    deep = Image.fromarray(np.asarray(SMALL.convert("L")).astype(np.uint16) * 257)
    assert (
        difference(read_picture(encoded(deep, format)).image, SMALL.convert("L").convert("RGB")) < 1
    )


def test_what_lies_under_clear_pixels_is_not_seen():
    hidden = SMALL.copy()
    hidden.putalpha(0)
    assert len(read_picture(encoded(hidden, "PNG")).image.getcolors()) == 1


def test_fifty_megapixels_are_decoded_small_and_keep_their_size():
    picture = read_picture(encoded(Image.new("L", (8160, 6120)), exif=exif(orientation=6)))
    assert picture.size == (6120, 8160)
    assert picture.image.size == (383, 510)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"lat,lon\n1,2\n", "not a JPEG"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not a JPEG"),
        (encoded(road_picture())[:20_000], "cut off"),
        (encoded(SMALL, "PNG")[:900], "cut off"),
        (png_that_claims(9_000, 9_000), "65 megapixels"),
        (png_that_claims(60_000, 60_000), "megapixels"),
    ],
    ids=["empty", "text", "postscript", "cut JPEG", "cut PNG", "large", "bomb"],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(content, cause):
    with pytest.raises(BadInput, match=f"^road.jpg: .*{cause}"):
        read_picture(content, "road.jpg")


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (path := tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(101_000_000)
    with pytest.raises(TooLarge, match="100 MB"):
        read_picture(path)


TAGS = exif(
    51.5,
    -0.1,
    {"GPSDateStamp": "2026:05:01", "GPSTimeStamp": (9, 0, 0), "GPSImgDirection": 9, "GPSSpeed": 3},
    {"DateTimeOriginal": "2026:05:01 10:00:00", "OffsetTimeOriginal": "+01:00"},
    orientation=6,
)
SEEDS = [encoded(SMALL, format, exif=TAGS) for format in ("JPEG", "PNG", "WEBP", "TIFF")]


@pytest.mark.parametrize("seed", range(len(SEEDS)))
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_damaged_bytes_give_a_picture_or_bad_input(seed):
    random, outcomes = np.random.default_rng(seed), set()
    for _ in range(300):
        content = np.frombuffer(SEEDS[seed], np.uint8).copy()
        content[random.integers(-400, 400, 3)] = random.integers(0, 256, 3)
        try:
            outcomes.add(read_picture(content.tobytes()).image.mode)
        except BadInput:
            outcomes.add("refused")
    assert "refused" in outcomes
    assert outcomes <= {"refused", "RGB"}


@given(st.floats(-89.9, 89.9), st.floats(0.01, 179.9), st.sampled_from([-1, 1]))
def test_a_position_in_any_hemisphere_is_read_back(lat, lon, sign):
    shot = shot_of(lat=lat, lon=sign * lon)
    assert (shot.lat, shot.lon) == pytest.approx((lat, sign * lon), abs=1e-6)


def test_accuracy_direction_speed_and_lens_are_read():
    gps = {"GPSHPositioningError": 4.5, "GPSImgDirection": 270, "GPSTrack": 10}
    gps |= {"GPSSpeed": 36, "GPSSpeedRef": "K"}
    shot = shot_of(lat=1, lon=2, gps=gps, camera={"FocalLengthIn35mmFilm": 28})
    assert shot == Shot(lat=1, lon=2, accuracy_m=4.5, heading_deg=270, speed_mps=10, focal_35mm=28)


@pytest.mark.parametrize(
    "tags",
    [
        {},
        {"lat": 0, "lon": 0},
        {"lat": 95, "lon": 2},
        {"lat": 5},
        {"lat": 1, "lon": 2, "gps": {"GPSStatus": "V"}},
    ],
)
def test_a_missing_or_void_fix_is_no_position(tags):
    shot = shot_of(**tags)
    assert (shot.lat, shot.lon) == (None, None)


def test_one_senseless_tag_does_not_cost_the_others():
    shot = shot_of(
        lat=1,
        lon=2,
        gps={"GPSImgDirection": 999},
        camera={"DateTimeOriginal": "0000:00:00 00:00:00"},
    )
    assert shot == Shot(lat=1, lon=2)


@pytest.mark.parametrize(
    ("camera", "gps_time", "lon"),
    [
        ({"DateTimeOriginal": "2026:05:01 06:30:00", "OffsetTimeOriginal": "-03:30"}, None, 2),
        ({"DateTimeOriginal": "2026:05:01 15:45:00"}, (9, 58, 0), 2),  # the fix is 2 minutes old
        ({"DateTimeOriginal": "2001:01:01 00:00:00"}, (10, 0, 0), 2),  # the clock was never set
        ({"DateTimeOriginal": "2001:01:01 00:00:00", "OffsetTimeOriginal": "+01:00"}, (10, 0), 2),
        ({}, (10, 0, 0), 2),
        ({"DateTimeOriginal": "2026:05:01 19:00:00"}, None, 139),  # only the longitude tells
    ],
)
def test_local_time_becomes_utc(camera, gps_time, lon):
    gps = gps_time and {"GPSDateStamp": "2026:05:01", "GPSTimeStamp": gps_time}
    shot = shot_of(lat=35, lon=lon, gps=gps, camera=camera)
    assert shot.time == datetime(2026, 5, 1, 10, tzinfo=UTC)


@pytest.mark.parametrize("date", ["1970:01:01", "2006:09:15"])  # never set; 1,024 weeks behind
def test_a_wrong_gps_date_gives_way_to_the_cameras_clock(date):
    gps = {"GPSDateStamp": date, "GPSTimeStamp": (10, 0, 0)}
    shot = shot_of(lat=35, lon=2, gps=gps, camera={"DateTimeOriginal": "2026:05:01 10:00:00"})
    assert shot.time == datetime(2026, 5, 1, 10, tzinfo=UTC)


def test_a_photo_is_dated_in_a_zone_without_decoding_it(tmp_path):
    tags = exif(camera={"DateTimeOriginal": "2026:05:01 12:00:00"})
    (path := tmp_path / "a.jpg").write_bytes(encoded(road_picture(), exif=tags)[:5000])
    assert read_time(path, ZoneInfo("Europe/Paris")) == datetime(2026, 5, 1, 10, tzinfo=UTC)


def test_a_stated_position_takes_the_place_of_the_tags_and_their_accuracy():
    tagged = Shot(lat=1, lon=2, accuracy_m=3, heading_deg=90)
    assert Shot(lat=5, lon=6).over(tagged) == Shot(lat=5, lon=6, heading_deg=90)
    assert Shot().over(tagged) == tagged


def test_a_picture_written_out_has_no_metadata():
    tagged = encoded(SMALL, exif=TAGS, comment=b"secret", xmp=b"<secret/>", icc_profile=b"secret")
    written = as_jpeg(read_picture(tagged).image)
    assert b"secret" not in written
    assert b"Exif" not in written


def test_a_heic_that_is_cut_off_is_named_as_such():
    with pytest.raises(BadInput, match="cut off"):
        read_picture(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic\0\0\1\0meta")
