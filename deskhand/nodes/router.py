"""The first node of a job: guess the agent, with no call to a model."""

import time
from typing import Any

from deskhand.nodes.endings import refuse_caller
from deskhand.nodes.history import last_reply, last_text, outcomes_at
from deskhand.nodes.state import State, Update, desk_node
from deskhand.project import Project
from deskhand.toolcalls.run import Run


def make_router(project: Project) -> Any:
    classifier = project.router

    async def router(state: State, run: Run) -> Update:
        if outcomes_at(state["messages"]):
            return {}
        request, began = run.request, time.time()
        allowed = [agent.name for agent in project.agents_for(request.roles)]
        if not allowed or (request.agent and request.agent not in allowed):
            return {"agent": None, "messages": [refuse_caller(run, request.agent)]}

        previous = last_reply(state["messages"])
        agent = request.agent or classifier.choose(
            last_text(state["messages"]),
            allowed,
            state.get("agent") if state.get("agent") in allowed else None,
            asking=bool(previous and previous.additional_kwargs.get("awaits_answer")),
        )
        run.trace("route", agent, began, among=allowed, named=bool(request.agent))
        return {"agent": agent}

    return desk_node(router)
