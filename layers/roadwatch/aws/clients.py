"""Clients for the AWS services that the functions call."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from roadwatch.errors import Unavailable

# Three tries still leave time for an honest 503 inside API Gateway's 30 s.
_USUAL = Config(
    connect_timeout=2, read_timeout=6, retries={"mode": "standard", "total_max_attempts": 3}
)
_SPECIAL = {
    # Links must name the bucket's regional host: the only one that the pages' policy allows.
    "s3": Config(
        signature_version="s3v4",
        s3={"addressing_style": "virtual", "us_east_1_regional_endpoint": "regional"},
    ),
    # A function may run for minutes, and a retry would run it a second time.
    "lambda": Config(read_timeout=900, tcp_keepalive=True, retries={"total_max_attempts": 1}),
}


@cache
def client(service: str) -> Any:
    return boto3.client(service, config=_USUAL.merge(_SPECIAL.get(service, Config())))


@contextmanager
def outages_named(what: str) -> Iterator[None]:
    """AWS's own words name the account's resources, so phones are not told them."""
    try:
        yield
    except (BotoCoreError, ClientError) as error:
        raise Unavailable(f"{what} is unavailable", private=str(error)) from error


def read_secret(secret_id: str) -> str:
    with outages_named("Secrets Manager"):
        return str(client("secretsmanager").get_secret_value(SecretId=secret_id)["SecretString"])
