"""The first node of a job: guess the agent, with no call to a model."""

import time
from typing import Any

from deskhand.nodes import sheets
from deskhand.nodes.endings import refuse_caller
from deskhand.nodes.history import last_reply, last_text, outcomes_at
from deskhand.nodes.state import State, Update, desk_node
from deskhand.project import Project
from deskhand.toolcalls.run import Run


def make_router(project: Project) -> Any:
    classifier = project.router

    def reading_sheets(roles: frozenset[str]) -> list[str]:
        return [each.name for each in project.agents_for(roles) if sheets.reads_sheets(each.tools_for(roles))]

    async def router(state: State, run: Run) -> Update:
        if outcomes_at(state["messages"]):
            return {}
        request, began = run.request, time.time()
        allowed = [agent.name for agent in project.agents_for(request.roles)]
        if not allowed or (request.agent and request.agent not in allowed):
            return {"agent": None, "messages": [refuse_caller(run, request.agent)]}

        previous = last_reply(state["messages"])
        current = state.get("agent") if state.get("agent") in allowed else None
        asking = bool(previous and previous.additional_kwargs.get("awaits_answer"))
        # A message with a sheet is for an agent that can read it, whatever its words.
        among = (sheets.has_new_sheet(run) and reading_sheets(request.roles)) or allowed
        agent = request.agent or classifier.choose(
            last_text(state["messages"]), among, current, asking=asking
        )
        run.trace("route", agent, began, among=among, named=bool(request.agent))
        return {"agent": agent}

    return desk_node(router)
