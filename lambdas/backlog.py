"""Does the small chores, and stands inside the VPC for the functions outside it."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from roadwatch.aws.town import open_town

# Each takes the town, and the event's other members as keywords.
TASKS = {
    "list_waiting": "roadwatch.service.backlog:list_waiting",
    "claim_calls": "roadwatch.service.outbox:claim_calls",
    "settle_calls": "roadwatch.service.outbox:settle_calls",
    "queue_pushes": "roadwatch.service.pushes:queue_pushes",
    "expire_jobs": "roadwatch.service.jobs:expire_jobs",
}

town = open_town()


def handler(event: Mapping[str, Any], _: object) -> object:
    arguments = dict(event)
    return resolve_name(TASKS[arguments.pop("task")])(town, **arguments)
