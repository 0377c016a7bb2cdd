"""Support tickets, and passing a conversation to a person."""

from contextlib import suppress
from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import Field

from deskhand import HandOff, ToolError, context, tool
from deskhand.records import orders, ticket_search, tickets
from deskhand.records.database import or_try_later
from deskhand.records.tables import Priority, TicketState
from deskhand.records.ticket_search import Ticket, TicketPage
from tools._phrases import NOT_FOR, PHRASES

ROLES = ["customer", "staff"]
Id = Annotated[str, Field(max_length=100)]
Text = Annotated[str, Field(max_length=tickets.MAX_COMMENT)]


def _synonyms(**synonyms: str) -> Any:
    """Other words for an enum's values, which only the router and the offline model read."""
    listed: dict[str, Any] = {value: words.split(", ") for value, words in synonyms.items()}
    return Field(json_schema_extra={"x-synonyms": listed})


# A bare 高 or 低 is part of too many other words.
_PRIORITIES = _synonyms(
    low="低优先级, 优先级低, 调低, 成低, 为低, 不急",
    normal="medium priority, 普通, 中优先级, 成正常, 为正常",
    high="高优先级, 优先级高, 调高, 成高, 为高",
    urgent="top priority, highest priority, 紧急, 加急, 最高优先级, 緊急",
)
_STATES = _synonyms(
    open="重新打开, 重开, 重新开启, 未处理, 待处理, 重新打開",
    in_progress="being worked on, 处理中, 进行中, 處理中",
    resolved="solved, as fixed, as done, 已解决, 解决了, 已完成, 已解決",
    closed="withdraw, cancel, 关闭, 关掉, 关了, 关单, 结单, 撤销, 關閉",
)
_FINISHED = _synonyms(
    open="unresolved, unfinished, outstanding, pending, 未解决, 没解决, 未关闭, 未完成, 未处理, 待处理",
    closed="resolved, solved, finished, 已解决, 已关闭, 已完成, 已關閉",
)


@tool(
    idempotent=True,
    roles=ROLES,
    examples=PHRASES["create_support_ticket"],
    counterexamples=NOT_FOR["create_support_ticket"],
)
def create_support_ticket(
    description: Text, order_id: Id | None = None, priority: Annotated[Priority, _PRIORITIES] = "normal"
) -> Ticket:
    """Open a support ticket for staff to follow up.

    Use for a complaint, or a problem that no other tool solves; not when a ticket for it is already open.

    Args:
        description: The problem, in the customer's words.
        order_id: The order that it is about, if any, such as ORD-1001.
        priority: How pressing it is. Only staff may choose urgent.
    """
    with or_try_later():
        return tickets.create(description, order_id, priority)


@tool(read_only=True, roles=ROLES, examples=PHRASES["find_tickets"], counterexamples=NOT_FOR["find_tickets"])
def find_tickets(
    query: Annotated[str, Field(max_length=200)] | None = None,
    status: Annotated[Literal["open", "closed"], _FINISHED] | None = None,
    page: Annotated[int, Field(ge=1, le=100_000)] = 1,
) -> TicketPage:
    """List or search support tickets, newest first, or read one with its history.

    Use when someone asks about tickets that already exist; not to open or change one.

    Args:
        query: A ticket number, such as TKT-12, an order number, such as ORD-1001, or words that must all
            appear. Leave it out to list all.
        status: Only unfinished tickets (open), or only finished ones (closed).
        page: The `next_page` of an earlier result.
    """
    if query:
        # Taken as words, ORD-1 would also find the tickets of ORD-10.
        with suppress(ToolError):
            return ticket_search.find(None, orders.get(query).order_id, status, page)
    return ticket_search.find(query, None, status, page)


@tool(read_only=True, roles=["staff"])
def find_unanswered_tickets(days: Annotated[float, Field(ge=0, le=36500)]) -> list[Ticket]:
    """List the open tickets to which staff have never replied, oldest first. Use to review the backlog.

    Args:
        days: Only those that have waited longer than this.
    """
    return ticket_search.unanswered(context().now - timedelta(days=days))


@tool(
    idempotent=True, roles=ROLES, examples=PHRASES["update_ticket"], counterexamples=NOT_FOR["update_ticket"]
)
def update_ticket(
    ticket_id: Id, comment: Text | None = None, status: Annotated[TicketState, _STATES] | None = None
) -> Ticket:
    """Add a comment to a ticket, or close or reopen it.

    Use when the ticket already exists; not for a new problem. Give only what should change.

    Args:
        ticket_id: The ticket number, such as TKT-12.
        comment: What to add. The ticket's customer can read it.
        status: The new status. Only staff may choose in_progress.
    """
    if not (status or (comment or "").strip()):
        raise ToolError("Please say what should change on the ticket: a comment, or its status.")
    with or_try_later():
        return tickets.update(ticket_id, comment, None, status)


@tool(
    idempotent=True,
    roles=ROLES,
    examples=PHRASES["set_ticket_priority"],
    counterexamples=NOT_FOR["set_ticket_priority"],
)
def set_ticket_priority(ticket_id: Id, priority: Annotated[Priority, _PRIORITIES]) -> Ticket:
    """Raise or lower a ticket's priority. Use when it has become more pressing, or less.

    Args:
        ticket_id: The ticket number, such as TKT-12.
        priority: The new priority. Only staff may choose urgent.
    """
    with or_try_later():
        return tickets.update(ticket_id, None, priority, None)


@tool(
    idempotent=True,
    roles=ROLES,
    examples=PHRASES["escalate_to_human"],
    counterexamples=NOT_FOR["escalate_to_human"],
)
def escalate_to_human(summary: Text) -> None:
    """Pass this conversation to a person. This opens its own ticket.

    Use when the customer asks for a human, or you cannot help; not for what another tool can do.

    Args:
        summary: What the customer needs and what has been tried, for staff to read.
    """
    raise HandOff(summary)
