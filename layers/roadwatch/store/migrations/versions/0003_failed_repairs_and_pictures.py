"""When a site's failed repair was made, and which picture gave a pass over a segment."""

from alembic import op
from sqlalchemy import BigInteger, Column, String, inspect

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    added = (("sites", "failed_repair_ms", BigInteger()), ("segment_passes", "picture", String(32)))
    for table, name, kind in added:
        # MySQL keeps the columns that a run added before it was killed.
        if name not in {column["name"] for column in inspect(op.get_bind()).get_columns(table)}:
            op.add_column(table, Column(name, kind))
