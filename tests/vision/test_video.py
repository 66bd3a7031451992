import sys
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image

from roadwatch.errors import BadInput
from roadwatch.formats.dashcam import frames_along
from roadwatch.formats.recordings.options import ReadOptions
from roadwatch.formats.video import every, read_frames, read_timing
from roadwatch.geo import METRES_PER_DEGREE
from tests.support.pictures import road_picture, write_gpx, write_video

START = datetime(2026, 5, 1, 10, tzinfo=UTC)
STAMP = {"creation_time": "2026-05-01T10:00:00Z"}
FRAME = road_picture().resize((64, 48))


def video(path, seconds=4, **options):
    return write_video(path, [FRAME] * 25 * seconds, fps=25, **options)


def north_m(frames):
    return [(frame.shot.lat - 50) * METRES_PER_DEGREE for frame in frames]


def test_frames_are_cut_by_distance_and_placed_between_fixes(tmp_path):
    write_gpx(tmp_path / "drive.GPX", START, range(0, 60, 10))
    frames = list(frames_along(video(tmp_path / "drive.mp4", tags=STAMP)))
    assert north_m(frames)[:8] == pytest.approx(range(0, 40, 5), abs=0.9)
    for frame, metres in zip(frames, north_m(frames), strict=True):
        assert metres == pytest.approx(10 * frame.elapsed_s, abs=0.3)
        assert (frame.shot.time - START).total_seconds() == pytest.approx(frame.elapsed_s, abs=0.03)
        assert frame.shot.heading_deg == 0


def test_standing_still_adds_no_frames(tmp_path):
    track = write_gpx(tmp_path / "t.gpx", START, [0, 0.3, -0.2, 0.4, 0, 0.3])
    assert len(list(frames_along(video(tmp_path / "v.mp4", tags=STAMP), track))) == 1


def test_no_frame_is_placed_in_a_gap_of_the_track(tmp_path):
    metres = [10 * second if second < 3 or second > 16 else None for second in range(21)]
    track = write_gpx(tmp_path / "t.gpx", START, metres)
    frames = list(frames_along(video(tmp_path / "v.mp4", 20, tags=STAMP), track))
    times_s = [frame.elapsed_s for frame in frames]
    assert max(later - earlier for earlier, later in pairwise(times_s)) > 12
    assert max(times_s) > 18


def test_a_clock_offset_moves_the_frames_along_the_track(tmp_path):
    track = write_gpx(tmp_path / "t.gpx", START, range(0, 100, 10))
    frames = frames_along(video(tmp_path / "v.mp4", tags=STAMP), track, clock_offset_s=2.5)
    assert north_m(frames)[0] == pytest.approx(25, abs=0.1)


@pytest.mark.parametrize(
    ("name", "tags"),
    [
        ("drive_20260501T100000.000Z.webm", {}),
        ("a.mp4", STAMP),
        ("a.mp4", {"creation_time": "2026-05-01T10:00:04Z", "com.android.version": "15"}),
        ("a.mov", {"com.apple.quicktime.creationdate": "2026-05-01T12:00:00+0200"}),
    ],
)
def test_the_start_is_read_as_each_recorder_writes_it(tmp_path, name, tags):
    flags = {} if name.endswith("webm") else {"movflags": "use_metadata_tags"}
    assert read_timing(video(tmp_path / name, tags=tags, **flags)).start == START


def test_an_undated_video_needs_a_start_unless_it_is_as_long_as_its_track(tmp_path):
    undated = video(tmp_path / "v.mp4")
    assert (
        north_m(frames_along(undated, write_gpx(tmp_path / "t.gpx", START, [0, 9, 18, 27])))[0] == 0
    )
    long = write_gpx(tmp_path / "t.gpx", START, range(0, 600, 10))
    with pytest.raises(BadInput, match="--start"):
        list(frames_along(undated, long))
    stated = ReadOptions(start="2026-05-01 12:00:30", timezone="Europe/Paris")
    assert north_m(frames_along(undated, long, stated))[0] == pytest.approx(300, abs=0.1)


@pytest.mark.parametrize("stamp", ["10:00:02", "12:00:02"], ids=["UTC", "the dashcam's own clock"])
def test_a_timezone_applies_only_to_a_local_clock(tmp_path, stamp):
    path = video(tmp_path / "v.mp4", tags={"creation_time": f"2026-05-01T{stamp}Z"})
    track = write_gpx(tmp_path / "t.gpx", START, range(0, 100, 10))
    frames = frames_along(path, track, ReadOptions(timezone="Europe/Paris"))
    assert north_m(frames)[0] == pytest.approx(20, abs=0.1)


