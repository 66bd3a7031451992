"""Work too big or slow for one request. The row is the truth; a queue message is only a hint."""

from sqlalchemy import JSON, BigInteger, Column, Index, Integer, String, Text, UniqueConstraint

from roadwatch.store.tables.base import table

jobs = table(
    "jobs",
    Column("id", String(32), primary_key=True),
    Column("kind", String(32), nullable=False),
    Column("device_id", Integer, nullable=False),  # 0 for an export, a backup and the like
    Column("repeat_key", String(128), nullable=False),  # the same key again is the same job
    Column("name", String(255), nullable=False),
    Column("options", JSON, nullable=False),
    Column("status", String(16), nullable=False),
    Column("result", JSON),
    Column("error", Text),
    Column("model_version", String(255)),
    Column("output_name", String(255)),
    Column("attempts", Integer, nullable=False, default=0),
    Column("due_ms", BigInteger),  # when to look at it next; null once it has ended
    Column("upload_by_ms", BigInteger, nullable=False),  # when to stop waiting for its file
    Column("created_ms", BigInteger, nullable=False),
    Column("finished_ms", BigInteger),
    UniqueConstraint("device_id", "kind", "repeat_key"),
    Index(None, "due_ms"),
    Index(None, "created_ms"),
)
