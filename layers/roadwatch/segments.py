"""Road segments: lines of about 100 m that carry what many passes measured along them."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from roadwatch.errors import BadInput
from roadwatch.geo import distance_m
from roadwatch.reports import (
    IN_THE_FUTURE,
    NO_FIX,
    Latitude,
    Longitude,
    Time,
    latest_believable_ms,
    number,
)
from roadwatch.times import rfc3339, to_ms

Grade = Literal["good", "fair", "poor"]
Point = tuple[float, float]  # longitude, latitude
Values = dict[str, float | str | None]

# Each layer's own properties.
LAYERS = {
    "roughness": ("iri_m_per_km", "grade"),
    "pavement": ("surface", "condition", "width_m", "speed_factor"),
}
LONGEST_STRETCH_M = 300.0
MAX_IRI = 100.0
# The FHWA's limits, 23 CFR 490.313: 95 and 170 inches a mile.
GOOD_BELOW_IRI = 1.5
POOR_ABOVE_IRI = 2.68
IRI_SCALES = (0.2, 5.0)  # no two vehicles differ by more


@dataclass(frozen=True)
class Stretch:
    """What one device measured along a piece of road, on one pass."""

    start_ms: int
    end_ms: int
    path: list[Point]
    values: Values


class PostedRoughness(BaseModel):
    """The phone's IRI estimate for about 100 m."""

    time: Time = Field(description="At the start of the stretch")
    duration_s: Annotated[float, number(0, 86_400)]
    path: list[tuple[Longitude, Latitude]] = Field(min_length=2, max_length=200)
    iri_m_per_km: Annotated[float, number(0, MAX_IRI)]

    @model_validator(mode="after")
    def _is_believable(self) -> Self:
        if (0, 0) in self.path:
            raise ValueError(NO_FIX)
        if to_ms(self.time) > latest_believable_ms():
            raise ValueError(IN_THE_FUTURE)
        if length_m(self.path) > LONGEST_STRETCH_M:
            raise ValueError(f"path: longer than {LONGEST_STRETCH_M:.0f} m")
        return self

    def stretch(self) -> Stretch:
        start_ms = to_ms(self.time)
        end_ms = start_ms + round(self.duration_s * 1000)
        return Stretch(start_ms, end_ms, self.path, {"iri_m_per_km": self.iri_m_per_km})


def length_m(path: list[Point]) -> float:
    return sum(distance_m(a[1], a[0], b[1], b[0]) for a, b in pairwise(path))


def grade_of(iri_m_per_km: float) -> Grade:
    if iri_m_per_km < GOOD_BELOW_IRI:
        return "good"
    return "poor" if iri_m_per_km > POOR_ABOVE_IRI else "fair"


def check_iri_scale(scale: float) -> float:
    if not IRI_SCALES[0] <= scale <= IRI_SCALES[1]:
        raise BadInput(
            f"an IRI scale of {scale:.3g} is outside {IRI_SCALES[0]} to {IRI_SCALES[1]}: "
            "check the stretch, and that the known IRI is in m/km"
        )
    return round(scale, 3)


def segment_feature(row: Mapping[Any, Any]) -> dict[str, Any]:
    """A GeoJSON line with flat properties, every key on every segment of a layer."""
    return {
        "type": "Feature",
        "id": row["id"],
        "geometry": {"type": "LineString", "coordinates": row["path"]},
        "properties": {
            "id": row["id"],
            **{name: row["fused"].get(name) for name in LAYERS[row["layer"]]},
            "length_m": row["length_m"],
            "passes": row["passes"],
            "devices": row["devices"],
            "last_seen": rfc3339(row["last_seen_ms"]),
        },
    }
