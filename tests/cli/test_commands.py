import json
import socket
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from roadwatch.client import Client
from roadwatch.service import access
from roadwatch.store import news
from tests.support.processes import ROADWATCH
from tests.support.sites import add_site


def test_help_loads_neither_numpy_nor_the_database():
    script = "import sys; from roadwatch.cli.main import run; run(['--help']); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "serve" in printed
    assert not {"numpy", "sqlalchemy", "sqlite3", "PIL"} & set(printed.split())


def test_an_invite_and_a_key_are_the_last_line_and_work(cli, server):
    assert Client(server).enrol(cli("invite").out.splitlines()[-1])
    key = cli("key", "add", "gis").out.splitlines()[-1]
    assert Client(server, key).call("GET", "/v1/me") == {"role": "operator", "name": "gis"}
    assert key not in cli("key", "list", "--json").out
    cli("key", "revoke", "gis")
    assert "revoked" in cli("status", "--url", server, "--key", key).err


@pytest.mark.parametrize("verb", ["revoke", "distrust"])
def test_stopping_a_phone_names_its_invite_while_that_is_open(cli, sqlite_town, verb):
    access.add_invite(sqlite_town)
    phone = access.enrol(sqlite_town, access.add_invite(sqlite_town).code).device
    assert "`roadwatch invite revoke 2`" in cli("device", verb, phone).err
    assert cli("device", verb, phone, "--undo").err == ""
    cli("invite", "revoke", "2")
    assert cli("device", verb, phone).err == ""


def test_with_a_url_commands_work_on_the_server_and_make_no_local_store(
    cli, server, sqlite_town, monkeypatch, tmp_path
):
    monkeypatch.setenv("ROADWATCH_DATA", str(tmp_path / "unused"))
    monkeypatch.setenv("ROADWATCH_KEY", access.add_key(sqlite_town, "engineer").key)
    site = add_site(sqlite_town)
    assert json.loads(cli("status", "--json", "--url", server).out)["sites"] == 1
    assert cli("site", "note", site, "by the school", "--url", server).status == 0
    assert "engineer  by the school" in cli("site", "show", site, "--url", server).out
    cli("invite", "--label", "buses", "--url", server)
    assert "buses" in cli("invite", "--url", server, "list").out
    assert not (tmp_path / "unused").exists()


def test_a_phones_label_cannot_steer_the_terminal(cli, sqlite_town):
    access.enrol(sqlite_town, access.add_invite(sqlite_town).code, "bus\x1b[2J\n7")
    assert "bus [2J 7" in cli("device", "list").out


@pytest.mark.parametrize(
    ("arguments", "environment", "cause"),
    [
        (["sight"], {}, "No such command"),
        (["site", "show", "4"], {}, "no site 4"),
        (["site", "dismiss", "4"], {}, "--reason"),
        (["device", "revoke", "nobody"], {}, "no device 'nobody'"),
        (["invite", "--days", "0"], {}, "days"),
        (["status", "--url", "example"], {"KEY": "k"}, "https://"),
        (["status", "--url", "http://127.0.0.1"], {}, "--key"),
        (["status"], {"DATA": "/dev/null/x"}, "ROADWATCH_DATA"),
        (["status"], {"PUBLIC_SITES": "perhaps"}, "ROADWATCH_PUBLIC_SITES"),
        (["status"], {"DATABASE_URL": "postgres://me:secret@db/x"}, "mysql://"),
    ],
)
def test_a_users_fault_is_one_line_that_names_it(cli, monkeypatch, arguments, environment, cause):
    for name, value in environment.items():
        monkeypatch.setenv(f"ROADWATCH_{name}", value)
    ran = cli(*arguments)
    assert ran.status != 0 and ran.out == ""
    assert ran.err.count("\n") == 1 and cause in ran.err and "secret" not in ran.err


def test_a_port_in_use_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}: Address already in use" in cli("serve", "--port", port).err


def test_a_damaged_store_is_named_and_left_alone(cli, tmp_path):
    (tmp_path / "store").mkdir()
    (path := tmp_path / "store/roadwatch.db").write_text("not a database, " * 100)
    assert "not a database" in cli("status").err
    assert path.read_text() == "not a database, " * 100


def test_other_users_of_the_machine_cannot_read_the_store(sqlite_town):
    for path in sqlite_town.settings.data.iterdir():
        assert not path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO), path


def test_doctor_passes_a_sound_install_and_names_what_to_fix(
    cli, sqlite_town, monkeypatch, tmp_path
):
    assert (sound := cli("doctor")).status == 0, sound.out
    monkeypatch.setattr(news, "now_ms", lambda: 1_700_000_000_000)
    sqlite_town.database.write(lambda db: news.mark_cells(db, [1]))
    (tmp_path / "motion.onnx").write_text("cut off")
    monkeypatch.setenv("ROADWATCH_MODELS", str(tmp_path))
    ran = cli("doctor")
    assert ran.status == 1
    assert [line.split(":")[0] for line in ran.out.splitlines() if line.startswith("FIX")] == [
        "FIX  model",
        "FIX  fusion",
    ]


def test_doctor_checks_a_server(cli, server, sqlite_town):
    key = access.add_key(sqlite_town, "engineer").key
    assert cli("doctor", "--url", server, "--key", key).status == 0
    assert "FIX  database and API" in cli("doctor", "--url", server, "--key", "rwk_wrong").out


def test_the_demo_serves_a_filled_map_from_a_store_that_it_removes(monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("ROADWATCH_DATABASE_URL", "not for made-up potholes")
    command = [*ROADWATCH, "demo", "--port", "0", "--no-browser", "--trips", "120"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            url, key = demo.stdout.readline().strip().split("/#key=")
            confirmed = list(Client(url, key).sites(status=["confirmed"]))
            assert len(confirmed) > 20
            assert all(site["properties"]["address"] for site in confirmed)
        finally:
            demo.terminate()
    assert list(Path(tmp_path).iterdir()) == []
