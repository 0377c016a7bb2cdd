"""Reading tickets, as the caller may."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, bindparam, case, or_, select

from deskhand.errors import ToolError
from deskhand.records import orders, ticket_index
from deskhand.records import tables as t
from deskhand.records.access import is_staff, reachable
from deskhand.records.addresses import folded
from deskhand.records.column_types import fold_id, local, storable
from deskhand.records.database import reading

PAGE_SIZE = 10
HISTORY_SIZE = 20
_PASSED_ON = "Passed to our staff"
RECENT = 1000
UNFINISHED = ("open", "in_progress")
_ID = re.compile(r"(?P<prefix>tkt[- ]?)?(?P<number>[0-9]{1,9})")


@dataclass(frozen=True)
class Ticket:
    ticket_id: str
    subject: str
    status: t.TicketState
    priority: t.Priority
    customer: str
    order_id: str | None
    opened_at: datetime | None

    @classmethod
    def of(cls, row: Any) -> "Ticket":
        opened_at = local(row.created_at)
        # A hand-off's summary is written for staff, and may name a suspicion or a tool's fault.
        subject = _PASSED_ON if row.kind == "hand_off" and not is_staff() else row.subject
        return cls(
            f"TKT-{row.id}", subject, row.status, row.priority, row.customer_id, row.order_id, opened_at
        )


@dataclass(frozen=True)
class Change:
    at: datetime | None
    by: Literal["customer", "staff", "assistant"]
    comment: str | None
    new_status: t.TicketState | None
    new_priority: t.Priority | None


@dataclass(frozen=True)
class TicketPage:
    tickets: list[Ticket]
    next_page: int | None = None
    history: list[Change] | None = None
    note: str | None = None


def locate(connection: Connection, typed: str) -> Any:
    """The row of the ticket that the caller means by this id."""
    if match := _ID.fullmatch(fold_id(typed)):
        query = select(t.tickets).where(t.tickets.c.id == int(match["number"]), reachable(t.tickets))
        if row := connection.execute(query).first():
            return row
    raise ToolError(f"I could not find ticket {storable(typed.strip())}. Please check the ticket number.")


def unanswered(before: datetime) -> list[Ticket]:
    """Return the unfinished tickets opened before this time to which staff have never replied, oldest first."""
    columns = t.tickets.c
    query = select(t.tickets).where(
        reachable(t.tickets),
        columns.status.in_(UNFINISHED),
        columns.first_reply_at.is_(None),
        columns.created_at < before,
    )
    with reading() as connection:
        return [Ticket.of(row) for row in connection.execute(query.order_by(columns.created_at, columns.id))]


def find(
    query: str | None, order_id: str | None, status: Literal["open", "closed"] | None, page: int
) -> TicketPage:
    """A page of tickets, newest first. A query that is a ticket's id gives that ticket and its history."""
    with reading() as connection:
        if query and (match := _ID.fullmatch(fold_id(query))) and match["prefix"]:
            return _with_history(connection, locate(connection, query), page)
        scope = [reachable(t.tickets)]
        if order_id:
            scope.append(t.tickets.c.order_id == orders.locate(connection, order_id).id)
        if status:
            # Written out, or the database cannot tell that its index of unfinished tickets fits.
            unfinished = t.tickets.c.status.in_(bindparam(None, UNFINISHED, literal_execute=True))
            scope.append(unfinished if status == "open" else ~unfinished)
        rows, next_page = _search(connection, storable(query or "").split(), scope, page)
    note = "There are more tickets than these." if next_page else None if rows else "No tickets were found."
    return TicketPage([Ticket.of(row) for row in rows], next_page, note=note)


def _search(
    connection: Connection, words: list[str], scope: list[ColumnElement[bool]], page: int
) -> tuple[list[Any], int | None]:
    """The index lists every match, which is slow for a common word; but then the newest tickets fill the page."""
    id, wanted = t.tickets.c.id, [*scope, *map(_mentions, words)]
    edge = select(id).where(*scope).order_by(id.desc()).offset(RECENT * (1 + page // 10)).limit(1)
    if words and (older := connection.scalar(edge)):
        rows, next_page = _newest(connection, t.tickets, [id > older, *wanted], page, PAGE_SIZE)
        if next_page:
            return rows, next_page
        wanted = [*ticket_index.may_mention(connection, words), *wanted]
    return _newest(connection, t.tickets, wanted, page, PAGE_SIZE)


def _mentions(word: str) -> ColumnElement[bool]:
    ticket, history = t.tickets.c, t.ticket_history.c
    subject = ticket.subject if is_staff() else case((ticket.kind == "hand_off", ""), else_=ticket.subject)
    fields = (subject, ticket.order_id, ticket.external_id)
    said = select(history.id).where(
        history.ticket_id == ticket.id, history.comment.icontains(word, autoescape=True), *_readable()
    )
    # Not EXISTS, which PostgreSQL may answer by reading every ticket's history.
    return or_(
        *(each.icontains(word, autoescape=True) for each in fields),
        said.limit(1).scalar_subquery().is_not(None),
    )


def _readable() -> list[ColumnElement[bool]]:
    return [] if is_staff() else [t.ticket_history.c.action != "handed_off"]


def _with_history(connection: Connection, ticket: Any, page: int) -> TicketPage:
    wanted = [t.ticket_history.c.ticket_id == ticket.id, *_readable()]
    rows, next_page = _newest(connection, t.ticket_history, wanted, page, HISTORY_SIZE)
    history = [
        Change(local(r.created_at), _by(r, ticket), r.comment, r.status, r.priority) for r in reversed(rows)
    ]
    note = "This ticket has earlier history too." if next_page else None
    return TicketPage([Ticket.of(ticket)], next_page, history, note)


def _by(change: Any, ticket: Any) -> Literal["customer", "staff", "assistant"]:
    # Never the author's id, which may be a staff member's e-mail address.
    if change.action == "handed_off":
        return "assistant"
    return "customer" if folded(change.author) == folded(ticket.customer_id) else "staff"


def _newest(
    connection: Connection, table: Any, wanted: list[ColumnElement[bool]], page: int, size: int
) -> tuple[list[Any], int | None]:
    """One page of rows, and the next page's number if there is one."""
    query = select(table).where(*wanted).order_by(table.c.id.desc()).offset((page - 1) * size).limit(size + 1)
    rows = list(connection.execute(query))
    return rows[:size], page + 1 if len(rows) > size else None
