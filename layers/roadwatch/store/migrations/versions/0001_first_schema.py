"""The first schema. It is released, so it never changes, and imports nothing that may."""

from typing import Any

from alembic import op
from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    PrimaryKeyConstraint,
    SmallInteger,
    String,
    Table,
    Text,
    UniqueConstraint,
)

revision = "0001"
down_revision = None

Serial = BigInteger().with_variant(Integer, "sqlite")
Blob = LargeBinary(2**24 - 1)


def _create(name: str, *items: Any, **options: Any) -> None:
    """Each step checks first, so that a run which was killed can be finished by the next."""
    options |= {"mysql_charset": "utf8mb4", "mysql_collate": "utf8mb4_0900_bin"}
    table = Table(name, MetaData(), *items, **options)
    table.create(op.get_bind(), checkfirst=True)
    for index in table.indexes:
        index.create(op.get_bind(), checkfirst=True)


def upgrade() -> None:
    _create(
        "analyses",
        Column("device_id", Integer, primary_key=True, autoincrement=False),
        Column("upload", BigInteger, primary_key=True, autoincrement=False),
        Column("source", SmallInteger, nullable=False),
        Column("start_ms", BigInteger, nullable=False),
        Column("end_ms", BigInteger, nullable=False),
        Column("model_version", String(255), nullable=False),
        Index("ix_analyses_device_id_source_end_ms", "device_id", "source", "end_ms"),
    )
    _create(
        "cells",
        Column("cell", BigInteger, primary_key=True, autoincrement=False),
        Column("news", BigInteger, nullable=False),
        Column("news_fused", BigInteger),
        Column("waiting_since_ms", BigInteger),
        Column("rates_version", Integer),
        Column("lat", Double),
        Column("lon", Double),
        Column("passes", Integer),
        Column("devices", Integer),
        Column("newest_ms", BigInteger),
        Column("dropped_before_ms", BigInteger),
        Column("device_tally", Blob),
        Index("ix_cells_waiting_since_ms", "waiting_since_ms"),
    )
    _create(
        "depth_lines",
        Column("id", Integer, primary_key=True, autoincrement=False),
        Column("base_cm", Double, nullable=False),
        Column("cm_per_mps2", Double, nullable=False),
        Column("error_cm", Double, nullable=False),
        Column("least_mps2", Double, nullable=False),
        Column("most_mps2", Double, nullable=False),
    )
    _create(
        "depth_measurements",
        Column("site_id", BigInteger, primary_key=True, autoincrement=False),
        Column("depth_cm", Double, nullable=False),
        Column("jolt_mps2", Double),
        Column("time_ms", BigInteger, nullable=False),
    )
    _create(
        "device_sources",
        Column("device_id", Integer, primary_key=True, autoincrement=False),
        Column("source", SmallInteger, primary_key=True, autoincrement=False),
    )
    _create(
        "devices",
        Column("id", Integer, primary_key=True),
        Column("name", String(128), nullable=False),
        Column("label", String(200)),
        Column("kind", String(8), nullable=False),
        Column("token_hash", String(64)),
        Column("invite_id", Integer),
        Column("created_ms", BigInteger, nullable=False),
        Column("last_seen_ms", BigInteger),
        Column("revoked_ms", BigInteger),
        Column("distrusted", Boolean, nullable=False),
        Column("reliability", Double),
        Column("rate_window", BigInteger, nullable=False),
        Column("rate_used", Integer, nullable=False),
        UniqueConstraint("name", name="uq_devices_name"),
        UniqueConstraint("token_hash", name="uq_devices_token_hash"),
        sqlite_autoincrement=True,
    )
    _create(
        "invites",
        Column("id", Integer, primary_key=True),
        Column("label", String(200)),
        Column("token_hash", String(64), nullable=False),
        Column("created_ms", BigInteger, nullable=False),
        Column("expires_ms", BigInteger, nullable=False),
        Column("last_seen_ms", BigInteger),
        Column("revoked_ms", BigInteger),
        Column("rate_window", BigInteger, nullable=False),
        Column("rate_used", Integer, nullable=False),
        UniqueConstraint("token_hash", name="uq_invites_token_hash"),
    )
    _create(
        "iri_scales",
        Column("device_id", Integer, primary_key=True, autoincrement=False),
        Column("scale", Double, nullable=False),
    )
    _create(
        "jobs",
        Column("id", String(32), primary_key=True),
        Column("kind", String(32), nullable=False),
        Column("device_id", Integer, nullable=False),
        Column("repeat_key", String(128), nullable=False),
        Column("name", String(255), nullable=False),
        Column("options", JSON, nullable=False),
        Column("status", String(16), nullable=False),
        Column("result", JSON),
        Column("error", Text),
        Column("model_version", String(255)),
        Column("output_name", String(255)),
        Column("attempts", Integer, nullable=False),
        Column("due_ms", BigInteger),
        Column("upload_by_ms", BigInteger, nullable=False),
        Column("created_ms", BigInteger, nullable=False),
        Column("finished_ms", BigInteger),
        UniqueConstraint(
            "device_id", "kind", "repeat_key", name="uq_jobs_device_id_kind_repeat_key"
        ),
        Index("ix_jobs_created_ms", "created_ms"),
        Index("ix_jobs_due_ms", "due_ms"),
    )
    _create(
        "operator_keys",
        Column("id", Integer, primary_key=True),
        Column("name", String(128), nullable=False),
        Column("token_hash", String(64), nullable=False),
        Column("created_ms", BigInteger, nullable=False),
        Column("revoked_ms", BigInteger),
        UniqueConstraint("token_hash", name="uq_operator_keys_token_hash"),
    )
    _create(
        "outbox",
        Column("service", String(16), primary_key=True),
        Column("subject", BigInteger, primary_key=True, autoincrement=False),
        Column("due_ms", BigInteger),
        Column("claim", BigInteger),
        Column("attempts", Integer, nullable=False),
        Column("cause", Text),
        Index("ix_outbox_service_due_ms", "service", "due_ms"),
    )
    _create(
        "push_messages",
        Column("device_id", Integer, primary_key=True),
        Column("session", String(128), primary_key=True),
        Column("message", BigInteger, primary_key=True),
        Column("received_ms", BigInteger, nullable=False),
        Column("content", Blob, nullable=False),
    )
    _create(
        "rates",
        Column("version", Integer, primary_key=True, autoincrement=False),
        Column("learned", JSON, nullable=False),
        Column("learned_ms", BigInteger, nullable=False),
        Column("news", BigInteger, nullable=False),
        Column("distrusted", BigInteger, nullable=False),
        Column("checked_ms", BigInteger, nullable=False),
        Column("news_checked", BigInteger, nullable=False),
    )
    _create(
        "reports",
        Column("device_id", Integer, nullable=False),
        Column("digest", BigInteger, nullable=False),
        Column("cell", BigInteger, nullable=False),
        Column("upload", BigInteger, nullable=False),
        Column("trip", Integer, nullable=False),
        Column("time_ms", BigInteger, nullable=False),
        Column("lat", Double, nullable=False),
        Column("lon", Double, nullable=False),
        Column("type", SmallInteger, nullable=False),
        Column("confidence", Double, nullable=False),
        Column("source", SmallInteger),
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
        PrimaryKeyConstraint("cell", "lat", "lon", "device_id", "digest"),
        UniqueConstraint("device_id", "digest", name="uq_reports_device_id_digest"),
        sqlite_with_rowid=False,
    )
    _create(
        "segment_passes",
        Column("segment_id", BigInteger, primary_key=True),
        Column("device_id", Integer, primary_key=True),
        Column("start_ms", BigInteger, primary_key=True),
        Column("end_ms", BigInteger, nullable=False),
        Column("layer", String(16), nullable=False),
        Column("metres", Double, nullable=False),
        Column("measured", JSON, nullable=False),
        Index("ix_segment_passes_device_id_layer_start_ms", "device_id", "layer", "start_ms"),
    )
    _create(
        "segments",
        Column("id", Serial, primary_key=True),
        Column("layer", String(16), nullable=False),
        Column("quad", BigInteger, nullable=False),
        Column("lat", Double, nullable=False),
        Column("lon", Double, nullable=False),
        Column("path", JSON, nullable=False),
        Column("length_m", Double, nullable=False),
        Column("fused", JSON, nullable=False),
        Column("passes", Integer, nullable=False),
        Column("devices", Integer, nullable=False),
        Column("last_seen_ms", BigInteger),
        Column("known_iri", Double),
        Index("ix_segments_layer_quad_id", "layer", "quad", "id"),
        sqlite_autoincrement=True,
    )
    _create(
        "site_history",
        Column("id", Serial, primary_key=True),
        Column("site_id", BigInteger, nullable=False),
        Column("time_ms", BigInteger, nullable=False),
        Column("event", String(32), nullable=False),
        Column("actor", String(128), nullable=False),
        Column("note", Text),
        Index("ix_site_history_site_id", "site_id"),
    )
    _create(
        "sites",
        Column("id", Serial, primary_key=True),
        Column("cell", BigInteger, nullable=False),
        Column("quad", BigInteger, nullable=False),
        Column("lat", Double, nullable=False),
        Column("lon", Double, nullable=False),
        Column("merged_into", BigInteger),
        Column("status", String(16), nullable=False),
        Column("work", String(24)),
        Column("probability", Double, nullable=False),
        Column("type_1", String(24)),
        Column("confidence_1", Double),
        Column("count_1", Integer, nullable=False),
        Column("type_2", String(24)),
        Column("confidence_2", Double),
        Column("count_2", Integer, nullable=False),
        Column("type_3", String(24)),
        Column("confidence_3", Double),
        Column("count_3", Integer, nullable=False),
        Column("reports", Integer, nullable=False),
        Column("passes", Integer, nullable=False),
        Column("hits", Integer, nullable=False),
        Column("devices", Integer, nullable=False),
        Column("severity", Integer),
        Column("depth_cm", Double),
        Column("depth_error_cm", Double),
        Column("heading_deg", Double),
        Column("first_seen_ms", BigInteger, nullable=False),
        Column("last_seen_ms", BigInteger, nullable=False),
        Column("address", String(300)),
        Column("crop", String(200)),
        Column("case_number", String(128)),
        Column("jolt_mps2", Double),
        Column("measured_depth_cm", Double),
        Column("withdrawn", Boolean, nullable=False),
        Column("timeline", Blob),
        Column("decision", String(16)),
        Column("decided_ms", BigInteger),
        Index("ix_sites_cell", "cell"),
        Index(
            "ix_sites_map",
            "quad",
            "lat",
            "lon",
            "merged_into",
            "withdrawn",
            "status",
            "work",
            "type_1",
            "severity",
            "probability",
            "passes",
            "decision",
            "first_seen_ms",
            "last_seen_ms",
        ),
        Index("ix_sites_merged_into", "merged_into"),
        Index("ix_sites_quad_id", "quad", "id"),
        sqlite_autoincrement=True,
    )
    _create(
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
        Index("ix_tickets_site_id", "site_id"),
        Index("ix_tickets_state", "state"),
        sqlite_autoincrement=True,
    )
    _create(
        "track_pieces",
        Column("cell", BigInteger, primary_key=True, autoincrement=False),
        Column("start_ms", BigInteger, primary_key=True, autoincrement=False),
        Column("device_id", Integer, primary_key=True, autoincrement=False),
        Column("digest", Integer, primary_key=True, autoincrement=False),
        Column("upload", BigInteger, nullable=False),
        Column("trip", Integer, nullable=False),
        Column("sensors", SmallInteger, nullable=False),
        Column("points", Blob, nullable=False),
        Index("ix_track_pieces_device_id_upload", "device_id", "upload"),
        sqlite_with_rowid=False,
    )
    _create(
        "warnings",
        Column("site_id", BigInteger, primary_key=True, autoincrement=False),
        Column("device_id", Integer, primary_key=True, autoincrement=False),
        Column("start_ms", BigInteger, primary_key=True, autoincrement=False),
        Column("end_ms", BigInteger, primary_key=True, autoincrement=False),
        Index("ix_warnings_device_id", "device_id"),
    )
