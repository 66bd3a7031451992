"""Every setting, each read from the environment variable ROADWATCH_ plus its name in capitals."""

import os
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field, ValidationError

from roadwatch.errors import BadInput, describe

PREFIX = "ROADWATCH_"


class Settings(BaseModel, frozen=True):
    data: Path = Path("~/.local/share/roadwatch")
    database_url: str | None = Field(None, repr=False)
    public_sites: bool = False
    public_url: str | None = None
    keep_originals_days: int = Field(90, ge=1)
    basemap: str = "https://tiles.openfreemap.org/styles/positron"
    refresh_every_s: float = Field(5, gt=0)

    @classmethod
    def from_environment(cls, **overrides: Any) -> Self:
        given = {
            name: value
            for name in cls.model_fields
            if (value := os.environ.get(PREFIX + name.upper()))
        }
        try:
            return cls.model_validate(given | overrides)
        except ValidationError as error:
            name, _, cause = describe(error.errors()[0]).partition(":")
            raise BadInput(f"{PREFIX}{name.upper()}:{cause}") from None
