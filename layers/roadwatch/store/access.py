"""Devices, operator keys and invites."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import (
    Connection,
    Integer,
    RowMapping,
    Table,
    Update,
    bindparam,
    case,
    func,
    or_,
    select,
)

from roadwatch.errors import NotFound
from roadwatch.store.statements import insert_new
from roadwatch.store.tables.access import devices, invites, operator_keys
from roadwatch.times import HOUR_MS, now_ms

__all__ = ["devices", "invites", "operator_keys"]

_BY_HASH = {
    table: select(table).where(table.c.token_hash == bindparam("token_hash"))
    for table in (devices, invites, operator_keys)
}
_ADD_DEVICE = insert_new(devices)
_DEVICE_ID = select(devices.c.id).where(devices.c.name == bindparam("name"))


def add(db: Connection, table: Table, **values: Any) -> RowMapping:
    db.execute(table.insert(), {"created_ms": now_ms(), **values})
    return db.execute(_BY_HASH[table], {"token_hash": values["token_hash"]}).mappings().one()


def holder(db: Connection, table: Table, token_hash: str) -> RowMapping | None:
    return db.execute(_BY_HASH[table], {"token_hash": token_hash}).mappings().first()


def listed(
    db: Connection, table: Table, after_id: int = 0, most: int | None = None
) -> Sequence[RowMapping]:
    query = select(table).where(table.c.id > after_id).order_by(table.c.id).limit(most)
    return db.execute(query).mappings().all()


def update(db: Connection, table: Table, row_id: int, **values: Any) -> bool:
    """False if there is no such row."""
    return db.execute(table.update().where(table.c.id == row_id).values(values)).rowcount > 0


def key_in_use(db: Connection, name: str) -> RowMapping | None:
    column = operator_keys.c
    query = select(operator_keys).where(column.name == name, column.revoked_ms.is_(None))
    return db.execute(query).mappings().first()


def device_by_name(db: Connection, name: str) -> RowMapping:
    row = db.execute(select(devices).where(devices.c.name == name)).mappings().first()
    if row is None:
        raise NotFound(f"there is no device {name!r}")
    return row


def lock_device(db: Connection, device_id: int) -> RowMapping:
    query = select(devices).where(devices.c.id == device_id).with_for_update()
    return db.execute(query).mappings().one()


def device_id_for_import(db: Connection, name: str, kind: str = "phone") -> int:
    """The device of this name, made without a token if it is new."""
    db.execute(_ADD_DEVICE, {"name": name, "kind": kind, "created_ms": now_ms()})
    return int(db.execute(_DEVICE_ID, {"name": name}).scalar_one())


def find_device_id(db: Connection, name: str) -> int | None:
    return db.scalar(_DEVICE_ID, {"name": name})


def distrusted_names(db: Connection) -> set[str]:
    return set(db.scalars(select(devices.c.name).where(devices.c.distrusted)))


def count_devices(db: Connection) -> int:
    return db.execute(select(func.count()).select_from(devices)).scalar_one()


def _spending(table: Table) -> Update:
    column, hour, cost = table.c, bindparam("hour", type_=Integer), bindparam("cost", type_=Integer)
    same_hour = column.rate_window == hour
    return (
        table.update()
        .where(column.id == bindparam("row_id"))
        .where(or_(~same_hour, column.rate_used + cost <= bindparam("allowance")))
        # In this order, because MySQL lets an assignment see those before it.
        .ordered_values(
            (column.rate_used, case((same_hour, column.rate_used + cost), else_=cost)),
            (column.rate_window, hour),
            (column.last_seen_ms, bindparam("now_ms")),
        )
    )


_SPENDING = {table: _spending(table) for table in (devices, invites)}


def spend(db: Connection, table: Table, row_id: int, cost: int, allowance: int) -> bool:
    """Take `cost` from this clock hour's allowance, if that much is left. Locks the row."""
    now = now_ms()
    values = {"row_id": row_id, "cost": cost, "allowance": allowance, "now_ms": now}
    return db.execute(_SPENDING[table], values | {"hour": now // HOUR_MS}).rowcount > 0
