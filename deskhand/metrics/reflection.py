"""Reading a database's tables, whatever else it holds."""

import warnings
from collections.abc import Mapping
from contextlib import AbstractContextManager

from sqlalchemy import Connection, MetaData, Table, TableClause, inspect, literal_column, select
from sqlalchemy.exc import OperationalError, SAWarning


def reflect(connection: Connection) -> Mapping[str, Table]:
    """The tables and views on the search path. A view says so in its `info`."""
    metadata, inspector = MetaData(), inspect(connection)
    with quietly():
        metadata.reflect(
            connection, views=True, resolve_fks=False, only=lambda name, _: _is_readable(connection, name)
        )
    for name in metadata.tables.keys() & inspector.get_view_names():
        metadata.tables[name].info["view"] = True
    return metadata.tables


def _is_readable(connection: Connection, name: str) -> bool:
    """SQLite keeps views of tables long dropped, and tables that need an extension."""
    try:
        if connection.dialect.name == "sqlite":
            connection.execute(select(literal_column("*")).select_from(TableClause(name)).limit(0))
    except OperationalError as error:
        if getattr(error.orig, "sqlite_errorname", "") != "SQLITE_ERROR":
            raise
        return False
    return True


def quietly() -> AbstractContextManager[None]:
    """Reflection warns of each type and index that it does not know, in tables that nobody asked about."""
    return warnings.catch_warnings(action="ignore", category=SAWarning)
