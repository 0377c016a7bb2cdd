"""The node that passes a thread to a person, with a ticket."""

import time
from collections.abc import Callable
from typing import Any

from langchain_core.messages import AIMessage

from deskhand.language.sentences import say
from deskhand.nodes.dry_run import DryRun
from deskhand.nodes.footers import footer_of, with_footer
from deskhand.nodes.history import last_reply, outcomes_at
from deskhand.nodes.state import State, Update, desk_node
from deskhand.privacy.vault import Vault
from deskhand.records.tickets import open_hand_off
from deskhand.toolcalls.execute import execute
from deskhand.toolcalls.ledger import Entry, JobRequest, call_id
from deskhand.toolcalls.outages import PASSING_FAULTS
from deskhand.toolcalls.rendering import plain_text
from deskhand.toolcalls.run import Run
from deskhand.toolcalls.tool import AnyTool, Tool

TICKET_OWED, _TICKET_STARTED, _TICKET_FAILED = "owed", "started", "failed"
openers: dict[str, AnyTool] = {}
"""By a name that every worker shares, for a ticket that is opened after its job has ended."""


def make_hand_off(open_ticket: Callable[[str], Any] | AnyTool) -> Any:
    """`open_ticket(summary)` returns the ticket's id, and has `context()`. Only an idempotent tool is rerun."""
    opener = (
        open_ticket if isinstance(open_ticket, Tool) else _as_tool(open_ticket, open_ticket is open_hand_off)
    )
    opener_name = f"{opener.func.__module__}.{getattr(opener.func, '__qualname__', opener.name)}"
    openers[opener_name] = opener

    async def hand_off(state: State, run: Run) -> Update:
        note, began = outcomes_at(state["messages"]), time.time()
        summary = run.vault.hide(
            plain_text((note and note.additional_kwargs["hand_off"]) or state.get("hand_off") or "")
        )
        if isinstance(run, DryRun):  # A project's `open_ticket` may write to its own helpdesk.
            ticket: str | None = "(not opened in a dry run)"
        else:
            ticket = run.fields.get("ticket") or await open_ticket_once(
                run, run.request, run.vault, summary, opener
            )
        if run.fields.get("ticket_state") == _TICKET_FAILED:
            summary = f"{summary} (Its ticket may not have been opened; see the worker's log.)"
        run.end_as("handed_off")
        run.note(hand_off=summary, opener=opener_name)
        run.trace("hand_off", ticket or "", began, summary=summary)
        reply = last_reply(state["messages"])
        message = AIMessage(with_footer(_answer(run, ticket), reply), additional_kwargs=footer_of(reply))
        return {"messages": [message], "hand_off": None}

    return desk_node(hand_off)


async def open_ticket_once(
    run: Run, request: JobRequest, vault: Vault, summary: str, opener: AnyTool
) -> str | None:
    """Return the ticket of the request's hand-off. Otherwise the run's `ticket_state` says whether it is still owed."""
    if not opener.idempotent:
        if run.fields.get("ticket_state") in (_TICKET_STARTED, _TICKET_FAILED):
            run.note(ticket_state=_TICKET_FAILED)
            return None
        run.note(ticket_state=_TICKET_STARTED)
        await run.sync()
    # Outside the job's ledger: the model did not ask for it, and it is owed even after a cancel.
    unrecorded = Run(request, vault)
    unrecorded.scratch = run.scratch
    entry = Entry(call_id(request.job_id, 0), opener.name, {}, 0, write=True)
    outcome = await execute(unrecorded, entry, opener, opener.signature.by_name([vault.reveal(summary)], {}))
    if entry.status == "ok":
        run.note(ticket=str(entry.result), ticket_state="")
        return str(entry.result)
    is_passing = isinstance(outcome.error, PASSING_FAULTS)
    run.note(ticket_state=TICKET_OWED if is_passing else _TICKET_FAILED)
    return None


def _as_tool(open_ticket: Callable[[str], Any], idempotent: bool) -> AnyTool:
    return Tool(
        open_ticket, name="open_ticket", description="Open a ticket for a hand-off.", idempotent=idempotent
    )


def _answer(run: Run, ticket: str | None) -> str:
    unknown = any(each.status == "unknown" for each in run.entries.values())
    if ticket:
        return say("handed_off_to_check" if unknown else "handed_off", run.language, ticket=ticket)
    return say("handed_off_no_ticket", run.language)
