"""What the person importing a file can say about it."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, field_validator

from roadwatch.formats.recordings.options import ReadOptions, Zone
from roadwatch.formats.reports.columns import NAMES
from roadwatch.reports import Accuracy, Identifier, Source, SpelledType, number


class ImportOptions(BaseModel, frozen=True, extra="forbid"):
    """Each supplies what a row lacks. None overrules what a row says."""

    type: SpelledType | None = None
    confidence: Annotated[float, number(0, 1)] | None = None
    time: str | None = Field(None, max_length=64)
    timezone: Zone | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    source: Source | None = None
    accuracy_m: Accuracy | None = None
    device: Identifier | None = None
    columns: dict[str, str] = Field({}, description="A header for each field; empty to ignore it")
    undo: bool = Field(False, description="Takes back what these options would store")

    def for_recordings(self) -> ReadOptions:
        return ReadOptions(timezone=self.timezone, start=self.time, date_order=self.date_order)

    @field_validator("columns")
    @classmethod
    def _names_fields(cls, columns: dict[str, str]) -> dict[str, str]:
        if unknown := sorted(columns.keys() - NAMES.keys()):
            raise ValueError(f"{unknown[0][:40]!r} is not one of {', '.join(NAMES)}")
        return columns
