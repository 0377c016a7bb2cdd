"""The node that passes a thread to a person, with a ticket."""

from collections.abc import Callable
from typing import Any

from langchain_core.messages import AIMessage

from deskhand.language.sentences import say
from deskhand.nodes.dry_run import DryRun
from deskhand.nodes.footers import footer_of, with_footer
from deskhand.nodes.history import last_reply, outcomes_at
from deskhand.nodes.state import State, Update, desk_node
from deskhand.toolcalls.execute import execute
from deskhand.toolcalls.ledger import Entry, call_id
from deskhand.toolcalls.run import Run
from deskhand.toolcalls.tool import Tool


def make_hand_off(open_ticket: Callable[[str], Any]) -> Any:
    """`open_ticket(summary)` returns the ticket's id. It runs as an idempotent tool, with `context()`."""
    real, stub = (
        Tool(each, name="open_ticket", description="Open a ticket for a hand-off.", idempotent=True)
        for each in (open_ticket, _no_ticket)
    )

    async def hand_off(state: State, run: Run) -> Update:
        note = outcomes_at(state["messages"])
        summary = run.vault.hide(
            (note.additional_kwargs["hand_off"] if note else state.get("hand_off")) or ""
        )
        opener = stub if isinstance(run, DryRun) else real
        # Outside the job's ledger: the model did not ask for it, and it is owed even after a cancel.
        unrecorded = Run(run.request, run.vault)
        unrecorded.scratch = run.scratch
        entry = Entry(call_id(run.request.job_id, 0), opener.name, {}, 0, write=True)
        await execute(unrecorded, entry, opener, opener.signature.by_name([run.vault.reveal(summary)], {}))
        if entry.status != "ok":
            error = f"A person is needed, but no ticket could be opened; see the log. {summary}"
            run.end_as("failed", error)
            return {"messages": [AIMessage(error)], "hand_off": None}

        run.end_as("handed_off")
        run.note(hand_off=summary, ticket=str(entry.result))
        run.trace("hand_off", str(entry.result), entry.began or 0, summary=summary)
        unknown = any(each.status == "unknown" for each in run.entries.values())
        answer = say(
            "handed_off_to_check" if unknown else "handed_off", run.language, ticket=str(entry.result)
        )
        reply = last_reply(state["messages"])
        message = AIMessage(with_footer(answer, reply), additional_kwargs=footer_of(reply))
        return {"messages": [message], "hand_off": None}

    return desk_node(hand_off)


def _no_ticket(summary: str) -> str:
    """A project's `open_ticket` may write to its own helpdesk."""
    return "(not opened in a dry run)"
