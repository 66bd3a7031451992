"""What the person who has a recording can say about it."""

from datetime import tzinfo
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, field_validator

from roadwatch.errors import BadInput
from roadwatch.formats.dates import parse_zone
from roadwatch.reports import Time


def _known_zone(name: str) -> str | None:
    try:
        return name if name and parse_zone(name) else None
    except BadInput as error:
        raise ValueError(str(error)) from None


Zone = Annotated[str, Field(max_length=64), AfterValidator(_known_zone)]


class ReadOptions(BaseModel, frozen=True, extra="forbid"):
    timezone: str | None = Field(None, description="For times that name none")
    start: str | None = Field(None, description="The time of the first sample, if not the file's")
    date_order: Literal["dmy", "mdy"] | None = None

    @property
    def zone(self) -> tzinfo | None:
        return parse_zone(self.timezone) if self.timezone else None

    @property
    def day_first(self) -> bool | None:
        return None if self.date_order is None else self.date_order == "dmy"


class RecordingOptions(ReadOptions, frozen=True):
    """Those of a job of kind "recording"."""

    timezone: Zone | None = None  # checked before the upload, and not only when it is read
    check: tuple[Time, Time] | None = Field(
        None, description="Judge only this span, as a second opinion: roughness is left alone"
    )
    track_id: str | None = Field(
        None, max_length=128, description="Names a track in the zip: another redoes the job"
    )

    @field_validator("check")
    @classmethod
    def _runs_forward(cls, check: tuple[Time, Time] | None) -> tuple[Time, Time] | None:
        if check and check[0] > check[1]:
            raise ValueError("its start is after its end")
        return check
