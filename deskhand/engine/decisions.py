"""What is decided outside a job: an approval, and the outcome of a call that another system has."""

import json
from collections.abc import Mapping
from typing import Any

from deskhand.codec import dumps
from deskhand.engine.checks import MAX_INPUT_BYTES, json_object, json_value, name, sentence
from deskhand.engine.connection import Flow
from deskhand.engine.lookup import add_to_job, on_job, records
from deskhand.engine.record import JobRecord
from deskhand.engine.scripts import script
from deskhand.engine.vaults import hidden, new_vault
from deskhand.errors import Conflict, Forbidden, InvalidInput, NotFound
from deskhand.privacy import mask_json
from deskhand.toolcalls.ledger import EVERY_ROLE, USER, Decision, Entry, job_of


def approve(approval_id: str, *, by: str = "", arguments: Mapping[str, Any] | None = None) -> Flow[None]:
    """Let a call run, with `arguments` replacing those of the same name."""
    edits = None if arguments is None else json_object("arguments", arguments)
    name("`by`", by)
    yield from decide(*(yield from find_approval(approval_id)), Decision("approved", by, edits or None))


def reject(approval_id: str, *, by: str = "", reason: str = "") -> Flow[None]:
    """Refuse a call. The model is told the reason, and may pass it on to the user."""
    decision = Decision("rejected", name("`by`", by), reason=sentence("reason", reason))
    yield from decide(*(yield from find_approval(approval_id)), decision)


def find_approval(approval_id: str) -> Flow[tuple[JobRecord, Entry]]:
    for job in (yield from records([job_of(name("approval id", approval_id))])):
        if (entry := job.entries.get(approval_id)) and entry.approver:
            return job, entry
    raise no_approval(approval_id)


def decide(job: JobRecord, entry: Entry, given: Decision) -> Flow[None]:
    """The decision counts only while the call has the approver that it has in this record."""
    request = job.request
    is_own = given.by.strip().casefold() == request.user.strip().casefold()
    if is_own and given.verdict == "approved" and entry.approver != USER and EVERY_ROLE not in request.roles:
        raise Forbidden(
            f"Nobody approves their own request; ask someone else with the role {entry.approver!r}."
        )
    decision, sealed = yield from _masked(job, given)
    if vars(decision) in entry.passed_on[-1:]:  # Repeated, after it has passed the call to another approver.
        return
    answer = script("decide", entry.id, dumps(vars(decision)), str(entry.approver), *sealed)
    stands = yield from on_job(request.job_id, answer)
    if stands == b"":
        raise no_approval(entry.id)
    if stands == 0:
        return (yield from check_repeated(*(yield from find_approval(entry.id)), given))
    first = Decision(**json.loads(stands))
    if (first.verdict, first.by, first.arguments) != (decision.verdict, decision.by, decision.arguments):
        raise Conflict(f"Approval {entry.id} {_as_decided(first)}, and the first decision stands.")


def check_repeated(job: JobRecord, entry: Entry, given: Decision) -> Flow[None]:
    """For a decision that comes after an edit has passed the call to another approver. Only that edit is no fault."""
    decision, _ = yield from _masked(job, given)
    if vars(decision) not in entry.passed_on:
        raise Conflict(
            f"Approval {entry.id} was already approved by {entry.passed_on[-1]['by']}, with changes, "
            f"and now waits for {entry.approver!r}."
        )


def no_approval(approval_id: str) -> NotFound:
    return NotFound(f"No approval {approval_id!r} is waiting; `deskhand approvals` lists those that are.")


def complete(call_id: str, *, result: Any = None, error: str | None = None) -> Flow[None]:
    """Answer a call whose tool has raised `Pending`: with its result, or with an error if nothing happened."""
    if error is not None and (result is not None or not sentence("error", error).strip()):
        raise InvalidInput("Give `result`, or an `error` that says what went wrong; not both.")
    answer = {"result": json_value("result", result, MAX_INPUT_BYTES)} if error is None else {"error": error}
    found = yield from records([job_of(name("call id", call_id))])
    entry = found[0].entries.get(call_id) if found else None
    # The answer may come before the tool has returned.
    is_open = entry and not (entry.finished or entry.parent) and _may_have_started(entry)
    if entry is None or not (is_open or entry.deadline):
        raise NotFound(f"No call {call_id!r} waits for an answer; its id is the tool's `context().call_id`.")

    vault = yield from new_vault(found[0].request.user)
    own = {"sealed": vault.seal(dumps(answer).encode()), "mark": vault.sign(dumps(answer))}
    stands = found[0].completions.get(call_id, {})
    if is_open:
        (stored,) = yield [script("complete", call_id, dumps(own))]
        stands = json.loads(stored or "{}")
    if "mark" not in stands:
        if entry.write:
            yield from keep_late(call_id, mask_json(answer.get("result", answer)))
        raise Conflict(
            f"Call {call_id} no longer waits: its time ran out, or it was withdrawn. Tell the staff."
        )
    if not vault.has_signed(dumps(answer), stands["mark"]):
        raise Conflict(f"Call {call_id} already has another answer, and the first one stands.")


def keep_late(call_id: str, result: Any) -> Flow[None]:
    """Keep what a write returned after it was given up."""
    yield from add_to_job(job_of(call_id), f"late:{call_id}", dumps(result))


def _masked(job: JobRecord, given: Decision) -> Flow[tuple[Decision, list[str]]]:
    said: Any = [given.arguments, given.reason]
    (arguments, reason), sealed = yield from hidden(job.request.user, said)
    return Decision(given.verdict, given.by, arguments, reason), sealed


def _may_have_started(entry: Entry) -> bool:
    """A read's start is not recorded."""
    return entry.status in ("running", "pending") or not entry.write


def _as_decided(decision: Decision) -> str:
    if decision.verdict == "expired":
        return "has expired"
    if decision.verdict == "replied":
        return "was already answered by the user"
    edited = ", with changes" if decision.arguments else ""
    return f"was already {decision.verdict} by {decision.by or 'the user'}{edited}"
