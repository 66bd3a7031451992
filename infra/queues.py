"""A queue that feeds a function."""

from typing import cast

from aws_cdk import Duration
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_lambda_event_sources as sources
from aws_cdk import aws_sqs as sqs
from constructs import Construct


class WorkQueue(Construct):
    def __init__(
        self, scope: Construct, name: str, *, worker: lambda_.Function, workers: int, batch: int
    ) -> None:
        super().__init__(scope, name)
        self.dead_letters = sqs.Queue(
            self,
            "DeadLetters",
            encryption=sqs.QueueEncryption.SQS_MANAGED,
            enforce_ssl=True,
            retention_period=Duration.days(14),
        )
        self.queue = sqs.Queue(
            self,
            "Queue",
            encryption=sqs.QueueEncryption.SQS_MANAGED,
            enforce_ssl=True,
            visibility_timeout=cast(Duration, worker.timeout).plus(Duration.minutes(2)),
            dead_letter_queue=sqs.DeadLetterQueue(max_receive_count=5, queue=self.dead_letters),
        )
        # The cap protects the database. Reserved concurrency would too, but a new account's quota
        # is too small to reserve any.
        worker.add_event_source(
            sources.SqsEventSource(
                self.queue,
                batch_size=batch,
                max_concurrency=workers,
                report_batch_item_failures=True,
            )
        )
