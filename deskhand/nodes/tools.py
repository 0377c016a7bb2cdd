"""The node that answers a model's tool calls: each gets exactly one message, whatever happens."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, ToolCall, ToolMessage

from deskhand.llm.notes import Withdrawal
from deskhand.llm.routing import TRANSFER
from deskhand.nodes import pending
from deskhand.nodes.call_rules import call_rules
from deskhand.nodes.history import last_reply, this_job
from deskhand.nodes.limits import calls_in, keeps_failing, too_many
from deskhand.nodes.output import may_transfer
from deskhand.nodes.results import reasons_to_hand_off, result_of, written_meanwhile
from deskhand.nodes.state import State, Update, desk_node
from deskhand.nodes.withdrawal import withdraw
from deskhand.project import Project
from deskhand.toolcalls.ledger import Entry, call_id, model_call_key
from deskhand.toolcalls.outcomes import finish_unrun
from deskhand.toolcalls.run import Run
from deskhand.toolcalls.turn import Turn


def make_tools(project: Project) -> Any:
    async def tools(state: State, run: Run) -> Update:
        job = this_job(state["messages"], run.request.job_id)
        reply = last_reply(job) or AIMessage("")
        # A node before this one may have answered some of the calls itself.
        answered = (
            {each.tool_call_id for each in job[job.index(reply) :] if each.type == "tool"} if reply.id else ()
        )
        calls = [call for call in reply.tool_calls if call["id"] not in answered]
        allowed = {agent.name: agent for agent in project.agents_for(run.request.roles)}
        agent = allowed.get(state.get("agent") or "")  # A deploy may have removed it while the job waited.
        transfers = {TRANSFER + name: name for name, other in allowed.items() if other is not agent}
        if agent and not may_transfer(run, agent):
            transfers = {}
        over_limit = too_many(calls_in(job, run), agent.options.max_calls) if agent and calls else None

        rules = call_rules(run, reply)
        own_tools = agent.tools if agent else {}
        turn = Turn(
            run, own_tools, confirm_writes=rules.get("confirm_writes", False), yields_to_messages=True
        )
        withdrawals = [
            call for call in calls if call["name"] == Withdrawal.name and call["name"] not in own_tools
        ]
        own_calls = [call for call in calls if call["name"] not in transfers and call not in withdrawals]
        faults = (
            {call["id"]: f"Not run. {over_limit}" for call in own_calls}
            if over_limit
            else rules.get("faults", {})
        )
        # First, so that a changed request can follow in the same turn.
        told = {call["id"]: await withdraw(run, reply, call) for call in withdrawals}
        entries = _enter(run, turn, reply, own_calls, faults)
        if waiting := await turn.advance(list(entries.values())):
            if any(entry.status == "asking" and not entry.retry_at for entry in waiting):
                return {}
            raise pending.wait(run)

        target = next((transfers[call["name"]] for call in calls if call["name"] in transfers), None)
        whole = rules.get("verbatim", False)
        for call in own_calls:
            told[call["id"]] = result_of(
                call, entries[call["id"]], run.decisions, written_since=run.notes, whole=whole
            )
        results: list[Any] = [told.get(call["id"]) or _transferred(call, target) for call in calls]
        results += await written_meanwhile(run, list(entries.values()))
        reasons = reasons_to_hand_off(list(entries.values()))
        if not run.stop:
            reasons += [over_limit, keeps_failing([*job, *results])]
        summary = " ".join(filter(None, reasons)) or None
        next_agent = target if target and not summary else agent.name if agent else None
        changes = {"hand_off": summary, "agent": next_agent}
        return {"messages": results} | {
            key: value for key, value in changes.items() if state.get(key) != value
        }

    return desk_node(tools, only_calls_tools=True)


def _enter(
    run: Run, turn: Turn, reply: AIMessage, calls: Sequence[ToolCall], faults: Mapping[str | None, str]
) -> dict[str | None, Entry]:
    """Return each call's entry in the ledger, by the provider's id. One with a fault ends unrun."""
    known = {each.key: each for each in run.entries.values() if each.key and not each.task}
    position = max((int(each.id.rpartition("-")[2]) for each in known.values()), default=0)
    entries = {}
    for call in calls:
        key = model_call_key(reply.id, call["id"])
        if key not in known:
            position += 1
        id = known.pop(key).id if key in known else call_id(run.request.job_id, position)
        entries[call["id"]] = turn.enter(id, call["name"], call["args"], faults.get(call["id"]), key)
    for left_out in known.values():  # Another node has taken it from the message while it waited.
        if left_out.status in ("new", "asking"):
            finish_unrun(run, left_out)
    return entries


def _transferred(call: ToolCall, target: str | None) -> ToolMessage:
    content = f"Passed to {target}. If you read this, it has come back to you."
    return ToolMessage(content, tool_call_id=call["id"], name=call["name"])
