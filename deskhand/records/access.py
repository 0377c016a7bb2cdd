"""Row access: customers see their own records, and staff see all."""

from sqlalchemy import ColumnElement, Table, true

from deskhand.toolcalls.context import context


def is_staff() -> bool:
    return "staff" in context().roles


def reachable(table: Table) -> ColumnElement[bool]:
    """Return the caller's row filter. It goes in the query, so that another's record looks like a missing one."""
    return true() if is_staff() else table.c.customer_id == context().user
