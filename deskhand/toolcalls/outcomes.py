"""How a call ends: the checks that refuse it, and what its function's outcome means for the ledger."""

import asyncio
import json
import time
from collections.abc import Collection, Mapping
from typing import Any

from deskhand.codec import dumps
from deskhand.errors import DeskhandError, HandOff, ToolError, TryLater, Unavailable
from deskhand.toolcalls.attempt import Outcome
from deskhand.toolcalls.edits import load_copy, was_edited, was_granted
from deskhand.toolcalls.frame import Frame
from deskhand.toolcalls.ledger import Ending, Entry, Stage
from deskhand.toolcalls.outages import PASSING_FAULTS, try_later
from deskhand.toolcalls.rendering import render_result
from deskhand.toolcalls.run import CRASHED, Run
from deskhand.toolcalls.tool import AnyTool, Pending
from deskhand.toolcalls.unrevealed import unrevealed

NOT_RUN = "Not run: the job was stopped."
PUT_OFF = "Not run yet: the user has written, below. If they still want exactly this, call it again."


class Closed(ToolError):
    """An earlier call of the tool, by the same user, has an unknown outcome."""


def revealed(run: Run, masked: dict[str, Any]) -> dict[str, Any]:
    """Return a call's arguments with the real values. A tool must never act on a placeholder."""
    arguments = run.vault.reveal(masked)
    if found := unrevealed(arguments):
        raise ToolError(
            f"Not run: {found} stands for a value that is not known here. Use an id, or ask the user."
        )
    return arguments


async def permit(run: Run, entry: Entry, tool: AnyTool, given: Mapping[str, Any]) -> dict[str, Any]:
    """The function's keywords, if the caller may make this call; else a ToolError."""
    if not tool.allows(run.request.roles):
        raise ToolError(
            f"{tool.name} needs one of these roles, which the user lacks: {', '.join(sorted(tool.roles))}."
        )
    arguments = tool.signature.validate(given)
    has_begun = entry.status == "running" or entry.may_have_happened
    is_undecided = entry.status == "asking" and entry.id not in run.decisions
    if entry.write and not (has_begun or is_undecided) and await run.is_closed(tool.name):
        raise Closed(
            f"{tool.name} is closed to this user until staff have checked an earlier call. Do not retry."
        )
    return arguments


def finish(run: Run, entry: Entry, status: Ending, error: str | None = None) -> Outcome:
    """End a call without running it. If it is a write that was cut off, it may have happened all the same."""
    if entry.status == "running" or entry.may_have_happened:
        return _close(run, entry, "unknown", f"{entry.name} was cut off, and may or may not have happened.")
    if run.stop == CRASHED and entry.began and not (entry.write or entry.retry_at or entry.deadline):
        entry.fault = "cut_off"
        return _close(run, entry, "error", f"{entry.name} was started, and cut off: its workers kept dying.")
    return _close(run, entry, status, error)


def is_withdrawn(run: Run, entry: Entry) -> bool:
    return entry.id in run.decisions and run.decisions[entry.id].verdict == "withdrawn"


def finish_unrun(run: Run, entry: Entry) -> None:
    """End a call that was withdrawn, or whose job has stopped."""
    if is_withdrawn(run, entry):
        finish(run, entry, "withdrawn", "Not run: the request was withdrawn.")
    else:
        finish(run, entry, "rejected", NOT_RUN)


def put_off(run: Run, entry: Entry) -> Outcome:
    """End a call until the model has read what the user has written. To the user it was never made."""
    entry.status, entry.began, entry.started, entry.ended = "put_off", None, None, time.time()
    entry.error = PUT_OFF
    run.record(entry)
    return Outcome(error=ToolError(PUT_OFF))


def mark_unknown(run: Run, entry: Entry, why: str) -> None:
    _close(run, entry, "unknown", why)


def how_to_settle(entry: Entry) -> str:
    return f"{entry.error} Find out, then settle call {entry.id}."


def conclude(frame: Frame, outcome: Outcome | None, tool: AnyTool) -> Outcome:
    """End a call by what its function did; None means that it was given up."""
    run, entry = frame.run, frame.entry
    if frame.inner_unknown:
        return _close(run, entry, "unknown", f"A step of {entry.name} may or may not have happened.")
    if outcome and isinstance(outcome.error, Pending) and entry.parent is None:
        frame.keep_changes()
        entry.status, entry.deadline = "pending", time.time() + outcome.error.timeout
        entry.unmasked = sorted(tool.unmasked) or None
        run.record(entry)
        return outcome
    if outcome and isinstance(outcome.error, PASSING_FAULTS) and _may_run_again(outcome, tool):
        return _conclude_passing_fault(run, entry, outcome)
    if outcome is None or not isinstance(outcome.error, ToolError | HandOff | None):
        what = "failed" if outcome else f"did not finish within {tool.timeout:g} s"
        entry.fault = "logged"
        if entry.write:
            return _close(run, entry, "unknown", f"{entry.name} {what}, and may or may not have happened.")
        closed = give_up(run, entry, f"{entry.name} {what}.")
        # A composite or a node gets the exception itself, unless it would pass for its own `Pending`.
        return closed if outcome is None or isinstance(outcome.error, Pending) else outcome

    refusal = outcome.rendered.refusal
    if refusal and was_edited(run, entry) and not any(each.write for each in run.inner_calls(entry)):
        load_copy(run, entry, refusal)
        return outcome
    if not refusal:
        frame.keep_changes()
    return _record_outcome(run, entry, outcome, tool.unmasked)


