"""Who may reach what: customers their own records, staff all."""

from sqlalchemy import ColumnElement, Table, true

from deskhand.toolcalls.context import context


def is_staff() -> bool:
    return "staff" in context().roles


def reachable(table: Table) -> ColumnElement[bool]:
    """Part of the query itself, so that someone else's record looks exactly like a missing one."""
    return true() if is_staff() else table.c.customer_id == context().user
