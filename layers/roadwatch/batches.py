"""Checks a posted batch, so that one bad report or fix does not sink the others."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    Field,
    SkipValidation,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from roadwatch.errors import BadInput, TooLarge, describe, invalid
from roadwatch.reports import (
    IN_THE_FUTURE,
    NO_FIX,
    Batch,
    Fix,
    Identifier,
    Report,
    Sensor,
    latest_believable_ms,
)
from roadwatch.segments import PostedRoughness, Stretch
from roadwatch.sites import SiteId
from roadwatch.times import from_ms

# Both are far above a day's driving between two posts.
MAX_REPORTS = 10_000
MAX_FIXES = 100_000
MAX_STRETCHES = 5000


_MISSPELT = {"report": "reports", "reports": "reports", "track": "track", "tracks": "track"}
_REPORTS = TypeAdapter(list[Report])
_FIXES = TypeAdapter(list[Fix])
_ROUGHNESS = TypeAdapter(list[PostedRoughness])


class PostedBatch(BaseModel):
    """Reports of damage, the track driven, or both."""

    reports: list[SkipValidation[Report]] | None = None
    track: list[SkipValidation[Fix]] | None = None
    roughness: list[SkipValidation[PostedRoughness]] | None = None
    sensors: list[Sensor] | None = Field(
        None, description="Which detectors ran; default: judged from what the device has reported"
    )
    warned: Annotated[list[SiteId], Field(max_length=MAX_REPORTS)] | None = Field(
        None, description="Sites that the driver was warned of, and may have steered round"
    )
    trip: Identifier | None = Field(None, description="Joins the batches of one drive")

    @model_validator(mode="after")
    def _has_content(self) -> Self:
        if self.model_fields_set <= {"sensors", "warned", "trip"}:
            raise ValueError('a batch needs "reports" or "track"')
        return self


class Rejection(BaseModel):
    index: int
    reason: str


@dataclass(slots=True)
class CheckedBatch:
    batch: Batch
    rejected: list[Rejection]
    rejected_fixes: list[Rejection]
    roughness: list[Stretch]
    rejected_roughness: list[Rejection]


def check_batch(document: Any) -> CheckedBatch:
    """Sort parsed JSON into what can be stored and what is refused, with the reasons."""
    if not isinstance(document, dict):
        raise BadInput('a batch is a JSON object, as {"reports": [...], "track": [...]}')
    limits = {"reports": MAX_REPORTS, "track": MAX_FIXES, "roughness": MAX_STRETCHES}
    for name, limit in limits.items():
        if isinstance(items := document.get(name), list) and len(items) > limit:
            raise TooLarge(f"{name}: {len(items)} items is over the limit of {limit} in one batch")
    # A track whose reports went unread would count as sound road.
    for name in document.keys() - limits.keys():
        if (meant := _MISSPELT.get(name.lower())) and meant not in document:
            raise BadInput(f'{name}: name it "{meant}"')
    try:
        posted = PostedBatch.model_validate(document)
    except ValidationError as error:
        raise invalid(error) from None
    reports, bad_reports = _sift(_REPORTS, posted.reports or [])
    track, bad_fixes = _sift_track(posted.track or [])
    batch = Batch(reports, track, posted.sensors, posted.warned or [], posted.trip)
    roughness, bad_roughness = _sift(_ROUGHNESS, posted.roughness or [])
    return CheckedBatch(
        batch,
        _rejections(bad_reports),
        _rejections(bad_fixes),
        [each.stretch() for each in roughness],
        _rejections(bad_roughness),
    )


def _sift[Item](
    adapter: TypeAdapter[list[Item]], items: list[Any]
) -> tuple[list[Item], dict[int, str]]:
    """The valid items, and the first fault of each other one by its index."""
    try:
        return adapter.validate_python(items), {}
    except ValidationError as error:
        faults: dict[int, str] = {}
        for problem in error.errors(include_url=False, include_input=False):
            faults.setdefault(int(problem["loc"][0]), describe(problem, skip=1))
    good = [item for index, item in enumerate(items) if index not in faults]
    return adapter.validate_python(good), faults


def _sift_track(items: list[Any]) -> tuple[list[Fix], dict[int, str]]:
    fixes, faults = _sift(_FIXES, items)
    indexes = [index for index in range(len(items)) if index not in faults]
    latest = from_ms(latest_believable_ms())
    # In any zone, an earlier date is in time. It is far quicker to read than a time is to compare.
    doubtful_day = latest.toordinal() - 1
    track = []
    for index, fix in zip(indexes, fixes, strict=True):
        if fix["lat"] == 0 and fix["lon"] == 0:
            faults[index] = NO_FIX
        elif fix["time"].toordinal() >= doubtful_day and fix["time"] > latest:
            faults[index] = IN_THE_FUTURE
        else:
            track.append(fix)
    return track, faults


def _rejections(faults: dict[int, str]) -> list[Rejection]:
    return [Rejection(index=index, reason=faults[index]) for index in sorted(faults)]
