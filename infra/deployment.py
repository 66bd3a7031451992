"""What an operator may choose about a deployment, in the context of cdk.json."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, DirectoryPath, Field, FilePath, ValidationError, model_validator

from roadwatch.errors import BadInput, invalid
from roadwatch.settings import PREFIX, Settings

_NOT_ON_AWS = {
    "data": "the stack makes its own bucket",
    "database_url": "the stack makes its own database",
    "refresh_every_s": "the schedule runs each minute",
    "open311_key": "keep it in Secrets Manager, and give the secret's name as open311_secret",
}


class Deployment(BaseModel, frozen=True, extra="forbid"):
    stack_name: str = Field("Roadwatch", pattern="^[A-Za-z][A-Za-z0-9-]{0,39}$")
    alarm_email: str | None = Field(None, pattern="^[^@ ]+@[^@ ]+$")
    domain: str | None = None
    certificate_arn: str | None = Field(None, pattern="^arn:[a-z-]+:acm:us-east-1:")
    models: DirectoryPath | None = None
    open311_secret: str | None = None

    requests_per_s: int = Field(50, ge=1)  # for each route
    # For each queue. SQS allows no fewer, and a new account may run only 10 functions at once.
    workers: int = Field(2, ge=2, le=1000)

    database_class: str = Field("db.t4g.micro", pattern=r"^db\.\w+\.\w+$")
    database_max_gb: int = Field(500, ge=30)
    database_multi_az: bool = False
    database_snapshot: str | None = None
    database_certificates: FilePath | None = None
    keep_data: bool = True

    settings: Settings = Settings()  # those of `roadwatch serve`, under the same names

    @classmethod
    def from_context(cls, context: Mapping[str, Any]) -> Self:
        # The CDK's own keys all hold a colon or a hyphen, so any other unknown key is a slip.
        own = {name: value for name, value in context.items() if re.fullmatch(r"\w+", name)}
        for name in own.keys() & _NOT_ON_AWS.keys():
            raise BadInput(f"cdk.json: {name} cannot be set: {_NOT_ON_AWS[name]}")
        settings = {name: own.pop(name) for name in own.keys() & Settings.model_fields.keys()}
        try:
            return cls.model_validate(own | {"settings": Settings.model_validate(settings)})
        except ValidationError as error:
            cause = str(invalid(error)).replace("Extra inputs are not permitted", "no such setting")
            raise BadInput(f"cdk.json: {cause}") from None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if bool(self.domain) != bool(self.certificate_arn):
            raise ValueError("domain and certificate_arn go together")
        if self.settings.open311_url and not self.open311_secret:
            raise ValueError("open311_url needs open311_secret, the name of the key's secret")
        for name, path in self.town_files.items():
            if not path.is_file():
                raise ValueError(f"{name}: {path} is not a file")
        return self

    @property
    def town_files(self) -> dict[str, Path]:
        """The files that settings name, by the setting."""
        given = self.settings.model_dump(exclude_unset=True)
        return {name: path.expanduser() for name, path in given.items() if isinstance(path, Path)}

    @property
    def environment(self) -> dict[str, str]:
        given = self.settings.model_dump(exclude_unset=True, exclude_none=True)
        moved = {name: f"/opt/{town_file(name, path)}" for name, path in self.town_files.items()}
        return {PREFIX + name.upper(): str(value) for name, value in (given | moved).items()}


def town_file(setting: str, path: Path) -> str:
    """Its place in a layer. The name is kept, since its ending may say how to read it."""
    return f"town/{setting}/{path.name}"
