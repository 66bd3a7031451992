"""Makes Lambda functions, each with its own role, log group and layers."""

from collections.abc import Mapping, Sequence
from typing import cast

from aws_cdk import AssetHashType, Duration, RemovalPolicy, Size, Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_logs as logs
from aws_cdk import aws_s3 as s3
from constructs import Construct

from infra.building import CERTIFICATES, PYTHON, Bundle
from infra.checks import accept, accept_objects
from infra.network import Network
from infra.storage import Database
from roadwatch.errors import TooLarge

METRICS = "Roadwatch"  # the namespace; the dimension `service` is the stack's name
MAX_UNZIPPED_BYTES = 262_144_000  # of a function with its layers

_RUNTIME = lambda_.Runtime(f"python{PYTHON}", lambda_.RuntimeFamily.PYTHON)
# Lambda uses the role to join the VPC, and these take no resource.
_JOIN_VPC = [
    "ec2:AssignPrivateIpAddresses",
    "ec2:CreateNetworkInterface",
    "ec2:DeleteNetworkInterface",
    "ec2:DescribeNetworkInterfaces",
    "ec2:DescribeSubnets",
    "ec2:UnassignPrivateIpAddresses",
]


def log_group(scope: Construct, name: str) -> logs.LogGroup:
    return logs.LogGroup(
        scope, name, retention=logs.RetentionDays.ONE_MONTH, removal_policy=RemovalPolicy.DESTROY
    )


def allow(function: lambda_.Function, resource: str, *actions: str) -> None:
    function.add_to_role_policy(iam.PolicyStatement(actions=list(actions), resources=[resource]))


def allow_files(
    function: lambda_.Function, bucket: s3.Bucket, *actions: str, under: str = ""
) -> None:
    allow(function, bucket.arn_for_objects(f"{under}*"), *(f"s3:{action}" for action in actions))
    if "GetObject" in actions:  # S3 says that a file is missing only to those who may list
        allow(function, bucket.bucket_arn, "s3:ListBucket")
    accept_objects(cast(Construct, function.role), bucket, under)


class Functions(Construct):
    def __init__(
        self,
        scope: Construct,
        *,
        bundles: Mapping[str, Bundle],
        environment: Mapping[str, str],
        network: Network,
        database: Database,
        files_bucket_name: str,
    ) -> None:
        super().__init__(scope, "Functions")
        self.all: dict[str, lambda_.Function] = {}
        self._bundles, self._network, self._database = bundles, network, database
        self._layers: dict[str, lambda_.LayerVersion] = {}
        self._environment = {
            **environment,
            "ORT_DISABLE_TELEMETRY": "1",
            "POWERTOOLS_LOG_LEVEL": "INFO",
            "POWERTOOLS_METRICS_NAMESPACE": METRICS,
            "POWERTOOLS_SERVICE_NAME": Stack.of(self).stack_name,
        }
        self._town_environment = {
            "DATABASE_CERTIFICATES": f"/opt/{CERTIFICATES}",
            "DATABASE_SECRET": database.secret.secret_arn,
            "DATABASE_URL": database.url,
            "FILES_BUCKET": files_bucket_name,
        }

    def add(
        self,
        name: str,
        *,
        timeout: Duration,
        memory_mb: int = 1024,
        disk_mb: int = 512,
        layers: Sequence[str] = (),
        in_vpc: bool = True,
    ) -> lambda_.Function:
        """Runs lambdas/NAME.py. Inside the VPC it has the database; outside, the internet."""
        layers = [layer for layer in ("api", "package", *layers) if layer in self._bundles]
        self._check_size(name, ["handlers", *layers])
        scope = Construct(self, name.title())
        logs_of_it = log_group(scope, "Logs")
        role = iam.Role(scope, "Role", assumed_by=iam.ServicePrincipal("lambda.amazonaws.com"))
        logs_of_it.grant_write(role)
        function = self.all[name] = lambda_.Function(
            scope,
            "Function",
            description=f"roadwatch: {name}",
            runtime=_RUNTIME,
            code=self._code("handlers"),
            handler=f"{name}.handler",
            layers=[self._layer(layer) for layer in layers],
            role=role,
            log_group=logs_of_it,
            timeout=timeout,
            memory_size=memory_mb,
            ephemeral_storage_size=Size.mebibytes(disk_mb),
            environment=self._environment | (self._town_environment if in_vpc else {}),
            vpc=self._network.vpc if in_vpc else None,
            security_groups=[self._network.functions] if in_vpc else None,
        )
        accept(function, "L1", "The layers are built and tested for this version of Python")
        if in_vpc:
            self._admit(role)
        return function

    def _admit(self, role: iam.Role) -> None:
        secret = self._database.secret.secret_arn
        role.add_to_policy(
            iam.PolicyStatement(actions=["secretsmanager:GetSecretValue"], resources=[secret])
        )
        role.add_to_policy(iam.PolicyStatement(actions=_JOIN_VPC, resources=["*"]))
        role.add_to_policy(
            iam.PolicyStatement(
                effect=iam.Effect.DENY,
                actions=_JOIN_VPC,
                resources=["*"],
                # This key is there only when the function's own code makes the call.
                conditions={"Null": {"lambda:SourceFunctionArn": "false"}},
            )
        )
        accept(role, "IAM5[Resource::*]", "Lambda needs it to join the VPC; our code is denied it")

    def _layer(self, name: str) -> lambda_.LayerVersion:
        if name not in self._layers:
            self._layers[name] = lambda_.LayerVersion(
                self, f"{name.title()}Layer", code=self._code(name), description=name
            )
        return self._layers[name]

    def _code(self, name: str) -> lambda_.Code:
        folder = self._bundles[name].folder  # named by a digest, so it need not be read again
        return lambda_.Code.from_asset(
            str(folder), asset_hash=folder.name, asset_hash_type=AssetHashType.CUSTOM
        )

    def _check_size(self, function: str, parts: Sequence[str]) -> None:
        sizes = {part: self._bundles[part].size_bytes for part in parts}
        if sum(sizes.values()) > MAX_UNZIPPED_BYTES:
            listed = ", ".join(f"{part} {size / 2**20:.0f}" for part, size in sizes.items())
            raise TooLarge(f"the {function} function is over Lambda's limit of 250 MiB: {listed}")
