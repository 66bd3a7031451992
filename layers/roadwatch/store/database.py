"""Connections and transactions, on SQLite or MySQL."""

import random
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import sqlalchemy
from sqlalchemy import URL, Connection, Engine, event
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError

from roadwatch.errors import BadInput, Unavailable

__all__ = ["Connection", "Database"]


LOCK_WAIT_S = 20  # under API Gateway's 30 s, so that the caller hears an honest 503
DEADLOCK_TRIES = 6
KEPT_LOG_BYTES = 16 << 20  # or SQLite's log stays as large as the largest import or restore
_MYSQL_DEADLOCK = 1213


class Deadlock(Unavailable):
    """MySQL rolled the transaction back to let another through."""


class Database:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        weakref.finalize(self, engine.dispose)
        self.is_sqlite = engine.dialect.name == "sqlite"
        self._writer = threading.RLock()

    @classmethod
    def sqlite(cls, path: Path, *, shared: bool = True) -> Database:
        """Unless it is `shared` it has no write-ahead log, so each commit is in the one file."""
        engine = sqlalchemy.create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": LOCK_WAIT_S, "isolation_level": None},
            max_overflow=-1,
            hide_parameters=True,
        )
        if shared:
            event.listen(engine, "connect", _prepare_sqlite)
        return cls(engine)

    @classmethod
    def mysql(cls, url: str | URL, **connect_args: Any) -> Database:
        try:
            address = sqlalchemy.make_url(url)
        except ArgumentError, ValueError:
            address = None
        if address is None or address.get_backend_name() != "mysql" or not address.database:
            raise BadInput("the database URL must read mysql://USER:PASSWORD@HOST:PORT/DATABASE")
        if "ssl_ca" in address.query:
            # With a CA alone, PyMySQL encrypts but believes any server.
            verified = {"ssl_ca": address.query["ssl_ca"], "ssl_verify_identity": True}
            connect_args = verified | connect_args
            address = address.difference_update_query(["ssl_ca"])
        engine = sqlalchemy.create_engine(
            address.set(drivername="mysql+pymysql"),
            connect_args={
                "charset": "utf8mb4",
                "connect_timeout": 5,
                "init_command": f"SET innodb_lock_wait_timeout = {LOCK_WAIT_S}",
                **connect_args,
            },
            # Without gap locks, writers of neighbouring rows do not deadlock.
            isolation_level="READ COMMITTED",
            pool_pre_ping=True,  # a thawed Lambda holds a connection that the server has dropped
            pool_reset_on_return=None,  # each use ends its own transaction
            pool_size=10,
            max_overflow=30,
            pool_timeout=LOCK_WAIT_S,
            hide_parameters=True,
        )
        return cls(engine)

    @contextmanager
    def glancing(self) -> Iterator[Connection]:
        """For one statement, which needs no snapshot and so saves a round trip."""
        with _outages_named(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One consistent view, however many statements read it."""
        snapshot = "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        with self.glancing() as connection:
            connection.exec_driver_sql(snapshot)
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction that commits when the block ends. Never nest two."""
        turn = self._turn_to_write() if self.is_sqlite else nullcontext()
        with _outages_named(), turn, self.engine.begin() as connection:
            if self.is_sqlite:
                # A transaction that began as a reader could not wait for the write lock.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def write[Result](self, work: Callable[[Connection], Result]) -> Result:
        """Run `work` in a transaction, and again if it loses a deadlock."""
        for attempt in range(DEADLOCK_TRIES - 1):
            try:
                with self.writing() as connection:
                    return work(connection)
            except Deadlock:
                time.sleep(random.uniform(0, 0.02 * 2**attempt))
        with self.writing() as connection:
            return work(connection)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        """SQLite's own wait is a poll, which starves some writers when there are many."""
        if not self._writer.acquire(timeout=LOCK_WAIT_S):
            raise Unavailable("the database is busy")
        try:
            yield
        finally:
            self._writer.release()


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    deadline = time.monotonic() + LOCK_WAIT_S
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            # When two processes switch a new file at once, SQLite refuses one without waiting.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
    connection.execute("PRAGMA synchronous = FULL")  # an acknowledged report survives a power cut
    connection.execute("PRAGMA cache_size = -65536")
    connection.execute(f"PRAGMA journal_size_limit = {KEPT_LOG_BYTES}")


@contextmanager
def _outages_named() -> Iterator[None]:
    try:
        yield
    except sqlalchemy.exc.TimeoutError as error:
        raise Unavailable("the database has no free connection") from error
    except DBAPIError as error:
        cause = error.orig.args if error.orig else ()
        if cause[:1] == (_MYSQL_DEADLOCK,):
            raise Deadlock("the database is busy", retry_after_s=1) from error
        if type(error.orig) in (sqlite3.DatabaseError, sqlite3.OperationalError):
            raise Unavailable(f"the database is unavailable: {cause[-1]}") from error
        if isinstance(error, OperationalError | InterfaceError):
            raise Unavailable("the database is unavailable", private=str(cause[-1])) from error
        raise
