"""cdk-nag's rules, checked at every synthesis. Each exception stands beside what it is about."""

from typing import cast

from aws_cdk import Acknowledgment, App, CfnElement, Stack, Validations
from aws_cdk import aws_s3 as s3
from cdk_nag import AwsSolutionsChecks
from constructs import IConstruct


def check_with_cdk_nag(app: App) -> None:
    Validations.of(app).add_plugins(AwsSolutionsChecks(app))


def accept(scope: IConstruct, rule: str, reason: str, pack: str = "AwsSolutions-") -> None:
    """Covers everything inside `scope`."""
    Validations.of(scope).acknowledge(Acknowledgment(id=pack + rule, reason=reason))


def accept_objects(scope: IConstruct, bucket: s3.IBucket, prefix: str = "") -> None:
    """For a role whose policy names every object under a prefix."""
    name = Stack.of(scope).get_logical_id(cast(CfnElement, bucket.node.default_child))
    accept(scope, f"IAM5[Resource::<{name}.Arn>/{prefix}*]", "Files are named as they are made")


def accept_cdk_helpers(stack: Stack, pages: s3.IBucket) -> None:
    """The functions that the CDK adds to upload the pages and to set up the bucket's events."""
    qualifier = stack.synthesizer.bootstrap_qualifier
    assets = f"cdk-{qualifier}-assets-<AWS::AccountId>-<AWS::Region>"
    logging = "arn:<AWS::Partition>:iam::aws:policy/service-role/AWSLambdaBasicExecutionRole"
    actions = ("Abort*", "DeleteObject*", "GetBucket*", "GetObject*", "List*")
    rules = [
        "L1",
        f"IAM4[Policy::{logging}]",
        f"IAM5[Resource::arn:<AWS::Partition>:s3:::{assets}/*]",
        *(f"IAM5[Action::s3:{action}]" for action in actions),
    ]
    for child in stack.node.children:
        if child.node.id.startswith(("BucketNotificationsHandler", "Custom::CDKBucketDeployment")):
            accept_objects(child, pages)
            for rule in rules:
                accept(child, rule, "The CDK writes this function, which runs only in a deploy")
