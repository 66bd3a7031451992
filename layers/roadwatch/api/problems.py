"""Errors as RFC 9457 problem documents."""

from http import HTTPStatus

from pydantic import BaseModel

from roadwatch import errors
from roadwatch.api.request import Reply
from roadwatch.telemetry import log_failure, logger

PROBLEM_JSON = "application/problem+json"


class Problem(BaseModel):
    type: str
    title: str
    status: int
    detail: str


def problem(status: int, detail: str) -> Reply:
    title = HTTPStatus(status).phrase
    document = Problem(type="about:blank", title=title, status=status, detail=detail)
    return Reply.of(document, PROBLEM_JSON, status)


def problem_for(error: Exception, *, log_outage: bool = True, to_operator: bool = False) -> Reply:
    status = next((errors.STATUS[kind] for kind in type(error).__mro__ if kind in errors.STATUS), 0)
    if not status:
        log_failure("a request broke", error)
        return problem(500, "the server broke on this request: its log says where")
    detail = str(error)
    if isinstance(error, errors.Unavailable):
        if log_outage:
            logger.warning("a request must wait", cause=detail)
        detail = detail if to_operator else error.public_message
    reply = problem(status, detail)
    if isinstance(error, errors.TryLater):
        reply.headers["Retry-After"] = str(error.retry_after_s)
    elif isinstance(error, errors.Unauthenticated):
        reply.headers["WWW-Authenticate"] = "Bearer"
    return reply
