"""The id by which a desk knows its database, wherever that is moved or restored."""

from sqlalchemy import select

from deskhand.records import database
from deskhand.records.tables import identity


def database_id() -> str:
    with database.reading() as connection:
        return str(connection.scalar(select(identity.c.id)))