def give_up(run: Run, entry: Entry, why: str) -> Outcome:
    """End a call that has failed with no effect. If staff have approved it, it goes back to them."""
    if run.stop:
        return _close(run, entry, "rejected", NOT_RUN)
    if was_granted(run, entry) and not _has_written(run, entry):
        load_copy(run, entry, why)
        return Outcome(error=ToolError(why))
    return _close(run, entry, "error", why)


def _has_written(run: Run, entry: Entry) -> bool:
    return any(each.write and each.status != "error" for each in run.inner_calls(entry))


def _stage_for_retry(run: Run, entry: Entry) -> Stage:
    """Its checks are made again, since much may change while it waits. Not once it may have had its effect."""
    if entry.may_have_happened or (entry.approver and entry.id not in run.decisions):
        return "ready"
    return "asking" if entry.approver else "new"


def _may_run_again(outcome: Outcome, tool: AnyTool) -> bool:
    return tool.read_only or tool.idempotent or isinstance(outcome.error, TryLater)


def _conclude_passing_fault(run: Run, entry: Entry, outcome: Outcome) -> Outcome:
    entry.may_have_happened |= entry.write and (
        not isinstance(outcome.error, TryLater) or _has_written(run, entry)
    )
    why = f"{entry.name} is unavailable just now. {outcome.rendered.message}".strip()
    if entry.parent:  # The composite waits in its place, if it is safe to run again.
        if not entry.may_have_happened:
            _close(run, entry, "error", why)
        return Outcome(error=Unavailable(why))
    entry.status, entry.slow = _stage_for_retry(run, entry), False
    if not try_later(run, entry, outcome.error):
        if entry.may_have_happened:
            finish(run, entry, "unknown")
        else:
            give_up(run, entry, why)
    return outcome


async def conclude_completed(run: Run, entry: Entry, sealed: str) -> None:
    """End a pending call by another system's answer."""
    opened = run.vault.open(sealed)
    if opened is None:
        return give_up_pending(run, entry, "was answered under another DESKHAND_SECRET_KEY")
    answer, unmasked = json.loads(opened), entry.unmasked or ()
    given = Outcome(error=ToolError(answer["error"])) if "error" in answer else Outcome(answer["result"])
    outcome = await asyncio.to_thread(render_result, run.vault, entry, unmasked, given)
    if entry.write and outcome.error is None and outcome.rendered.refusal:
        entry.result = await asyncio.to_thread(run.vault.redact, outcome.value, unmasked)
        return give_up_pending(run, entry, "was answered with a result that holds an error")
    _record_outcome(run, entry, outcome, unmasked)


def give_up_pending(run: Run, entry: Entry, why: str) -> None:
    if entry.write:
        _close(run, entry, "unknown", f"{entry.name} {why}, and may or may not have happened.")
    else:
        _close(run, entry, "error", f"{entry.name} {why}.")


def _record_outcome(run: Run, entry: Entry, outcome: Outcome, unmasked: Collection[str]) -> Outcome:
    rendered, refusal = outcome.rendered, outcome.rendered.refusal
    entry.result, entry.sealed = rendered.result, rendered.sealed
    if not refusal:
        entry.hand_off = run.vault.hide(rendered.message or entry.name) if outcome.error else None
        if unmasked and run.vault.unmasked:
            run.remember(unmasked=dumps(sorted(run.vault.unmasked.copy())))
    _close(run, entry, "error" if refusal else "ok", refusal)
    return Outcome(error=DeskhandError(entry.error)) if entry.status == "unknown" else outcome


def _close(run: Run, entry: Entry, status: Ending, error: str | None) -> Outcome:
    entry.status, entry.error, entry.ended = status, run.vault.redact(error), time.time()
    if entry.parent is None and entry.write:
        _account_for_steps(run, entry)
    run.record(entry)
    run.emit("call", id=entry.id, parent=entry.parent, name=entry.name, status=entry.status)
    return Outcome(error=(DeskhandError if entry.status == "unknown" else ToolError)(entry.error))


def _account_for_steps(run: Run, entry: Entry) -> None:
    """A composite's outcome must not hide the writes inside it, those from before a crash included."""
    steps = [each for each in run.inner_calls(entry) if each.write]
    for step in steps:
        if step.status == "running":
            finish(run, step, "unknown")
    if entry.status != "unknown" and any(step.status == "unknown" for step in steps):
        entry.status, entry.error = "unknown", f"A step of {entry.name} may or may not have happened."
    if entry.status != "ok" and (done := [step.name for step in steps if step.status == "ok"]):
        entry.error = f"{entry.error} These steps did happen: {', '.join(done)}."
