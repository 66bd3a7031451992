"""Calls a function and waits for its answer: the one way into the VPC that costs nothing idle."""

import json
from typing import Any

from roadwatch.aws.clients import client
from roadwatch.errors import RoadwatchError


def invoke(function: str, **event: object) -> Any:
    reply = client("lambda").invoke(FunctionName=function, Payload=json.dumps(event))
    answer = json.load(reply["Payload"])
    if "FunctionError" in reply:  # which comes with status 200
        raise RoadwatchError(answer["errorMessage"])
    return answer
