"""The versions of the learned rates, and what is needed to tell when to learn again."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, func, select

from roadwatch.store.statements import insert_new
from roadwatch.store.tables.access import devices
from roadwatch.store.tables.evidence import cells, rates

KEPT_VERSIONS = 10

_NEWEST = select(func.max(rates.c.version))


class Progress(NamedTuple):
    news: int  # ever, in all cells
    news_fused: int
    distrusted: int  # changes whenever the set of distrusted devices does


def newest_version(db: Connection) -> int:
    """0 until the first estimate."""
    return db.scalar(_NEWEST) or 0


def newest(db: Connection) -> Row[Any] | None:
    """The newest version's row, less the rates themselves."""
    columns = (column for column in rates.c if column is not rates.c.learned)
    return db.execute(select(*columns).order_by(rates.c.version.desc()).limit(1)).first()


def learned(db: Connection, version: int) -> dict[str, Any]:
    return dict(db.execute(select(rates.c.learned).where(rates.c.version == version)).scalar_one())


def progress(db: Connection) -> Progress:
    news = db.execute(select(func.sum(cells.c.news), func.sum(cells.c.news_fused))).one()
    distrusted = db.scalar(select(func.sum(devices.c.id)).where(devices.c.distrusted))
    return Progress(*(int(value or 0) for value in (*news, distrusted)))


def publish(db: Connection, row: Mapping[str, Any]) -> bool:
    """False if another process has taken that version's number."""
    if not db.execute(insert_new(rates), row).rowcount:
        return False
    db.execute(rates.delete().where(rates.c.version <= row["version"] - KEPT_VERSIONS))
    return True


def note(db: Connection, version: int, **values: int) -> None:
    db.execute(rates.update().where(rates.c.version == version).values(values))


def all_cells(db: Connection) -> list[int]:
    return list(db.scalars(select(cells.c.cell)))


def shuffled_cells(db: Connection, limit: int) -> list[int]:
    """In an order that is scattered over the map, and the same every time."""
    scattered = cells.c.cell % 1_000_003 * 48_271 % 65_537
    query = select(cells.c.cell).order_by(scattered, cells.c.cell)
    return list(db.scalars(query.limit(limit)))


def device_tallies(db: Connection, but: Collection[int] = ()) -> Iterator[bytes]:
    tally = cells.c.device_tally
    query = select(tally).where(tally.is_not(None), cells.c.cell.not_in(but))
    return iter(db.scalars(query.order_by(cells.c.cell).execution_options(yield_per=500)))


def set_reliability(db: Connection, shares: Mapping[int, float]) -> None:
    known = db.execute(select(devices.c.id, devices.c.reliability).order_by(devices.c.id)).all()
    rows = [
        {"key": id_, "reliability": shares.get(id_)}
        for id_, old in known
        if shares.get(id_, old) != old
    ]
    if rows:
        db.execute(devices.update().where(devices.c.id == bindparam("key")), rows)
