"""How a job ends where no model has the last word."""

from langchain_core.messages import AIMessage

from deskhand.language.sentences import name_call, say
from deskhand.toolcalls.ledger import USER, Entry
from deskhand.toolcalls.run import Run

CANCEL_NOTE = "This request was cancelled."
"""For the history alone, where a cancelled job has said nothing."""


def refuse_caller(run: Run, agent: str | None) -> AIMessage:
    """Fail the job, because the caller may not use this agent, or any."""
    wanted = f" called {agent!r}" if agent else ""
    error = f"No agent{wanted} is open to this caller; submit with a role that one lists."
    run.end_as("failed", error)
    return AIMessage(error)


def note_answered(run: Run) -> None:
    """The model has read what its calls did, and has answered."""
    if any(each.write or each.id in run.decisions for each in run.entries.values()):
        run.note(answered="1")


def what_happened(run: Run, status: str) -> str:
    """Return, in the desk's own words, what came of the model's writes and of the requests that waited."""
    told = [(each, _sentence_for(run, each, status)) for each in run.entries.values()]
    return "\n\n".join(
        say(sentence, run.language, call=name_call(entry.name, entry.arguments), reason=_reason(run, entry))
        for entry, sentence in told
        if sentence
    )


def _sentence_for(run: Run, entry: Entry, status: str) -> str | None:
    if not entry.is_models:
        return None
    if entry.status == "ok":
        return "ok" if entry.write and not entry.hand_off else None
    if entry.status == "unknown":  # A hand-off's own sentence says it, if the user is shown that.
        is_said = status == "handed_off" and not run.muted and ("ticket" in run.fields or not run.can_wait)
        return None if is_said else "unknown"
    if any(each.write and each.status == "ok" for each in run.inner_calls(entry)):
        return "partly"
    if entry.status == "withdrawn":
        return None if status == "cancelled" else "withdrawn"
    if entry.status == "expired":
        return "expired"
    decision = run.decisions.get(entry.id)
    if decision and entry.approver != USER:
        return "rejected" if decision.verdict == "rejected" else "error"
    has_waited = entry.deadline or entry.slow or entry.failing_since or entry.approved_by
    return "error" if entry.write and entry.status == "error" and has_waited else None


def _reason(run: Run, entry: Entry) -> str:
    return run.decisions[entry.id].reason if entry.id in run.decisions else ""
