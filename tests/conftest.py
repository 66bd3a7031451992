import os
import secrets
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from roadwatch.cli.main import run
from roadwatch.local import open_town
from roadwatch.local.direct import DirectClient
from roadwatch.service import access
from roadwatch.settings import Settings
from roadwatch.store.tables import metadata
from tests.support.mysql import MysqlServer, find_mysqld, run_sql
from tests.support.web import serving

# Nothing in a test may call out, or touch the developer's own store or account.
for name in list(os.environ):
    if name.startswith(("ROADWATCH_", "AWS_")) and not name.startswith("ROADWATCH_TEST_"):
        del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_DEFAULT_REGION="eu-west-1",
    AWS_EC2_METADATA_DISABLED="true",
    CDK_DISABLE_CLI_TELEMETRY="true",
    ORT_DISABLE_TELEMETRY="1",
    ROADWATCH_BASEMAP="none",
)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _scratch_store(tmp_path, monkeypatch):
    monkeypatch.setenv("ROADWATCH_DATA", str(tmp_path / "store"))


@pytest.fixture(scope="session")
def require():
    """Gives the path of a program that a test needs. Where it is missing, CI fails."""

    def find(name):
        path = find_mysqld() if name == "mysqld" else shutil.which(name)
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return path

    return find


@pytest.fixture(scope="session")
def data_folder():
    folder = Path(os.environ.get("ROADWATCH_TEST_DATA", "/not given"))
    assert folder.is_dir(), "run these checks with: make check-data DATA=FOLDER"
    return folder


@pytest.fixture(scope="session")
def mysql_server_url(require, tmp_path_factory):
    if running := os.environ.get("ROADWATCH_TEST_MYSQL"):  # as mysql://root@127.0.0.1:PORT
        yield running
        return
    require("mysqld")
    server = MysqlServer(tmp_path_factory.mktemp("mysql"), "--innodb-flush-log-at-trx-commit=0")
    yield server.url
    server.kill()


@pytest.fixture(scope="session")
def new_mysql_database(mysql_server_url):
    """Gives the URL of a new database with no tables."""
    names = []

    def create():
        names.append(f"test_{secrets.token_hex(6)}")
        run_sql(mysql_server_url, f"CREATE DATABASE {names[-1]}")
        return f"{mysql_server_url}/{names[-1]}"

    yield create
    for name in names:
        run_sql(mysql_server_url, f"DROP DATABASE {name}")


@pytest.fixture(scope="session")
def _shared_mysql_database(new_mysql_database):
    return new_mysql_database()


@pytest.fixture
def sqlite_town():
    town = open_town(Settings.from_environment(refresh_every_s=0.2))
    yield town
    town.database.close()


@pytest.fixture
def mysql_town(_shared_mysql_database, monkeypatch):
    """Its tables are empty, but their ids do not start at 1."""
    monkeypatch.setenv("ROADWATCH_DATABASE_URL", _shared_mysql_database)
    town = open_town(Settings.from_environment(refresh_every_s=0.2))
    with town.database.writing() as db:
        for table in metadata.sorted_tables:
            db.execute(table.delete())
    yield town
    town.database.close()


@pytest.fixture(params=["sqlite", "mysql"])
def town(request):
    """An empty town on each database. `cli` works on the same one."""
    return request.getfixturevalue(f"{request.param}_town")


@pytest.fixture
def operator(town):
    """An operator's client, through the real routes but with no socket."""
    return DirectClient(town, access.add_key(town, "engineer").key, caller=None)


@pytest.fixture
def new_phone(town):
    """Gives the client of a newly enrolled device. Its `name` is the device's."""

    def enrol():
        phone = DirectClient(town, caller=None)
        phone.name = phone.enrol(access.add_invite(town).code)
        return phone

    return enrol


@pytest.fixture
def server(sqlite_town):
    """The URL of a real server, with its worker, on `sqlite_town`."""
    with serving(sqlite_town) as url:
        yield url


@dataclass
class Ran:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capfd):
    """Runs `roadwatch` in this process, on the test's own store."""

    def call(*arguments):
        capfd.readouterr()
        status = run([str(argument) for argument in arguments])
        return Ran(status, *capfd.readouterr())

    return call


@pytest.fixture(scope="session")
def launch_chromium(require):
    """Gives a new headless Chromium that can reach loopback alone. It takes more flags."""
    from playwright.sync_api import sync_playwright

    path = require("chromium")
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-quic",
        "--disable-sync",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
        "--enable-unsafe-swiftshader",  # WebGL with no GPU
    ]
    with sync_playwright() as playwright:
        yield lambda *flags: playwright.chromium.launch(executable_path=path, args=[*quiet, *flags])
