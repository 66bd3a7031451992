"""Brings a database to the schema of this release, with Alembic.

To change the schema, edit `store/tables`, add a file to `versions/`, and raise REVISION. MySQL
commits each schema change at once, so a migration must be safe to run again after a crash.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, inspect

from roadwatch.errors import Conflict, Unavailable
from roadwatch.store.database import Database

REVISION = "0003"


def migrate(database: Database) -> None:
    with database.reading() as db:
        if stored_revision(db) == REVISION:
            return
    # Imported only now, since it would double the time that a command takes to start.
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    with database.writing() as db, _alone(db):
        if ((found := stored_revision(db)) or "") > REVISION:
            raise Conflict(
                f"this store was made by a newer roadwatch (schema {found}; this one reads up to "
                f"{REVISION}): upgrade roadwatch"
            )
        config.attributes["connection"] = db
        command.upgrade(config, REVISION)


def stored_revision(db: Connection) -> str | None:
    if not inspect(db).has_table("alembic_version"):
        return None
    return db.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


@contextmanager
def _alone(db: Connection) -> Iterator[None]:
    """Makes processes that start together take turns. On SQLite the transaction does that."""
    if db.dialect.name == "sqlite":
        yield
        return
    lock = "CONCAT('roadwatch-', CRC32(DATABASE()))"
    if not db.exec_driver_sql(f"SELECT GET_LOCK({lock}, 600)").scalar():
        raise Unavailable("another process is still migrating the database")
    try:
        yield
        db.exec_driver_sql("COMMIT")  # so that the next in line reads the new revision
    finally:
        db.exec_driver_sql(f"DO RELEASE_LOCK({lock})")
