"""Nodes that a user might put into the desk. Each acts only on a message that names it."""

from decimal import Decimal

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.graph import END
from langgraph.runtime import Runtime
from langgraph.types import Command, interrupt
from pydantic import BaseModel

from deskhand import context, nodes
from tools import lab


class Profile(BaseModel):
    visits: int
    credit: Decimal


class State(nodes.State, total=False):
    profile: Profile
    seen: list


def asked(state):
    return next(each for each in reversed(state["messages"]) if each.type == "human" and each.name is None)


def guard(state: State, runtime: Runtime[nodes.Caller]) -> Command:
    message, known = state["messages"][-1], state.get("profile")
    word, _, tag = message.text.partition(" ")
    update = {
        "profile": Profile(visits=known.visits + 1 if known else 1, credit=Decimal("1.50")),
        "seen": [message.text, type(known).__name__, runtime.context.user, context().user],
    }
    said = None
    match word:
        case "block":
            said = f"Blocked: {tag}"
        case "ask":
            said = f"You chose {interrupt({'question': 'Which size?'} if tag == 'dict' else 'Which size?')}"
        case "redact":
            for each in state["messages"]:
                each.content = each.content.replace("swordfish", "[removed]")
        case "pay":
            said = lab.pay_big(tag, 50)
        case "wait":
            lab.mark(tag, "guard")
        case "hang":
            lab.mark(tag, "hanging")
            lab.pass_gate(tag)
    if said:
        return Command(goto=END, update=update | {"messages": [AIMessage(said)]})
    return Command(goto="second_guard", update=update)


def second_guard(state: State):
    word, _, tag = state["messages"][-1].text.partition(" ")
    if word == "wait":
        lab.mark(tag, "second")
        lab.pass_gate(tag)


async def veto(state: State):
    calls = state["messages"][-1].tool_calls
    return {
        "messages": [
            ToolMessage("Vetoed.", tool_call_id=each["id"])
            for each in calls
            if each["args"].get("amount") == 13
        ]
    }


def output_guard(state: State) -> Command:
    answer = state["messages"][-1]
    if "swordfish" in answer.text and "leak" in asked(state).text:
        return Command(goto=END, update={"messages": [AIMessage("I cannot say.", id=answer.id)]})
    if answer.text == "Draft.":
        return Command(goto=answer.name, update={"messages": [HumanMessage("Try harder.", name="critic")]})
    return Command(goto=END)
