"""The second half of the call path: ledger, run with a deadline, record. Inner calls take it too."""

import asyncio
import inspect
import logging
from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from deskhand.errors import DeskhandError, HandOff, ToolError
from deskhand.ledger import Entry
from deskhand.tooling.attempt import Attempt, Outcome
from deskhand.tooling.frame import Frame
from deskhand.tooling.outcomes import NOT_RUN, as_json, conclude, fingerprint, finish, permit
from deskhand.tooling.run import Run
from deskhand.tooling.tool import AnyTool, Approval

log = logging.getLogger("deskhand.tools")

_BACKOFF_SECONDS = 0.1


async def execute(
    run: Run, entry: Entry, tool: AnyTool, arguments: dict[str, Any], parent: Frame | None = None
) -> Outcome:
    """Run an admitted call and finish its entry. The outcome is what a composite's code gets."""
    cut_off = entry.status == "running"
    if cut_off and (run.stop or not tool.idempotent):
        return finish(run, entry, "unknown", f"{entry.name} was cut off, and may or may not have happened.")
    if not run.stop:
        entry.status = "running" if entry.write else entry.status
        run.record(entry)
        run.emit("call", id=entry.id, parent=entry.parent, name=entry.name, status="running")
        if entry.write:
            await run.sync()
    if run.stop and not cut_off:
        return finish(run, entry, "rejected", NOT_RUN)

    attempts: list[Attempt] = []
    stored = False
    try:
        frame, outcome = await _try(run, entry, tool, arguments, parent, attempts)
        concluded = conclude(frame, outcome, tool.timeout)
        if entry.write:
            await run.sync()
        stored = outcome is not None
        return concluded
    finally:
        if entry.write and attempts and not stored:  # Its deadline passed, or the lease was lost.
            attempts[-1].ended.add_done_callback(lambda ended: _keep_late(run, entry, ended.result()))


async def _try(
    run: Run,
    entry: Entry,
    tool: AnyTool,
    arguments: dict[str, Any],
    parent: Frame | None,
    attempts: list[Attempt],
) -> tuple[Frame, Outcome | None]:
    """Run the function, again where that is safe, and give what came of the last of its `attempts`."""

    def begin() -> Frame:
        frame = Frame(run, entry, parent, _call_inner, may_write=entry.write)
        attempts.append(frame.start(tool.func, arguments, tool.is_async))
        return frame

    frame = begin()
    retries = tool.retries if tool.read_only or tool.idempotent else 0
    for retry in range(retries + 1):
        outcome = await frame.wait(attempts[-1], tool.timeout)
        if outcome and isinstance(outcome.error, ToolError | HandOff | None):
            break
        error = outcome.error if outcome else None
        log.error(
            "%s (call %s) %s", tool.name, entry.id, "failed" if error else "was given up", exc_info=error
        )
        unwanted = (run.stop and not entry.write) or (parent and parent.over.done())
        if retry == retries or unwanted:
            break
        await asyncio.sleep(_BACKOFF_SECONDS * 2 ** min(retry, 6))
        # A write that still runs, or that has succeeded late, is waited for and not started again.
        ended = attempts[-1].ended
        if not entry.write or (ended.done() and ended.result().error):
            await frame.close()
            if frame.inner_unknown:
                break
            frame = begin()
    await frame.close()
    return frame, outcome


def _keep_late(run: Run, entry: Entry, outcome: Outcome) -> None:
    if outcome.error is None:
        run.record_late(entry, as_json(outcome.value))


async def approval_for(
    run: Run, entry: Entry, tool: AnyTool, arguments: dict[str, Any], parent: Frame | None = None
) -> Approval | None:
    """The approval that this call needs. Raises what the tool's approval function means to."""
    if not callable(tool.approval):
        return tool.approval and Approval(tool.approval, describe(entry))
    frame = Frame(run, entry, parent, _call_inner, may_write=False)
    attempt = frame.start(
        tool.approval, _taken_by(tool.approval, arguments), inspect.iscoroutinefunction(tool.approval)
    )
    outcome = await frame.wait(attempt, tool.timeout) or Outcome(error=TimeoutError())
    await frame.close()
    if isinstance(outcome.error, ToolError | HandOff):
        raise outcome.error
    if outcome.error is None and isinstance(outcome.value, Approval | None):
        return outcome.value
    log.error(
        "The approval function of %s gave neither an Approval nor None", tool.name, exc_info=outcome.error
    )
    raise ToolError(f"{tool.name} was not run: the check before it failed.")


def describe(entry: Entry) -> str:
    arguments = ", ".join(f"{name}={value!r}" for name, value in entry.arguments.items())
    return f"{entry.name}({arguments})"


def _taken_by(func: Callable[..., Any], arguments: dict[str, Any]) -> dict[str, Any]:
    parameters = inspect.signature(func).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return arguments
    return {name: value for name, value in arguments.items() if name in parameters}


async def _call_inner(frame: Frame, tool: AnyTool, given: dict[str, Any]) -> Outcome:
    """A call from a composite's code. It cannot wait for a person, and a slow tool runs inline."""
    run, plain = frame.run, as_json(given)
    id = frame.inner_id(fingerprint(tool, plain))
    entry = run.entries.get(id)
    if entry and entry.write and entry.status == "ok":
        return _replayed(entry, tool)
    if entry is None or entry.status not in ("running", "unknown"):
        entry = Entry(id, tool.name, plain, len(run.entries), parent=frame.entry.id, write=not tool.read_only)
    try:
        if entry.status == "unknown":
            raise DeskhandError(entry.error)
        if entry.write and not frame.may_write:
            raise ToolError(f"{tool.name} was not run: it has effects, and {frame.entry.name} may only read.")
        arguments = await permit(run, entry, tool)
        if entry.status != "running":
            needed = await approval_for(run, entry, tool, arguments, frame)
            if needed and needed.approver != frame.approver:
                raise ToolError(f"{tool.name} was not run: it needs the approval of the {needed.approver}.")
    except ToolError as refusal:
        outcome = finish(run, entry, "error", str(refusal))
    except DeskhandError as error:
        outcome = Outcome(error=error)
    else:
        outcome = await execute(run, entry, tool, arguments, frame)
    frame.inner_unknown |= entry.status == "unknown"
    return outcome


def _replayed(entry: Entry, tool: AnyTool) -> Outcome:
    if entry.hand_off:
        return Outcome(error=HandOff(entry.hand_off))
    try:
        return Outcome(tool.signature.revive(entry.result))
    except ValidationError:
        return Outcome(entry.result)
