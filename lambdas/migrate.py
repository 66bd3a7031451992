"""Brings the schema up to date at each deploy. Asked by an administrator, makes an operator key."""

from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter

from roadwatch.aws.town import open_town
from roadwatch.errors import Conflict
from roadwatch.service.access import Name, add_key
from roadwatch.store.migrations import migrate, stored_revision

town = open_town()


def handler(event: Mapping[str, Any] | None, context: Any) -> object:
    if event and "add_key" in event:
        return add_key(town, TypeAdapter(Name).validate_python(event["add_key"])).model_dump()
    # A deploy runs a new version of this function, so only the stack's first runs version 1.
    if context.function_version != "1":
        _require_the_towns_database()
    migrate(town.database)
    return None


def _require_the_towns_database() -> None:
    """Failing rolls the deploy back, to the database that CloudFormation was about to replace."""
    with town.database.reading() as db:
        if stored_revision(db) is None:
            raise Conflict(
                "this deploy would replace the town's database with an empty one: "
                "if database_snapshot was set in cdk.json, put it back"
            )
