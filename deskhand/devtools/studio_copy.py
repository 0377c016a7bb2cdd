"""A recorded job as a thread for Studio: masked, with a checkpoint for each of its steps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from langgraph.graph import START

from deskhand.devtools.recorded import Recorded
from deskhand.devtools.tracing import masked
from deskhand.nodes.dry_run import DryRunOptions, from_record
from deskhand.nodes.studio import session
from deskhand.project import Project

_Step = tuple[str, dict[str, Any]]


def studio_thread(project: Project, recorded: Recorded) -> dict[str, Any]:
    """Set Studio's session up for this job, and return the body of the request that makes its thread."""
    job = recorded.job
    record = [replace(each, result=masked(each.result)) for each in job.entries.values()]
    session.request = replace(job.request, roles=project.expand(job.request.roles))
    session.recorded = [each.asked or each.arguments for each in record]
    session.options = DryRunOptions(from_record(record), now=recorded.sent)

    opening = (START, {"messages": _plain([*recorded.before, recorded.messages[0]])})
    steps = [opening, *_steps(project, recorded)]
    return {
        "metadata": {"graph_id": "desk", "job_id": job.request.job_id},
        "supersteps": [{"updates": [{"as_node": node, "values": values}]} for node, values in steps],
    }


def _steps(project: Project, recorded: Recorded) -> Iterator[_Step]:
    """From the messages, each under the node that wrote it. An agent since removed is played by another."""
    job = recorded.job
    default = next(
        (each.name for each in project.agents_for(session.request.roles)), next(iter(project.agents))
    )
    routed = next((step["name"] for step in job.steps() if step["kind"] == "route"), None)
    agent = routed if routed in project.agents else default
    yield "router", {"agent": agent}

    turns = [list(turn) for _, turn in groupby(recorded.messages[1:], _turn_of)]
    for turn, following in pairwise([*turns, []]):
        update: dict[str, Any] = {"messages": _plain(turn)}
        if isinstance(turn[0], ToolMessage):
            agent = next((each.name for each in following if each.name in project.agents), None) or agent
            is_last = not following or following[0] is recorded.messages[-1]
            yield "tools", update | {"agent": agent, "hand_off": job.row.get("hand_off") if is_last else None}
        elif isinstance(turn[0], AIMessage) and turn[0].tool_calls:
            yield agent, update
        else:
            yield "hand_off" if "ticket" in job.row else agent, update
            return


def _turn_of(message: AnyMessage) -> int | None:
    """The results of one turn's calls come in one step."""
    return None if isinstance(message, ToolMessage) else id(message)


def _plain(messages: Sequence[AnyMessage]) -> list[dict[str, Any]]:
    plain: list[dict[str, Any]] = [
        each.model_dump(exclude_none=True) | {"content": masked(each.content)} for each in messages
    ]
    for call in (call for each in plain for call in each.get("tool_calls", ())):
        call["args"] = masked(call["args"])
    return plain
