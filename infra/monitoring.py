"""Alarms, each of which says what to do, and a dashboard."""

from collections.abc import Mapping, Sequence

from aws_cdk import Aws, Stack
from aws_cdk import aws_apigatewayv2 as gateway
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_rds as rds
from aws_cdk import aws_sns as sns
from aws_cdk.aws_cloudwatch_actions import SnsAction
from aws_cdk.aws_sns_subscriptions import EmailSubscription
from constructs import Construct

from infra.deployment import Deployment
from infra.functions import METRICS
from infra.queues import WorkQueue

Metric = cloudwatch.Metric | cloudwatch.MathExpression

_ABOVE = cloudwatch.ComparisonOperator.GREATER_THAN_THRESHOLD
_BELOW = cloudwatch.ComparisonOperator.LESS_THAN_THRESHOLD


class Monitoring(Construct):
    """Each period is five minutes."""

    def __init__(
        self,
        scope: Construct,
        *,
        functions: Mapping[str, lambda_.Function],
        api: gateway.HttpApi,
        queues: Mapping[str, WorkQueue],
        database: rds.DatabaseInstance,
        deployment: Deployment,
    ) -> None:
        super().__init__(scope, "Monitoring")
        self._stack_name = Stack.of(self).stack_name
        self._topic = self._new_topic(deployment.alarm_email)
        self._alarms: list[cloudwatch.Alarm] = []

        errors = {name: function.metric_errors(label=name) for name, function in functions.items()}
        errors["jobs"] = self._own("BrokenJobs", "Sum")
        dead_letters = {
            name: queue.dead_letters.metric_approximate_number_of_messages_visible(label=name)
            for name, queue in queues.items()
        }
        server_errors = api.metric_server_error(statistic="Sum", label="5xx")
        lag = self._own("FusionLag", "Maximum")
        space = database.metric_free_storage_space(statistic="Minimum")

        self._alarm(
            "function errors",
            _total(errors),
            "The dashboard shows which function is failing, and its log says where.",
        )
        self._alarm(
            "API errors",
            server_errors,
            "Read the logs of ingest and query. If the database is busy, raise database_class. "
            "If Lambda throttles, ask AWS for more concurrent executions.",
            threshold=5,
        )
        self._alarm(
            "dead letters",
            _total(dead_letters),
            "Read the logs of clustering and inference. The work is still in the database, and is "
            "retried: once the cause is fixed, purge the dead-letter queue.",
        )
        self._alarm(
            "fusion falling behind",
            lag,
            "Evidence has waited over 15 minutes, or the schedule has stopped. Read the logs of "
            "dispatch and clustering. If they are only busy, raise workers.",
            threshold=900,
            periods=3,
            missing=cloudwatch.TreatMissingData.BREACHING,
        )
        self._alarm(
            "database space",
            space,
            "Under 1.5 GB is free, and the disk has not grown: raise database_max_gb.",
            threshold=1.5e9,  # RDS grows the disk when a tenth is free, which at first is 2 GB
            comparison=_BELOW,
        )
        if deployment.settings.open311_url:
            self._alarm(
                "311 tickets need you",
                self._own("TicketsForOperator", "Maximum"),
                "GET /v1/tickets?state=needs_operator lists them.",
                missing=cloudwatch.TreatMissingData.IGNORE,
            )

        durations = [
            function.metric_duration(label=name, statistic="p95")
            for name, function in functions.items()
        ]
        ages = [
            queue.queue.metric_approximate_age_of_oldest_message(label=name)
            for name, queue in queues.items()
        ]
        requests = api.metric_count(statistic="Sum", label="all")
        refused = api.metric_client_error(statistic="Sum", label="4xx")
        cloudwatch.Dashboard(
            self,
            "Dashboard",
            dashboard_name=f"{self._stack_name}-{Aws.REGION}",
            widgets=[
                [cloudwatch.AlarmStatusWidget(alarms=self._alarms, width=24, height=2)],
                [
                    _graph("Requests", [requests, refused, server_errors]),
                    _graph("Errors", list(errors.values())),
                    _graph("Duration, 95th percentile", durations),
                ],
                [
                    _graph("Fusion", [lag], [self._own("CellsWaiting", "Maximum")]),
                    _graph("Oldest message", ages),
                    _graph("Dead letters", list(dead_letters.values())),
                ],
                [
                    _graph("Database CPU", [database.metric_cpu_utilization()]),
                    _graph("Database connections", [database.metric_database_connections()]),
                    _graph("Database space", [space], [database.metric_freeable_memory()]),
                ],
            ],
        )

    def _new_topic(self, email: str | None) -> sns.Topic:
        topic = sns.Topic(self, "Alarms", enforce_ssl=True)
        # The policy that demands TLS takes the place of the default one, which let alarms in.
        topic.add_to_resource_policy(
            iam.PolicyStatement(
                principals=[iam.ServicePrincipal("cloudwatch.amazonaws.com")],
                actions=["sns:Publish"],
                resources=[topic.topic_arn],
                conditions={"StringEquals": {"aws:SourceAccount": Aws.ACCOUNT_ID}},
            )
        )
        if email:
            topic.add_subscription(EmailSubscription(email))
        return topic

    def _own(self, name: str, statistic: str) -> cloudwatch.Metric:
        """One that the code publishes, through `telemetry.measure`."""
        return cloudwatch.Metric(
            namespace=METRICS,
            metric_name=name,
            dimensions_map={"service": self._stack_name},
            statistic=statistic,
        )

    def _alarm(
        self,
        name: str,
        metric: Metric,
        advice: str,
        *,
        threshold: float = 0,
        periods: int = 1,
        comparison: cloudwatch.ComparisonOperator = _ABOVE,
        missing: cloudwatch.TreatMissingData = cloudwatch.TreatMissingData.NOT_BREACHING,
    ) -> None:
        alarm = metric.create_alarm(
            self,
            name.title().replace(" ", ""),
            alarm_name=f"{self._stack_name}: {name}",
            alarm_description=advice,
            threshold=threshold,
            evaluation_periods=periods,
            comparison_operator=comparison,
            treat_missing_data=missing,
        )
        alarm.add_alarm_action(SnsAction(self._topic))
        self._alarms.append(alarm)


def _total(metrics: Mapping[str, cloudwatch.IMetric]) -> cloudwatch.MathExpression:
    return cloudwatch.MathExpression(
        expression=f"SUM([{', '.join(metrics)}])", using_metrics=metrics
    )


def _graph(
    title: str, left: Sequence[cloudwatch.IMetric], right: Sequence[cloudwatch.IMetric] = ()
) -> cloudwatch.GraphWidget:
    return cloudwatch.GraphWidget(title=title, left=[*left], right=[*right], width=8)
