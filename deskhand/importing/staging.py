"""Rows go to a temporary table first, so that the records are locked only for the last, quick step."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Column, Connection, Date, DateTime, MetaData, Table
from sqlalchemy.exc import DBAPIError

from deskhand.importing.options import import_failed
from deskhand.records import database, drivers
from deskhand.records.column_types import UtcTime

Columns = Sequence[Sequence[Any]]


@contextmanager
def connected() -> Iterator[Connection]:
    """Open a connection. Whatever is not committed when it closes is rolled back."""
    with database.reading() as connection:
        try:
            yield connection
        except (DBAPIError, connection.dialect.loaded_dbapi.Error) as error:
            reason = drivers.reason(getattr(error, "orig", error))
            raise import_failed(
                f"{drivers.label(connection.engine.url)} refused the import ({reason})",
                "fix that and try again",
            ) from None
        finally:
            # Not back to the pool: on SQLite, closing is what drops the temporary table.
            connection.invalidate()


def stage(connection: Connection, columns: Iterable[Column[Any]], batches: Iterable[Columns]) -> Table:
    """On PostgreSQL the table ends with the transaction, since behind a pooler the connection is not ours alone."""
    table = Table(
        "deskhand_staged", MetaData(), *columns, prefixes=["TEMPORARY"], postgresql_on_commit="DROP"
    )
    table.create(connection)
    driver: Any = connection.connection.driver_connection
    if connection.dialect.name == "sqlite":
        formatters = [_formatter(connection, column) for column in table.columns]
        insert = f"INSERT INTO {table.name} VALUES ({', '.join('?' * len(formatters))})"
        for batch in batches:
            formatted = (
                [formatter(value) if value else value for value in values] if formatter else values
                for formatter, values in zip(formatters, batch, strict=True)
            )
            driver.executemany(insert, zip(*formatted, strict=True))
    else:
        with driver.cursor() as cursor, cursor.copy(f"COPY {table.name} FROM STDIN") as copy:
            for batch in batches:
                for row in zip(*batch, strict=True):
                    copy.write_row(row)
    return table


def lock(connection: Connection, name: str) -> None:
    """Take the lock for the last step, keeping the staged rows."""
    if connection.dialect.name == "sqlite":
        connection.commit()  # It locks only as a transaction begins.
    drivers.lock(connection, name)


def _formatter(connection: Connection, column: Column[Any]) -> Callable[[Any], Any] | None:
    """Return a formatter for a time column, since SQLite stores times as text.

    A sheet's times keep their offset, so that no reader takes them for local ones.
    """
    if isinstance(column.type, UtcTime):
        return column.type.dialect_impl(connection.dialect).bind_processor(connection.dialect)
    return str if isinstance(column.type, Date | DateTime) else None
