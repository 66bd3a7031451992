"""Logs and metrics. No token, position or body goes into either."""

import os
import sys
import traceback

from aws_lambda_powertools import Logger, single_metric

logger = Logger(
    service="roadwatch", level=os.environ.get("POWERTOOLS_LOG_LEVEL", "WARNING"), stream=sys.stderr
)


def log_failure(what: str, error: BaseException) -> None:
    """Where it broke, but not the exception's text, which may quote the input."""
    stack = "".join(traceback.format_tb(error.__traceback__))
    logger.error(what, error=type(error).__name__, stack=stack)


def measure(name: str, value: float, unit: str = "Count") -> None:
    """Publish a CloudWatch metric. Only the deployed functions have a namespace to put it in."""
    if os.environ.get("POWERTOOLS_METRICS_NAMESPACE"):
        with single_metric(name=name, unit=unit, value=value):  # type: ignore[arg-type]
            pass
