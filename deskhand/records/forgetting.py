"""Removing a person from the records."""

from secrets import token_hex

from sqlalchemy import delete, func, insert, literal, select, update

from deskhand.codec import dumps
from deskhand.errors import Busy
from deskhand.records import database, ticket_index
from deskhand.records.addresses import is_ticket_of
from deskhand.records.tables import (
    customers,
    orders,
    refunds,
    shipments,
    store_items,
    ticket_history,
    tickets,
)


def forget(user: str) -> None:
    """Delete their tickets, their parcels, and what the store holds under their name.

    Orders and refunds stay, for the accounts, under a name that is nobody's.
    """
    nobody = f"forgotten-{token_hex(8)}"
    theirs = select(orders.c.id).where(orders.c.customer_id == user)
    stand_in = select(literal(nobody), literal(""), customers.c.region, customers.c.is_sample).where(
        customers.c.id == user
    )
    # Each label ends with a new line. `replace` and not LIKE, which SQLite matches in any case.
    labels = literal("\n") + store_items.c.namespace
    under_their_name = func.replace(labels, f"\n{dumps(user)}\n", "") != labels
    with database.writing("forget") as connection:
        about_them = is_ticket_of(user) | tickets.c.order_id.in_(theirs)
        if connection.execute(delete(tickets).where(about_them)).rowcount:
            ticket_index.purge(connection)
        for statement in (
            delete(store_items).where(under_their_name | (store_items.c.key == dumps(user))),
            update(ticket_history).where(ticket_history.c.author == user).values(author=nobody),
            update(ticket_history).where(ticket_history.c.assignee == user).values(assignee=nobody),
            update(tickets).where(tickets.c.assignee == user).values(assignee=None),
            delete(shipments).where(shipments.c.order_id.in_(theirs)),
            update(refunds).where(refunds.c.order_id.in_(theirs)).values(reason=None),
            update(refunds).where(refunds.c.requested_by == user).values(requested_by=nobody),
            update(refunds).where(refunds.c.approved_by == user).values(approved_by=nobody),
            insert(customers).from_select(["id", "name", "region", "is_sample"], stand_in),
            update(orders).where(orders.c.customer_id == user).values(customer_id=nobody),
            delete(customers).where(customers.c.id == user),
        ):
            connection.execute(statement)
    _erase_old_pages()


def _erase_old_pages() -> None:
    """SQLite keeps deleted and replaced rows in its free space, and in its write-ahead log."""
    with database.engine().connect() as connection:
        if connection.dialect.name != "sqlite":
            return
        connection.exec_driver_sql("VACUUM")
        if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy:
            raise Busy(
                "The person's rows are deleted, but a long read keeps them in SQLite's write-ahead log; "
                "forget them again when it has ended."
            )
