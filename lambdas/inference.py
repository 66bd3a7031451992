"""Runs the jobs that the queue names: uploads, imports, exports and backups."""

from collections.abc import Mapping
from typing import Any

from roadwatch.aws.queues import each_message, job_ids
from roadwatch.aws.town import open_town
from roadwatch.service.job_runner import run_job

town = open_town()


def handler(event: Mapping[str, Any], _: object) -> object:
    return each_message(event, _run)


def _run(message: Mapping[str, Any]) -> None:
    for job_id in job_ids(message):
        run_job(town, job_id)
