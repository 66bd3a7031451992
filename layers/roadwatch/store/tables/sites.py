"""Sites, and what has happened to each."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, String, Text

from roadwatch.store.tables.base import Blob, Serial, table

sites = table(
    "sites",
    Column("id", Serial, primary_key=True),
    Column("cell", BigInteger, nullable=False),
    Column("quad", BigInteger, nullable=False),  # geo.quad_of(lat, lon)
    Column("lat", Double, nullable=False),
    Column("lon", Double, nullable=False),
    Column("merged_into", BigInteger),  # such a row stays only so that its id resolves
    Column("status", String(16), nullable=False),
    Column("work", String(24)),
    Column("probability", Double, nullable=False),
    *(
        column
        for rank in (1, 2, 3)
        for column in (
            Column(f"type_{rank}", String(24)),
            Column(f"confidence_{rank}", Double),
            Column(f"count_{rank}", Integer, nullable=False, default=0),
        )
    ),
    Column("reports", Integer, nullable=False, default=0),
    Column("passes", Integer, nullable=False, default=0),
    Column("hits", Integer, nullable=False, default=0),  # the passes that found it
    Column("devices", Integer, nullable=False, default=0),
    Column("severity", Integer),
    Column("depth_cm", Double),
    Column("depth_error_cm", Double),
    Column("heading_deg", Double),
    Column("first_seen_ms", BigInteger, nullable=False),
    Column("last_seen_ms", BigInteger, nullable=False),
    Column("address", String(300)),
    Column("crop", String(200)),
    Column("case_number", String(128)),  # of the newest imported 311 case
    Column("jolt_mps2", Double),  # a robust upper jolt, corrected for speed and device
    Column("measured_depth_cm", Double),  # as an imported report stated it
    # Its evidence has gone or been outweighed. Off the map, it keeps its id in case it comes back.
    Column("withdrawn", Boolean, nullable=False, default=False),
    Column("timeline", Blob),  # see evidence_views.timeline
    # The status that an operator last set, and when. Fusion works around it.
    Column("decision", String(16)),
    Column("decided_ms", BigInteger),
    Column("failed_repair_ms", BigInteger),  # of one that a later decision has taken the place of
    Index(None, "cell"),
    Index(None, "quad", "id"),
    Index(None, "merged_into"),
    # One for each filter, to find the few sites that a rare one lets through. See sites.page.
    *(Index(None, name) for name in ("status", "type_1", "work", "severity")),
    *(Index(None, name) for name in ("first_seen_ms", "last_seen_ms")),
    # All that the map filters, draws and ranks by, so that a view of a city reads no whole row.
    Index(
        "ix_sites_map",
        *("quad", "lat", "lon", "merged_into", "withdrawn", "status", "work", "type_1", "severity"),
        *("probability", "passes", "decision", "first_seen_ms", "last_seen_ms"),
    ),
    sqlite_autoincrement=True,  # an id is never given twice
)

site_history = table(
    "site_history",
    Column("id", Serial, primary_key=True),
    Column("site_id", BigInteger, nullable=False),
    Column("time_ms", BigInteger, nullable=False),
    Column("event", String(32), nullable=False),
    Column("actor", String(128), nullable=False),  # an operator key's name, or "fusion"
    Column("note", Text),
    Index(None, "site_id"),
)
