"""The step that passes a thread to a person, with a ticket."""

from collections.abc import Callable
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.types import Command

from deskhand.nodes.dry_run import DryRun
from deskhand.nodes.sentences import say
from deskhand.nodes.state import Node, State, end, run_of
from deskhand.toolcalls.execute import execute
from deskhand.toolcalls.ledger import Entry, call_id
from deskhand.toolcalls.run import Run
from deskhand.toolcalls.tool import Tool


def hand_off_node(open_ticket: Callable[[str], Any]) -> Node:
    """`open_ticket(summary)` returns the ticket's id. It runs as an idempotent tool, with `context()`."""
    live, rehearsed = (
        Tool(each, name="open_ticket", description="Open a ticket for a hand-off.", idempotent=True)
        for each in (open_ticket, _no_ticket)
    )

    async def hand_off(state: State, config: RunnableConfig) -> Command[Any]:
        run, summary = run_of(state, config), state.get("hand_off") or ""
        opener = rehearsed if isinstance(run, DryRun) else live
        # Outside the job's ledger: the model did not ask for it, and it is owed even after a cancel.
        aside = Run(run.request, run.vault)
        aside.scratch = run.scratch
        entry = Entry(call_id(run.request.job_id, 0), opener.name, {}, 0, write=True)
        await execute(aside, entry, opener, opener.signature.by_name([run.vault.reveal(summary)], {}))
        if entry.status != "ok":
            return end(
                run, "failed", f"A person is needed, but no ticket could be opened; see the log. {summary}"
            )
        run.note(hand_off=summary, ticket=str(entry.result))
        run.trace("hand_off", str(entry.result), entry.began or 0, summary=summary)
        unknown = any(each.status == "unknown" for each in run.entries.values())
        answer = say("unknown" if unknown else "handed_off", run.request.text, ticket=str(entry.result))
        return end(run, "handed_off", answer, offline=state.get("offline", False))

    return hand_off


def _no_ticket(summary: str) -> str:
    """A project's `open_ticket` may write to its own helpdesk."""
    return "(not opened in a rehearsal)"
