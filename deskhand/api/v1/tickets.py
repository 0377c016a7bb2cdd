"""Routes: tickets, through the same code and rules as the front desk's tools."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import Path, Query, Response
from pydantic import Field

from deskhand.api import routing
from deskhand.api.caller import Caller, Calling
from deskhand.api.replies import as_json
from deskhand.api.v1.shapes import Body
from deskhand.codec import digest
from deskhand.engine import threads
from deskhand.engine.guests import is_guest
from deskhand.errors import Forbidden, InvalidInput, NotFound, ToolError
from deskhand.records import ticket_search, tickets
from deskhand.records.tables import Priority, TicketState
from deskhand.records.ticket_search import InternalChange, InternalTicket, Ticket, TicketPage
from deskhand.toolcalls.context import acting_as

router = routing.router("Tickets")

_MAX_NAME = 320

TicketId = Annotated[str, Path(pattern=r"^TKT-[0-9]{1,9}$")]
Page = Annotated[int, Query(ge=1, le=10**6)]
Internal = Annotated[bool, Query(description="For staff: with private notes, authors and assignees.")]
Name = Annotated[str | None, Query(max_length=_MAX_NAME)]


class Change(Body):
    comment: str | None = Field(None, max_length=tickets.MAX_COMMENT, description="The customer reads it.")
    priority: Priority | None = None
    status: TicketState | None = None
    note: str | None = Field(None, max_length=tickets.MAX_COMMENT, description="Private: only staff read it.")
    assignee: str | None = Field(None, max_length=_MAX_NAME, description="For staff. Empty for nobody.")
    key: str | None = Field(
        None, min_length=1, max_length=200, description="With it, a repeat changes nothing."
    )


@dataclass(frozen=True)
class InternalPage:
    tickets: list[InternalTicket]
    next_page: int | None
    history: list[InternalChange] | None
    note: str | None


@router.get("/tickets", response_model=TicketPage | InternalPage)
async def list_tickets(
    caller: Calling,
    query: Annotated[
        str | None, Query(max_length=200, description="An id, or words that must all occur.")
    ] = None,
    status: Literal["open", "closed"] | None = None,
    page: Page = 1,
    customer: Name = None,
    assignee: Name = None,
    unassigned: bool = False,
    internal: Internal = False,
) -> Response:
    """Tickets, those with that id and then the newest: a customer's own, or all for staff."""
    if internal or assignee or unassigned:
        caller.require("staff")
    if assignee and unassigned:
        raise InvalidInput("No ticket fits both `assignee` and `unassigned`; leave one out.")
    assignee = "" if unassigned else assignee or None
    find = partial(ticket_search.find, customer=customer, assignee=assignee, internal=internal)
    return as_json(await _as(caller, NotFound, partial(find, query, None, status, page)))


@router.get("/tickets/{ticket_id}", response_model=TicketPage | InternalPage)
async def get_ticket(
    ticket_id: TicketId, caller: Calling, page: Page = 1, internal: Internal = False
) -> Response:
    """One ticket, with a page of its history."""
    if internal:
        caller.require("staff")
    return as_json(await _as(caller, NotFound, partial(ticket_search.read, ticket_id, page, internal)))


@router.post("/tickets/{ticket_id}", response_model=Ticket)
async def update_ticket(ticket_id: TicketId, body: Change, caller: Calling) -> Response:
    """Comment on a ticket, or change its priority or status. Staff may also add a private note, or assign it."""
    if is_guest(caller.holder.user):  # No quota counts what is written here.
        raise Forbidden("A guest changes a ticket by asking the desk; send a message, or sign in.")
    await _as(caller, NotFound, partial(ticket_search.read, ticket_id, 1))
    if body.note is not None or body.assignee is not None:
        caller.require("staff")
    return as_json(await _as(caller, InvalidInput, partial(_apply, ticket_id, body), **_once(body)))


def _apply(ticket_id: str, body: Change) -> Ticket:
    note, assignee = (body.note or "").strip(), body.assignee and body.assignee.strip()
    if note or assignee is not None:
        ticket = tickets.annotate(ticket_id, note, assignee)
        if not ((body.comment or "").strip() or body.priority or body.status):
            return ticket
    return tickets.update(ticket_id, body.comment, body.priority, body.status)


def _once(body: Change) -> dict[str, str]:
    """The whole body makes the idempotency key, so that other words under a used `key` are never dropped."""
    return {"idempotency_key": digest(body.model_dump())} if body.key else {}


async def _as(caller: Caller, refusal: type[Exception], action: Callable[[], Any], **fields: Any) -> Any:
    resolved: list[tuple[str, ...]] = []
    roles = ["staff" if caller.has("staff") else "customer"]
    with acting_as(
        caller.holder.user, roles, on_hand_off_resolved=lambda *hand_off: resolved.append(hand_off), **fields
    ):
        try:
            result = await asyncio.to_thread(action)
        except ToolError as error:
            raise refusal(str(error)) from None
    for hand_off in resolved:
        await caller.run(threads.end_hand_off(*hand_off))
    return result
