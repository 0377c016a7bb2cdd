"""What people decide: approvals, and what came of a write whose outcome is unknown."""

import json
from collections.abc import Mapping
from typing import Any

from deskhand.codec import dumps
from deskhand.engine.checks import json_object, name, sentence
from deskhand.engine.connection import Flow
from deskhand.engine.jobs import records
from deskhand.engine.scripts import script
from deskhand.engine.vaults import hidden
from deskhand.errors import Conflict, InvalidInput, NotFound
from deskhand.privacy import mask
from deskhand.toolcalls.ledger import Decision, job_of


def approve(approval_id: str, *, by: str = "", arguments: Mapping[str, Any] | None = None) -> Flow[None]:
    """Let a call run, with `arguments` replacing those of the same name."""
    edits = None if arguments is None else json_object("arguments", arguments)
    sealed: list[str] = []
    for record in (yield from records([job_of(name("approval id", approval_id))] if edits else [])):
        edits, sealed = yield from hidden(record.request.user, edits)
    yield from _decide(approval_id, Decision("approved", name("`by`", by), edits or None), *sealed)


def reject(approval_id: str, *, by: str = "", reason: str = "") -> Flow[None]:
    """Refuse a call. The model is told the reason, and may pass it on to the user."""
    yield from _decide(
        approval_id, Decision("rejected", name("`by`", by), reason=mask(sentence("reason", reason)))
    )


def settle(call_id: str, *, by: str = "", happened: bool) -> Flow[None]:
    """Say what came of an unknown call, which opens its tool to the user again.

    The composites around the call, and the calls inside it, are settled with it.
    """
    if not isinstance(happened, bool):
        raise InvalidInput("`happened` must be True or False.")
    verdict = dumps({"happened": happened, "by": name("`by`", by)})
    found = yield from records([job_of(name("call id", call_id))])
    entries = {
        id: each for record in found for id, each in record.entries.items() if each.status == "unknown"
    }
    if call_id not in entries:
        raise NotFound(
            f"No call {call_id!r} has an unknown outcome; `deskhand unsettled` lists those that do."
        )

    def lineage(id: str | None) -> list[str]:
        return [id, *lineage(entries[id].parent)] if id in entries else []

    family = lineage(call_id) + [id for id in entries if call_id in lineage(id)[1:]]
    (stands,) = yield [script("settle", verdict, *family)]
    if (earlier := json.loads(stands))["happened"] != happened:
        raise Conflict(f"{earlier['by']} has already settled call {call_id} the other way, and that stands.")


def _decide(approval_id: str, decision: Decision, *sealed: str) -> Flow[None]:
    (stands,) = yield [script("decide", name("approval id", approval_id), dumps(vars(decision)), *sealed)]
    if stands is None:
        raise NotFound(f"No approval {approval_id!r} is waiting; `deskhand approvals` lists those that are.")
    first = Decision(**json.loads(stands))
    if (first.verdict, first.arguments) != (decision.verdict, decision.arguments):
        how = f"{first.verdict} by {first.by}" if first.by else first.verdict
        raise Conflict(f"Approval {approval_id} was already {how}, and the first decision stands.")
