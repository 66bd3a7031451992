"""Road segments and their passes, calibrations, and live messages that await analysis."""

from sqlalchemy import JSON, BigInteger, Column, Double, Index, Integer, String

from roadwatch.store.tables.base import Blob, Serial, table

segments = table(
    "segments",
    Column("id", Serial, primary_key=True),
    Column("layer", String(16), nullable=False),
    Column("quad", BigInteger, nullable=False),  # of its middle, as are lat and lon
    Column("lat", Double, nullable=False),
    Column("lon", Double, nullable=False),
    Column("path", JSON, nullable=False),
    Column("length_m", Double, nullable=False),
    Column("fused", JSON, nullable=False),
    Column("passes", Integer, nullable=False),  # 0 while only distrusted devices have driven it
    Column("devices", Integer, nullable=False),
    Column("last_seen_ms", BigInteger),
    Column("known_iri", Double),  # measured by other means; it calibrates those who drive it
    Index(None, "layer", "quad", "id"),
    sqlite_autoincrement=True,
)

segment_passes = table(
    "segment_passes",
    Column("segment_id", BigInteger, primary_key=True),
    Column("device_id", Integer, primary_key=True),
    Column("start_ms", BigInteger, primary_key=True),
    Column("end_ms", BigInteger, nullable=False),
    Column("layer", String(16), nullable=False),
    Column("metres", Double, nullable=False),  # of the stretch that lay along this segment
    Column("measured", JSON, nullable=False),
    Column("picture", String(32)),  # the job that measured it: several may share one time
    Index(None, "device_id", "layer", "start_ms"),
)

iri_scales = table(
    "iri_scales",
    Column("device_id", Integer, primary_key=True, autoincrement=False),
    Column("scale", Double, nullable=False),
)

depth_measurements = table(
    "depth_measurements",
    Column("site_id", BigInteger, primary_key=True, autoincrement=False),
    Column("depth_cm", Double, nullable=False),
    Column("jolt_mps2", Double),  # as it was then, since a repair changes it
    Column("time_ms", BigInteger, nullable=False),
)

# One row while the measurements support a line, and none otherwise.
depth_lines = table(
    "depth_lines",
    Column("id", Integer, primary_key=True, autoincrement=False),
    *(
        Column(name, Double, nullable=False)
        for name in ("base_cm", "cm_per_mps2", "error_cm", "least_mps2", "most_mps2")
    ),
)

push_messages = table(
    "push_messages",
    Column("device_id", Integer, primary_key=True),
    Column("session", String(128), primary_key=True),
    Column("message", BigInteger, primary_key=True),
    Column("received_ms", BigInteger, nullable=False),
    Column("content", Blob, nullable=False),  # gzipped JSON; several end to end are still a gzip
)
