"""Times are stored as whole milliseconds since 1970 UTC, and shown as RFC 3339."""

import time
from datetime import UTC, datetime, timedelta
from typing import overload

MINUTE_MS = 60_000
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS
LEASE_MS = 16 * MINUTE_MS  # of a claim on waiting work: longer than a Lambda can live

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def day_start_ms(time_ms: int) -> int:
    return time_ms // DAY_MS * DAY_MS


def to_ms(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)


def from_ms(time_ms: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=time_ms)


@overload
def rfc3339(time_ms: int) -> str: ...
@overload
def rfc3339(time_ms: None) -> None: ...
def rfc3339(time_ms: int | None) -> str | None:
    """To the second, which is all that a site, a key or a job needs."""
    if time_ms is None:
        return None
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time_ms // 1000))


def utc_date(time_ms: int) -> str:
    return rfc3339(time_ms)[:10]
