"""A site as users see it: one piece of damage, fused from many reports."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args

from pydantic import Field
from typing_extensions import TypedDict

from roadwatch.reports import DamageType
from roadwatch.times import rfc3339

Status = Literal["candidate", "confirmed", "repaired", "dismissed"]
Work = Literal["scheduled", "awaiting_verification"]
ActionName = Literal["confirm", "dismiss", "schedule", "unschedule", "repair", "reopen", "note"]
DismissReason = Literal["false_alarm", "will_not_fix", "not_our_road", "duplicate", "other"]
SiteId = Annotated[int, Field(ge=1, le=2**53)]
STATUSES: tuple[Status, ...] = get_args(Status)

_BOUND = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")


class SiteProperties(TypedDict):
    """Flat, with every key on every site, because GIS tools infer columns from the first page."""

    id: int
    status: Status
    probability: float
    type_1: DamageType | None
    confidence_1: float | None
    count_1: int
    type_2: DamageType | None
    confidence_2: float | None
    count_2: int
    type_3: DamageType | None
    confidence_3: float | None
    count_3: int
    reports: int
    passes: int
    hits: int
    devices: int
    severity: int | None
    depth_cm: float | None
    depth_error_cm: float | None
    heading_deg: float | None
    first_seen: str
    last_seen: str
    address: str | None
    work: Work | None


class Point(TypedDict):
    type: Literal["Point"]
    coordinates: tuple[float, float]


class SiteFeature(TypedDict):
    type: Literal["Feature"]
    id: int
    geometry: Point
    properties: SiteProperties


# The stored column behind each property.
COLUMNS = [
    f"{name}_ms" if name.endswith("_seen") else name for name in SiteProperties.__annotations__
]


def site_feature(row: Mapping[Any, Any]) -> SiteFeature:
    properties: Any = {
        name: row[column] if name == column else rfc3339(row[column])
        for name, column in zip(SiteProperties.__annotations__, COLUMNS, strict=True)
    }
    position = (round(row["lon"], 7), round(row["lat"], 7))
    return {
        "type": "Feature",
        "id": row["id"],
        "geometry": {"type": "Point", "coordinates": position},
        "properties": properties,
    }


def explain(site: SiteProperties, case: str | None = None) -> str:
    """The evidence in a few words, as "9 of 14 passes, 6 phones"."""
    if case:  # a resident is neither a pass nor a phone
        misses = _counted(site["passes"] - site["hits"], "pass", "passes")
        reports = _counted(site["reports"], "report", "reports")
        return f"311 case {case}: {reports}, {misses} without finding it"
    if not site["passes"]:
        return f"{_counted(site['reports'], 'report', 'reports')}, no tracked pass"
    passes = _counted(site["passes"], "pass", "passes")
    return f"{site['hits']} of {passes}, {_counted(site['devices'], 'phone', 'phones')}"


def describe_damage(site: SiteProperties) -> str:
    """What a crew needs to know, in a few sentences."""
    parts = []
    if site["severity"]:
        parts.append(f"Severity {site['severity']} of 5.")
    if site["depth_cm"] is not None:
        parts.append(f"About {site['depth_cm']:.0f} cm deep.")
    if site["heading_deg"] is not None:
        parts.append(f"Met when heading {_BOUND[round(site['heading_deg'] / 45) % 8]}.")
    parts.append(f"Evidence: {explain(site)}; last on {site['last_seen'][:10]}.")
    return " ".join(parts)


def _counted(count: int, one: str, many: str) -> str:
    return f"{count} {one if count == 1 else many}"
