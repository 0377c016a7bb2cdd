"""Recognising a call that the model has asked for before, in this job or in another of its thread."""

from typing import Any

from deskhand.codec import dumps
from deskhand.toolcalls.ledger import USER, Entry
from deskhand.toolcalls.run import Run
from deskhand.toolcalls.tool import AnyTool, Approval

ALREADY_PENDING = "Not asked again: the same request is already pending"
ALREADY_DONE = "Not run again: this was already done"


class Repeat(Exception):
    """The call is sound, but must not run. The message is for the model."""


def check_own_job(run: Run, entry: Entry, mark: str) -> bool:
    """Return False if the call must wait for its twin to end. One that failed hands it its inner writes."""
    for twin in run.entries.values():
        if twin is entry or twin.parent or twin.status == "put_off" or mark not in twin.fingerprints:
            continue
        if twin.status == "withdrawn" or (twin.status in ("rejected", "expired") and twin.approver):
            raise Repeat(f"{twin.error} That holds: do not ask again.")
        if not entry.write:
            continue
        if not twin.finished:
            return False
        _check_not_done(twin)
        entry.retry_of, entry.started = twin.retry_of or twin.id, twin.started
    return True


def check_other_jobs(run: Run, entry: Entry, mark: str) -> None:
    """Asked a second time, a model seldom gives the same `reason`."""
    own = _without_reason(entry.arguments)
    for twin in (*run.pending_elsewhere, *run.done_elsewhere):
        is_alike = twin.name == entry.name and _without_reason(twin.asked or twin.arguments) == own
        if is_alike or mark in twin.fingerprints:
            _check_other(twin)


def check_other_approvals(run: Run, entry: Entry, tool: AnyTool, needed: Approval) -> None:
    """It may also leave out what it had spelt out, such as the whole amount. The summary is then the same."""
    own = _without_reason(entry.arguments)
    for twin in (*run.pending_elsewhere, *run.done_elsewhere):
        if (twin.name, twin.approver) != (entry.name, needed.approver):
            continue
        other = _without_reason(twin.asked or twin.arguments)
        agrees = all(own[name] == other[name] for name in own.keys() & other.keys())
        if agrees and callable(tool.approval) and has_summary(run, twin, needed):
            _check_other(twin)


def confirming_reply(run: Run, entry: Entry, needed: Approval) -> str | None:
    """Return who has confirmed this very call with a longer yes, which the model has now read.

    It counts once, and not after another question or a wait, during which the user may have said more.
    """
    mark, asked = entry.fingerprints[0], [each for each in run.entries.values() if each is not entry]
    last = next((each for each in reversed(asked) if each.opened or each.slow or each.deadline), None)
    reply = run.decisions.get(last.id) if last else None
    if needed.approver != USER or not reply or reply.verdict != "replied":
        return None
    twin = next((each for each in reversed(asked) if mark in each.fingerprints), None)
    is_shown = twin and run.decisions.get(twin.id) == reply and has_summary(run, twin, needed)
    return reply.by if is_shown else None


def has_summary(run: Run, entry: Entry, needed: Approval) -> bool:
    return run.vault.reveal(str(needed.summary)) == run.vault.reveal(entry.summary)


def _check_other(twin: Entry) -> None:
    if not twin.finished:
        raise Repeat(f"{ALREADY_PENDING}, as {twin.id}. Its outcome will be told when it comes.")
    if twin.write:
        _check_not_done(twin)


def _check_not_done(twin: Entry) -> None:
    if twin.status == "ok":
        raise Repeat(f"{ALREADY_DONE}, with the result {dumps(twin.result)}")


def _without_reason(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if name != "reason" and value is not None}
