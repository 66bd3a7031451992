"""What a phone sends: reports of damage, and the track that it drove."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, NotRequired, Self, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    GetPydanticSchema,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import core_schema
from typing_extensions import TypedDict

from roadwatch.times import DAY_MS, now_ms, to_ms

DamageType = Literal[
    "pothole", "longitudinal_crack", "transverse_crack", "alligator_crack", "bump", "crack"
]
Sensor = Literal["motion", "vision"]
Source = Literal["motion", "vision", "person"]
DAMAGE_TYPES: tuple[DamageType, ...] = get_args(DamageType)
SOURCES: tuple[Source, ...] = get_args(Source)

# RDD's class codes, and the first paper's names.
TYPE_ALIASES: dict[str, DamageType] = {
    "d40": "pothole",
    "d00": "longitudinal_crack",
    "d10": "transverse_crack",
    "d20": "alligator_crack",
    "spall": "pothole",
    "construction_joint": "bump",
}

# An older time is a clock that was never set.
EARLIEST = datetime(1990, 1, 1, tzinfo=UTC)
NO_FIX = "position: 0,0 is what a receiver gives when it has no fix"
IN_THE_FUTURE = "time: more than a day ahead of the server's clock"


def canonical_type(name: Any) -> Any:
    if name in DAMAGE_TYPES or not isinstance(name, str):
        return name
    spelled = name.strip().lower().replace(" ", "_").replace("-", "_")
    return TYPE_ALIASES.get(spelled, spelled)


SpelledType = Annotated[DamageType, BeforeValidator(canonical_type)]  # also as D40 or Pothole


def _whole_number_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _time_schema(*_: Any) -> core_schema.CoreSchema:
    """Text or a datetime, but not a number: pydantic would guess whether it counts seconds."""
    return core_schema.chain_schema(
        [
            core_schema.union_schema(
                [core_schema.str_schema(strict=True), core_schema.is_instance_schema(datetime)],
                mode="left_to_right",
                custom_error_type="rfc3339_type",
                custom_error_message="Input should be RFC 3339 text, as 2026-09-01T08:30:00Z",
            ),
            core_schema.datetime_schema(tz_constraint="aware", ge=EARLIEST),
        ]
    )


def number(least: float, most: float) -> Any:
    """A JSON number within bounds: not text, not a boolean, not NaN."""
    return Field(ge=least, le=most, strict=True, allow_inf_nan=False)


Time = Annotated[
    datetime,
    GetPydanticSchema(_time_schema),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]
Latitude = Annotated[float, number(-90, 90)]
Longitude = Annotated[float, number(-180, 180)]
Accuracy = Annotated[float, number(0, 100_000)]
Heading = Annotated[float, number(0, 360)]
Speed = Annotated[float, number(0, 150)]
Identifier = Annotated[
    str, Field(min_length=1, max_length=128, strict=True), BeforeValidator(_whole_number_as_text)
]


def latest_believable_ms() -> int:
    return now_ms() + DAY_MS


class Report(BaseModel):
    """One detection, at the phone's own fix. Only fusion moves it."""

    lat: Latitude
    lon: Longitude
    type: SpelledType
    confidence: Annotated[float, number(0, 1)]
    id: Identifier | None = Field(None, description="Unique for its device: a repeat is dropped")
    time: Time | None = Field(None, description="Default: when received")
    source: Source | None = None
    accuracy_m: Accuracy | None = None
    heading_deg: Heading | None = None
    speed_mps: Speed | None = None
    peak_accel_mps2: Annotated[float, number(0, 1000)] | None = None
    ahead_m: Annotated[float, number(0, 200)] | None = Field(
        None, description="How far ahead a camera saw the damage"
    )

    @model_validator(mode="after")
    def _is_believable(self) -> Self:
        if self.lat == 0 and self.lon == 0:
            raise ValueError(NO_FIX)
        if self.time is not None and to_ms(self.time) > latest_believable_ms():
            raise ValueError(IN_THE_FUTURE)
        return self


class DetailedReport(Report):
    """A report with facts that only an import or the cloud's own analysis may state."""

    case: Identifier | None = Field(None, description="Its number in a town's 311 system")
    closed: Time | None = Field(None, description="When that case was closed")
    severity: int | None = Field(None, ge=1, le=5, description="From a picture or a measured size")
    depth_cm: float | None = Field(None, ge=0, description="Measured, not estimated")
    crop: str | None = Field(None, description="File key of a tight picture of the damage")


class Fix(TypedDict):
    """One point of a track. A plain dict, because a day's driving has tens of thousands."""

    time: Time
    lat: Latitude
    lon: Longitude
    accuracy_m: NotRequired[Accuracy | None]
    heading_deg: NotRequired[Heading | None]
    speed_mps: NotRequired[Speed | None]


@dataclass(slots=True)
class Batch:
    """Valid reports and fixes from one device."""

    reports: list[Report] = field(default_factory=list)
    track: list[Fix] = field(default_factory=list)
    sensors: list[Sensor] | None = None  # None: judge from what the device has reported
    warned: list[int] = field(default_factory=list)
    trip: str | None = None
    received_ms: int = field(default_factory=now_ms)  # the time of reports that give none
