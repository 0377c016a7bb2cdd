"""Giving a guest's records to the user who they turn out to be."""

from sqlalchemy import Connection, delete, select, update

from deskhand.codec import dumps
from deskhand.records import database, drivers
from deskhand.records.tables import store_items, ticket_history, tickets


def lock_tickets(connection: Connection, *customers: str) -> None:
    """Within a transaction that writes already, which on SQLite has the only lock."""
    for customer in customers if connection.dialect.name != "sqlite" else ():
        drivers.lock(connection, f"tickets {customer}")


def move_tickets(
    connection: Connection, guest: str, user: str, thread: tuple[str, str] | None = None
) -> None:
    """With `thread`, an old and a new name, only the tickets that were opened on it."""
    theirs = [tickets.c.customer_id == guest, *([tickets.c.thread == thread[0]] if thread else [])]
    history = ticket_history.c
    written = (history.ticket_id.in_(select(tickets.c.id).where(*theirs)), history.author == guest)
    connection.execute(update(ticket_history).where(*written).values(author=user))
    renamed = {"thread": thread[1]} if thread else {}
    connection.execute(update(tickets).where(*theirs).values(customer_id=user, **renamed))


def move_store_items(guest: str, user: str) -> None:
    """Put what graphs have stored under the guest's name under the user's. An item that the user has already stays."""
    theirs = store_items.c.user_id == guest
    with database.writing("store") as connection:
        for item in connection.execute(select(store_items).where(theirs)).mappings().all():
            renamed = {part: item[part].replace(dumps(guest), dumps(user)) for part in ("namespace", "key")}
            insert = drivers.upsert(connection, store_items).values({**item, **renamed, "user_id": user})
            connection.execute(insert.on_conflict_do_nothing())
        connection.execute(delete(store_items).where(theirs))
