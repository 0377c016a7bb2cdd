"""Reflects a database's tables, skipping what cannot be read."""

import warnings
from collections.abc import Collection, Container, Iterable
from contextlib import AbstractContextManager
from typing import Any

from sqlalchemy import Column, Connection, MetaData, Table, TableClause, inspect, literal_column, select
from sqlalchemy.exc import DBAPIError, SAWarning

from deskhand.metrics.connection import error_codes
from deskhand.records.history import tables as history
from deskhand.records.history.search import FTS
from deskhand.records.tables import ticket_history

IMPORTED = "imported"
"""`imported.sales` is the sheet, even if the team's database has a table `sales`."""
# SQLite's, PostgreSQL's, then MySQL's.
_UNREADABLE = {"SQLITE_ERROR", "42501", "55000", 1142, 1143, 1356, 1449}
# Analytics may count the desk's history. It may not read what was said or sent, which only some roles may see.
_COUNTABLE = {
    table.name for table in (history.threads, history.jobs, history.calls, history.usage, history.audit)
}
_PRIVATE_COLUMNS = set(
    map(
        str,
        (
            history.threads.c.title,
            history.threads.c.metadata,
            history.jobs.c.key,
            history.jobs.c.record,
            history.audit.c.details,
            ticket_history.c.note,
        ),
    )
)


def reflect(connection: Connection, named: Iterable[str], only_sheets: bool) -> dict[str, Table]:
    """Return the tables and views under each of their names. A view has `info["view"]` set.

    They are those on the search path, and those of each schema that a name or a foreign key points into.
    """
    metadata = MetaData()
    tables = {table.name: table for table in _reflect_schema(connection, metadata, None, ())}
    sheets = {f"{IMPORTED}.{name}": table for name, table in tables.items() if is_imported(table)}
    if only_sheets:
        return {table.name: table for table in sheets.values()} | sheets
    if connection.dialect.name == "sqlite":
        return tables | sheets
    tables |= {f"{schema}.{name}": tables[name] for schema, name in _on_search_path(connection, tables)}
    unread, prefixes = inspect(connection).get_schema_names(), {name.partition(".")[0] for name in named}
    while True:
        referred = {key.target_tokens.schema for table in tables.values() for key in table.foreign_keys}
        wanted = {name.casefold() for name in prefixes | referred if name}
        if not (schema := next((name for name in unread if name.casefold() in wanted), None)):
            return sheets | tables
        unread = [name for name in unread if name != schema]
        tables |= {table.fullname: table for table in _reflect_schema(connection, metadata, schema, tables)}


def _reflect_schema(
    connection: Connection, metadata: MetaData, schema: str | None, known: Container[str]
) -> list[Table]:
    def is_wanted(name: str, _: MetaData) -> bool:
        if _is_private(name) or f"{schema}.{name}" in known:
            return False
        # The others find a view's columns by compiling it, so one broken view would hide every table.
        return connection.dialect.name == "postgresql" or is_readable(connection, name, schema)

    with ignore_reflection_warnings():
        metadata.reflect(connection, schema, views=True, resolve_fks=False, only=is_wanted)
    tables = [table for table in metadata.tables.values() if table.schema == schema]
    views = set(inspect(connection).get_view_names(schema))
    for table in tables:
        table.info["view"] = table.name in views
        for column in table.columns:
            # A PostgreSQL domain holds what its base type does.
            column.type = getattr(column.type, "data_type", column.type)
    if connection.dialect.name == "mysql":
        from deskhand.metrics import mysql

        mysql.describe_columns(connection, schema, tables)
    return tables


def _on_search_path(connection: Connection, names: Collection[str]) -> list[tuple[str, str]]:
    """Pair each of these tables, which need no schema before their names, with the schema that it is in."""
    if connection.dialect.name == "mysql":
        return [(str(connection.dialect.default_schema_name), name) for name in names]
    query = """SELECT nspname, relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
    WHERE pg_table_is_visible(pg_class.oid)"""
    return [(schema, name) for schema, name in connection.exec_driver_sql(query) if name in names]


def is_imported(table: Table) -> bool:
    """Whether it has the constraint that marks an imported sheet."""
    return any(str(each.name).startswith("deskhand_import_") for each in table.constraints)


def visible_columns(table: Table) -> dict[str, Column[Any]]:
    return {
        name: column
        for name, column in table.columns.items()
        if f"{table.name}.{name}" not in _PRIVATE_COLUMNS
    }


def _is_private(table: str) -> bool:
    return table.startswith(FTS) or (table in history.metadata.tables and table not in _COUNTABLE)


def is_readable(connection: Connection, name: str, schema: str | None) -> bool:
    """Whether a SELECT from it works.

    A view may outlive its table or await its first refresh, and a table may need a grant or an extension.
    """
    try:
        with connection.begin_nested():
            connection.execute(
                select(literal_column("*")).select_from(TableClause(name, schema=schema)).limit(0)
            )
    except DBAPIError as error:
        if _UNREADABLE.isdisjoint(error_codes(error)):
            raise
        return False
    return True


def internal_table_names(connection: Connection) -> set[str]:
    """Return the names of partitions, and of the shadow tables of full-text indexes."""
    if connection.dialect.name == "mysql":
        return set()
    if connection.dialect.name == "postgresql":
        query = "SELECT relname FROM pg_class WHERE relispartition AND pg_table_is_visible(oid)"
        return set(connection.exec_driver_sql(query).scalars())
    listed = connection.exec_driver_sql("PRAGMA table_list")
    return {row.name for row in listed if row.type == "shadow"} if listed.returns_rows else set()


def ignore_reflection_warnings() -> AbstractContextManager[None]:
    """Silence SQLAlchemy's warnings about unknown types and indexes, which may be in unused tables."""
    return warnings.catch_warnings(action="ignore", category=SAWarning)
