"""Calls to the outside world that are waiting, and what has been filed with the 311 system."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, String, Text

from roadwatch.store.tables.base import Serial, table

# The row whose subject is 0 stands for the service itself: until it is due, all calls wait.
outbox = table(
    "outbox",
    Column("service", String(16), primary_key=True),
    Column("subject", BigInteger, primary_key=True, autoincrement=False),  # a site or a ticket
    Column("due_ms", BigInteger),  # null once nothing more is to be asked
    Column("claim", BigInteger),  # set while a call is out
    Column("attempts", Integer, nullable=False),  # failures in a row
    Column("cause", Text),  # of the last one
    Index(None, "service", "due_ms"),
)

tickets = table(
    "tickets",
    Column("id", Serial, primary_key=True),
    Column("site_id", BigInteger, nullable=False),
    Column("state", String(16), nullable=False),
    Column("is_repeat", Boolean, nullable=False),
    Column("earlier_request_id", String(128)),
    Column("reference", String(64), nullable=False),
    Column("service_code", String(128)),
    Column("request_id", String(128)),
    Column("token", String(255)),
    Column("sent_ms", BigInteger),
    Column("closed_ms", BigInteger),
    Column("note", Text),
    Index(None, "site_id"),
    Index(None, "state"),
    sqlite_autoincrement=True,
)
