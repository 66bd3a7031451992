"""Sends to SQS, and works through what it delivers.

A message is only a reminder: what is waiting is in the database, and the schedule sends it again.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from itertools import batched
from typing import Any
from urllib.parse import unquote_plus

from aws_lambda_powertools.utilities.batch import BatchProcessor, EventType
from aws_lambda_powertools.utilities.data_classes.sqs_event import SQSRecord

from roadwatch.aws.clients import client, outages_named
from roadwatch.errors import TryLater, Unavailable
from roadwatch.files import UPLOADS
from roadwatch.telemetry import log_failure, logger, measure

_MESSAGES_PER_CALL = 10  # SQS's limit


def send_unless_busy(queue_url: str, messages: Sequence[object]) -> None:
    """While earlier messages wait their turn, new ones would mostly repeat them."""
    with outages_named("the queue"):
        if not messages or _waiting(queue_url):
            return
        refused = 0
        for batch in batched(messages, _MESSAGES_PER_CALL, strict=False):
            entries = [{"Id": str(n), "MessageBody": json.dumps(m)} for n, m in enumerate(batch)]
            reply = client("sqs").send_message_batch(QueueUrl=queue_url, Entries=entries)
            refused += len(reply.get("Failed", ()))
    if refused:
        raise Unavailable(f"the queue refused {refused} of {len(messages)} messages")


def each_message(event: Mapping[str, Any], work: Callable[[Any], object]) -> Mapping[str, Any]:
    """Do `work` on each message's JSON. The reply names those that SQS must deliver again."""

    def handle(record: SQSRecord) -> None:
        try:
            work(record.json_body)
        except TryLater as outage:
            logger.warning("a message must wait", cause=str(outage))
            raise
        except Exception as error:
            log_failure("a message broke", error)
            measure("BrokenJobs", 1)
            raise

    processor = BatchProcessor(EventType.SQS, raise_on_entire_batch_failure=False)
    with processor(event["Records"], handle):
        processor.process()
    return processor.response()


def job_ids(message: Mapping[str, Any]) -> list[str]:
    """From the schedule's message or from S3's. S3's first is a test, and names no file."""
    if "job" in message:
        return [message["job"]]
    keys = (unquote_plus(record["s3"]["object"]["key"]) for record in message.get("Records", ()))
    return [key.removeprefix(UPLOADS) for key in keys]


def _waiting(queue_url: str) -> int:
    name = "ApproximateNumberOfMessages"
    reply = client("sqs").get_queue_attributes(QueueUrl=queue_url, AttributeNames=[name])
    return int(reply["Attributes"][name])
