"""Each parser, given a good file with bytes changed, gives a result or BadInput."""

import gzip
import json
import random
from contextlib import suppress

import pytest

from roadwatch.batches import check_batch
from roadwatch.errors import BadInput
from roadwatch.formats.addresses import nearest_addresses
from roadwatch.formats.boundary import read_boundary
from roadwatch.formats.measurements import read_depths, read_profile
from roadwatch.formats.open311 import read_entries
from roadwatch.formats.recordings.gpx import read_gpx
from roadwatch.formats.reports.options import ImportOptions
from roadwatch.formats.reports.read import read_reports

TIME = "2026-03-04T10:00:00Z"
HOLE = {"lat": 52.1, "lon": 4.3, "type": "pothole", "confidence": 0.9, "time": TIME, "id": "a"}
BATCH = {"reports": [HOLE], "track": [{"time": TIME, "lat": 52.1, "lon": 4.3}], "warned": [1]}
POINT = {"type": "Point", "coordinates": [4.3, 52.1]}
FEATURE = {"type": "Feature", "geometry": POINT, "properties": HOLE | {"street": "High Street"}}
CASES = (
    "case,created,closed,status,lat,lon,severity\n1,13/01/2026 13:20,2026-01-14,Closed,29.7,-9,3\n"
)
SPLICES = [
    *(b"NaN", b"-1e999", b"9" * 400, b"null", b"true", b"[]", b"{}", b'""', b"\\ud800", b"0", b"-"),
    *(b"\0", b"\xff", b"\n", b"\r", b'"', b",", b";", b"<", b"9999-12-31T23:59:59-23:00", b""),
]


def reports(path):
    return list(read_reports(path, ImportOptions(type="pothole", confidence=0.5, timezone="UTC")))


def addresses(path):
    return nearest_addresses(path, [(52.1, 4.3)])


def gpx(path):
    with path.open("rb") as stream:
        return read_gpx(stream).has_positions


def batch(path):
    with suppress(ValueError):  # the API refuses what is not JSON before this parser sees it
        body = json.loads(path.read_bytes())
        return check_batch(body).batch.reports


def open311(path):
    return read_entries(path.read_bytes())


SAMPLES = {
    "311 list": (reports, CASES),
    "JSON Lines": (reports, f"{json.dumps(HOLE)}\n{json.dumps(BATCH)}\n"),
    "GeoJSON": (reports, json.dumps({"type": "FeatureCollection", "features": [FEATURE] * 2})),
    "gzip": (reports, gzip.compress(CASES.encode(), mtime=0)),
    "batch": (batch, json.dumps(BATCH)),
    "addresses in CSV": (addresses, "LON,LAT,NUMBER,STREET,CITY\n4.3,52.1,1,High Street,Delft\n"),
    "addresses in GeoJSON": (addresses, json.dumps(FEATURE)),
    "boundary": (read_boundary, '{"type":"Polygon","coordinates":[[[4,52],[5,52],[5,53],[4,52]]]}'),
    "Open311 JSON": (open311, '[{"service_request_id":1,"status":"open"}]'),
    "Open311 XML": (open311, "<errors><error><code>403</code></error></errors>"),
    "GPX": (gpx, f'<gpx><trkpt lat="52.1" lon="4.3"><time>{TIME}</time></trkpt></gpx>'),
    "profile": (read_profile, "distance,height\n0,0.01\n0.25,0.02\n"),
    "depths": (read_depths, "site,depth_cm\n1,4.5\n2,7\n"),
}


def mutated(content, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(content) + 1)
        end = start + rng.choice([0, 1, 2, 4, 9, len(content)])
        content = content[:start] + rng.choice(SPLICES) + content[end:]
    return content


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_bytes_are_read_or_refused_by_name(name, tmp_path):
    read, sample = SAMPLES[name]
    sample = sample if isinstance(sample, bytes) else sample.encode()
    (path := tmp_path / "file").write_bytes(sample)
    assert read(path)
    rng = random.Random(name)
    for _ in range(600):
        path.write_bytes(mutated(sample, rng))
        with suppress(BadInput):
            read(path)
