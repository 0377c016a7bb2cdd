"""A job that waits, and lets the conversation go on meanwhile.

It pauses in the graph and lets go of its thread. If nothing else is said, it goes on from there. Otherwise the next
job answers its calls with "pending", and it goes on at the end of the conversation, with a note of their outcomes.
"""

from collections.abc import Mapping, Sequence

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langgraph.errors import GraphInterrupt

from deskhand.codec import dumps
from deskhand.engine.graphs.graph import Graph
from deskhand.engine.graphs.job import Standing
from deskhand.language.sentences import say
from deskhand.llm import notes
from deskhand.nodes.call_rules import call_rules
from deskhand.nodes.history import last_reply
from deskhand.nodes.questions import question_for
from deskhand.nodes.results import as_call, reasons_to_hand_off, result_of, written_meanwhile
from deskhand.nodes.withdrawal import recorded_withdrawal
from deskhand.project import Project
from deskhand.toolcalls.ledger import DESK_GRAPH, USER, Decision, Entry, model_call_key
from deskhand.toolcalls.node_calls import pause
from deskhand.toolcalls.outcomes import put_off
from deskhand.toolcalls.run import Run
from deskhand.toolcalls.turn import Turn


def wait(run: Run) -> GraphInterrupt:
    """Return the exception with which a node waits for the open calls of the model's turn."""
    waiting = [each for each in run.entries.values() if each.is_models and not each.finished]
    run.note(pending_calls=" ".join(each.id for each in waiting))
    run.may_park = True
    return pause(run, {"waits_for": [each.name for each in waiting]})


def may_park(graph: Graph, run: Run, standing: Standing) -> bool:
    """Not if a node of the project's own waits, or stands beside the tools: the job would go on around it."""
    if graph.name != DESK_GRAPH or "graph_ended" in run.fields:
        return graph.name == DESK_GRAPH
    own_node_waits = standing.interrupts or any(
        each.task and not each.finished for each in run.entries.values()
    )
    other_branches = ("needs approval", "needs a person", "no agent")
    is_guarded = graph.leads_to_own_node("approval") or graph.leads_to_own_node("tools", but=other_branches)
    return run.may_park and not (own_node_waits or is_guarded)


def awaited(run: Run) -> list[Entry]:
    """Return the calls that were open when the job last waited."""
    return [run.entries[id] for id in run.fields.get("pending_calls", "").split()]


def close_turn(
    messages: Sequence[BaseMessage],
    entries: Sequence[Entry],
    fields: Mapping[str, str],
    decisions: Mapping[str, Decision],
    language: str,
) -> list[BaseMessage]:
    """Return the messages that end a waiting job's turn: a result for each call, and what the user was told.

    There are none unless the conversation ends with that turn.
    """
    pending = fields.get("pending_calls", "").split()
    reply = last_reply(messages)
    if reply is None or not reply.tool_calls:
        return []
    answered = {
        each.tool_call_id for each in messages[messages.index(reply) :] if isinstance(each, ToolMessage)
    }
    by_key = {each.key: each for each in entries}
    keys = {
        model_call_key(reply.id, call["id"]): call for call in reply.tool_calls if call["id"] not in answered
    }
    if not any(key in by_key and by_key[key].id in pending for key in keys):
        return []
    closing: list[BaseMessage] = []
    for key, call in keys.items():
        entry = by_key.get(key)
        if withdrawal := recorded_withdrawal(fields, key):
            closing.append(withdrawal)
        elif entry and entry.id not in pending:
            closing.append(result_of(call, entry, decisions))
        else:
            body = _still_pending(entry) if entry else {"error": "Not run, because the others had to wait."}
            closing.append(ToolMessage(dumps(body), tool_call_id=call["id"], name=call["name"]))
    asking = [each for each in entries if each.id in pending and each.approver]
    return [*closing, AIMessage(question_for(asking, language) if asking else say("working", language))]


async def take_up(project: Project, run: Run, *, has_missed: bool) -> list[BaseMessage] | None:
    """Take the pending calls as far as they go. Return what the graph is then given, or None if they still wait."""
    allowed = {each.name: each for each in project.agents_for(run.request.roles)}
    agent = allowed.get(run.fields.get("agent", ""))  # A deploy may have removed it.
    rules, entries = call_rules(run, AIMessage("")), awaited(run)
    turn = Turn(
        run,
        agent.tools if agent else {},
        confirm_writes=rules.get("confirm_writes", False),
        yields_to_messages=True,
    )
    if has_missed:  # No model has read what was said while a person held the thread.
        for entry in entries:
            if entry.write and entry.can_be_put_off:
                put_off(run, entry)
    if await turn.advance(entries):
        return None
    calls = [as_call(each) for each in entries]
    results = [
        result_of(call, entry, run.decisions, whole=rules.get("verbatim", False))
        for call, entry in zip(calls, entries, strict=True)
    ]
    own = [each for each in run.entries.values() if each.is_models]
    hand_off = " ".join(filter(None, reasons_to_hand_off(own))) or None
    note = notes.outcomes_note(
        run.request.text, calls, results, agent=agent.name if agent else None, hand_off=hand_off
    )
    return [note, *(() if hand_off else await written_meanwhile(run, entries))]


def listed(run: Run) -> str:
    """Return what the prompt says of the other jobs' calls. The history may have been cut, or another agent's."""
    lines = [
        f"- {each.id}: {each.name} {dumps(each.arguments)[:300]}, waiting for {_waits_for(each)}"
        for each in run.pending_elsewhere
    ]
    opening = "These requests are pending. They are not done, and must not be asked for again:"
    return "\n".join([f"\n\n{opening}", *lines]) if lines else ""


def _still_pending(entry: Entry) -> dict[str, str]:
    return {
        "status": "pending",
        "request_id": entry.id,
        "waiting_for": _waits_for(entry),
        "note": "It is not done yet. You will be told the outcome.",
    }


def _waits_for(entry: Entry) -> str:
    if entry.retry_at:
        return "a system that is down"
    if entry.status == "asking":
        return "the user's yes" if entry.approver == USER else "approval by staff"
    if entry.status == "pending":
        return "another system"
    return "its tool to finish" if entry.slow else "an earlier call"
