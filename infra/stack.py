"""Joins the parts, and grants each function what it uses."""

import sys
from collections.abc import Mapping

from aws_cdk import Annotations, App, Aws, CfnOutput, Duration, Stack, triggers
from aws_cdk import aws_events as events
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_s3 as s3
from aws_cdk.aws_events_targets import LambdaFunction
from aws_cdk.aws_s3_notifications import SqsDestination

from infra.api import Api
from infra.building import Bundle
from infra.checks import accept_cdk_helpers
from infra.deployment import Deployment
from infra.functions import Functions, allow, allow_files
from infra.monitoring import Monitoring
from infra.network import Network
from infra.queues import WorkQueue
from infra.storage import Database, files_bucket
from infra.website import Website
from roadwatch.files import CROPS, UPLOADS

_MINUTE = Duration.minutes(1)
_LONGEST = Duration.minutes(15)
_REQUEST = Duration.seconds(29)  # API Gateway waits for 30


class RoadwatchStack(Stack):
    def __init__(self, app: App, deployment: Deployment, bundles: Mapping[str, Bundle]) -> None:
        super().__init__(app, deployment.stack_name, description="roadwatch: road-damage monitor")
        for lack in sorted({bundle.lack for bundle in bundles.values() if bundle.lack}):
            # The annotation stops `cdk deploy`, but `python app.py` alone would not show it.
            Annotations.of(self).add_error(refusal := f"This cannot be deployed: {lack}")
            print(refusal, file=sys.stderr)

        self._deployment = deployment
        self._files = files_bucket(self, deployment)
        network = Network(self, files=self._files, multi_az=deployment.database_multi_az)
        database = Database(self, network=network, deployment=deployment)
        self._functions = Functions(
            self,
            bundles=bundles,
            environment=deployment.environment,
            network=network,
            database=database,
            files_bucket_name=self._files.bucket_name,
        )

        api = self._add_api()
        queues = {"cells": self._add_clustering(), "uploads": self._add_inference()}
        backlog = self._add_backlog()
        self._add_dispatch(backlog, cells=queues["cells"], jobs=queues["uploads"])
        if deployment.settings.outside_services():
            self._add_outbound(backlog)
        migrate = self._add_migrate(network, database)

        website = Website(
            self,
            pages=bundles["pages"],
            api=api,
            files=self._files,
            deployment=deployment,
        )
        Monitoring(
            self,
            functions=self._functions.all,
            api=api.http,
            queues=queues,
            database=database.instance,
            deployment=deployment,
        )
        accept_cdk_helpers(self, website.bucket)

        outputs = {
            "Url": website.url,
            "FirstKey": f"roadwatch key add YOUR_NAME --stack {self.stack_name}",
            "CloudFrontHost": website.host,
            "DatabaseInstance": database.instance.instance_identifier,
            "FilesBucket": self._files.bucket_name,
            "MigrateFunction": migrate.function_name,
        }
        for name, value in outputs.items():
            CfnOutput(self, name, value=value)

    def _add_api(self) -> Api:
        ingest = self._functions.add("ingest", timeout=_REQUEST)
        query = self._functions.add("query", timeout=_REQUEST)
        # A signed link has the rights of the role that signed it.
        allow_files(query, self._files, "PutObject", under=UPLOADS)
        allow_files(query, self._files, "GetObject", "DeleteObject")
        return Api(self, ingest=ingest, query=query, requests_per_s=self._deployment.requests_per_s)

    def _add_clustering(self) -> WorkQueue:
        clustering = self._functions.add(
            "clustering", timeout=Duration.minutes(5), memory_mb=1769, layers=["clustering"]
        )
        allow_files(clustering, self._files, "DeleteObject", under=CROPS)
        self._schedule("LearnRates", _MINUTE, clustering)
        return WorkQueue(
            self, "Cells", worker=clustering, workers=self._deployment.workers, batch=5
        )

    def _add_inference(self) -> WorkQueue:
        inference = self._functions.add(
            "inference",
            timeout=_LONGEST,
            memory_mb=3008,  # the most that a new account is allowed
            disk_mb=10_240,
            layers=["inference", "models"],
        )
        allow_files(
            inference, self._files, "GetObject", "PutObject", "AbortMultipartUpload", "DeleteObject"
        )
        # One at a time, so that a file that kills the function takes no other with it.
        jobs = WorkQueue(self, "Jobs", worker=inference, workers=self._deployment.workers, batch=1)
        self._files.add_object_created_notification(
            SqsDestination(jobs.queue), s3.NotificationKeyFilter(prefix=UPLOADS)
        )
        return jobs

    def _add_backlog(self) -> lambda_.Function:
        backlog = self._functions.add("backlog", timeout=_LONGEST, memory_mb=512, layers=["town"])
        allow_files(backlog, self._files, "DeleteObject")
        allow_files(backlog, self._files, "PutObject", under=UPLOADS)
        self._schedule("QueuePushes", _MINUTE, backlog, task="queue_pushes")
        self._schedule("ExpireJobs", Duration.hours(1), backlog, task="expire_jobs")
        return backlog

    def _add_dispatch(
        self, backlog: lambda_.Function, *, cells: WorkQueue, jobs: WorkQueue
    ) -> None:
        dispatch = self._functions.add("dispatch", timeout=_MINUTE, memory_mb=256, in_vpc=False)
        self._poll(backlog, "Dispatch", dispatch)
        for variable, work in {"CELLS_QUEUE": cells, "JOBS_QUEUE": jobs}.items():
            dispatch.add_environment(variable, work.queue.queue_url)
            allow(dispatch, work.queue.queue_arn, "sqs:GetQueueAttributes", "sqs:SendMessage")

    def _add_outbound(self, backlog: lambda_.Function) -> None:
        outbound = self._functions.add(
            "outbound", timeout=Duration.minutes(5), layers=["town"], in_vpc=False
        )
        self._poll(backlog, "Outbound", outbound)
        if self._deployment.settings.geocoder == "amazon":
            provider = f"arn:{Aws.PARTITION}:geo-places:{Aws.REGION}::provider/default"
            allow(outbound, provider, "geo-places:ReverseGeocode")
        if secret := self._deployment.open311_secret:
            outbound.add_environment("OPEN311_SECRET", secret)
            # Secrets Manager ends each ARN with six random characters.
            arn = f"arn:{Aws.PARTITION}:secretsmanager:{Aws.REGION}:{Aws.ACCOUNT_ID}:secret:"
            allow(outbound, f"{arn}{secret}-??????", "secretsmanager:GetSecretValue")

    def _add_migrate(self, network: Network, database: Database) -> lambda_.Function:
        served = list(self._functions.all.values())
        migrate = self._functions.add("migrate", timeout=Duration.minutes(14))
        if snapshot := self._deployment.database_snapshot:
            # Only a new version fires the trigger, and a snapshot's schema may be an older one.
            migrate.invalidate_version_based_on(snapshot)
        # New code never meets an old schema. If the migration fails, the old code stays.
        triggers.Trigger(
            self,
            "Migration",
            handler=migrate,
            timeout=Duration.minutes(14),
            execute_after=[network, database],
            execute_before=served,
        )
        return migrate

    def _poll(self, backlog: lambda_.Function, name: str, caller: lambda_.Function) -> None:
        """Has a function outside the VPC ask each minute what is waiting."""
        caller.add_environment("BACKLOG_FUNCTION", backlog.function_name)
        allow(caller, backlog.function_arn, "lambda:InvokeFunction")
        self._schedule(name, _MINUTE, caller)

    def _schedule(
        self, name: str, every: Duration, function: lambda_.Function, **event: str
    ) -> None:
        given = events.RuleTargetInput.from_object(event) if event else None
        target = LambdaFunction(function, event=given)
        events.Rule(self, f"{name}Schedule", schedule=events.Schedule.rate(every), targets=[target])
        # No retries: the next run does whatever this one could not.
        if not function.node.try_find_child("EventInvokeConfig"):
            function.configure_async_invoke(retry_attempts=0, max_event_age=_MINUTE)
