"""The first paper's example, and its k-means."""

import json
import random

import pytest

from roadwatch.client import Client
from roadwatch.service import access
from tests.support.street import Street
from tests.support.waiting import eventually

KINDS = [("pothole", 24, 0.9), ("alligator_crack", 5, 0.7), ("D00", 3, 0.6), ("bump", 1, 0.95)]


def example():
    rng, street = random.Random(4), Street()
    return [
        street.at(rng.gauss(0, 3), rng.gauss(0, 3)) | {"type": kind, "confidence": confidence}
        for kind, count, confidence in KINDS
        for _ in range(count)
    ]


def top_three(site):
    return [tuple(site[f"{name}_{n}"] for name in ("type", "count", "confidence")) for n in "123"]


TOP_THREE = [("pothole", 24, 0.9), ("alligator_crack", 5, 0.7), ("longitudinal_crack", 3, 0.6)]


@pytest.mark.parametrize(("phones", "status"), [(11, "confirmed"), (1, "candidate")])
def test_33_reports_of_one_place_make_one_site_over_http(sqlite_town, server, phones, status):
    invite, reports = access.add_invite(sqlite_town).code, example()
    for number in range(phones):
        phone = Client(server)
        phone.enrol(invite)
        phone.post_reports(reports[number::phones])
    engineer = Client(server, access.add_key(sqlite_town, "engineer").key)

    eventually(lambda: sum(site["properties"]["reports"] for site in engineer.sites()) == 33)

    (site,) = (site["properties"] for site in engineer.sites())
    assert (site["status"], site["devices"], top_three(site)) == (status, phones, TOP_THREE)


def test_kmeans_stops_by_the_published_rule_and_changes_nothing(office, cli):
    assert json.loads(cli("fuse", "--method", "kmeans").out)["features"] == []
    far = Street((52.4, 4.3))
    office.send("van", {"reports": example()})
    office.send("van", far.trip(0, felt=[-100, 100]))

    clusters = json.loads(cli("fuse", "--method", "kmeans").out)["features"]

    # The rule parts what lies 30 km apart, but not 200 m.
    few, many = sorted((c["properties"] for c in clusters), key=lambda site: site["reports"])
    assert (few["reports"], top_three(many)) == (2, TOP_THREE)
    assert office.sites() == []
