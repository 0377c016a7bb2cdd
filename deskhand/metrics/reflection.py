"""Reflects a database's tables, skipping what cannot be read."""

import warnings
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

from sqlalchemy import Column, Connection, MetaData, Table, TableClause, inspect, literal_column, select
from sqlalchemy.exc import DBAPIError, SAWarning

from deskhand.metrics.connection import error_codes
from deskhand.records.history import tables as history
from deskhand.records.history.search import FTS

# SQLite's, PostgreSQL's, then MySQL's.
_UNREADABLE = {"SQLITE_ERROR", "42501", "55000", 1142, 1143, 1356, 1449}
# Analytics may count the desk's history. It may not read what was said or sent, which only some roles may see.
_COUNTABLE = {
    table.name for table in (history.threads, history.jobs, history.calls, history.usage, history.audit)
}
_PRIVATE_COLUMNS = set(
    map(str, (history.threads.c.title, history.jobs.c.key, history.jobs.c.record, history.audit.c.details))
)


def reflect(connection: Connection) -> Mapping[str, Table]:
    """Return the tables and views on the search path. A view has `info["view"]` set."""
    metadata, inspector = MetaData(), inspect(connection)
    # The others find a view's columns by compiling it, so one broken view would hide every table.
    is_catalogued = connection.dialect.name == "postgresql"
    with ignore_reflection_warnings():
        metadata.reflect(
            connection,
            views=True,
            resolve_fks=False,
            only=lambda name, _: not _is_private(name) and (is_catalogued or is_readable(connection, name)),
        )
    for name in metadata.tables.keys() & inspector.get_view_names():
        metadata.tables[name].info["view"] = True
    for table in metadata.tables.values():
        for column in table.columns:
            # A PostgreSQL domain holds what its base type does.
            column.type = getattr(column.type, "data_type", column.type)
    if connection.dialect.name == "mysql":
        from deskhand.metrics import mysql

        mysql.describe_columns(connection, list(metadata.tables.values()))
    return metadata.tables


def visible_columns(table: Table) -> dict[str, Column[Any]]:
    return {name: column for name, column in table.columns.items() if str(column) not in _PRIVATE_COLUMNS}


def _is_private(table: str) -> bool:
    return table.startswith(FTS) or (table in history.metadata.tables and table not in _COUNTABLE)


def is_readable(connection: Connection, name: str) -> bool:
    """Whether a SELECT from it works.

    A view may outlive its table or await its first refresh, and a table may need a grant or an extension.
    """
    try:
        with connection.begin_nested():
            connection.execute(select(literal_column("*")).select_from(TableClause(name)).limit(0))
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
