"""What fusion works from: reports, tracks, the cells with news, and the rates it has learned."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    Double,
    Index,
    Integer,
    PrimaryKeyConstraint,
    SmallInteger,
    String,
    UniqueConstraint,
)

from roadwatch.store.tables.base import Blob, table

reports = table(
    "reports",
    Column("device_id", Integer, nullable=False),
    Column("digest", BigInteger, nullable=False),  # of its id, or content
    Column("cell", BigInteger, nullable=False),
    Column("upload", BigInteger, nullable=False),  # analyses.upload; 0 for the device's own word
    Column("trip", Integer, nullable=False),  # a checksum of its name; 0 for none
    Column("time_ms", BigInteger, nullable=False),
    Column("lat", Double, nullable=False),
    Column("lon", Double, nullable=False),
    Column("type", SmallInteger, nullable=False),  # an index into DAMAGE_TYPES
    Column("confidence", Double, nullable=False),
    Column("source", SmallInteger),  # an index into SOURCES
    Column("accuracy_m", Double),
    Column("heading_deg", Double),
    Column("speed_mps", Double),
    Column("peak_accel_mps2", Double),
    Column("ahead_m", Double),
    Column("closed_ms", BigInteger),
    Column("severity", SmallInteger),
    Column("depth_cm", Double),
    Column("case_number", String(128)),
    Column("crop", String(200)),
    # Rows lie in the order of this key, so that a cell is read in one sweep.
    PrimaryKeyConstraint("cell", "lat", "lon", "device_id", "digest"),
    UniqueConstraint("device_id", "digest"),
    sqlite_with_rowid=False,
)

# A stretch near a cell's edge is stored for both cells, so that each is read in one sweep.
track_pieces = table(
    "track_pieces",
    Column("cell", BigInteger, primary_key=True, autoincrement=False),
    Column("start_ms", BigInteger, primary_key=True, autoincrement=False),
    Column("device_id", Integer, primary_key=True, autoincrement=False),
    Column("digest", Integer, primary_key=True, autoincrement=False),
    Column("upload", BigInteger, nullable=False),
    Column("trip", Integer, nullable=False),
    Column("sensors", SmallInteger, nullable=False),  # a bit for each of SOURCES; -1: not stated
    Column("points", Blob, nullable=False),  # tracks.POINT, repeated
    Index(None, "device_id", "upload"),
    sqlite_with_rowid=False,
)

# What each device has ever reported with: silence from any other sensor means nothing.
device_sources = table(
    "device_sources",
    Column("device_id", Integer, primary_key=True, autoincrement=False),
    Column("source", SmallInteger, primary_key=True, autoincrement=False),
)

# When a driver had been warned of a site, and may have steered round it.
warnings = table(
    "warnings",
    Column("site_id", BigInteger, primary_key=True, autoincrement=False),
    Column("device_id", Integer, primary_key=True, autoincrement=False),
    Column("start_ms", BigInteger, primary_key=True, autoincrement=False),
    Column("end_ms", BigInteger, primary_key=True, autoincrement=False),
    Index(None, "device_id"),
)

# The stretches that the cloud has analysed. The device's own reports of them no longer count.
analyses = table(
    "analyses",
    Column("device_id", Integer, primary_key=True, autoincrement=False),
    Column("upload", BigInteger, primary_key=True, autoincrement=False),
    Column("source", SmallInteger, nullable=False),
    Column("start_ms", BigInteger, nullable=False),
    Column("end_ms", BigInteger, nullable=False),
    Column("model_version", String(255), nullable=False),
    Index(None, "device_id", "source", "end_ms"),
)

cells = table(
    "cells",
    Column("cell", BigInteger, primary_key=True, autoincrement=False),
    # A refresh records the count that it read, so news that arrives meanwhile still waits.
    Column("news", BigInteger, nullable=False),
    Column("news_fused", BigInteger),
    Column("waiting_since_ms", BigInteger),
    # The rest is as of the last refresh.
    Column("rates_version", Integer),
    Column("lat", Double),
    Column("lon", Double),
    Column("passes", Integer),
    Column("devices", Integer),
    Column("newest_ms", BigInteger),
    Column("dropped_before_ms", BigInteger),  # set once evidence has left the window
    Column("device_tally", Blob),
    Index(None, "waiting_since_ms"),
)

rates = table(
    "rates",
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("learned", JSON, nullable=False),
    # How things stood when the town's rates were last estimated, and when its devices were checked.
    Column("learned_ms", BigInteger, nullable=False),
    Column("news", BigInteger, nullable=False),
    Column("distrusted", BigInteger, nullable=False),
    Column("checked_ms", BigInteger, nullable=False),
    Column("news_checked", BigInteger, nullable=False),
)
