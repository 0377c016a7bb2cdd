"""The one transaction in which the history changes."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, select, update

from deskhand.records import database
from deskhand.records.history.tables import fence


class Outdated(Exception):
    """A person was forgotten after this copy was taken, and it may hold their data."""


@contextmanager
def transaction(revision: int | None = None) -> Iterator[Connection]:
    """They run in turn. With the `revision` of a copy from Redis, it may raise Outdated."""
    with database.writing("history") as connection:
        if connection.dialect.name == "postgresql":
            # A frozen worker must not keep the lock.
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '20s'")
        if revision is not None and revision <= connection.execute(select(fence.c.revision)).scalar_one():
            raise Outdated
        yield connection


def refuse_up_to(connection: Connection, revision: int) -> None:
    connection.execute(update(fence).where(fence.c.revision < revision).values(revision=revision))
