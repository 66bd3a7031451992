"""Puts sites straight into a store, for tests that are not about fusion."""

from roadwatch.cells import cell_of
from roadwatch.geo import quad_of
from roadwatch.store.tables.sites import sites

SEEN_MS = 1_767_225_600_000  # 2026-01-01


def site_row(lat: float = 52.1, lon: float = 4.3, **values: object) -> dict[str, object]:
    place = {"lat": lat, "lon": lon, "cell": cell_of(lat, lon), "quad": quad_of(lat, lon)}
    usual = {"status": "confirmed", "probability": 0.99, "severity": 3, "reports": 5}
    kind = {"type_1": "pothole", "count_1": 5, "confidence_1": 0.8}
    return place | usual | kind | {"first_seen_ms": SEEN_MS, "last_seen_ms": SEEN_MS} | values


def segment_row(
    lat: float, lon: float, layer: str, fused: dict[str, object], **values: object
) -> dict[str, object]:
    """About 100 m of road that runs north."""
    path = [(lon, lat + 0.00018 * (step - 2.5)) for step in range(6)]
    place = {"lat": lat, "lon": lon, "quad": quad_of(lat, lon), "path": path, "length_m": 100}
    usual = {"passes": 3, "devices": 2, "last_seen_ms": SEEN_MS}
    return place | usual | {"layer": layer, "fused": fused} | values


def add_site(town, **values):  # type: ignore[no-untyped-def]
    with town.database.writing() as db:
        return db.execute(sites.insert(), site_row(**values)).inserted_primary_key[0]
