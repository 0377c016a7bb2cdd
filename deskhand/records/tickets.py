"""Opens and changes tickets. Each change is a row of history, stored under its call's idempotency key."""

from contextlib import AbstractContextManager
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, select

from deskhand.errors import ToolError
from deskhand.records import orders, ticket_index, ticket_outbox
from deskhand.records import tables as t
from deskhand.records.access import is_staff
from deskhand.records.column_types import clip
from deskhand.records.database import reading, writing
from deskhand.records.ticket_search import UNFINISHED, Ticket, locate
from deskhand.toolcalls.context import acting_as, context

MAX_SUBJECT = 120
MAX_COMMENT = 4000


def create(description: str, order_id: str | None, priority: t.Priority) -> Ticket:
    """Open a ticket. One about an order belongs to that order's customer, whoever opens it."""
    if not description.strip():
        raise ToolError("Please describe the problem, so that I can open a ticket for it.")
    if priority == "urgent" and not is_staff():
        raise ToolError("Only staff can mark a ticket urgent. High priority is the most that I can set.")
    with _lock(context().user) as connection:
        if earlier := _already_done(connection, "opened"):
            return Ticket.of(earlier)
        order = orders.locate(connection, order_id) if order_id else None
        about = {"customer_id": order.customer_id, "order_id": order.id} if order else {}
        return Ticket.of(_open(connection, "opened", description, priority, **about))


def open_hand_off(summary: str) -> str:
    """Hand this thread to staff, on its open hand-off ticket or a new one. Return the ticket's id."""
    summary = summary.strip() or "This conversation needs a person."
    waiting = select(t.tickets).where(
        t.tickets.c.customer_id == context().user,
        t.tickets.c.thread == context().thread,
        t.tickets.c.kind == "hand_off",
        t.tickets.c.status.in_(UNFINISHED),
    )
    with _lock(context().user) as connection:
        ticket = _already_done(connection, "handed_off")
        if not ticket and (ticket := connection.execute(waiting.order_by(t.tickets.c.id).limit(1)).first()):
            _add_history(connection, ticket, "handed_off", summary)
        ticket = ticket or _open(connection, "handed_off", summary, "high", kind="hand_off")
        return Ticket.of(ticket).ticket_id


def update(
    ticket_id: str, comment: str | None, priority: t.Priority | None, status: t.TicketState | None
) -> Ticket:
    comment = (comment or "").strip() or None
    if not (comment or priority or status):
        raise ToolError("Please say what should change on the ticket: a comment, its priority or its status.")
    with reading() as connection:
        owner = locate(connection, ticket_id).customer_id
    with _lock(owner) as connection:
        ticket = locate(connection, ticket_id)
        if not _already_done(connection, "updated", t.tickets.c.id == ticket.id):
            ticket = _change(connection, ticket, comment, priority, status)
    tell = context().on_hand_off_resolved
    if tell and status and ticket.kind == "hand_off" and ticket.status not in UNFINISHED:
        tell(ticket.customer_id, ticket.thread, Ticket.of(ticket).ticket_id)
    return Ticket.of(ticket)


def annotate(ticket_id: str, note: str | None, assignee: str | None) -> Ticket:
    """Add a private note, or set the assignee: "" is nobody. Neither is a reply, and no webhook tells of them."""
    if not is_staff():
        raise ToolError("Only staff can add a private note or assign a ticket.")
    with reading() as connection:
        owner = locate(connection, ticket_id).customer_id
    with _lock(owner) as connection:
        ticket = locate(connection, ticket_id)
        this = t.tickets.c.id == ticket.id
        if note and not _already_done(connection, "noted", this):
            _insert_history(connection, ticket, "noted", note=clip(note, MAX_COMMENT))
            ticket_index.add(connection, ticket, note)
        if assignee not in (None, ticket.assignee or "") and not _already_done(connection, "assigned", this):
            _insert_history(connection, ticket, "assigned", assignee=assignee)
            connection.execute(t.tickets.update().where(this).values(assignee=assignee or None))
        return Ticket.of(ticket)


