"""The step that answers a model's tool calls: each gets exactly one message, whatever happens."""

from typing import Any, cast

from langchain_core.messages import AIMessage, ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.types import Command, interrupt

from deskhand.agent import TRANSFER
from deskhand.codec import dumps
from deskhand.llm.window import clip
from deskhand.nodes.history import this_job
from deskhand.nodes.limits import calls_in, keeps_failing, too_many
from deskhand.nodes.state import Node, State, run_of
from deskhand.project import Project
from deskhand.toolcalls.ledger import Entry, call_id
from deskhand.toolcalls.run import Run
from deskhand.toolcalls.turn import Turn


def tools_node(project: Project) -> Node:
    async def tools(state: State, config: RunnableConfig) -> Command[Any]:
        run, job = run_of(state, config), this_job(state["messages"])
        reply, every_call = cast(AIMessage, job[-1]), calls_in(job)
        allowed = {agent.name: agent for agent in project.agents_for(run.request.roles)}
        agent = allowed.get(state["agent"])  # A deploy may have removed it while the job waited.
        transfers = {TRANSFER + name: name for name in allowed if name != state["agent"]}
        faults = reply.additional_kwargs.get("faults", {})
        over_limit = too_many(every_call, agent.options.max_calls) if agent else None

        turn = Turn(run, agent.tools if agent else {}, confirm_writes=state.get("offline", False))
        entries = {
            call["id"]: turn.enter(
                call_id(run.request.job_id, position),
                call["name"],
                call["args"],
                f"Not run. {over_limit}" if over_limit else faults.get(call["id"]),
            )
            for position, call in enumerate(
                reply.tool_calls, start=len(every_call) - len(reply.tool_calls) + 1
            )
            if call["name"] not in transfers
        }
        if waiting := await turn.advance(list(entries.values())):
            if any(entry.status == "asking" for entry in waiting):
                return Command(goto="approval")
            interrupt({"slow_tools": [entry.name for entry in waiting]})

        target = next(
            (transfers[call["name"]] for call in reply.tool_calls if call["name"] in transfers), None
        )
        results = [
            _result(call, entries[call["id"]], run, offline=state.get("offline", False))
            if call["id"] in entries
            else _transferred(call, target)
            for call in reply.tool_calls
        ]
        reasons = [_needs_person(entry) for entry in entries.values()]
        reasons += [] if run.stop else [over_limit, keeps_failing([*job, *results])]
        if summary := " ".join(filter(None, reasons)):
            return Command(goto="hand_off", update={"messages": results, "hand_off": summary})
        if target:
            return Command(goto=target, update={"messages": results, "agent": target})
        return Command(goto=agent.name if agent else "router", update={"messages": results})

    return tools


def _result(call: ToolCall, entry: Entry, run: Run, *, offline: bool) -> ToolMessage:
    notes = [entry.note] if entry.note else []
    if entry.approver == "staff":
        notes += [f"While this waited for approval, the user wrote: {dumps(note)}" for note in run.notes]
    body: Any = "Passed to a person." if entry.hand_off else entry.result
    if entry.status != "ok":
        body = {"error": entry.error} | ({"notes": notes} if notes else {})
    elif notes:
        body = {"notes": notes, "result": body}
    content = body if isinstance(body, str) and body else dumps(body)
    status = "success" if entry.status == "ok" else "error"
    message = ToolMessage(
        content if offline else clip(content), tool_call_id=call["id"], name=call["name"], status=status
    )
    if offline and (decision := run.decisions.get(entry.id)) and decision.verdict == "rejected":
        # The offline model cannot put an English error into the user's language.
        message.artifact = {"refused_by": entry.approver, "reason": decision.reason}
    return message


def _transferred(call: ToolCall, target: str | None) -> ToolMessage:
    content = f"Passed to {target}. If you read this, it has come back to you."
    return ToolMessage(content, tool_call_id=call["id"], name=call["name"])


def _needs_person(entry: Entry) -> str | None:
    if entry.status == "unknown":
        return f"{entry.error} Find out, then settle call {entry.id}."
    return entry.hand_off
