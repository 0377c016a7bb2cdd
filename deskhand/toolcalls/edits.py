"""An approver's changes to a call's arguments, and the two ways in which they make it wait again."""

import time
from typing import Any

from deskhand.codec import dumps
from deskhand.toolcalls.ledger import USER, Entry
from deskhand.toolcalls.run import Run
from deskhand.toolcalls.tool import Approval


def was_edited(run: Run, entry: Entry) -> bool:
    """Whether the decision that stands has changed the arguments."""
    return entry.id in run.decisions and bool(run.decisions[entry.id].arguments)


def was_granted(run: Run, entry: Entry) -> bool:
    """Whether staff have approved it."""
    decision = run.decisions.get(entry.id)
    return bool(decision and decision.verdict == "approved" and entry.approver != USER and run.can_wait)


def apply(entry: Entry, changes: dict[str, Any]) -> None:
    entry.asked = entry.asked or entry.arguments
    entry.arguments = entry.arguments | changes
    entry.note = f"The approver changed the arguments to {dumps(entry.arguments)}. That is final."


def pass_on(run: Run, entry: Entry, needed: Approval) -> None:
    """As edited, the call is another approver's to decide."""
    entry.edits = [*(entry.edits or ()), vars(run.decisions[entry.id])]
    entry.approver, entry.summary = needed.approver, run.vault.hide(str(needed.summary))
    entry.opened, entry.failing_since = time.time(), None
    run.reopen(entry)


def load_copy(run: Run, entry: Entry, refusal: str) -> None:
    """The edit was refused, or the call could not be made, so it waits as it did before."""
    entry.edits = [*entry.passed_on, vars(run.decisions[entry.id]) | {"refusal": run.vault.redact(refusal)}]
    entry.arguments, entry.asked, entry.note = entry.asked or entry.arguments, None, None
    for each in entry.passed_on:
        apply(entry, each["arguments"])
    entry.began = entry.started = entry.failing_since = entry.retry_at = None
    run.reopen(entry)
