"""Row access: customers see their own records, and staff see all."""

from sqlalchemy import ColumnElement, Table, and_, true

from deskhand.records.addresses import is_ticket_of
from deskhand.records.tables import tickets
from deskhand.toolcalls.context import context
from deskhand.toolcalls.ledger import ANONYMOUS


def is_staff() -> bool:
    return "staff" in context().roles


def reachable(table: Table) -> ColumnElement[bool]:
    """Return the caller's row filter. It goes in the query, so that another's record looks like a missing one."""
    if is_staff():
        return true()
    own = is_ticket_of(context().user) if table is tickets else table.c.customer_id == context().user
    if table is tickets and context().user == ANONYMOUS:
        # Every visitor has this name, so only the thread tells them apart.
        return and_(own, tickets.c.thread == context().thread)
    return own
