"""A call to the outside world, and its result. On AWS they travel between functions as JSON."""

from typing import Literal

from pydantic import BaseModel, Field

Service = Literal["amazon", "nominatim", "openaddresses", "open311"]
Step = Literal["look_up", "file", "search", "resolve", "follow"]
Status = Literal[
    "done",
    "refused",  # the service turned down this one call
    "outage",  # it turned down the call for a reason that holds for all, or was not reached
    "unknown",  # it may or may not have acted
    "skipped",  # not tried
]


class Call(BaseModel, defer_build=True):
    """All that the network side needs, since it cannot read the database."""

    service: Service
    subject: int  # a site's id, or a ticket's
    claim: int = 0  # a result counts only while the claim that it answers still stands
    step: Step
    lat: float = 0
    lon: float = 0
    service_code: str = ""
    description: str = ""
    reference: str = ""  # ends the description, so that a request can be found without its id
    sent_ms: int = 0
    token: str = ""
    request_id: str = ""


class Answer(BaseModel, defer_build=True):
    address: str | None = None
    request_id: str | None = None
    token: str | None = None
    closed: bool = False
    position: tuple[float, float] | None = None  # latitude and longitude
    updated_ms: int | None = None
    notes: str | None = None


class Result(BaseModel, defer_build=True):
    service: Service
    subject: int
    claim: int
    step: Step
    status: Status
    answer: Answer = Field(default_factory=Answer)
    cause: str = ""
    retry_after_s: int = 0


class CallFailed(Exception):
    def __init__(self, status: Status, cause: str, retry_after_s: int = 0) -> None:
        super().__init__(cause)
        self.status, self.cause, self.retry_after_s = status, cause, retry_after_s


# What follows a result: the next call in so many milliseconds, or none; this call again with
# back-off ("retry"); or this call again once the service is back ("wait").
Turn = int | Literal["retry", "wait"] | None
