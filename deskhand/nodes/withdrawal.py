"""The model's call to withdraw what another job of the thread waits for."""

from collections.abc import Mapping

from langchain_core.messages import AIMessage, ToolCall, ToolMessage

from deskhand.codec import dumps
from deskhand.language.sentences import name_call, say
from deskhand.toolcalls.ledger import Entry, job_of, model_call_key
from deskhand.toolcalls.run import Run

_TOLD = {
    "withdrawn": "Withdrawn. It will not be carried out.",
    "approved": "Too late: it was approved first. Its outcome follows.",
    "started": "Too late: it has started, and cannot be stopped. Its outcome follows.",
    "over": "Nothing to withdraw: it was refused or has expired, and will not be carried out.",
}


async def withdraw(run: Run, reply: AIMessage, call: ToolCall) -> ToolMessage:
    """Only once: its node may run again when other things are pending."""
    key = model_call_key(reply.id, call["id"])
    told = recorded_withdrawal(run.fields, key) or await _answer(run, call)
    run.note(**{f"withdrawal:{key}": told.model_dump_json()})
    return told


def recorded_withdrawal(fields: Mapping[str, str], key: str) -> ToolMessage | None:
    stored = fields.get(f"withdrawal:{key}")
    return ToolMessage.model_validate_json(stored) if stored else None


async def _answer(run: Run, call: ToolCall) -> ToolMessage:
    wanted, pending = call["args"].get("request_id"), run.pending_elsewhere
    chosen = [each for each in pending if each.id == wanted]
    if not wanted and len({job_of(each.id) for each in pending}) == 1:
        chosen = pending
    if run.stop or not chosen:
        choices = ", ".join(each.id for each in pending) or "none"
        error = dumps(
            {"error": f"Nothing was withdrawn. Give a `request_id`; those that are pending: {choices}."}
        )
        return ToolMessage(error, tool_call_id=call["id"], name=call["name"], status="error")

    # From the last, so that none starts because the one before it is out of the way.
    verdicts = [(each, await _withdraw(run, each)) for each in chosen[::-1]][::-1]
    run.pending_elsewhere = [each for each in pending if (each, "withdrawn") not in verdicts]
    told = [
        {"request_id": each.id, "tool": each.name, "outcome": _TOLD[verdict]} for each, verdict in verdicts
    ]
    said = [
        say(f"withdrawal_{verdict}", run.language, call=name_call(each.name, each.arguments))
        for each, verdict in verdicts
    ]
    return ToolMessage(dumps(told), tool_call_id=call["id"], name=call["name"], artifact={"say": said})


async def _withdraw(run: Run, entry: Entry) -> str:
    stands = await run.withdraw_pending(entry)
    if stands is None:
        return "started"
    return stands.verdict if stands.verdict in ("withdrawn", "approved") else "over"
