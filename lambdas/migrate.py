"""Brings the schema up to date at each deploy. Asked by an administrator, makes an operator key."""

from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter

from roadwatch.aws.town import open_town
from roadwatch.service.access import Name, add_key
from roadwatch.store.migrations import migrate

town = open_town()


def handler(event: Mapping[str, Any] | None, _: object) -> object:
    if event and "add_key" in event:
        return add_key(town, TypeAdapter(Name).validate_python(event["add_key"])).model_dump()
    migrate(town.database)
    return None
