"""Imports a sheet as a table."""

import re
import sqlite3
from hashlib import blake2b
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from deskhand.importing import staging
from deskhand.importing.columns import Column, asked_types, read_columns
from deskhand.importing.names import MAX_BYTES, column_names
from deskhand.importing.options import Options, Summary, counted, import_failed, quoted
from deskhand.importing.sheet import Sheet
from deskhand.records import drivers

MAX_IN_MEMORY = 200 * 2**20
_PAGE_BYTES = 4096
_RESERVED = ("deskhand_", "sqlite_", "pg_")
_TYPES: dict[str, sa.types.TypeEngine[Any]] = {
    "text": sa.Text(),
    "integer": sa.BigInteger(),
    "decimal": sa.Numeric(),
    "date": sa.Date(),
    "time": sa.DateTime(timezone=True),
}


def import_table(path: Path, name: str, options: Options) -> Summary:
    """Import in one transaction. A table from an earlier import is replaced; no other is ever touched."""
    name = _valid_name(name)
    with staging.connected() as connection:
        _is_replaceable(connection, name)
        connection.rollback()
        sheet = Sheet(path, options)
        rows, columns, staged = _stage(connection, sheet)
        staging.lock(connection, f"import {name}")
        marker = sa.CheckConstraint(sa.true(), name=_marker_name(name))
        table = sa.Table(name, sa.MetaData(), *map(_sql_column, columns.values()), marker)
        replaced = _create_or_empty(connection, table)
        connection.execute(table.insert().from_select(table.columns.keys(), staged.select()))
        connection.commit()
        where = drivers.label(connection.engine.url)
    notes = sheet.notes
    if replaced is not None:
        notes.append(f"This replaced the {counted(replaced, 'row')} of an earlier import.")
    return Summary(
        rows,
        f"Imported {counted(rows, 'row')} into the table {name}, in {where}.",
        ["header", "column", "type", "empty", "read as"],
        [[each.header, each.name, each.type, each.empty, each.detail] for each in columns.values()],
        notes,
    )


def import_in_memory(path: Path, name: str, options: Options) -> tuple[bytes, int, list[str]]:
    """Return a SQLite database that holds only this table, its number of rows, and the import's notes."""
    sheet = Sheet(path, options)
    with sa.create_engine("sqlite://", poolclass=sa.NullPool).connect() as connection:
        driver: Any = connection.connection.driver_connection
        driver.execute("PRAGMA temp_store = MEMORY")
        driver.execute(f"PRAGMA temp.max_page_count = {MAX_IN_MEMORY // _PAGE_BYTES}")
        try:
            rows, columns, staged = _stage(connection, sheet)
        except (sqlite3.OperationalError, sa.exc.OperationalError) as error:
            raise import_failed(
                f"{quoted(path.name)} is too large for a conversation ({getattr(error, 'orig', error)})",
                "send a part of it, or load it with `deskhand import`",
            ) from None
        table = sa.Table(name, sa.MetaData(), *map(_sql_column, columns.values()))
        table.create(connection)
        connection.execute(table.insert().from_select(table.columns.keys(), staged.select()))
        connection.commit()
        return driver.serialize(), rows, sheet.notes


def _stage(connection: sa.Connection, sheet: Sheet) -> tuple[int, dict[int, Column], sa.Table]:
    """Return the number of rows, the columns by their place, and the temporary table."""
    rows, found = read_columns(sheet, dict.fromkeys(range(len(sheet.names))) | asked_types(sheet))
    columns = {index: each for index, each in found.items() if sheet.headers[index] or each.empty < rows}
    batches = (
        [column.convert(batch.columns[index]) for index, column in columns.items()]
        for batch in sheet.batches("Loading")
    )
    return rows, columns, staging.stage(connection, map(_sql_column, columns.values()), batches)


def _valid_name(name: str) -> str:
    if name.lower().startswith(_RESERVED):
        raise import_failed(
            f"Names that start as {quoted(name)} does are reserved", "choose another with --table"
        )
    if not re.fullmatch(r"[^\W\d]\w*", name) or len(name.lower().encode()) > MAX_BYTES:
        raise import_failed(
            f"A table's name is a short word of letters, digits and _, which {quoted(name)} is not",
            f"try --table {column_names([name or 'sales'])[0].replace('column_', 'table_', 1)}",
        )
    return name.lower()


def _sql_column(column: Column) -> sa.Column[object]:
    return sa.Column(column.name, _TYPES[column.type])


def _marker_name(name: str) -> str:
    """Name the constraint that marks an imported table. It is dropped with it, and a renamed copy's differs."""
    return f"deskhand_import_{blake2b(name.encode(), digest_size=6).hexdigest()}"


def _is_replaceable(connection: sa.Connection, name: str) -> bool:
    """Return True for an earlier import and False for a free name. Raise if the table must be kept."""
    inspector = sa.inspect(connection)
    tables = inspector.get_table_names()
    # Analytics ignores case, so `sales` beside a team's `Sales` would be taken for it.
    taken = [each for each in tables + inspector.get_view_names() if each.lower() == name]
    if not taken:
        return False
    marks = [each["name"] for each in inspector.get_check_constraints(name)] if name in tables else []
    if taken != [name] or _marker_name(name) not in marks:
        raise import_failed(
            f"The database has a table {name} that no import made", "choose another name with --table"
        )
    for (_, child), keys in inspector.get_multi_foreign_keys().items():
        if any(key["referred_table"].lower() == name for key in keys):
            raise import_failed(
                f"The table {child} refers to rows of {name}", "choose another name with --table"
            )
    return True


def _create_or_empty(connection: sa.Connection, table: sa.Table) -> int | None:
    """Create or empty the table. Return how many rows it had, or None if it is new."""
    if not _is_replaceable(connection, table.name):
        table.create(connection)
        return None
    rows = connection.scalar(sa.select(sa.func.count()).select_from(table))
    old = sa.Table(table.name, sa.MetaData(), autoload_with=connection, resolve_fks=False)
    before, after = (
        [(column.name, column.type.compile(connection.dialect)) for column in each.columns]
        for each in (old, table)
    )
    # Emptying it keeps the views, indexes and grants that its owners have added.
    if before != after:
        table.drop(connection)
        table.create(connection)
    elif connection.dialect.name == "sqlite":
        connection.execute(table.delete())
    else:
        connection.exec_driver_sql(f"TRUNCATE {connection.dialect.identifier_preparer.format_table(table)}")
    return rows
