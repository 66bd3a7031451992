"""The roughness layer, and the two calibrations: of IRI and of depth."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadwatch.errors import NotFound
from roadwatch.motion.depth_line import fit_depth_line
from roadwatch.motion.segment_matching import Network
from roadwatch.segments import length_m
from roadwatch.times import rfc3339
from tests.support.drives import LAT, LON, METRES_PER_DEGREE, START_S
from tests.support.sites import add_site

on_sqlite = pytest.mark.parametrize("town", ["sqlite"], indirect=True)


def point(north_m, east_m=0):
    return LON + east_m / METRES_PER_DEGREE / 0.6756, LAT + north_m / METRES_PER_DEGREE


def post(phone, iri, edges_m=(0, 100), day=0, east_m=0):
    stretches = [
        {
            "time": rfc3339(round(1000 * (START_S + 86_400 * day + 10 * n))),
            "duration_s": 10,
            "path": [point(metres, east_m) for metres in edges_m[n : n + 2]],
            "iri_m_per_km": iri,
        }
        for n in range(len(edges_m) - 1)
    ]
    return phone.call("POST", "/v1/reports", {"reports": [], "roughness": stretches})


def layer(operator, *names):
    found = operator.items("/v1/ogc/collections/roughness/items", "features")
    ordered = sorted(found, key=lambda each: each["id"])
    return [tuple(each["properties"][name] for name in names) for each in ordered]


def test_passes_either_way_and_cut_anywhere_share_their_segments(operator, new_phone):
    post(new_phone(), 1.0, (0, 100, 200, 300))
    post(new_phone(), 1.2, (290, 240, 140, 40, 10), east_m=6)
    post(knocked := new_phone(), 30, (0, 70, 170, 270))
    post(knocked, 30, (0, 70, 170, 270))  # a repeat
    assert layer(operator, "iri_m_per_km", "grade", "passes") == [(1.2, "good", 3)] * 3


@on_sqlite
class TestTheLayer:
    def test_a_bus_that_drives_daily_has_one_voice(self, operator, new_phone):
        bus = new_phone()
        for day in range(5):
            post(bus, 6, day=day)
        for iri in (2.0, 2.2):
            post(new_phone(), iri)
        assert layer(operator, "iri_m_per_km", "grade", "devices") == [(2.2, "fair", 3)]

    def test_one_segment_begins_where_the_last_one_ends(self, operator, new_phone):
        post(new_phone(), 2, (0, 101, 202, 303))
        assert layer(operator, "length_m") == [(101,)] * 3

    def test_a_resurfaced_road_forgets_its_past(self, operator, new_phone):
        post(new_phone(), 8)
        post(new_phone(), 1, day=70)
        assert layer(operator, "iri_m_per_km") == [(1,)]

    def test_a_distrusted_or_deleted_device_leaves_it(self, operator, new_phone):
        post(phone := new_phone(), 3)
        for distrusted, expected in ((True, []), (False, [("poor",)])):
            operator.call("PATCH", f"/v1/devices/{phone.name}", {"distrusted": distrusted})
            assert layer(operator, "grade") == expected
        phone.call("DELETE", "/v1/me/data")
        assert layer(operator, "grade") == []

    def test_a_bad_stretch_is_rejected_alone(self, operator, new_phone):
        (rejected,) = post(new_phone(), 2, (0, 100, 900))["rejected_roughness"]
        assert rejected["index"] == 1 and "longer than 300 m" in rejected["reason"]
        assert layer(operator, "passes") == [(1,)]


def test_a_known_iri_calibrates_whoever_drives_there(cli, operator, new_phone):
    post(truck := new_phone(), 4, (0, 100, 200))
    (reference,), _ = layer(operator, "id")

    ran = cli("calibrate", "roughness", reference, "2", "--json")
    assert json.loads(ran.out)["scales"] == {truck.name: 0.5}
    post(car := new_phone(), 1)
    post(car, 3, (500, 600), day=1)
    assert layer(operator, "iri_m_per_km") == [(2,), (2,), (6,)]

    cli("calibrate", "roughness", reference)
    assert layer(operator, "iri_m_per_km") == [(2.5,), (4,), (3,)]
    with pytest.raises(NotFound):
        operator.call("POST", "/v1/calibration/roughness", {"segment": 999_999, "iri_m_per_km": 2})


@given(st.floats(0, 360), st.floats(-60, 60), st.floats(-60, 60))
def test_a_stretch_is_never_counted_for_more_than_its_length(heading_deg, north_m, east_m):
    network = Network()
    network.add(1, [point(-100), point(0)])
    network.add(2, [point(0), point(100)])
    north, east = 100 * np.cos(np.radians(heading_deg)), 100 * np.sin(np.radians(heading_deg))

    metres, leftovers = network.lay([point(north_m, east_m), point(north_m + north, east_m + east)])

    assert 40 < sum(metres.values()) + sum(map(length_m, leftovers)) < 100.5
    assert not metres or abs(north) > abs(east)  # a crossing street is another road


def test_chance_seldom_passes_for_a_depth_line():
    random = np.random.default_rng(0)
    draws = (random.uniform(3, 14, (2, 15)).tolist() for _ in range(200))
    assert sum(fit_depth_line(*draw).line is not None for draw in draws) <= 6


def test_the_lines_error_is_that_on_sites_left_out():
    jolts, noise = np.random.default_rng(0).uniform(3, 14, (2, 12))
    depths = jolts + noise / 5
    errors = [
        np.polyval(np.polyfit(np.delete(jolts, n), np.delete(depths, n), 1), jolts[n]) - depths[n]
        for n in range(12)
    ]
    fit = fit_depth_line(jolts.tolist(), depths.tolist())
    assert fit.line_error_cm == pytest.approx(np.abs(errors).mean(), abs=0.005)


def test_depth_appears_only_while_the_line_beats_a_constant(town, operator, cli, tmp_path):
    measured = [add_site(town, jolt_mps2=jolt) for jolt in range(3, 13)]
    others = [add_site(town, **values) for values in (
        {"jolt_mps2": 7.5}, {"jolt_mps2": 40}, {"jolt_mps2": 7.5, "type_1": "bump"}
    )]  # fmt: skip

    def depths():
        found = (operator.call("GET", f"/v1/sites/{site}")["properties"] for site in others)
        return [(each["depth_cm"], each["depth_error_cm"]) for each in found]

    assert "there are 1" in cli("calibrate", "depth", f"{measured[0]}=4").out
    assert operator.call("GET", f"/v1/sites/{measured[0]}")["properties"]["depth_cm"] == 4
    assert depths() == [(None, None)] * 3

    rows = "".join(f"{site};{n + 4},0\n" for n, site in enumerate(measured))
    (path := tmp_path / "depths.csv").write_text("Site;Depth (cm)\n" + rows)
    assert "depths are estimated" in cli("calibrate", "depth", path).out
    assert depths() == [(8.5, 0.1), (None, None), (None, None)]

    path.write_text(cli("export", "--format", "csv").out)  # its estimates are no measurements
    assert "depths are estimated" in cli("calibrate", "depth", path).out
    assert depths() == [(8.5, 0.1), (None, None), (None, None)]

    unrelated = (f"{site}={5 + n % 3}" for n, site in enumerate(measured))
    assert "depths stay unknown" in cli("calibrate", "depth", *unrelated).out
    assert depths() == [(None, None)] * 3
