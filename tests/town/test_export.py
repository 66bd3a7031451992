import csv
import io
import json
import subprocess

import pytest

from roadwatch.api.routes import exports as route
from roadwatch.client import Client
from roadwatch.errors import TooLarge
from roadwatch.service.access import add_key
from roadwatch.store import sites
from tests.support.pictures import encoded, road_picture
from tests.support.sites import SEEN_MS, add_site
from tests.town.filling import add_roads, add_sites

LAYERS = ["sites", "roughness", "pavement", "reports"]
HOSTILE = '<img src=x onerror="document.title=1"> & "Co"'


@pytest.fixture
def filled(sqlite_town, cli, tmp_path):
    add_sites(sqlite_town, 10)
    add_roads(sqlite_town, 3)
    (path := tmp_path / "list.csv").write_text(
        "lat,lon,time,device,trip\n52.3,4.3,2026-01-01T10:00:00.250Z,=van,a\n52.4,4.3,2026-02-01T10:00:00Z,,"
    )
    cli("import", path, "--type", "crack", "--confidence", "0.5")
    return sqlite_town


def features(cli, *options):
    return json.loads(cli("export", *options).out)["features"]


def test_an_export_holds_what_the_api_shows(town, operator, cli):
    add_sites(town, 1100)
    add_site(town, merged_into=1)
    assert features(cli, "--format", "geojson") == sorted(operator.sites(), key=lambda s: s["id"])


def test_a_site_asked_for_by_number_is_never_left_out_in_silence(sqlite_town, cli):
    add_sites(sqlite_town, 2)
    add_site(sqlite_town, merged_into=1)
    assert [site["id"] for site in features(cli, "--site", 3, "--site", 2)] == [1, 2]
    ran = cli("export", "--format", "work-order", "--site", 1, "--site", 999)
    assert ran.status == 1 and "there is no site 999" in ran.err
    withdrawn = add_site(sqlite_town, status="candidate", withdrawn=True)
    ran = cli("export", "--site", 1, "--site", withdrawn)
    assert ran.status == 1 and f"site {withdrawn} has left the map" in ran.err


@pytest.mark.parametrize("layer", LAYERS)
def test_gdal_reads_the_same_from_a_geopackage_as_from_geojson(
    filled, cli, tmp_path, require, layer
):
    cli("export", "--layer", layer, "-o", path := tmp_path / "layer.gpkg")
    command = [require("ogr2ogr"), "-f", "GeoJSON", "/vsistdout/", path, layer]
    read = subprocess.run(command, capture_output=True, check=True)

    def contents(found):
        pairs = [json.dumps([f["geometry"], f["properties"]]) for f in found]
        return sorted(pair.replace(".000Z", "Z") for pair in pairs)

    assert read.stderr == b""
    assert contents(json.loads(read.stdout)["features"]) == contents(
        features(cli, "--layer", layer)
    )
    assert len(features(cli, "--layer", layer)) >= 2


def test_text_that_starts_like_a_formula_stays_text_and_numbers_stay_numbers(sqlite_town, cli):
    addresses = ["=1+1", "+A1", "-2 Elm", "@SUM(A1)", "\t=1", 'Elm, "B"\n=1', "Élan"]
    for address in addresses:
        add_site(sqlite_town, address=address, lon=-4.3)
    rows = list(csv.DictReader(io.StringIO(cli("export", "--format", "csv").out)))
    assert [row["address"] for row in rows] == [f"'{a}" for a in addresses[:5]] + addresses[5:]
    assert rows[0]["lon"] == "-4.3"


def test_filters_choose_what_is_written(filled, cli):
    assert len(features(cli, "--min-severity", "4", "--bbox", "4,52,5,52.1045")) == 2
    assert len(features(cli, "--site", "1,2", "--site", "3", "--until", "2026-01-01")) == 3
    assert features(cli, "--status", "repaired") == features(cli, "--since", "2026-01-02") == []
    assert len(features(cli, "--layer", "reports", "--since", "2026-01-02")) == 1
    assert len(features(cli, "--layer", "pavement", "--bbox", "4.305,52,5,53")) == 2
    assert "no such filter" in cli("export", "--layer", "reports", "--status", "confirmed").err


@pytest.mark.parametrize("suffix", ["geojson", "csv", "gpkg"])
def test_our_own_exports_are_refused_by_name(filled, cli, tmp_path, suffix):
    for layer in LAYERS:
        cli("export", "--layer", layer, "-o", path := tmp_path / f"{layer}.{suffix}")
        ran = cli("import", path, "--type", "pothole", "--confidence", "1")
        assert ran.status == 1 and ("GeoPackage" if suffix == "gpkg" else "own export") in ran.err
    assert len(features(cli, "--layer", "reports")) == 2