def test_a_long_track_does_not_hide_a_local_clock(tmp_path):
    path = video(tmp_path / "v.mp4", tags={"creation_time": "2026-05-01T11:00:00Z"})
    track, notes = write_gpx(tmp_path / "t.gpx", START, range(0, 40_000, 10)), []
    local = frames_along(path, track, ReadOptions(timezone="Europe/London"), note=notes.append)
    assert (north_m(local)[0], notes) == (0, [])
    assert north_m(frames_along(path, track, note=notes.append))[0] == pytest.approx(36_000, abs=1)
    assert "11:00:00Z" in notes[0]
    assert "--timezone" in notes[0]


def test_a_start_that_falls_between_two_drives_gives_way_to_the_other(tmp_path):
    path = video(tmp_path / "v.mp4", tags={"creation_time": "2026-05-01T11:00:00Z"})
    drives = [0, 10, 20, 30, 40, *[None] * 4000, 500, 510]
    track = write_gpx(tmp_path / "t.gpx", START, drives)
    assert north_m(frames_along(path, track, ReadOptions(timezone="Europe/London")))[0] == 0


def test_a_video_with_no_track_or_the_wrong_one_is_refused(tmp_path):
    path = video(tmp_path / "v.mp4", tags=STAMP)
    with pytest.raises(BadInput, match=r"v\.mp4: no position.*--gpx"):
        list(frames_along(path))
    later = write_gpx(tmp_path / "t.gpx", START + timedelta(hours=2), [0, 10, 20])
    with pytest.raises(BadInput, match=r"10:00:00Z.*12:00:00Z.*--clock-offset"):
        list(frames_along(path, later))


def test_a_video_filmed_upright_comes_out_upright(tmp_path):
    stored = FRAME.transpose(Image.Transpose.ROTATE_90)
    (frame,) = read_frames(write_video(tmp_path / "v.mp4", [stored], rotation=-90), every(1))
    assert frame.size == FRAME.size
    assert np.abs(np.asarray(frame.image, int) - np.asarray(FRAME)).mean() < 8


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv"])
def test_sound_that_outlasts_the_picture_is_no_cut(tmp_path, name):
    assert len(list(read_frames(video(tmp_path / name, 2, sound_s=6), every(1)))) == 2


@pytest.mark.parametrize(
    ("name", "muxing"),
    [("v.mp4", {"movflags": "faststart"}), ("v.mkv", {}), ("v.mkv", {"sound_s": 8})],
)
def test_a_cut_off_video_gives_its_frames_and_then_says_so(tmp_path, name, muxing):
    path = video(tmp_path / name, 8, **muxing)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames = read_frames(path, every(1))
    assert next(frames).elapsed_s == 0
    with pytest.raises(BadInput, match=f"{name}: .*cut off"):
        list(frames)


def test_a_bad_sector_is_told_by_its_time(tmp_path):
    path = video(tmp_path / "v.mp4", 8, movflags="faststart")
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 1024] = bytes(1024)
    path.write_bytes(content)
    with pytest.raises(BadInput, match=r"damaged after [1-4]\.\d s"):
        list(read_frames(path, every(1)))


def test_a_playlist_is_not_followed_to_another_file(tmp_path):
    video(tmp_path / "private.mp4", 1)
    (path := tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile private.mp4\n")
    with pytest.raises(BadInput, match="not an MP4"):
        list(read_frames(path, every(1)))


def test_damaged_bytes_give_frames_or_bad_input(tmp_path):
    whole = np.frombuffer(write_video(tmp_path / "v.mp4", [FRAME] * 5).read_bytes(), np.uint8)
    random, refused = np.random.default_rng(1), 0
    for _ in range(100):
        content = whole.copy()
        content[random.integers(-900, 100, 6)] = random.integers(0, 256, 6)
        (tmp_path / "v.mp4").write_bytes(content.tobytes())
        try:
            read_timing(tmp_path / "v.mp4")
            list(read_frames(tmp_path / "v.mp4", every(0)))
        except BadInput:
            refused += 1
    assert 0 < refused < 100


def test_without_the_extra_the_message_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(BadInput, match=r"roadwatch\[video\]"):
        read_timing(tmp_path / "v.mp4")
