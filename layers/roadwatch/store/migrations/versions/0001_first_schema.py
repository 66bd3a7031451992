"""The first schema."""

from alembic import op

from roadwatch.store.tables import metadata

revision = "0001"
down_revision = None


def upgrade() -> None:
    # Each step checks first, so that a run which was killed can be finished by the next.
    for table in metadata.sorted_tables:
        table.create(op.get_bind(), checkfirst=True)
        for index in table.indexes:
            index.create(op.get_bind(), checkfirst=True)
