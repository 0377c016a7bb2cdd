"""What the indexes of tickets and of threads share: FTS5 on SQLite, GIN on PostgreSQL."""

from collections.abc import Mapping

from sqlalchemy import Connection


def all_of(connection: Connection, terms: Mapping[str, bool]) -> str:
    """Return the index's query for all these terms. Each says whether it is a prefix, and holds no quote."""
    if connection.dialect.name == "sqlite":
        return " AND ".join(f'"{term}"*' if is_prefix else f'"{term}"' for term, is_prefix in terms.items())
    return " & ".join(f"'{term}':*" if is_prefix else f"'{term}'" for term, is_prefix in terms.items())


def purge(connection: Connection, index: str) -> None:
    """Erase the terms of deleted rows, which FTS5 only marks. PostgreSQL's vacuum removes them itself."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(f"INSERT INTO {index} ({index}) VALUES ('optimize')")
