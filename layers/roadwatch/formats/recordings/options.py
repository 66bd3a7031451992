"""What the person who has a recording can say about it."""

from typing import Literal

from pydantic import BaseModel, Field, field_validator

from roadwatch.errors import BadInput
from roadwatch.formats.dates import parse_zone
from roadwatch.reports import Time


class ReadOptions(BaseModel, frozen=True, extra="forbid"):
    timezone: str | None = Field(None, description="For times that name none")
    start: str | None = Field(
        None, description="The time of the first sample, if the file has no date"
    )
    date_order: Literal["dmy", "mdy"] | None = None

    @property
    def day_first(self) -> bool | None:
        return None if self.date_order is None else self.date_order == "dmy"


class RecordingOptions(ReadOptions, frozen=True):
    """Those of a job of kind "recording"."""

    check: tuple[Time, Time] | None = Field(
        None, description="Judge only this span, as a second opinion: roughness is left alone"
    )

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str | None) -> str | None:
        try:
            if name:
                parse_zone(name)
        except BadInput as error:
            raise ValueError(str(error)) from None
        return name
