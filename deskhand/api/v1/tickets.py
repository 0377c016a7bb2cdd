"""Routes: tickets, through the same code and rules as the front desk's tools."""

import asyncio
from collections.abc import Callable
from typing import Annotated, Any, Literal

from fastapi import Path, Query, Response
from pydantic import Field

from deskhand.api import routing
from deskhand.api.caller import Caller, Calling
from deskhand.api.replies import as_json
from deskhand.api.v1.shapes import Body
from deskhand.engine import threads
from deskhand.engine.guests import is_guest
from deskhand.errors import Forbidden, InvalidInput, NotFound, ToolError
from deskhand.records import ticket_search, tickets
from deskhand.records.tables import Priority, TicketState
from deskhand.records.ticket_search import Ticket, TicketPage
from deskhand.toolcalls.context import acting_as

router = routing.router("Tickets")

TicketId = Annotated[str, Path(pattern=r"^TKT-[0-9]{1,9}$")]
Page = Annotated[int, Query(ge=1, le=10**6)]


class Change(Body):
    comment: str | None = Field(None, max_length=tickets.MAX_COMMENT)
    priority: Priority | None = None
    status: TicketState | None = None


@router.get("/tickets", response_model=TicketPage)
async def list_tickets(
    caller: Calling,
    query: Annotated[str | None, Query(max_length=200, description="Words that must all occur.")] = None,
    status: Literal["open", "closed"] | None = None,
    page: Page = 1,
) -> Response:
    """Tickets, newest first: a customer's own, or all for staff."""
    return as_json(await _as(caller, NotFound, ticket_search.find, query, None, status, page))


@router.get("/tickets/{ticket_id}", response_model=TicketPage)
async def get_ticket(ticket_id: TicketId, caller: Calling, page: Page = 1) -> Response:
    """One ticket, with a page of its history."""
    return as_json(await _as(caller, NotFound, ticket_search.find, ticket_id, None, None, page))


@router.post("/tickets/{ticket_id}", response_model=Ticket)
async def update_ticket(ticket_id: TicketId, body: Change, caller: Calling) -> Response:
    """Comment on a ticket, or change its priority or status."""
    if is_guest(caller.holder.user):  # No quota counts what is written here.
        raise Forbidden("A guest changes a ticket by asking the desk; send a message, or sign in.")
    await _as(caller, NotFound, ticket_search.find, ticket_id, None, None, 1)
    change = (ticket_id, body.comment, body.priority, body.status)
    return as_json(await _as(caller, InvalidInput, tickets.update, *change))


async def _as(caller: Caller, refusal: type[Exception], action: Callable[..., Any], *arguments: Any) -> Any:
    resolved: list[tuple[str, ...]] = []
    roles = ["staff" if caller.has("staff") else "customer"]
    with acting_as(
        caller.holder.user, roles, on_hand_off_resolved=lambda *hand_off: resolved.append(hand_off)
    ):
        try:
            result = await asyncio.to_thread(action, *arguments)
        except ToolError as error:
            raise refusal(str(error)) from None
    for hand_off in resolved:
        await caller.run(threads.end_hand_off(*hand_off))
    return result
