"""Rows go to a temporary table first, so that the records are locked only for the last, quick step."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Column, Connection, Date, DateTime, MetaData, Table
from sqlalchemy.exc import DBAPIError

from deskhand.importing.options import refusal
from deskhand.records import database, drivers
from deskhand.records.column_types import UtcTime

Columns = Sequence[Sequence[Any]]


@contextmanager
def connected() -> Iterator[Connection]:
    """Whatever is not committed when it ends is undone."""
    with database.reading() as connection:
        try:
            yield connection
        except (DBAPIError, connection.dialect.loaded_dbapi.Error) as error:
            reason = drivers.reason(getattr(error, "orig", error))
            raise refusal(
                f"{drivers.label(connection.engine.url)} refused the import ({reason})",
                "mend that and try again",
            ) from None
        finally:
            # Not back to the pool: closing is what drops the temporary table.
            connection.invalidate()


def stage(connection: Connection, columns: Iterable[Column[Any]], batches: Iterable[Columns]) -> Table:
    table = Table("deskhand_staged", MetaData(), *columns, prefixes=["TEMPORARY"])
    table.create(connection)
    driver: Any = connection.connection.driver_connection
    if connection.dialect.name == "sqlite":
        spellings = [_spelling(connection, column) for column in table.columns]
        insert = f"INSERT INTO {table.name} VALUES ({', '.join('?' * len(spellings))})"
        for batch in batches:
            spelled = (
                [value and spell(value) for value in values] if spell else values
                for spell, values in zip(spellings, batch, strict=True)
            )
            driver.executemany(insert, zip(*spelled, strict=True))
    else:
        with driver.cursor() as cursor, cursor.copy(f"COPY {table.name} FROM STDIN") as copy:
            for batch in batches:
                for row in zip(*batch, strict=True):
                    copy.write_row(row)
    connection.commit()
    return table


def _spelling(connection: Connection, column: Column[Any]) -> Callable[[Any], Any] | None:
    """SQLite keeps times as text. A sheet's carry their offset, so no reader can take them for local ones."""
    if isinstance(column.type, UtcTime):
        return column.type.dialect_impl(connection.dialect).bind_processor(connection.dialect)
    return str if isinstance(column.type, Date | DateTime) else None
