"""Input past a stated limit is refused by name, by a process with little memory and CPU time."""

import gzip
import json
import os
import resource
import struct
import subprocess
import sys
import zipfile
import zlib

import pytest
import urllib3

from roadwatch.service import access
from tests.support.processes import ROADWATCH, ServerProcess

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these caps")

CAPS = {resource.RLIMIT_DATA: 1000 * 2**20, resource.RLIMIT_CPU: 30}
FEW_THREADS = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
HOLE = {"lat": 52.1, "lon": 4.3, "type": "pothole", "confidence": 0.9}
BLANK_LINES = (b" " * 999 + b"\n") * 10_000


def cap(pid):
    for kind, most in CAPS.items():
        resource.prlimit(pid, kind, (most, most))


def bomb(start, filler=b" "):
    """Unzips to 2 GB: gzip members may stand end to end."""
    return gzip.compress(start) + gzip.compress(filler * 10**7) * 200


def huge_png():
    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + zlib.crc32(content).to_bytes(4)

    header = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT" + zlib.compress(bytes(999)))


def test_the_api_refuses_and_goes_on(sqlite_town):
    token = access.enrol(sqlite_town, access.add_invite(sqlite_town).code).token
    packed = {"Content-Encoding": "gzip"}
    cases = [
        (b" " * 4_000_001, {}, "4000000 bytes"),
        (bomb(b"{"), packed, "20000000 bytes"),
        (b"[" * 3_000_000, {}, "200 levels"),
        (gzip.compress(b'{"reports":[' + b"{}," * 6_000_000 + b"{}]}", 1), packed, "10000"),
        (json.dumps({"track": [0] * 100_001}), {}, "100000"),
    ]
    with ServerProcess(**FEW_THREADS) as server:
        cap(server.process.pid)

        def post(body, headers):
            headers = headers | {"Authorization": f"Bearer {token}"}
            return urllib3.request(
                "POST", f"{server.url}/v1/reports", body=body, headers=headers, timeout=60
            )

        for body, headers, limit in cases:
            reply = post(body, headers)
            assert reply.status in (400, 413) and limit in reply.json()["detail"].replace(",", "")
        assert post(json.dumps({"reports": [HOLE] * 10_000}), {}).json()["accepted"] == 10_000


def test_files_are_refused_one_by_one(tmp_path):
    files = {
        "line.jsonl.gz": bomb(b'{"lat":', b"1"),
        "blank.jsonl.gz": gzip.compress(json.dumps(HOLE).encode())
        + gzip.compress(BLANK_LINES) * 200,
        "nested.geojson": b'{"type":"FeatureCollection","features":[' + b"[" * 3_000_000,
        "drive.csv.gz": bomb(b"time,ax,ay,az\n", b"1"),
        "photo.png": huge_png(),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    with zipfile.ZipFile(tmp_path / "app.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as app:
        app.writestr("Accelerometer.csv", b"time,seconds_elapsed,z,y,x\n" + b"1" * 50_000_000)
    names = [*files, "app.zip"]

    with subprocess.Popen(
        [*ROADWATCH, "import", "--json", *names],
        cwd=tmp_path,
        env=os.environ | FEW_THREADS,
        stdout=subprocess.PIPE,
    ) as process:
        cap(process.pid)
        results = [json.loads(line) for line in process.stdout]

    assert process.returncode == 1
    assert [result["file"] for result in results if "limit" in result["error"]] == names
