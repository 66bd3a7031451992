"""Takes calls from the outbox, makes them, and hands back their results."""

import time
from collections.abc import Callable
from itertools import groupby
from typing import Any

from roadwatch.calls import Answer, Call, CallFailed, Result, Service, Status
from roadwatch.outside.geocoders import geocoder
from roadwatch.outside.open311 import Open311
from roadwatch.settings import Settings
from roadwatch.telemetry import log_failure, logger

Json = list[dict[str, Any]]


def deliver(
    settings: Settings,
    claim: Callable[[], Json],
    settle: Callable[[Json], object],
    for_s: float = 60,
) -> None:
    """Until nothing is due. No call starts after `for_s`, and none takes over two minutes."""
    deadline = time.monotonic() + for_s
    while time.monotonic() < deadline and (claimed := claim()):
        calls = [Call.model_validate(call) for call in claimed]
        for service, group in groupby(calls, lambda call: call.service):
            results = _perform(settings, service, list(group), deadline)
            settle([result.model_dump(exclude_defaults=True) for result in results])


def _perform(
    settings: Settings, service: Service, calls: list[Call], deadline: float
) -> list[Result]:
    results: list[Result] = []
    ask: Callable[[Call], Answer] | None = None
    for call in calls:
        down = bool(results) and results[-1].status not in ("done", "refused")
        # An address file answers all of its calls in the first, so the rest cost nothing.
        if down or (time.monotonic() > deadline and service != "openaddresses"):
            results.append(_result(call, "skipped"))
            continue
        try:
            ask = ask or (Open311 if service == "open311" else geocoder)(settings, calls)
            results.append(_result(call, "done", answer=ask(call)))
        except CallFailed as failure:
            # Not the cause, in which a server may quote a position.
            logger.warning("a call failed", to=service, step=call.step, status=failure.status)
            details = {"cause": failure.cause[:500], "retry_after_s": failure.retry_after_s}
            results.append(_result(call, failure.status, **details))
        except Exception as error:
            log_failure("a call broke", error)
            results.append(_result(call, "unknown", cause="roadwatch broke on the reply"))
    return results


def _result(call: Call, status: Status, **details: Any) -> Result:
    asked = call.model_dump(include={"service", "subject", "claim", "step"})
    return Result(**asked, status=status, **details)
