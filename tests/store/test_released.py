"""A backup of a small simulated town from each released schema, which must open for ever."""

import json
import os
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import MetaData

from roadwatch.local import open_town
from roadwatch.service.backups import DATABASE, MANIFEST
from roadwatch.store import copies, migrations
from roadwatch.store.database import Database

RELEASED = sorted(Path(__file__).with_name("released").glob("*.zip"))
each_release = pytest.mark.parametrize("backup", RELEASED, ids=lambda path: path.stem)


def assert_whole(cli, backup):
    """Beside each backup lie the sites that its own release exported."""
    with zipfile.ZipFile(backup) as archive:
        rows = json.loads(archive.read(MANIFEST))["rows"]
    assert json.loads(cli("status", "--json").out)["reports"] == rows["reports"] > 0
    with closing(open_town().database) as database, database.reading() as db:
        assert migrations.stored_revision(db) == migrations.REVISION
    then = json.loads(backup.with_suffix(".geojson").read_text())["features"]
    now = json.loads(cli("export").out)["features"]
    assert len(now) == len(then) > 0
    for old, new in zip(then, now, strict=True):
        assert new["geometry"] == old["geometry"]
        assert new["properties"].items() >= old["properties"].items()

    # Making fusion read its stored tracks, rates and timelines again loses no confirmed site.
    for device in json.loads(cli("device", "list", "--json").out):
        for undo in ([], ["--undo"]):
            cli("device", "distrust", device["name"], *undo)
    assert cli("fuse").status == 0
    kept = {site["id"] for site in json.loads(cli("export").out)["features"]}
    assert {old["id"] for old in then if old["properties"]["status"] == "confirmed"} <= kept


def test_this_schema_has_its_sample():
    assert RELEASED[-1].stem == migrations.REVISION


@each_release
def test_a_released_store_opens_whole(cli, backup):
    with zipfile.ZipFile(backup) as archive:
        archive.extract(DATABASE, os.environ["ROADWATCH_DATA"])
    assert_whole(cli, backup)


@each_release
def test_a_released_mysql_store_opens_whole(cli, backup, new_mysql_database, tmp_path, monkeypatch):
    monkeypatch.setenv("ROADWATCH_DATABASE_URL", url := new_mysql_database())
    with zipfile.ZipFile(backup) as archive:
        sample = Database.sqlite(Path(archive.extract(DATABASE, tmp_path)))
    with closing(sample), closing(Database.mysql(url)) as mysql, monkeypatch.context() as then:
        then.setattr(migrations, "REVISION", backup.stem)
        migrations.migrate(mysql)
        (tables := MetaData()).reflect(
            sample.engine, only=lambda name, _: name != "alembic_version"
        )
        then.setattr(copies, "metadata", tables)
        with sample.reading() as source, mysql.writing() as db:
            copies.copy_tables(source, db)
            assert migrations.stored_revision(db) == backup.stem
    assert_whole(cli, backup)


@each_release
@pytest.mark.usefixtures("town")
def test_a_released_backup_is_restored_whole(cli, backup):
    assert cli("restore", backup).status == 0
    assert_whole(cli, backup)
