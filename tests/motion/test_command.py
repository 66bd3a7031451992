import json
import shutil

import numpy as np
import pytest
from PIL import Image

import roadwatch
from roadwatch.errors import BadInput
from roadwatch.formats.measurements import read_profile
from roadwatch.models import model_path
from roadwatch.motion.plot import COLOURS
from roadwatch.reports import Report
from tests.support.drives import START_S, drive, only, write_csv


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return write_csv(tmp_path_factory.mktemp("drive") / "drive.csv", drive())


def test_the_json_holds_reports_and_is_what_the_python_call_gives(cli, recording):
    found = json.loads(cli("analyze", recording, "--json").out)
    (event,) = found["events"]
    assert Report.model_validate(event).source == "motion"
    assert event["elapsed_s"] == pytest.approx(20, abs=0.05)
    assert [each["length_m"] for each in found["roughness"]] == pytest.approx([100] * 6, abs=1.5)
    assert found == json.loads(json.dumps(roadwatch.analyze(recording).as_json()))


def test_the_table_and_the_plot_show_the_pothole(cli, recording, tmp_path):
    ran = cli("analyze", recording, "--plot", tmp_path / "plot.png")
    assert ran.out.startswith("potholes 1, bumps 0 in 60 s and 0.60 km; estimated IRI")
    assert "2026-01-01T00:00:20" in ran.out
    signal = np.asarray(Image.open(tmp_path / "plot.png"))[90:440]
    marked = (signal == list(bytes.fromhex(COLOURS["pothole"][1:]))).all(axis=2)
    assert marked.nonzero()[1].mean() == pytest.approx(70 + 1500 / 3, abs=5)


def test_without_gps_or_a_date_only_import_asks_for_them(cli, tmp_path):
    columns = only(drive(), "time", "ax", "ay", "az")
    path = write_csv(tmp_path / "bare.csv", columns | {"time": columns["time"] - START_S})

    ran = cli("analyze", path, "--json", "--plot", tmp_path / "plot.png")
    (event,) = json.loads(ran.out)["events"]
    assert [event[name] for name in ("lat", "lon", "time", "speed_mps")] == [None] * 4
    assert ran.status == 0 and "no GPS" in ran.err

    refused = cli("import", path)
    assert refused.status == 1 and "--start" in refused.err and "--gpx" in refused.err
    assert "location on" in refused.err  # a live push has no --gpx


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--timezone", "Mars"], "'Mars' is not a time zone"),
        (["--iri-scale", "40"], "outside 0.2 to 5"),
        (["--plot", "plot.doc"], "name a .png"),
        (["--gpx", "missing.gpx"], "missing.gpx"),
        (["--model", "missing.onnx"], "missing.onnx"),
        (["--model", model_path("detector.onnx")], "is not a motion model"),
    ],
)
def test_a_bad_option_gets_one_line(cli, recording, options, cause):
    ran = cli("analyze", recording, *options)
    assert (ran.status != 0, ran.out, ran.err.count("\n")) == (True, "", 1)
    assert cause in ran.err


def test_a_model_of_ones_own_is_used_and_named(cli, recording, tmp_path):
    own = shutil.copy(model_path("motion.onnx"), tmp_path / "buses.onnx")
    assert (
        json.loads(cli("analyze", recording, "--json", "--model", own).out)["model"][:6] == "buses-"
    )


def test_a_stretch_of_known_iri_calibrates_the_vehicle(cli, recording):
    scale = cli("calibrate", "vehicle", recording, "--iri", "4", "--from-s", "30").out.strip()
    found = json.loads(cli("analyze", recording, "--json", "--iri-scale", scale).out)
    later = [each["iri_m_per_km"] for each in found["roughness"][3:]]
    assert np.mean(later) == pytest.approx(4, abs=0.02)


def test_a_calibration_takes_the_date_order_that_it_asks_for(cli, tmp_path):
    columns = drive(hz=25)
    times = [f"01/02/2026 08:00:{time_s - START_S:05.2f}" for time_s in columns["time"]]
    path = write_csv(tmp_path / "a.csv", columns | {"time": times})
    command = ("calibrate", "vehicle", path, "--iri", 3)
    assert "--date-order" in cli(*command).err
    assert cli(*command, "--date-order", "dmy").status == 0


@pytest.mark.parametrize("wavelength_m", [3, 5, 15, 30])
def test_the_iri_of_a_wavy_profile_is_the_golden_cars_steady_response(cli, tmp_path, wavelength_m):
    along_m = np.arange(0, 600.1, 0.25)
    heights = {"distance": along_m, "height": 0.002 * np.sin(2 * np.pi * along_m / wavelength_m)}
    path = write_csv(tmp_path / "profile.csv", heights)

    ran = cli("calibrate", "profile", path, "--segment-m", "300", "--json")

    s = 2j * np.pi * 80 / 3.6 / wavelength_m
    strut = 63.3 + 6 * s
    stroke = 653 * s**2 / ((s**2 + strut) * (0.15 * s**2 + strut + 653) - strut**2)
    slope = 0.002 * 4 / wavelength_m * np.sinc(0.25 / wavelength_m) ** 2  # mean size, as sampled
    assert json.loads(ran.out)[1]["iri_m_per_km"] == pytest.approx(
        1000 * abs(stroke) * slope, rel=0.03
    )


def test_a_profile_is_read_in_the_units_of_its_header(tmp_path):
    path = tmp_path / "profile.csv"
    for header, scales in {
        "Main St in 2026\nDistance (ft),Elevation (in)": (0.3048, 0.0254),
        "distance_m;HEIGHT_MM": (1, 0.001),
        "distance (m),height": (1, 1),
    }.items():
        path.write_text(f"{header}\n0,0\n1,1\n")
        assert read_profile(path) == tuple([0, scale] for scale in scales)
    path.write_text("distance,height [mm]\n0,0\n1,1\n")
    with pytest.raises(BadInput, match="line 1: name the unit of both columns"):
        read_profile(path)
