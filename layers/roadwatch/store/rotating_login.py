"""Logs in to MySQL with a password that may change while the process lives."""

from collections.abc import Callable
from functools import cache
from typing import Any

from pymysql import OperationalError
from pymysql.constants.ER import ACCESS_DENIED_ERROR
from sqlalchemy import Dialect, event

from roadwatch.store.database import Database


def log_in_with(database: Database, read_login: Callable[[], tuple[str, str]]) -> None:
    """`read_login` gives the user and password: at the first connection, and after a refusal."""
    login = cache(read_login)

    def connect(dialect: Dialect, _: object, arguments: Any, options: dict[str, Any]) -> Any:
        def attempt() -> Any:
            user, password = login()
            return dialect.connect(*arguments, **options | {"user": user, "password": password})

        try:
            return attempt()
        except OperationalError as error:
            if error.args[0] != ACCESS_DENIED_ERROR:
                raise
        login.cache_clear()
        return attempt()

    event.listen(database.engine, "do_connect", connect)
