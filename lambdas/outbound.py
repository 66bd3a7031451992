"""Calls the geocoder and the 311 system. It can reach the internet, and not the database."""

import os
from functools import partial

from roadwatch.aws.clients import read_secret
from roadwatch.aws.functions import invoke
from roadwatch.outside.courier import deliver
from roadwatch.settings import Settings


def handler(_event: object, _context: object) -> None:
    secret = os.environ.get("OPEN311_SECRET")  # read at each run, so that a new key takes effect
    key = {"open311_key": read_secret(secret).strip()} if secret else {}
    backlog = partial(invoke, os.environ["BACKLOG_FUNCTION"])
    deliver(
        Settings.from_environment(**key),
        claim=lambda: backlog(task="claim_calls"),
        settle=lambda results: backlog(task="settle_calls", results=results),
        for_s=50,
    )
