"""Deploys a template, and then plays API Gateway, EventBridge and Lambda's queue pollers."""

import gzip
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import boto3

from roadwatch.api.events import http_event, result_content
from roadwatch.client import Answer, Client
from tests.support.aws.database import HOST, TlsMysql
from tests.support.aws.gate import ADMINISTRATOR, Gate
from tests.support.aws.runtime import Sandbox
from tests.support.aws.template import ACCOUNT, REGION, Template

PUBLIC_HOST = "roads.example"

Message = dict[str, Any]


class Account:
    def __init__(self, template: Template, folder: Path) -> None:
        self.template = template
        self.warm: dict[str, Sandbox] = {}
        self.gate = Gate(template, self.invoke)
        self.mysql = TlsMysql(folder, template.one("RDS::DBInstance")["DBName"])
        self.s3, self.sqs, self.secrets = map(self.service, ("s3", "sqs", "secretsmanager"))

    def service(self, name: str) -> Any:
        session = boto3.Session(ADMINISTRATOR, "testing", region_name=REGION)
        return session.client(name, endpoint_url=self.gate.url)

    def deploy(self) -> None:
        template, values = self.template, self.template.values
        (database,) = template.all("RDS::DBInstance")
        self.secret = self.secrets.create_secret(Name="rds!db")["ARN"]
        self.rotate_password()
        values[f"{database}.MasterUserSecret.SecretArn"] = self.secret
        values[f"{database}.Endpoint.Address"] = HOST
        values[f"{database}.Endpoint.Port"] = str(self.mysql.server.port)
        for name in template.all("S3::Bucket"):
            values |= {name: name.lower(), f"{name}.Arn": f"arn:aws:s3:::{name.lower()}"}
            place = {"LocationConstraint": REGION}
            self.s3.create_bucket(Bucket=name.lower(), CreateBucketConfiguration=place)
        for name in template.all("SQS::Queue"):
            values[name] = self.sqs.create_queue(QueueName=name)["QueueUrl"]
            values[f"{name}.Arn"] = f"arn:aws:sqs:{REGION}:{ACCOUNT}:{name}"
        for name, queue in template.all("SQS::Queue").items():
            if redrive := queue.get("RedrivePolicy"):
                settings = {"RedrivePolicy": json.dumps(redrive)}
                self.sqs.set_queue_attributes(QueueUrl=values[name], Attributes=settings)
        for name in template.all("Lambda::Function"):
            values[f"{name}.Arn"] = f"arn:aws:lambda:{REGION}:{ACCOUNT}:function:{name}"
        events = template.one("Custom::S3BucketNotifications")
        self.s3.put_bucket_notification_configuration(
            Bucket=events["BucketName"],
            NotificationConfiguration=events["NotificationConfiguration"],
        )
        version = template.all("Lambda::Version")[template.one("Custom::Trigger")["HandlerArn"]]
        self.invoke(template.function_at(version["FunctionName"]), {})

    def remove(self) -> None:
        for sandbox in self.warm.values():
            sandbox.stop()
        self.gate.stop()
        self.mysql.server.kill()

    def rotate_password(self) -> None:
        login = json.dumps(self.mysql.new_login())
        self.secrets.put_secret_value(SecretId=self.secret, SecretString=login)

    def environment(self, function: str) -> dict[str, str]:
        own: dict[str, str] = self.template.functions[function]["Environment"]["Variables"]
        if "DATABASE_CERTIFICATES" in own:
            own["DATABASE_CERTIFICATES"] = str(self.mysql.authority)
        return own | {
            "AWS_ACCESS_KEY_ID": function,
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_DEFAULT_REGION": REGION,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_LAMBDA_FUNCTION_VERSION": "1",
            "AWS_ENDPOINT_URL": self.gate.url,
            "OMP_NUM_THREADS": "1",
        }

    def start(self, function: str, **changed: str) -> Sandbox:
        """A cold instance, which the caller stops."""
        handler = self.template.functions[function]["Handler"]
        folders = self.template.folders_of(function)
        return Sandbox(handler, folders, self.environment(function) | changed)

    def invoke(self, function: str, event: object) -> Any:
        if function not in self.warm:
            self.warm[function] = self.start(function)
        return self.warm[function].invoke(event)

    def function_for(self, method: str, path: str) -> str:
        """As API Gateway chooses: an exact route before a greedy one."""
        routes = self.template.all("ApiGatewayV2::Route").values()
        for route in sorted(routes, key=lambda route: "+}" in route["RouteKey"]):
            pattern = route["RouteKey"].replace("ANY", r"\w+")
            pattern = re.sub(r"\{\w+(\+?)\}", lambda part: ".+" if part[1] else "[^/]+", pattern)
            if re.fullmatch(pattern, f"{method} {path}"):
                integrations = self.template.all("ApiGatewayV2::Integration")
                integration = integrations[route["Target"].removeprefix("integrations/")]
                assert integration["PayloadFormatVersion"] == "2.0"
                return self.template.function_at(integration["IntegrationUri"])
        raise LookupError(f"the gateway has no route for {method} {path}")

    def request(self, method: str, target: str, headers: Mapping[str, str], body: bytes) -> Answer:
        hosts = {"host": "gateway.example", "x-forwarded-host": PUBLIC_HOST}
        event = http_event(method, target, {**hosts, **headers}, body)
        result = self.invoke(self.function_for(method, event["rawPath"]), event)
        content = result_content(result)
        if result["headers"].get("Content-Encoding") == "gzip":
            content = gzip.decompress(content)
        return Answer(result["statusCode"], result["headers"], content)

    def client(self, key: str | None = None) -> Client:
        return _GatewayClient(self, key)

    def tick(self, rate: str = "rate(1 minute)", only: str | None = None) -> None:
        """Fire the schedules of this rate."""
        scheduled = {"source": "aws.events", "detail-type": "Scheduled Event", "detail": {}}
        for rule in self.template.all("Events::Rule").values():
            for target in rule["Targets"] if rule["ScheduleExpression"] == rate else ():
                function = self.template.function_at(target["Arn"])
                if only in (None, function):
                    event = json.loads(target["Input"]) if "Input" in target else scheduled
                    self.invoke(function, event)

    def queue_of(self, function: str) -> str:
        return self.template.values[self._source(function)["EventSourceArn"].rpartition(":")[2]]

    def receive(self, function: str) -> list[Message]:
        """All that waits in its queue."""
        messages, queue = [], self.queue_of(function)
        while got := self.sqs.receive_message(QueueUrl=queue, MaxNumberOfMessages=10).get(
            "Messages"
        ):
            messages += got
        return messages

    def deliver(self, function: str, messages: list[Message]) -> list[Message]:
        """Gives those that the function refused. The rest are deleted."""
        source, failed = self._source(function), []
        assert source["FunctionResponseTypes"] == ["ReportBatchItemFailures"]
        for start in range(0, len(messages), source["BatchSize"]):
            batch = messages[start : start + source["BatchSize"]]
            records = [_record(message, source["EventSourceArn"]) for message in batch]
            reply = self.invoke(function, {"Records": records})
            refused = {failure["itemIdentifier"] for failure in reply["batchItemFailures"]}
            failed += [message for message in batch if message["MessageId"] in refused]
        self.drop(function, [message for message in messages if message not in failed])
        return failed

    def drop(self, function: str, messages: list[Message]) -> None:
        for handle in {message["ReceiptHandle"] for message in messages}:
            self.sqs.delete_message(QueueUrl=self.queue_of(function), ReceiptHandle=handle)

    def work(self, function: str) -> None:
        """Empty its queue."""
        while messages := self.receive(function):
            assert not self.deliver(function, messages), self.warm[function].log

    def fuse(self) -> None:
        self.tick(only="dispatch")
        self.work("clustering")

    def _source(self, function: str) -> Any:
        sources = self.template.all("Lambda::EventSourceMapping").values()
        return next(s for s in sources if self.template.function_at(s["FunctionName"]) == function)


class _GatewayClient(Client):
    def __init__(self, account: Account, key: str | None) -> None:
        super().__init__(f"https://{PUBLIC_HOST}", key, retries=0)
        self._account = account

    def _send(self, method: str, target: str, content: bytes) -> Answer:
        headers = {"Accept-Encoding": "gzip"}
        if self.key:
            headers["Authorization"] = f"Bearer {self.key}"
        return self._account.request(method, target, headers, content)


def _record(message: Message, queue_arn: str) -> dict[str, Any]:
    return {
        "messageId": message["MessageId"],
        "receiptHandle": message["ReceiptHandle"],
        "body": message["Body"],
        "eventSource": "aws:sqs",
        "eventSourceARN": queue_arn,
    }
