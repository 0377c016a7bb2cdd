"""Two plain graphs that make a job's calls, each turn's side by side, and may ask before each turn.

Both keep a log on the thread, of each call's tag and whether it succeeded.
"""

import asyncio
import operator
from typing import Annotated, TypedDict

from langgraph.func import entrypoint, task
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, Send, interrupt

from deskhand import ToolError
from tools import lab, soak


def make(call):
    name, arguments = call
    try:
        (getattr(soak, name, None) or getattr(lab, name))(**arguments)
    except ToolError:
        return [arguments["tag"], False]
    return [arguments["tag"], True]


def ask_about(turn):
    """Staff answer with the question, so an answer that has gone astray shows."""
    question = turn[0][1]["tag"]
    assert interrupt(question) == question


class State(TypedDict):
    turns: list
    asks: bool
    log: Annotated[list, operator.add]


def next_turn(state):
    if not state["turns"]:
        return Command(goto=END)
    turn, *later = state["turns"]
    if state["asks"]:
        ask_about(turn)
    return Command(update={"turns": later}, goto=[Send("branch", call) for call in turn])


def branch(call):
    return {"log": [make(call)]}


branches = StateGraph(State).add_node(next_turn).add_node(branch)
branches.add_edge(START, "next_turn").add_edge("branch", "next_turn")


@task
async def in_task(call):
    return await asyncio.to_thread(make, call)


@entrypoint()
async def tasks(job, *, previous=None):
    log = list((previous or {}).get("log", []))
    for turn in job["turns"]:
        if job["asks"]:
            ask_about(turn)
        log += await asyncio.gather(*map(in_task, turn))
    return {"log": log}
