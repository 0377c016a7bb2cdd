"""The plain graphs of the benchmark's project. Each does `count` of one thing, and gives `done`."""

import operator
from typing import Annotated, Any

from langgraph.func import entrypoint, task
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send, interrupt
from typing_extensions import TypedDict

from deskhand import tool


class Output(TypedDict):
    done: Annotated[int, operator.add]


class State(Output):
    count: int
    load: Any


@tool
def write_nothing(number: int) -> int:
    """A plain write."""
    return number


def one(state):
    return {"done": 1}


def only(node):
    return StateGraph(State, output_schema=Output).add_node("node", node)


steps = only(one).add_edge(START, "node")
steps.add_conditional_edges("node", lambda state: "node" if state["done"] < state["count"] else END)

branches = only(one).add_conditional_edges(START, lambda state: [Send("node", {})] * state["count"])

calls = only(lambda state: {"done": len([write_nothing(n) for n in range(state["count"])])})
calls.add_edge(START, "node")

asking = only(lambda state: {"done": interrupt("How many?")}).add_edge(START, "node")


@task
def one_task():
    return 1


@entrypoint()
def tasks(given):
    return {"done": sum(one_task().result() for _ in range(given["count"]))}
