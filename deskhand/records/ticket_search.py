"""Reading tickets, as the caller may."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, bindparam, or_, select, tuple_

from deskhand.errors import ToolError
from deskhand.records import orders, ticket_index
from deskhand.records import tables as t
from deskhand.records.access import is_staff, reachable
from deskhand.records.addresses import folded, is_ticket_of
from deskhand.records.column_types import fold_id, local, storable
from deskhand.records.database import reading
from deskhand.records.ticket_matching import (
    INTERNAL_ACTIONS,
    NUMBER,
    contains,
    is_called,
    mentions,
    readable,
    words_of,
)

PAGE_SIZE = 10
HISTORY_SIZE = 20
_PASSED_ON = "Passed to our staff"
RECENT = 1000
UNFINISHED = ("open", "in_progress")
# By when each was opened, which for an imported ticket is long before it got its number.
_NEWEST = (t.tickets.c.created_at.desc().nulls_last(), t.tickets.c.id.desc())

Conditions = list[ColumnElement[bool]]


@dataclass(frozen=True)
class Ticket:
    ticket_id: str
    subject: str
    status: t.TicketState
    priority: t.Priority
    customer: str
    order_id: str | None
    opened_at: datetime | None
    external_id: str | None = None
    """Its id in the helpdesk from which it was imported."""

    @classmethod
    def of(cls, row: Any) -> "Ticket":
        opened_at = local(row.created_at)
        # A hand-off's summary is written for staff, and may name a suspicion or a tool's fault.
        subject = _PASSED_ON if row.kind == "hand_off" and not is_staff() else row.subject
        return cls(
            f"TKT-{row.id}",
            subject,
            row.status,
            row.priority,
            row.customer_id,
            row.order_id,
            opened_at,
            row.external_id,
        )


@dataclass(frozen=True)
class Change:
    at: datetime | None
    by: Literal["customer", "staff", "assistant"]
    comment: str | None
    new_status: t.TicketState | None
    new_priority: t.Priority | None


@dataclass(frozen=True, kw_only=True)
class InternalTicket(Ticket):
    assignee: str | None


@dataclass(frozen=True)
class InternalChange(Change):
    author: str
    note: str | None
    new_assignee: str | None
    """Empty if the ticket was left to nobody."""


@dataclass(frozen=True)
class TicketPage:
    tickets: list[Ticket]
    next_page: int | None = None
    history: list[Change] | None = None
    note: str | None = None


def locate(connection: Connection, typed: str) -> Any:
    """The row of the ticket that the caller means by this id."""
    if match := NUMBER.fullmatch(fold_id(typed)):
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
    query: str | None,
    order_id: str | None,
    status: Literal["open", "closed"] | None,
    page: int,
    *,
    customer: str | None = None,
    assignee: str | None = None,
    internal: bool = False,
) -> TicketPage:
    """A page of tickets: those with the query as their id, then the newest. `TKT-12` gives its history too.

    `internal` is for staff, and adds private notes, authors and assignees. So is `assignee`, where "" is nobody.
    """
    internal, columns = internal and is_staff(), t.tickets.c
    with reading() as connection:
        if query and (match := NUMBER.fullmatch(fold_id(query))) and match["prefix"]:
            # An old helpdesk may have numbered its tickets as we do.
            called = _called(connection, query, [reachable(t.tickets)]) or [locate(connection, query)]
            return _with_history(connection, called, page, internal)
        scope = [reachable(t.tickets)]
        if order_id:
            scope.append(columns.order_id == orders.locate(connection, order_id).id)
        if status:
            # Written out, or the database cannot tell that its index of unfinished tickets fits.
            unfinished = columns.status.in_(bindparam(None, UNFINISHED, literal_execute=True))
            scope.append(unfinished if status == "open" else ~unfinished)
        if customer:
            scope.append(is_ticket_of(storable(customer)))
        if assignee is not None and is_staff():
            scope.append(columns.assignee == (assignee or None))
        rows = _page(connection, query or "", scope, page, internal)
    next_page = page + 1 if len(rows) > PAGE_SIZE else None
    note = "There are more tickets than these." if next_page else None if rows else "No tickets were found."
    return TicketPage([_shown(row, internal) for row in rows[:PAGE_SIZE]], next_page, note=note)


def read(ticket_id: str, page: int, internal: bool = False) -> TicketPage:
    """One ticket, with a page of its history."""
    with reading() as connection:
        return _with_history(connection, [locate(connection, ticket_id)], page, internal and is_staff())


def _called(connection: Connection, query: str, scope: Conditions) -> list[Any]:
    """Return the tickets with this id: ours first, then those that had it in an old helpdesk."""
    found = connection.execute(select(t.tickets).where(is_called(query), *scope).limit(PAGE_SIZE))
    match = NUMBER.fullmatch(fold_id(query))
    return sorted(found, key=lambda row: (not match or row.id != int(match["number"]), -row.id))


def _page(connection: Connection, query: str, scope: Conditions, page: int, internal: bool) -> list[Any]:
    """Return a page's rows, and one more if there is a next page."""
    words, start = words_of(query), (page - 1) * PAGE_SIZE
    exact = _called(connection, query, scope) if words else []
    if exact:
        scope = [*scope, t.tickets.c.id.not_in([row.id for row in exact])]
    first, offset = exact[start:], max(0, start - len(exact))
    limit = PAGE_SIZE + 1 - len(first)
    wanted = [*scope, *(mentions(word, internal) for word in words)]

    def matches(*where: ColumnElement[bool]) -> list[Any]:
        query = select(t.tickets).where(*where, *wanted).order_by(*_NEWEST).offset(offset).limit(limit)
        return [*first, *connection.execute(query)]

    # The index lists every match, which is slow for a common word; but then the newest tickets fill the page.
    if not words or (recent := _newest(connection, scope, RECENT * (1 + page // 10))) is None:
        return matches()
    if len(rows := matches(recent)) > PAGE_SIZE:
        return rows
    by_customer = or_(*(contains(t.tickets.c.customer_id, word) for word in words)) if internal else None
    return matches(*ticket_index.may_mention(connection, words, by_customer))


def _newest(connection: Connection, scope: Conditions, count: int) -> ColumnElement[bool] | None:
    """Return a condition that this many of the newest tickets meet, or None if there are no more than that."""
    opened, id = t.tickets.c.created_at, t.tickets.c.id
    edge = connection.execute(
        select(opened, id).where(*scope).order_by(*_NEWEST).offset(count).limit(1)
    ).first()
    if edge is None:
        return None
    return tuple_(opened, id) > tuple(edge) if edge.created_at else opened.is_not(None) | (id > edge.id)


def _with_history(connection: Connection, called: list[Any], page: int, internal: bool) -> TicketPage:
    """The history is that of the first."""
    history = t.ticket_history.c
    query = select(t.ticket_history).where(history.ticket_id == called[0].id, *readable(internal))
    query = query.order_by(history.id.desc()).offset((page - 1) * HISTORY_SIZE).limit(HISTORY_SIZE + 1)
    rows = connection.execute(query).all()
    changes = [_change(row, called[0], internal) for row in reversed(rows[:HISTORY_SIZE])]
    next_page = page + 1 if len(rows) > HISTORY_SIZE else None
    note = "This ticket has earlier history too." if next_page else None
    return TicketPage([_shown(row, internal) for row in called], next_page, changes, note)


def _shown(row: Any, internal: bool) -> Ticket:
    ticket = Ticket.of(row)
    return InternalTicket(**vars(ticket), assignee=row.assignee) if internal else ticket


def _change(row: Any, ticket: Any, internal: bool) -> Change:
    change = Change(local(row.created_at), _by(row, ticket), row.comment, row.status, row.priority)
    if not internal:
        return change
    return InternalChange(**vars(change), author=row.author, note=row.note, new_assignee=row.assignee)


def _by(change: Any, ticket: Any) -> Literal["customer", "staff", "assistant"]:
    # Never the author's id, which may be a staff member's e-mail address.
    if change.action == "handed_off":
        return "assistant"
    is_own = folded(change.author) == folded(ticket.customer_id) and change.action not in INTERNAL_ACTIONS
    return "customer" if is_own else "staff"
