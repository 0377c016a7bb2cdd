"""Changes of tickets that wait to become webhooks. Each is listed in the transaction that makes it.

Any process may change a ticket, and only workers know of webhooks. So those workers say here that they listen.
"""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection, delete, insert, literal, select, update

from deskhand.records import database
from deskhand.records import tables as t

_LISTENING = timedelta(days=3)
"""As long as an address outlasts its last worker."""
_AT_ONCE = 200


def listen() -> None:
    """Have changes listed from now on. Those left from an earlier time of listening are too old to send."""
    now = datetime.now(UTC)
    with database.writing("ticket outbox") as connection:
        connection.execute(delete(t.ticket_outbox).where(~select(t.identity).where(_is_heard(now)).exists()))
        connection.execute(update(t.identity).values(ticket_hooks_until=now + _LISTENING))


def add(connection: Connection, history_id: int) -> None:
    if_heard = select(literal(history_id)).where(_is_heard(datetime.now(UTC)))
    connection.execute(insert(t.ticket_outbox).from_select(["history_id"], if_heard))


def waiting() -> list[Any]:
    with database.reading() as connection:
        query = select(t.ticket_history).join(t.ticket_outbox).order_by(t.ticket_outbox.c.history_id)
        return list(connection.execute(query.limit(_AT_ONCE)))


def remove(history_ids: Iterable[int]) -> None:
    with database.writing("ticket outbox") as connection:
        connection.execute(delete(t.ticket_outbox).where(t.ticket_outbox.c.history_id.in_(history_ids)))


def read(ticket_id: int, history_id: int) -> tuple[Any, Any] | None:
    """Return the ticket as it stands and the change, or None if the ticket is gone."""
    history = t.ticket_history.c
    with database.reading() as connection:
        change = connection.execute(
            select(t.ticket_history).where(history.id == history_id, history.ticket_id == ticket_id)
        ).first()
        ticket = connection.execute(select(t.tickets).where(t.tickets.c.id == ticket_id)).first()
    return (ticket, change) if ticket and change else None


def opens_ticket(change: Any) -> bool:
    """A hand-off either opens its ticket, which sets the status, or is added to an open one."""
    return bool(change.action == "opened" or (change.action == "handed_off" and change.status))


def _is_heard(now: datetime) -> Any:
    return t.identity.c.ticket_hooks_until > now