def resolve_hand_off(user: str, thread: str, ticket: str, by: str, at: float) -> None:
    """Resolve a thread's hand-off ticket, unless the thread has been handed off again since `at`."""
    columns, history = t.tickets.c, t.ticket_history.c
    again = select(history.id).where(
        history.ticket_id == columns.id,
        history.action == "handed_off",
        history.created_at > datetime.fromtimestamp(at, UTC),
    )
    query = select(t.tickets).where(
        columns.id == int(ticket.removeprefix("TKT-")),
        columns.customer_id == user,
        columns.thread == thread,
        columns.kind == "hand_off",
        columns.status.in_(UNFINISHED),
        ~again.exists(),
    )
    with acting_as(by, ["staff"]), _lock(user) as connection:
        if row := connection.execute(query).first():
            _change(connection, row, None, None, "resolved")


def _change(
    connection: Connection, ticket: Any, comment: str | None, priority: str | None, status: str | None
) -> Any:
    # Nobody reads a finished ticket, so a customer's comment on one would be lost.
    if comment and not status and not is_staff() and ticket.status not in UNFINISHED:
        status = "open"
    asked = {"priority": priority, "status": status}
    changes = {name: new for name, new in asked.items() if new and new != getattr(ticket, name)}
    if not is_staff():
        _check_customer_changes(ticket, changes)
    _add_history(connection, ticket, "updated", comment, **changes)
    return _apply(connection, ticket, changes, commented=bool(comment))


def _check_customer_changes(ticket: Any, changes: dict[str, str]) -> None:
    if changes.get("status") == "in_progress":
        raise ToolError("Only staff can mark a ticket as in progress. You can close it or reopen it.")
    if "priority" in changes and "urgent" in (ticket.priority, changes["priority"]):
        raise ToolError("Only staff can mark a ticket urgent or take that back. You can add a comment.")
    # A hand-off may report something that staff must check, such as a refund whose outcome is unknown.
    if ticket.kind == "hand_off" and changes not in ({}, {"status": "open"}):
        raise ToolError("This ticket is with our staff, who will close it when done. You can add a comment.")


def _lock(customer: str) -> AbstractContextManager[Connection]:
    """Serialise changes to one customer's tickets, so that none acts on a state that another is replacing."""
    return writing(f"tickets {customer}")


def _already_done(connection: Connection, action: str, *where: Any) -> Any:
    """Return the ticket on which an earlier attempt of this call did the action, if any."""
    history = t.ticket_history.c
    query = select(t.tickets).join(t.ticket_history).where(history.action == action, *where)
    query = query.where(
        history.idempotency_key == context().idempotency_key, history.author == context().user
    )
    return connection.execute(query).first()


def _open(connection: Connection, action: str, text: str, priority: t.Priority, **columns: str) -> Any:
    row = {
        "customer_id": context().user,
        "status": "open",
        "priority": priority,
        "subject": clip(" ".join(text.strip()[:MAX_COMMENT].split()), MAX_SUBJECT),
        "thread": context().thread,
        "created_at": datetime.now(UTC),
    }
    ticket = connection.execute(t.tickets.insert().returning(t.tickets), row | columns).one()
    _add_history(connection, ticket, action, text.strip(), status="open", priority=priority)
    return ticket


def _apply(connection: Connection, ticket: Any, changes: dict[str, str], commented: bool) -> Any:
    now = datetime.now(UTC)
    times: dict[str, datetime | None] = {}
    finishes = ticket.status in UNFINISHED and changes.get("status", ticket.status) not in UNFINISHED
    if finishes or changes.get("status") in UNFINISHED:
        times["resolved_at"] = now if finishes else None
    replies = (commented or finishes) and is_staff() and context().user != ticket.customer_id
    if replies and not ticket.first_reply_at:
        times["first_reply_at"] = now
    if not (changes or times):
        return ticket
    change = t.tickets.update().where(t.tickets.c.id == ticket.id).values(**times, **changes)
    return connection.execute(change.returning(t.tickets)).one()


def _add_history(
    connection: Connection, ticket: Any, action: str, comment: str | None, **changes: str
) -> None:
    if comment:
        comment = clip(comment, MAX_COMMENT)
        ticket_index.add(connection, ticket, comment)
    ticket_outbox.add(connection, _insert_history(connection, ticket, action, comment=comment, **changes))


def _insert_history(connection: Connection, ticket: Any, action: str, **columns: str | None) -> int:
    row = {
        "ticket_id": ticket.id,
        "author": context().user,
        "action": action,
        "idempotency_key": context().idempotency_key,
        "created_at": datetime.now(UTC),
    }
    added = connection.execute(t.ticket_history.insert().returning(t.ticket_history.c.id), row | columns)
    return int(added.scalar_one())
