"""The first step of a job: guess the agent, with no call to a model."""

import time
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.runnables import RunnableConfig
from langgraph.graph import END
from langgraph.types import Command

from deskhand.nodes.history import last_reply, this_job
from deskhand.nodes.state import Node, State, run_of
from deskhand.project import Project
from deskhand.results import Message


def router_node(project: Project) -> Node:
    guesser = project.router

    async def router(state: State, config: RunnableConfig) -> Command[Any]:
        run = run_of(state, config)
        request, history = run.request, state["messages"]
        asked: list[BaseMessage] = [HumanMessage(request.text, id=request.job_id)]
        if run.scratch:  # Under Studio the message came as input, and is replaced by its masked form.
            asked[0].id = this_job(history)[0].id
        elif state.get("job") == request.job_id:  # Back here because a deploy removed its agent.
            asked = []
        update: dict[str, Any] = {"job": request.job_id, "status": None, "hand_off": None}
        if asked and (unheard := run.asides[state.get("asides", 0) :]):
            asked = [*map(_as_message, unheard), *asked]
            update["asides"] = len(run.asides)
        update["messages"] = asked

        allowed = [agent.name for agent in project.agents_for(request.roles)]
        if not allowed or (request.agent and request.agent not in allowed):
            wanted = f" called {request.agent!r}" if request.agent else ""
            error = AIMessage(f"No agent{wanted} is open to this caller; submit with a role that one lists.")
            return Command(goto=END, update=update | {"messages": [*asked, error], "status": "failed"})

        began, previous = time.time(), last_reply([*history, *asked])
        agent = request.agent or guesser.choose(
            request.text,
            allowed,
            state.get("agent") if state.get("agent") in allowed else None,
            asking=bool(previous and previous.additional_kwargs.get("offline", {}).get("asking")),
        )
        run.trace("route", agent, began, among=allowed, named=bool(request.agent))
        return Command(goto=agent, update=update | {"agent": agent})

    return router


def _as_message(aside: Message) -> BaseMessage:
    if aside.role == "user":
        return HumanMessage(aside.text, id=aside.job_id)
    return AIMessage(
        "[Written by a member of staff] " * (aside.role == "staff") + aside.text, id=aside.job_id
    )
