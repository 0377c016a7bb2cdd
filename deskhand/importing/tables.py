"""A sheet as a table of its own."""

import re
from hashlib import blake2b
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from deskhand.importing import staging
from deskhand.importing.columns import Column, asked_types, read_columns
from deskhand.importing.names import MAX_BYTES, column_names
from deskhand.importing.options import Options, Summary, counted, quoted, refusal
from deskhand.importing.sheet import Sheet
from deskhand.records import drivers
from deskhand.settings import settings

_RESERVED = ("deskhand_", "sqlite_", "pg_")
_TYPES: dict[str, sa.types.TypeEngine[Any]] = {
    "text": sa.Text(),
    "integer": sa.BigInteger(),
    "decimal": sa.Numeric(),
    "date": sa.Date(),
    "time": sa.DateTime(timezone=True),
}


def import_table(path: Path, name: str, options: Options) -> Summary:
    """All or nothing. A table that an earlier import made is replaced, and no other is ever touched."""
    name = _checked(name)
    with staging.connected() as connection:
        _is_replaceable(connection, name)
        connection.rollback()
        sheet = Sheet(path, options)
        rows, found = read_columns(sheet, dict.fromkeys(range(len(sheet.names))) | asked_types(sheet))
        columns = {index: each for index, each in found.items() if sheet.headers[index] or each.empty < rows}
        batches = (
            [column.convert(batch.columns[index]) for index, column in columns.items()]
            for batch in sheet.batches("Loading")
        )
        staged = staging.stage(connection, map(_declared, columns.values()), batches)
        drivers.lock(connection, f"import {name}")
        mark = sa.CheckConstraint(sa.true(), name=_mark(name))
        table = sa.Table(name, sa.MetaData(), *map(_declared, columns.values()), mark)
        replaced = _make_room(connection, table)
        connection.execute(table.insert().from_select(table.columns.keys(), staged.select()))
        connection.commit()
        where = drivers.label(connection.engine.url)
    notes = sheet.notes
    if replaced is not None:
        notes.append(f"This replaced the {counted(replaced, 'row')} of an earlier import.")
    if settings().analytics_url:
        notes.append(
            "Analytics reads DESKHAND_ANALYTICS_URL, and sees this table only if that is the same database."
        )
    return Summary(
        rows,
        f"Imported {counted(rows, 'row')} into the table {name}, in {where}.",
        ["header", "column", "type", "empty", "read as"],
        [[each.header, each.name, each.type, each.empty, each.detail] for each in columns.values()],
        notes,
    )


def _checked(name: str) -> str:
    if name.lower().startswith(_RESERVED):
        raise refusal(f"Names that start as {quoted(name)} does are reserved", "choose another with --table")
    if not re.fullmatch(r"[^\W\d]\w*", name) or len(name.lower().encode()) > MAX_BYTES:
        raise refusal(
            f"A table's name is a short word of letters, digits and _, which {quoted(name)} is not",
            f"try --table {column_names([name or 'sales'])[0].replace('column_', 'table_', 1)}",
        )
    return name.lower()


def _declared(column: Column) -> sa.Column[object]:
    return sa.Column(column.name, _TYPES[column.type])


def _mark(name: str) -> str:
    """It is part of the table, so it goes when the table is dropped, and does not fit a renamed copy."""
    return f"deskhand_import_{blake2b(name.encode(), digest_size=6).hexdigest()}"


def _is_replaceable(connection: sa.Connection, name: str) -> bool:
    """False if the name is free. Raises if it belongs to anything that must stay."""
    inspector = sa.inspect(connection)
    tables = inspector.get_table_names()
    # Analytics ignores case, so `sales` beside a team's `Sales` would be taken for it.
    taken = [each for each in tables + inspector.get_view_names() if each.lower() == name]
    if not taken:
        return False
    marks = [each["name"] for each in inspector.get_check_constraints(name)] if name in tables else []
    if taken != [name] or _mark(name) not in marks:
        raise refusal(
            f"The database has a table {name} that no import made", "choose another name with --table"
        )
    for (_, child), keys in inspector.get_multi_foreign_keys().items():
        if any(key["referred_table"].lower() == name for key in keys):
            raise refusal(f"The table {child} refers to rows of {name}", "choose another name with --table")
    return True


def _make_room(connection: sa.Connection, table: sa.Table) -> int | None:
    """Leave the table there and empty, and return how many rows it had."""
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