def test_a_failed_export_leaves_the_old_file(cli, tmp_path):
    (path := tmp_path / "out/sites.csv").parent.mkdir()
    path.write_text("last week's")
    assert cli("export", "-o", path, "--url", "http://127.0.0.1").status == 1  # it has no key
    assert [file.read_text() for file in path.parent.iterdir()] == ["last week's"]


def test_what_is_too_large_for_one_reply_is_a_job(filled, cli, server, monkeypatch):
    client = Client(server, add_key(filled, "me").key)
    local = cli("export", "--format", "csv", "--layer", "roughness").out
    assert client.call("GET", "/v1/export", format="csv", layer="roughness").decode() == local
    monkeypatch.setattr(route, "MAX_BODY_BYTES", 200)
    with pytest.raises(TooLarge, match="/v1/jobs"):
        client.call("GET", "/v1/export", format="csv", layer="roughness")
    remote = ("--url", server, "--key", client.key)
    assert cli("export", "--format", "csv", "--layer", "roughness", *remote).out == local


def test_a_work_order_lists_the_worst_first_with_crops_and_keeps_text_as_text(
    sqlite_town, cli, tmp_path, launch_chromium, monkeypatch
):
    monkeypatch.setenv("ROADWATCH_PUBLIC_URL", "https://roads.example/")
    sqlite_town.files.put("crops/a.jpg", encoded(road_picture()))
    mild = add_site(sqlite_town, severity=1, crop="crops/gone.jpg")
    bad = add_site(sqlite_town, severity=5, crop="crops/a.jpg", address=HOSTILE, heading_deg=350)
    add_site(sqlite_town, type_1="bump")
    add_site(sqlite_town, status="candidate")
    cli("site", "note", mild, HOSTILE)
    cli("export", "-o", path := tmp_path / "order.html")
    with launch_chromium() as browser:
        page = browser.new_page()
        page.goto(path.as_uri())
        first, second = page.locator("article").all_inner_texts()
        assert HOSTILE in first and "heading north" in first and HOSTILE in second
        assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [640]
        link = page.get_by_text("roadwatch map").first.get_attribute("href")
    assert link == f"https://roads.example/#site={bad}"


def test_a_work_order_says_that_a_repair_failed_and_dates_its_notes(sqlite_town, cli):
    site = add_site(sqlite_town)
    with sqlite_town.database.writing() as db:
        sites.add_history(db, site, SEEN_MS, "scheduled", "pat", "Crew 2, this week")
    cli("site", "repair", site, "--time", "2026-01-05T12:00:00Z")
    cli("site", "confirm", site)
    order = cli("export", "--format", "work-order").out
    assert "The repair of 2026-01-05 failed." in order
    assert "Note of 2026-01-01: Crew 2, this week" in order


def test_repairs_are_exported_each_with_its_date_and_outcome(sqlite_town, cli, tmp_path):
    site = add_site(sqlite_town, address="=1+1", first_seen_ms=0)
    cli("site", "repair", site, "--time", "2020-01-05T12:00:00Z")
    cli("site", "confirm", site)
    cli("site", "repair", site)

    rows = list(
        csv.DictReader(io.StringIO(cli("export", "--layer", "repairs", "--format", "csv").out))
    )
    assert [(row["site"], row["outcome"], row["address"]) for row in rows] == [
        (str(site), outcome, "'=1+1") for outcome in ("failed", "awaiting")
    ]
    assert rows[0]["repaired"] == "2020-01-05T12:00:00Z"
    assert len(features(cli, "--layer", "repairs", "--days", 30)) == 1
    assert features(cli, "--layer", "repairs", "--bbox", "0,0,1,1") == []
    assert cli("export", "--layer", "repairs", "-o", tmp_path / "repairs.gpkg").status == 0
    assert "days: the layer sites has no such filter" in cli("export", "--days", 30).err


def test_a_work_order_of_scheduled_sites_has_them_all_with_their_cases(sqlite_town, cli):
    listed = add_site(sqlite_town, status="candidate", case_number="SR-1207")
    bump, _ = add_site(sqlite_town, type_1="bump"), add_site(sqlite_town)
    cli("site", "schedule", listed, bump)
    order = cli("export", "--format", "work-order", "--work", "scheduled").out
    assert "2 sites" in order and f"Site {listed} " in order and f"Site {bump} " in order
    assert "311 case SR-1207" in order
