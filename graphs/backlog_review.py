"""A workflow with no model: find the tickets that nobody has answered, ask once, and raise their priority.

deskhand run backlog_review '{"days": 7}'
"""

import operator
from typing import Annotated, Any

from langgraph.graph import END, START, StateGraph
from langgraph.types import Overwrite, Send, interrupt
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from deskhand import context
from deskhand.language import plain_answer
from deskhand.records.tables import Priority
from deskhand.records.ticket_search import Ticket
from tools.tickets import find_unanswered_tickets, set_ticket_priority

ONE_STEP_UP: dict[Priority, Priority] = {"low": "normal", "normal": "high", "high": "urgent"}


class Input(BaseModel):
    days: float = Field(default=7, ge=0, le=36500, description="How long a ticket may go with no reply.")


class Proposal(TypedDict):
    ticket_id: str
    days_waiting: int
    priority: Priority
    raise_to: Priority


class Output(TypedDict):
    raised: Annotated[list[str], operator.add]
    skipped: Annotated[list[str], operator.add]


class State(Output):
    days: float
    tickets: list[Ticket]
    proposals: Annotated[list[Proposal], operator.add]
    agreed: list[Proposal]


def find_tickets(state: Input) -> dict[str, Any]:
    # A thread keeps its state, so what an earlier review on it has gathered is cleared.
    cleared = {name: Overwrite([]) for name in ("proposals", "raised", "skipped")}
    return {"days": state.days, "tickets": find_unanswered_tickets(state.days), **cleared}


def look_at_each(state: State) -> list[Send]:
    return [Send("look_at_ticket", ticket) for ticket in state["tickets"]]


def look_at_ticket(state: Ticket) -> dict[str, Any]:
    if state.priority not in ONE_STEP_UP or state.opened_at is None:
        return {"skipped": [state.ticket_id]}
    waited = (context().now - state.opened_at).days
    proposal = Proposal(
        ticket_id=state.ticket_id,
        days_waiting=waited,
        priority=state.priority,
        raise_to=ONE_STEP_UP[state.priority],
    )
    return {"proposals": [proposal]}


def ask(state: State) -> dict[str, Any]:
    proposals = state["proposals"]
    if not proposals:
        return {"agreed": []}
    question = "Raise the priority of these tickets? Answer yes, no, or a list of the ids to raise."
    listed = [each["ticket_id"] for each in proposals]
    while (chosen := _chosen(interrupt({"question": question, "tickets": proposals}), listed)) is None:
        question = "That is not yes, no, or a list of these tickets' ids. Raise their priority?"
    agreed = [each for each in proposals if each["ticket_id"] in chosen]
    return {"agreed": agreed, "skipped": [id for id in listed if id not in chosen]}


def raise_priorities(state: State) -> dict[str, Any]:
    """If it is cut off, it runs again, and the calls that it had made are answered from the ledger."""
    # A ticket may have been answered or changed while the question waited.
    current = {each.ticket_id: each.priority for each in find_unanswered_tickets(state["days"])}
    raised, skipped = [], []
    for each in state["agreed"]:
        if current.get(each["ticket_id"]) == each["priority"]:
            set_ticket_priority(each["ticket_id"], each["raise_to"])
            raised.append(each["ticket_id"])
        else:
            skipped.append(each["ticket_id"])
    return {"raised": raised, "skipped": skipped}


def _chosen(answer: Any, listed: list[str]) -> set[str] | None:
    """Return the ids that the answer agrees to, or None if it is unclear."""
    agrees = plain_answer(answer) if isinstance(answer, str) else answer
    if isinstance(agrees, bool):
        return set(listed) if agrees else set()
    return set(answer) if isinstance(answer, list) and all(each in listed for each in answer) else None


review = StateGraph(State, input_schema=Input, output_schema=Output)
review.add_node(find_tickets)
review.add_node(look_at_ticket)
review.add_node(ask)
review.add_node(raise_priorities)

review.add_edge(START, "find_tickets")
review.add_conditional_edges("find_tickets", look_at_each, ["look_at_ticket"])
review.add_edge("look_at_ticket", "ask")
review.add_edge("ask", "raise_priorities")
review.add_edge("raise_priorities", END)

graph = review.compile(name="backlog_review").with_config(metadata={"roles": ["staff"]})
