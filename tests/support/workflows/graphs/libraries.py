"""Agents from LangChain's own libraries, as their documentation builds them."""

import asyncio
import os
from pathlib import Path

from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.callbacks import AsyncCallbackHandler
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph_supervisor import create_supervisor
from langgraph_swarm import create_handoff_tool, create_swarm

from deskhand import context
from tools import lab

model = ChatOpenAI(model="scripted", max_retries=0)


@tool
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@tool
def send(to: str) -> str:
    """Send a letter."""
    return f"Sent to {to}."


def agent(name, tools, **options):
    return create_agent(model, tools, system_prompt=f"{name} is what you are.", name=name, **options)


GRAPHS = {
    "reviewed": agent("clerk", [add, send], middleware=[HumanInTheLoopMiddleware({"send": True})]),
    "supervisor": create_supervisor(
        [agent("adder", [add])], model=model, prompt="boss is what you are."
    ).compile(),
    "swarm": create_swarm(
        [agent("alice", [create_handoff_tool(agent_name="bob")]), agent("bob", [add])],
        default_active_agent="alice",
    ).compile(),
    "deep": create_deep_agent(
        model,
        [add],
        system_prompt="deep is what you are.",
        subagents=[{"name": "helper", "description": "Adds.", "system_prompt": "helper is what you are."}],
    ),
}


class Stall(AsyncCallbackHandler):
    """Holds a job for good at the start or the end of one of its nodes, on a worker that is about to be killed."""

    def __init__(self):
        self._nodes, self._moments = {}, {}

    async def on_chain_start(self, serialized, inputs, *, run_id, metadata=None, name=None, **event):
        if name == (metadata or {}).get("langgraph_node") and name != "__start__":
            self._nodes[run_id] = context().job_id, context().data
            await self._pass(*self._nodes[run_id])

    async def on_chain_end(self, outputs, *, run_id, **event):
        if run_id in self._nodes:
            await self._pass(*self._nodes.pop(run_id))

    async def _pass(self, job, data):
        self._moments[job] = self._moments.get(job, 0) + 1
        if self._moments[job] == data.get("stall_at"):
            (Path(os.environ["LAB"]) / f"stalled-{job}").touch()
            await asyncio.Event().wait()


watched = {"callbacks": [Stall()]} if os.environ.get("STALL") else {}
reviewed, supervisor, swarm, deep = (graph.with_config(watched) for graph in GRAPHS.values())
guarded = agent(
    "clerk",
    [each.as_langchain() for each in (lab.pay, lab.pay_big, lab.find_person, lab.fail_loudly, lab.pay_async)],
)
