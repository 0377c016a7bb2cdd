"""Read-only database connections with a query timeout."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, func, select
from sqlalchemy.exc import DBAPIError

from deskhand.errors import ConfigError, ToolError, Unavailable
from deskhand.records import database, drivers
from deskhand.settings import settings

# SQLite's, PostgreSQL's, MariaDB's and MySQL's.
_TIMED_OUT = {"SQLITE_INTERRUPT", "57014", 1969, 3024}


def address() -> URL:
    configured = settings().analytics_url
    if not configured:
        return database.engine().url
    try:
        return drivers.parse(configured, or_mysql=True)
    except ConfigError as error:
        raise ConfigError(str(error).replace("DESKHAND_DATABASE_URL", "DESKHAND_ANALYTICS_URL")) from None


def sheets_address() -> URL | None:
    """Return the database that sheets are imported into, if there is one and `address` is another."""
    if not settings().analytics_url:
        return None
    url = database.address()
    is_missing = url.drivername == "sqlite" and not Path(str(url.database)).exists()
    return None if is_missing or url == address() else url


@contextmanager
def reading(url: URL, timeout: float) -> Iterator[Connection]:
    try:
        connection = _engine(url, timeout).connect()
    except DBAPIError as error:
        raise _unreachable_error(url, error) from None
    with guarded(connection, url, timeout):
        yield connection


@contextmanager
def guarded(connection: Connection, url: URL, timeout: float) -> Iterator[Connection]:
    """Limit its queries' time, explain their errors, and close it afterwards."""
    try:
        with connection:
            _set_timeout(connection, timeout)
            yield connection
    except DBAPIError as error:
        if error.connection_invalidated:
            raise _unreachable_error(url, error) from None
        if _TIMED_OUT & error_codes(error):
            raise ToolError(
                f"That took over {timeout:g} seconds. Ask for a shorter period or fewer breakdowns."
            ) from None
        # Only the first line: the rest quotes the statement.
        reason = drivers.first_line(error.orig)
        raise ConfigError(
            f"{drivers.label(url)} refused a query ({reason}); check the metrics file against its tables."
        ) from None


def _unreachable_error(url: URL, error: DBAPIError) -> Unavailable:
    setting = (
        "DESKHAND_ANALYTICS_URL" if settings().analytics_url and url == address() else "DESKHAND_DATABASE_URL"
    )
    return Unavailable(
        f"Cannot reach {drivers.label(url)} ({drivers.reason(error.orig)}); check it and {setting}."
    )


def error_codes(error: DBAPIError) -> set[str | int | None]:
    named = {getattr(error.orig, code, None) for code in ("sqlite_errorname", "sqlstate")}
    return named | {number for number in getattr(error.orig, "args", ()) if isinstance(number, int)}


def schema_version(connection: Connection) -> int | None:
    """Return SQLite's schema version, which changes when a sheet is imported again. None on other databases."""
    if connection.dialect.name != "sqlite":
        return None
    return connection.exec_driver_sql("PRAGMA schema_version").scalar()


@lru_cache(maxsize=8)
def _engine(url: URL, timeout: float) -> Engine:
    # No pool: a SQLite connection carries its own deadline, and none idles on a team's database.
    if url.drivername == "sqlite":
        uri = f"{Path(str(url.database)).as_uri()}?mode=ro"
        return create_engine("sqlite://", creator=lambda: sqlite3.connect(uri, uri=True), poolclass=NullPool)
    if url.drivername == drivers.MYSQL:
        from deskhand.metrics import mysql

        return mysql.create(url, timeout)
    return drivers.create_postgres(url, poolclass=NullPool, execution_options={"postgresql_readonly": True})


def _set_timeout(connection: Connection, timeout: float) -> None:
    driver = connection.connection.driver_connection
    if isinstance(driver, sqlite3.Connection):
        deadline = time.monotonic() + timeout
        driver.set_progress_handler(lambda: time.monotonic() > deadline, 20_000)
    elif connection.dialect.name == "mysql":
        from deskhand.metrics import mysql

        mysql.prepare(connection, timeout)
    else:
        connection.execute(select(func.set_config("statement_timeout", f"{timeout * 1000 + 1:.0f}", True)))
