"""Faults that are the caller's or the environment's. Each message names the cause, in one line."""

from pydantic import ValidationError
from pydantic_core import ErrorDetails


class RoadwatchError(Exception):
    """Shown to the user as it stands: one line on the command line, a problem document in HTTP."""


class BadInput(RoadwatchError):
    """The request or file is wrong, and sending it again will not help."""


class TooLarge(BadInput):
    """The input is past a stated limit, which the message names."""


class Unauthenticated(RoadwatchError):
    """No key, or one that is unknown, expired or revoked."""


class Forbidden(RoadwatchError):
    """The key is good, but not for this."""


class NotFound(RoadwatchError):
    pass


class Conflict(RoadwatchError):
    """The request is well formed, but the present state does not allow it."""


class TryLater(RoadwatchError):
    """Nothing was changed, and the same request may work after `retry_after_s`."""

    def __init__(self, message: str, retry_after_s: int = 5) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s


class RateLimited(TryLater):
    pass


class Unavailable(TryLater):
    """The database, the file store or another service is not answering."""

    def __init__(self, message: str, retry_after_s: int = 5, *, private: str = "") -> None:
        """Only operators and the log are told a `private` cause, such as one that names a host."""
        super().__init__(f"{message}: {private}" if private else message, retry_after_s)
        self.public_message = message


# The HTTP status of each. The API reads this one way, and the client the other.
STATUS: dict[type[RoadwatchError], int] = {
    BadInput: 400,
    Unauthenticated: 401,
    Forbidden: 403,
    NotFound: 404,
    Conflict: 409,
    TooLarge: 413,
    RateLimited: 429,
    Unavailable: 503,
}


def describe(problem: ErrorDetails, skip: int = 0) -> str:
    """One validation problem as "field: cause". The value is left out: it may be a position."""
    field = ".".join(str(part) for part in problem["loc"][skip:])
    cause = problem["msg"].removeprefix("Value error, ")
    return f"{field}: {cause}" if field else cause


def invalid(error: ValidationError) -> BadInput:
    """The first few problems that pydantic found, as one error."""
    return BadInput("; ".join(describe(problem) for problem in error.errors()[:5]))
