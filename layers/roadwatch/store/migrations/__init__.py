"""Brings a database to the schema of this release."""

from roadwatch.store.database import Database
from roadwatch.store.tables import metadata


def migrate(database: Database) -> None:
    with database.writing() as db:
        metadata.create_all(db)
