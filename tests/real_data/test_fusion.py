"""Three laps of one route in Pittsburgh, on which a passenger marked each pothole felt."""

import csv
import gzip

import numpy as np
from scipy.cluster.hierarchy import fclusterdata

from roadwatch.geo import distance_m
from roadwatch.service.fuse import refresh_all
from roadwatch.times import from_ms

PLACE_M = 25


def fixes(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        rows = [[float(row[name]) for name in ("t", "lat", "lon")] for row in csv.DictReader(file)]
    return [{"time": from_ms(round(t * 1000)), "lat": lat, "lon": lon} for t, lat, lon in rows]


def apart_m(a, b):
    return distance_m(a["lat"], a["lon"], b["lat"], b["lon"])


def test_each_place_marked_on_every_lap_holds_a_leading_site(
    data_folder, town, new_phone, operator
):
    folder, phone, marks = data_folder / "motion/pittsburgh-potholes", new_phone(), []
    for lap in ("lap1", "lap2", "lap3"):
        marked = fixes(folder / f"{lap}_potholes.csv")
        reports = [mark | {"type": "pothole", "confidence": 0.8} for mark in marked]
        phone.post_reports(reports, fixes(folder / f"{lap}_sensors.csv.gz"), trip=lap)
        marks += [mark | {"lap": lap} for mark in marked]
        refresh_all(town)
        assert lap != "lap1" or not list(operator.sites(status=["confirmed"]))

    place_of = fclusterdata(
        np.arange(len(marks))[:, None],
        PLACE_M,
        "distance",
        lambda a, b: apart_m(marks[int(a[0])], marks[int(b[0])]),
    )
    laps = {p: len({marks[n]["lap"] for n in np.flatnonzero(place_of == p)}) for p in set(place_of)}
    sites = []
    for site in operator.sites():
        point = dict(zip(("lon", "lat"), site["geometry"]["coordinates"], strict=True))
        gaps_m = [apart_m(point, mark) for mark in marks]
        assert min(gaps_m) < PLACE_M
        sites.append(site["properties"] | {"place": place_of[np.argmin(gaps_m)]})

    every_lap = {place for place, count in laps.items() if count == 3}
    leading = [site for site in sites if site["status"] == "confirmed"]
    assert len(every_lap) == 5 and every_lap <= {site["place"] for site in leading}
    assert all(laps[site["place"]] >= 2 for site in leading)
    by_hits = sorted(sites, key=lambda site: (-site["hits"], -site["probability"]))
    assert {site["place"] for site in by_hits[:8]} == every_lap
