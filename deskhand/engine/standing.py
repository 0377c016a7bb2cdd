"""How one call stands, and what people have decided about it."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from deskhand.engine.connection import Flow
from deskhand.engine.inbox import time_at, waits_of
from deskhand.engine.jobs import for_approver
from deskhand.engine.lookup import record_of
from deskhand.engine.vaults import vault_for
from deskhand.errors import NotFound
from deskhand.results import ApprovalRequest
from deskhand.toolcalls.ledger import Decision, job_of


@dataclass(frozen=True)
class Standing:
    """The arguments have their real values, which staff need in order to look the call up elsewhere."""

    id: str
    name: str
    user: str
    thread: str
    text: str
    arguments: dict[str, Any]
    part_of: dict[str, Any] | None
    """The `name` and `arguments` of the outermost composite around it. A step's own are masked for good."""
    summary: str | None
    status: str
    """A finished call's status, or else the stage that it has reached."""
    result: Any
    error: str | None
    began: datetime | None
    approval: ApprovalRequest | None
    """While it waits for a decision, with `since` and `expires`."""
    decision: Decision | None
    decided: datetime | None
    edits: list[dict[str, Any]]
    """The earlier decisions after which it waited again."""
    settled: dict[str, Any] | None
    """`by` and `happened`, once its unknown outcome is settled."""
    since: datetime | None = None
    expires: datetime | None = None


def of_call(call_id: str) -> Flow[Standing]:
    job = yield from record_of(job_of(call_id))
    if not (entry := job.entries.get(call_id)):
        raise NotFound(f"There is no call {call_id!r}; its job's trace lists those that it made.")
    call, request, decision = job.call(entry), job.request, job.decisions.get(call_id)
    masked: list[Any] = [
        request.text,
        entry.arguments,
        entry.summary,
        decision and vars(decision),
        entry.edits,
    ]
    outer = entry
    while outer.parent:
        outer = job.entries[outer.parent]
    masked.append(entry.parent and {"name": outer.name, "arguments": outer.arguments})
    text, arguments, summary, decided, edits, part_of = (yield from vault_for(job.thread_id, masked)).reveal(
        masked
    )
    return Standing(
        id=call_id,
        name=entry.name,
        user=request.user,
        thread=request.thread,
        text=text,
        arguments=arguments,
        part_of=part_of,
        summary=summary,
        status=call.status,
        result=call.result,
        error=call.error,
        began=time_at(entry.began and 1000 * entry.began),
        approval=next((each for each in (yield from for_approver(job)) if each.id == call_id), None),
        decision=decided and Decision(**decided),
        decided=time_at(decision and job.row.get(f"decided:{call_id}")),
        edits=edits or [],
        settled=json.loads(job.row.get(f"settled:{call_id}", "null")),
        **(yield from waits_of([call_id])).get(call_id, {}),
    )
