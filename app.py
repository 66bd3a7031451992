"""What `cdk deploy` runs. On its own, it writes the template to cdk.out and needs no account."""

import json
import os
import sys
from pathlib import Path

import aws_cdk as cdk

from infra.bundles import build_bundles
from infra.checks import check_with_cdk_nag
from infra.deployment import Deployment
from infra.stack import RoadwatchStack
from roadwatch.errors import RoadwatchError

ROOT = Path(__file__).parent


def synthesise() -> None:
    app = cdk.App(
        context=json.loads((ROOT / "cdk.json").read_text())["context"],
        outdir=os.environ.get("CDK_OUTDIR", str(ROOT / "cdk.out")),
    )
    deployment = Deployment.from_context(app.node.get_all_context())
    RoadwatchStack(app, deployment, build_bundles(deployment))
    check_with_cdk_nag(app)
    app.synth()


if __name__ == "__main__":
    try:
        synthesise()
    except RoadwatchError as error:
        sys.exit(f"roadwatch: {error}")
