"""An index for each column that sites are filtered by."""

from alembic import op
from sqlalchemy import inspect

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    # MySQL keeps the indexes that a run made before it was killed.
    made = {index["name"] for index in inspect(op.get_bind()).get_indexes("sites")}
    for column in ("status", "type_1", "work", "severity", "first_seen_ms", "last_seen_ms"):
        if (name := f"ix_sites_{column}") not in made:
            op.create_index(name, "sites", [column])
