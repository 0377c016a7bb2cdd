"""What the model is told of calls that have ended."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, ToolCall, ToolMessage

from deskhand.codec import dumps
from deskhand.llm import notes
from deskhand.llm.window import clip
from deskhand.toolcalls.ledger import USER, Decision, Entry
from deskhand.toolcalls.outcomes import how_to_settle
from deskhand.toolcalls.repeats import ALREADY_DONE, ALREADY_PENDING
from deskhand.toolcalls.run import Run


def as_call(entry: Entry) -> ToolCall:
    return ToolCall(name=entry.name, args=entry.asked or entry.arguments, id=entry.id)


def result_of(
    call: ToolCall,
    entry: Entry,
    decisions: Mapping[str, Decision],
    *,
    written_since: Sequence[str] = (),
    whole: bool = False,
) -> ToolMessage:
    remarks = [entry.note] if entry.note else []
    if entry.approver not in (None, USER):
        remarks += [
            f"While this waited for approval, the user wrote: {dumps(text)}" for text in written_since
        ]
    body: Any = "Passed to a person." if entry.hand_off else entry.result
    if entry.status != "ok":
        body = {"error": entry.error} | ({"notes": remarks} if remarks else {})
    elif remarks:
        body = {"notes": remarks, "result": body}
    content = body if isinstance(body, str) and body else dumps(body)
    return ToolMessage(
        content if whole else clip(content),
        tool_call_id=call["id"],
        name=call["name"],
        status="success" if entry.status == "ok" else "error",
        artifact=_why_unrun(entry, decisions.get(entry.id)),
    )


async def written_meanwhile(run: Run, entries: Sequence[Entry]) -> list[BaseMessage]:
    """Return the messages of the user's for which any of these calls were put off."""
    put_off = [each for each in entries if each.status == "put_off"]
    if not put_off:
        return []
    for entry in put_off:
        if reply := run.decisions.get(entry.id):
            return [
                HumanMessage(reply.reason, id=f"{entry.id}-reply", additional_kwargs={"note": notes.REPLY})
            ]
    run.note(read_ahead=str(int(run.fields.get("read_ahead", 0)) + 1))
    if not run.may_read_ahead:
        return []
    # One that this job has read before keeps its place, since it has the same id.
    return [notes.unread_note(f"{run.request.job_id}-{job}", text) for job, text in await run.read_queued()]


def reasons_to_hand_off(entries: Sequence[Entry]) -> list[str | None]:
    return [how_to_settle(each) if each.status == "unknown" else each.hand_off for each in entries]


def _why_unrun(entry: Entry, decision: Decision | None) -> dict[str, Any] | None:
    """For a model that cannot read an English error, or put it into the user's language."""
    if entry.status == "put_off":
        return {"status": "put_off"}
    if entry.status == "withdrawn":
        return {"status": "withdrawn"}
    if decision and decision.verdict == "rejected":
        return {"refused_by": entry.approver, "reason": decision.reason}
    if str(entry.error).startswith(ALREADY_PENDING):
        return {"status": "already_pending"}
    return {"status": "already_done"} if str(entry.error).startswith(ALREADY_DONE) else None
