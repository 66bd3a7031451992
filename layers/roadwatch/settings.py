"""Every setting, each read from the environment variable ROADWATCH_ plus its name in capitals."""

import os
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, ValidationError, model_validator

from roadwatch.calls import Service
from roadwatch.errors import BadInput, describe
from roadwatch.reports import DAMAGE_TYPES

PREFIX = "ROADWATCH_"

_BASE_URL = r"^https?://[^\s?#@]+$"
_NEEDED_BY = {
    "nominatim": ["nominatim_url"],
    "openaddresses": ["address_file"],
    "open311": ["open311_service_code", "open311_boundary"],
}


class Settings(BaseModel, frozen=True):
    data: Path = Path("~/.local/share/roadwatch")
    database_url: str | None = Field(None, repr=False)
    public_sites: bool = False
    public_url: str | None = None
    keep_originals_days: int = Field(90, ge=1)
    # The address of a MapLibre style, or "none". Its host goes into the content security policy.
    basemap: str = Field(
        "https://tiles.openfreemap.org/styles/positron", pattern=r"^(none|https?://[^\s;,]+)$"
    )
    refresh_every_s: float = Field(5, gt=0)
    geocoder: Literal["amazon", "nominatim", "openaddresses"] | None = None
    nominatim_url: str | None = Field(None, pattern=_BASE_URL)
    address_file: Path | None = None
    open311_url: str | None = Field(None, pattern=_BASE_URL)
    open311_key: str | None = Field(None, repr=False)
    open311_jurisdiction: str | None = None
    open311_service_code: str | None = Field(None, max_length=500)
    open311_attributes: str | None = None  # as CODE=VALUE&CODE=VALUE
    open311_boundary: Path | None = None

    @model_validator(mode="after")
    def _outside_services_are_complete(self) -> Self:
        for service in self.outside_services():
            for name in _NEEDED_BY.get(service, ()):
                if not getattr(self, name):
                    raise ValueError(f"{name}: {service} needs it")
        if urlsplit(self.nominatim_url or "").hostname == "nominatim.openstreetmap.org":
            raise ValueError("nominatim_url: the public server's policy bars this: run your own")
        if unknown := self.open311_codes().keys() - set(DAMAGE_TYPES):
            raise ValueError(f"open311_service_code: {min(unknown)!r} is not a type of damage")
        return self

    def outside_services(self) -> list[Service]:
        named: list[Service | None] = [self.geocoder, "open311" if self.open311_url else None]
        return [service for service in named if service]

    def open311_codes(self) -> dict[str, str]:
        """By type, from "CODE", which serves all but bumps, or "pothole=CODE,crack=CODE"."""
        text = self.open311_service_code or ""
        if "=" not in text:
            return {kind: text for kind in DAMAGE_TYPES if kind != "bump"}
        pairs = (part.partition("=") for part in text.split(","))
        return {kind.strip(): code.strip() for kind, _, code in pairs}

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
