import csv

import numpy as np
import pytest

import roadwatch
from roadwatch.errors import BadInput
from roadwatch.formats.measurements import read_profile
from roadwatch.models import model_path
from roadwatch.motion.depth_line import fit_depth_line
from roadwatch.motion.profile import profile_iri
from training.motion import drives
from training.motion.evaluate import events_per_km_at, score_drives, smooth_road


@pytest.fixture
def motion(data_folder):
    return data_folder / "motion"


def export(motion, pattern):
    (path,) = (motion / "app-exports").glob(f"*/*{pattern}*")
    return path


@pytest.mark.parametrize(
    ("pattern", "gpx", "duration_s", "km", "dated"),
    [
        ("android_drive", None, 203, 1.0, True),
        ("android_no_gps", None, 7, None, True),
        ("ios_2022", None, 8, 0.0, True),
        ("android_comma", None, 193, 0.3, True),
        ("tab_point", None, 9, None, False),
        ("comma_point", None, 26, None, False),
        ("iOS_device", None, 32, 0.1, True),
        ("20170426", None, 556, 1.5, False),
        ("19.38.45", None, 360, None, False),
        ("19.38.45", "D31J3853", 360, 3.3, True),
        ("08.32.38", "D3183247", 1898, 0.9, True),
    ],
)
def test_real_exports_are_read(motion, pattern, gpx, duration_s, km, dated):
    found = roadwatch.analyze(export(motion, pattern), gpx=gpx and export(motion, gpx))
    assert round(found.duration_s) == duration_s
    assert (found.distance_m and round(found.distance_m / 1000, 1)) == km
    assert dated != any("--start" in note or "--timezone" in note for note in found.notes)


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("barometer", "no acceleration"),
        ("ios_semicolon", "mixes two recordings"),
        ("tab_decimal", "location only: no acceleration"),
        ("D31J3853", "location only: no acceleration"),
        ("20180807", "0.5 s apart"),
    ],
)
def test_the_other_exports_are_refused_with_the_cause(motion, pattern, cause):
    with pytest.raises(BadInput, match=cause):
        roadwatch.analyze(export(motion, pattern))


@pytest.mark.parametrize("pattern", ["android_comma", "iOS_device", "ios_2022", "android_no_gps"])
def test_a_walk_a_run_and_a_phone_in_the_hand_give_no_event(motion, pattern):
    assert roadwatch.analyze(export(motion, pattern)).events == []


@pytest.mark.parametrize("segment_m", ["20", "100"])
@pytest.mark.parametrize("name", ["profile_1", "profile_2"])
def test_a_profiles_iri_matches_the_reference(motion, name, segment_m):
    with (motion / "iri-profiles/reference_iri.csv").open() as file:
        wanted = [name, "sroubek_sorel", segment_m]
        rows = np.array([row[3:] for row in csv.reader(file) if row[:3] == wanted], float)
    profile = map(np.array, read_profile(motion / f"iri-profiles/{name}.txt"))
    found = profile_iri(*profile, np.r_[rows[:, 0], rows[-1, 1]])
    assert found == pytest.approx(rows[:, 2], abs=0.01)


def test_hungarys_rough_roads_rank_above_its_fair_ones_and_a_smooth_one_is_quiet(motion):
    hungary = drives.hungary(motion)
    table = score_drives([*hungary, smooth_road(hungary)], model_path("motion.onnx"))
    assert table["rough above fair, AUC"]["IRI"] >= table["rough above fair, AUC"]["RMS"]
    assert table["simulated smooth road"]["events per km"] <= 1
    assert 1 < table["simulated smooth road"]["median IRI"] < 3


@pytest.mark.parametrize("hz", [50, 25, 20, 16, 10])
def test_a_slow_phone_does_not_fill_the_same_roads_with_events(motion, hz):
    hungary, model = drives.hungary(motion), model_path("motion.onnx")
    assert events_per_km_at(hz, hungary, model) < 2.5 * events_per_km_at(100, hungary, model)


def test_chihuahuas_jolts_earn_no_depth_line(motion):
    with (motion / "chihuahua-pothole-depth/pothole_depth_extract.csv").open() as file:
        rows = list(csv.DictReader(file))
    jolts = [float(np.linalg.norm([float(row[f"{axis}_ptp"]) for axis in "xyz"])) for row in rows]
    fit = fit_depth_line(jolts, [float(row["depth"]) for row in rows])
    assert (fit.sites, fit.line) == (119, None)
