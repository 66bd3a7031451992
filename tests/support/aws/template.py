"""Runs `python app.py`, and reads what it wrote."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from infra.building import ROOT

ACCOUNT, REGION = "123456789012", "eu-west-1"  # the account is moto's


def synthesise(
    folder: Path, context: Mapping[str, object], **environment: str
) -> subprocess.CompletedProcess[str]:
    """The context reaches the app as it does from the CDK's command line, with no credentials."""
    plain = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    given = {"CDK_OUTDIR": str(folder), "CDK_CONTEXT_JSON": json.dumps(context, default=str)}
    quiet = {"AWS_EC2_METADATA_DISABLED": "true", "UV_PYTHON_DOWNLOADS": "never"}
    return subprocess.run(
        [sys.executable, "app.py"],
        cwd=ROOT,
        env=plain | given | quiet | environment,
        capture_output=True,
        text=True,
    )


class Template:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        (self.path,) = folder.glob("*.template.json")
        self.json = json.loads(self.path.read_text())
        self.resources: dict[str, Any] = self.json["Resources"]
        # What a Ref ("Name") or GetAtt ("Name.Attribute") gives. Any other stands for itself.
        self.values = {"AWS::Partition": "aws", "AWS::Region": REGION, "AWS::AccountId": ACCOUNT}

    def lint(self) -> list[str]:
        from cfnlint.api import ManualArgs, lint

        # W3005: the CDK also spells out, in DependsOn, what a reference already implies.
        options = ManualArgs(regions=[REGION], ignore_checks=["W3005"])
        return [str(finding) for finding in lint(self.path.read_text(), config=options)]

    def all(self, kind: str) -> dict[str, Any]:
        """The resolved properties of each resource of a type such as "SQS::Queue", by its name."""
        return {
            name: self.resolve(resource.get("Properties", {}))
            for name, resource in self.resources.items()
            if resource["Type"].removeprefix("AWS::") == kind
        }

    def one(self, kind: str) -> Any:
        (properties,) = self.all(kind).values()
        return properties

    def resolve(self, value: Any) -> Any:
        match value:
            case {"Ref": name}:
                return self.values.get(name, name)
            case {"Fn::GetAtt": parts}:
                return self.values.get(".".join(parts), ".".join(parts))
            case {"Fn::Join": [separator, parts]}:
                return separator.join(map(str, self.resolve(parts)))
            case dict():
                return {name: self.resolve(inner) for name, inner in value.items()}
            case list():
                return [self.resolve(inner) for inner in value]
        return value

    @property
    def functions(self) -> dict[str, Any]:
        """Ours, by their names in lambdas/. `Name` is added: the one in the template."""
        return {
            function["Handler"].removesuffix(".handler"): function | {"Name": name}
            for name, function in self.all("Lambda::Function").items()
            if function.get("Description", "").startswith("roadwatch")
        }

    def function_at(self, reference: str) -> str:
        """Which of ours an ARN or a name means."""
        (name,) = (name for name, found in self.functions.items() if found["Name"] in reference)
        return name

    def folders_of(self, function: str) -> list[Path]:
        """Its code, and then its layers in order."""
        found, layers = self.functions[function], self.all("Lambda::LayerVersion")
        contents = [found["Code"], *(layers[name]["Content"] for name in found["Layers"])]
        return [self.asset(content["S3Key"]) for content in contents]

    def asset(self, key: str) -> Path:
        return self.folder / f"asset.{key.removesuffix('.zip')}"

    def statements(self, function: str) -> list[dict[str, Any]]:
        role = self.functions[function]["Role"].removesuffix(".Arn")
        policies = (
            policy for policy in self.all("IAM::Policy").values() if role in policy["Roles"]
        )
        return [each for policy in policies for each in policy["PolicyDocument"]["Statement"]]

    def may(self, function: str, action: str, resource: str) -> bool:
        return _allowed(self.statements(function), action, resource)

    def reaches(self, function: str, action: str, resource: str) -> bool:
        """Outside the VPC, any service. Inside, only through an endpoint that lets it in."""
        if not (vpc := self.functions[function].get("VpcConfig")):
            return True
        service = f"com.amazonaws.{REGION}.{action.partition(':')[0]}"
        for endpoint in self.all("EC2::VPCEndpoint").values():
            if endpoint["ServiceName"] != service:
                continue
            if endpoint["VpcEndpointType"] == "Interface":
                groups = endpoint["SecurityGroupIds"]
                return endpoint["PrivateDnsEnabled"] and self.connects(function, groups, 443)
            links = self.all("EC2::SubnetRouteTableAssociation").values()
            tables = {
                link["RouteTableId"] for link in links if link["SubnetId"] in vpc["SubnetIds"]
            }
            return (
                tables <= set(endpoint["RouteTableIds"])
                and self._open(vpc["SecurityGroupIds"], "Egress", 443, [])
                and _allowed(endpoint["PolicyDocument"]["Statement"], action, resource)
            )
        return False

    def connects(self, function: str, groups: list[str], port: object) -> bool:
        """Whether the security groups at both ends let it open the port."""
        own = self.functions[function].get("VpcConfig", {}).get("SecurityGroupIds", [])
        return self._open(own, "Egress", port, groups) and self._open(groups, "Ingress", port, own)

    def _open(self, groups: list[str], way: str, port: object, peers: list[str]) -> bool:
        rules = [r for r in self.all(f"EC2::SecurityGroup{way}").values() if r["GroupId"] in groups]
        for name, group in self.all("EC2::SecurityGroup").items():
            if f"{name}.GroupId" in groups:
                rules += group.get(f"SecurityGroup{way}", [])
        peer = "SourceSecurityGroupId" if way == "Ingress" else "DestinationSecurityGroupId"
        return any(
            rule.get("FromPort") == port
            and (rule.get("CidrIp") == "0.0.0.0/0" or rule.get(peer) in peers)
            for rule in rules
        )


def listed(value: Any) -> list[Any]:
    """A policy may give one item in place of a list."""
    return value if isinstance(value, list) else [value]


def _allowed(statements: list[dict[str, Any]], action: str, resource: str) -> bool:
    effects = {
        statement["Effect"]
        for statement in statements
        if any(fnmatchcase(action, pattern) for pattern in listed(statement["Action"]))
        and any(fnmatchcase(resource, pattern) for pattern in listed(statement["Resource"]))
    }
    return effects == {"Allow"}
