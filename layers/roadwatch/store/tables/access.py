"""Who may call: devices, operator keys and invites. Secrets are stored only as SHA-256 hashes."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, String

from roadwatch.store.tables.base import table

devices = table(
    "devices",
    Column("id", Integer, primary_key=True),
    Column("name", String(128), nullable=False, unique=True),
    Column("label", String(200)),
    # "phone": one witness. "list": an imported list, each row of which is a witness of its own.
    Column("kind", String(8), nullable=False),
    Column("token_hash", String(64), unique=True),  # null for a device known only from imports
    Column("invite_id", Integer),
    Column("created_ms", BigInteger, nullable=False),
    Column("last_seen_ms", BigInteger),
    Column("revoked_ms", BigInteger),
    Column("distrusted", Boolean, nullable=False, default=False),
    Column("reliability", Double),  # the share of its reports that fusion believes
    Column("rate_window", BigInteger, nullable=False, default=0),
    Column("rate_used", Integer, nullable=False, default=0),
    sqlite_autoincrement=True,
)

operator_keys = table(
    "operator_keys",
    Column("id", Integer, primary_key=True),
    Column("name", String(128), nullable=False),
    Column("token_hash", String(64), nullable=False, unique=True),
    Column("created_ms", BigInteger, nullable=False),
    Column("revoked_ms", BigInteger),
)

invites = table(
    "invites",
    Column("id", Integer, primary_key=True),
    Column("label", String(200)),
    Column("token_hash", String(64), nullable=False, unique=True),
    Column("created_ms", BigInteger, nullable=False),
    Column("expires_ms", BigInteger, nullable=False),
    Column("last_seen_ms", BigInteger),
    Column("revoked_ms", BigInteger),
    Column("rate_window", BigInteger, nullable=False, default=0),
    Column("rate_used", Integer, nullable=False, default=0),
)
