import os
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import inspect

from roadwatch.local import open_town
from roadwatch.store import migrations
from roadwatch.store.tables import metadata
from roadwatch.store.tables.base import Blob

DIE_AT_A_STATEMENT = """
import os, sys
from sqlalchemy import Engine, event
from roadwatch.local import open_town

@event.listens_for(Engine, "after_cursor_execute")
def die(connection, cursor, statement, *_):
    if statement.strip().startswith(sys.argv[1]):
        os.kill(os.getpid(), 9)

open_town()
"""


@pytest.fixture(params=["sqlite", "mysql"])
def _no_tables(request, monkeypatch):
    if request.param == "mysql":
        monkeypatch.setenv(
            "ROADWATCH_DATABASE_URL", request.getfixturevalue("new_mysql_database")()
        )


def differs(context, stored, declared, stored_type, declared_type):
    """MySQL names a long BLOB otherwise than it was asked for. None leaves it to Alembic."""
    return False if str(stored_type) == "MEDIUMBLOB" and declared_type is Blob else None


def differences_from_the_code():
    town = open_town()
    with town.database.reading() as db:
        found = compare_metadata(
            MigrationContext.configure(db, opts={"compare_type": differs}), metadata
        )
        # Alembic passes over primary keys, whose order decides how rows lie on the disk.
        for table in metadata.sorted_tables:
            key = inspect(db).get_pk_constraint(table.name)["constrained_columns"]
            if key != table.primary_key.columns.keys():
                found.append((table.name, key))
    town.database.close()
    return found


def test_the_revision_is_that_of_the_newest_migration():
    assert ScriptDirectory(str(Path(migrations.__file__).parent)).get_heads() == [
        migrations.REVISION
    ]


@pytest.mark.usefixtures("_no_tables")
def test_a_migration_killed_again_and_again_ends_in_the_schema_that_the_code_expects():
    first = ("CREATE TABLE jobs", "CREATE INDEX ix_sites", "INSERT INTO alembic_version")
    for statement in (*first, "CREATE INDEX ix_sites_work"):
        ended = subprocess.run([sys.executable, "-c", DIE_AT_A_STATEMENT, statement])
        assert ended.returncode == -signal.SIGKILL
    assert differences_from_the_code() == []


@pytest.mark.usefixtures("_no_tables")
def test_processes_that_start_together_on_a_new_store_all_open_it():
    command = [sys.executable, "-c", "from roadwatch.local import open_town; open_town()"]
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(subprocess.call, [command] * 3)) == [0, 0, 0]


def test_a_store_from_a_newer_release_is_refused_untouched(cli):
    open_town().database.close()
    path = Path(os.environ["ROADWATCH_DATA"], "roadwatch.db")
    db = sqlite3.connect(path, isolation_level=None)
    db.execute("UPDATE alembic_version SET version_num = '9999'")
    db.close()
    before, ran = path.read_bytes(), cli("status")
    assert ran.status == 1 and "newer roadwatch" in ran.err
    assert path.read_bytes() == before
