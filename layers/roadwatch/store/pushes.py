"""Sensor Logger's live messages, held until there are enough of them for a job."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, func, or_, select

from roadwatch.store.statements import insert_new
from roadwatch.store.tables.motion import push_messages

_push = push_messages.c


def add(db: Connection, **values: Any) -> None:
    db.execute(insert_new(push_messages), values)


def ripe(db: Connection, begun_before_ms: int, quiet_since_ms: int) -> list[tuple[int, str]]:
    """The devices and sessions that have waited long enough, or have gone quiet."""
    first, last = func.min(_push.received_ms), func.max(_push.received_ms)
    query = select(_push.device_id, _push.session).group_by(_push.device_id, _push.session)
    rows = db.execute(query.having(or_(first <= begun_before_ms, last <= quiet_since_ms)))
    return [(device_id, session) for device_id, session in rows]


def oldest(
    db: Connection, device_id: int, session: str, most_bytes: int
) -> Sequence[Row[Any, Any]]:
    """The first messages by number, up to about that size."""
    own = (_push.device_id == device_id, _push.session == session)
    sizes = select(_push.message, func.length(_push.content)).where(*own).order_by(_push.message)
    last = total = 0
    for message, size in db.execute(sizes.limit(10_000)).all():
        if total < most_bytes:
            last, total = message, total + size
    query = select(_push.message, _push.content).where(*own, _push.message <= last)
    return db.execute(query.order_by(_push.message)).all()


def delete(db: Connection, device_id: int, session: str, messages: Sequence[int]) -> None:
    own = (_push.device_id == device_id, _push.session == session)
    db.execute(push_messages.delete().where(*own, _push.message.in_(messages)))


def delete_device(db: Connection, device_id: int) -> None:
    db.execute(push_messages.delete().where(_push.device_id == device_id))
