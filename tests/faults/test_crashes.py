"""Whatever dies, each acknowledged report is there once, and the map ends up the same."""

import json
import resource
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from roadwatch.client import Client
from roadwatch.errors import Unavailable
from roadwatch.local import open_town
from roadwatch.local.direct import DirectClient
from roadwatch.service import access
from roadwatch.service.ingest import accept_batch
from tests.support import drives
from tests.support.mysql import MysqlServer, run_sql
from tests.support.processes import ServerProcess
from tests.support.waiting import eventually

DIE_IN_THE_MIDDLE = """
import os, sys
from sqlalchemy import Engine, event
from roadwatch.cli.main import run

@event.listens_for(Engine, "after_cursor_execute")
def die(connection, cursor, statement, *_):
    if f"INTO {sys.argv[1]} " in statement:
        os.kill(os.getpid(), 9)

run(sys.argv[2:])
"""


def killed_after_writing_to(table, *arguments):
    command = [sys.executable, "-c", DIE_IN_THE_MIDDLE, table, *map(str, arguments)]
    assert subprocess.call(command) == -9


def post_through_a_fault(url, town, trips, fail, recover):
    """Four phones post, and try again what was not acknowledged, while the fault comes and goes."""
    acknowledged, refusals = [], []
    invite, operator = access.add_invite(town).code, Client(url, access.add_key(town, "me").key)
    phones = [Client(url, retries=0) for _ in range(4)]
    for phone in phones:
        phone.enrol(invite)

    def post(phone, batches):
        for batch in batches:
            for _ in range(1200):
                try:
                    phone.call("POST", "/v1/reports", batch)
                    acknowledged.append((phone, batch))
                    break
                except Unavailable as refusal:
                    refusals.append(refusal)
                    time.sleep(0.1)

    with ThreadPoolExecutor(4) as pool:
        posting = pool.map(post, phones, [trips[first::4] for first in range(4)])
        eventually(lambda: len(acknowledged) > 5)
        fail()
        eventually(lambda: refusals)
        before_the_fault = list(acknowledged)
        recover()
        list(posting)
    for phone, batch in before_the_fault:
        assert phone.call("POST", "/v1/reports", batch)["accepted"] == 0
    assert operator.call("GET", "/v1/status")["reports"] == sum(
        len(trip["reports"]) for trip in trips
    )
    eventually(lambda: operator.call("GET", "/v1/status")["cells_waiting"] == 0)
    assert list(operator.sites(status=["confirmed"]))
    return refusals


def test_the_server_is_killed_during_ingest(town, trips):
    with ServerProcess(ROADWATCH_REFRESH_EVERY_S="1") as server:
        post_through_a_fault(server.url, town, trips[:80], server.kill, server.start)


def test_mysql_is_killed_under_load(require, trips, tmp_path, monkeypatch):
    require("mysqld")
    mysql = MysqlServer(tmp_path)
    try:
        run_sql(mysql.url, "CREATE DATABASE town")
        monkeypatch.setenv("ROADWATCH_DATABASE_URL", f"{mysql.url}/town")
        with ServerProcess(ROADWATCH_REFRESH_EVERY_S="1") as server:
            refusals = post_through_a_fault(
                server.url, open_town(), trips[:80], mysql.kill, mysql.start
            )
    finally:
        mysql.kill()
    assert all("database" in str(refusal) and refusal.retry_after_s > 0 for refusal in refusals)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit another process")
def test_the_disk_fills(sqlite_town, trips):
    with ServerProcess(ROADWATCH_REFRESH_EVERY_S="1") as server:

        def allow_files_of(size):
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, -1))

        refusals = post_through_a_fault(
            server.url,
            sqlite_town,
            trips[:80],
            lambda: allow_files_of(4096),
            lambda: allow_files_of(-1),
        )
    assert all("disk" in str(refusal) for refusal in refusals)


def the_map(cli):
    assert cli("fuse").status == 0
    features = json.loads(cli("export", "--format", "geojson").out)["features"]
    return sorted(str((site["geometry"], site["properties"] | {"id": 0})) for site in features)


def test_fusion_is_killed(sqlite_town, trips, cli, tmp_path, monkeypatch):
    invite = access.add_invite(sqlite_town).code
    phones = [
        access.authenticate(sqlite_town, access.enrol(sqlite_town, invite).token) for _ in range(4)
    ]
    for number, trip in enumerate(trips[:60]):
        accept_batch(sqlite_town, phones[number % 4].device_id, trip)
    shutil.copytree(tmp_path / "store", tmp_path / "undisturbed")
    for table in ("rates", "sites", "site_history"):
        killed_after_writing_to(table, "fuse")
    recovered = the_map(cli)
    monkeypatch.setenv("ROADWATCH_DATA", str(tmp_path / "undisturbed"))
    assert recovered == the_map(cli) != []


def test_inference_is_killed(town, cli, tmp_path):
    path = drives.write_csv(tmp_path / "drive.csv", drives.drive(holes_s=(15, 40)))
    killed_after_writing_to("reports", "import", path)
    operator = DirectClient(town)
    assert [job["status"] for job in operator.items("/v1/jobs", "jobs")] == ["running"]

    with ServerProcess():
        eventually(lambda: operator.call("GET", "/v1/status")["jobs_by_status"].get("done"))

    assert cli("import", path).status == 0
    assert operator.call("GET", "/v1/status")["reports"] == len(the_map(cli)) == 2
