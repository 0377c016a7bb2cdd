"""The second half of the call path: ledger, run with a deadline, record. Inner calls take it too."""

import asyncio
import inspect
import logging
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from deskhand.errors import DeskhandError, HandOff, ToolError, TryLater, Unavailable
from deskhand.language.sentences import summarize_call
from deskhand.toolcalls.attempt import Attempt, Outcome
from deskhand.toolcalls.callables import outermost_function, unwrap
from deskhand.toolcalls.frame import Frame
from deskhand.toolcalls.ledger import USER, Entry
from deskhand.toolcalls.outages import PASSING_FAULTS
from deskhand.toolcalls.outcomes import NOT_RUN, conclude, finish, permit, put_off
from deskhand.toolcalls.recorded_outcomes import recorded_outcome
from deskhand.toolcalls.rendering import render_approval, render_result
from deskhand.toolcalls.run import Run
from deskhand.toolcalls.serializing import as_json, fingerprint
from deskhand.toolcalls.tool import AnyTool, Approval, Pending

log = logging.getLogger("deskhand.tools")

_BACKOFF_SECONDS = 0.1


class CheckFailed(ToolError):
    """An approval function has neither answered nor refused."""


async def execute(
    run: Run,
    entry: Entry,
    tool: AnyTool,
    arguments: dict[str, Any],
    parent: Frame | None = None,
    *,
    yields_to_messages: bool = False,
) -> Outcome:
    """Run an admitted call, and finish its entry unless it must wait. The outcome is what a composite's code gets."""
    before = entry.status
    if before == "running" and (run.stop or not tool.idempotent):
        return finish(run, entry, "unknown")
    if not _barred(run, entry):
        entry.began, entry.fault = entry.began or time.time(), None
        if entry.write:
            entry.status, entry.started = "running", entry.started or time.time()
        # A read's start is worth a round trip only if it may be what kills workers.
        if entry.write or run.follows_crash:
            run.record(entry)
            await run.sync()
        await run.sync_deferred()
    if before != "running" and (why := _barred(run, entry)):
        entry.status = before
        return finish(run, entry, "rejected", why)
    if before != "running" and yields_to_messages and run.has_unread:
        return put_off(run, entry)
    run.emit("call", id=entry.id, parent=entry.parent, name=entry.name, status="running")

    attempts: list[Attempt] = []
    stored = False
    try:
        frame, outcome = await _try(run, entry, tool, arguments, parent, attempts)
        if not entry.write and outcome and not outcome.rendered.refusal and await frame.is_overtaken():
            frame, outcome = await _read_again(run, entry, tool, arguments)
        entry.may_have_happened |= entry.write and (before == "running" or len(attempts) > 1)
        if entry.may_have_happened and outcome and outcome.rendered.refusal:
            # The refusal speaks for this attempt only, not for the one that was cut off.
            outcome = Outcome(error=RuntimeError())
        concluded = conclude(frame, outcome, tool)
        if entry.write:
            await run.sync()
        stored = outcome is not None
        return concluded
    finally:
        if entry.write and attempts and not stored:  # Its deadline passed, or the lease was lost.
            attempts[-1].ended.add_done_callback(lambda ended: _keep_late(run, entry, ended.result()))


async def _read_again(
    run: Run, entry: Entry, tool: AnyTool, arguments: dict[str, Any]
) -> tuple[Frame, Outcome | None]:
    """From the state that another call has left, so that the result is that of one after the other."""
    async with run.state_turn:
        while True:
            frame, outcome = await _try(run, entry, tool, arguments, None, [])
            if not outcome or outcome.rendered.refusal or not await frame.is_overtaken():
                return frame, outcome


def _barred(run: Run, entry: Entry) -> str | None:
    """A person may have taken over in order to stop this very write, or to make it by hand."""
    if run.stop:
        return NOT_RUN
    unwanted = run.muted and entry.write and entry.parent is None and entry.approver in (None, USER)
    return "Not run: a person has taken over." if unwanted else None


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
        render = partial(render_result, run.vault, entry, tool.unmasked)
        attempts.append(frame.start(tool.func, arguments, tool.is_async, render))
        return frame

    frame = begin()
    retries = tool.retries if tool.read_only or tool.idempotent else 0
    for retry in range(retries + 1):
        outcome = await frame.wait(attempts[-1], tool.timeout)
        if outcome and isinstance(outcome.error, ToolError | HandOff | Pending | None):
            if parent and isinstance(outcome.error, Pending):
                log.error("%s raised Pending inside %s, which cannot wait", tool.name, parent.entry.name)
            break
        error = outcome.error if outcome else None
        if isinstance(error, PASSING_FAULTS):
            log.warning("%s (call %s) is unavailable: %s", tool.name, entry.id, error.__cause__ or error)
            break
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
            entry.retries += 1
    await frame.close()
    return frame, outcome


def _keep_late(run: Run, entry: Entry, outcome: Outcome) -> None:
    if outcome.error is None:
        run.record_late(entry, outcome.rendered.result)


async def approval_for(
    run: Run, entry: Entry, tool: AnyTool, arguments: dict[str, Any], parent: Frame | None = None
) -> Approval | None:
    """The approval that this call needs. Raises what the tool's approval function means to."""
    if not callable(tool.approval):
        return plain_approval(run, entry, tool.approval) if tool.approval else None
    await run.sync_deferred()
    frame = Frame(run, entry, parent, _call_inner, may_write=False)
    is_async = inspect.iscoroutinefunction(outermost_function(tool.approval))
    taken = _taken_by(tool.approval, arguments | tool.signature.bound)
    attempt = frame.start(tool.approval, taken, is_async, render_approval)
    outcome = await frame.wait(attempt, tool.timeout) or Outcome(error=TimeoutError())
    await frame.close()
    for kind in (ToolError, HandOff):
        if isinstance(outcome.error, kind):
            raise kind(outcome.rendered.message)
    if isinstance(outcome.error, PASSING_FAULTS):
        log.warning("The check before %s is unavailable: %s", tool.name, outcome.error)
        raise TryLater(outcome.rendered.message, getattr(outcome.error, "after", 0))
    if outcome.error is None and isinstance(outcome.value, Approval | None):
        return outcome.value
    if not run.stop:
        log.error(
            "The approval function of %s gave neither an Approval nor None", tool.name, exc_info=outcome.error
        )
    raise CheckFailed(f"{tool.name} was not run: the check before it failed.")


def plain_approval(run: Run, entry: Entry, approver: str) -> Approval:
    language = run.language if approver == USER else ""
    return Approval(approver, summarize_call(entry.name, entry.arguments, language))


def _taken_by(func: Callable[..., Any], arguments: dict[str, Any]) -> dict[str, Any]:
    check = unwrap(func)
    takes_all = any(each.kind is each.VAR_KEYWORD for each in check.parameters)
    names = arguments.keys() - check.bound.keys() if takes_all else {each.name for each in check.parameters}
    return {name: value for name, value in arguments.items() if name in names}


async def _call_inner(frame: Frame, tool: AnyTool, given: dict[str, Any]) -> Outcome:
    """A call from a composite's code. It cannot wait for a person, and a slow tool runs inline."""
    run = frame.run
    id = frame.inner_id(fingerprint(tool.name, given))
    entry = run.entries.get(id)
    if (
        not tool.read_only
        and not frame.not_yet_repeated.pop(id, None)
        and tool.name in frame.not_yet_repeated.values()
    ):
        # This may be the earlier write again, with an argument that differs from run to run.
        frame.inner_unknown = True
        return Outcome(
            error=DeskhandError(f"{tool.name} was not run: an earlier attempt called it differently.")
        )
    if entry and entry.write and entry.status == "ok":
        return recorded_outcome(run.vault, entry, tool)
    if entry is None or entry.status not in ("running", "unknown"):
        entry = Entry(
            id,
            tool.name,
            run.vault.redact(as_json(given)),
            len(run.entries),
            parent=frame.entry.id,
            write=not tool.read_only,
        )
    try:
        if entry.status == "unknown":
            raise DeskhandError(entry.error)
        if entry.write and not frame.may_write:
            raise ToolError(f"{tool.name} was not run: it has effects, and {frame.entry.name} may only read.")
        arguments = await permit(run, entry, tool, given)
        if entry.status != "running":
            needed = await approval_for(run, entry, tool, arguments, frame)
            if needed and needed.approver != frame.approver:
                raise ToolError(f"{tool.name} was not run: it needs the approval of the {needed.approver}.")
    except ToolError as refusal:
        outcome = finish(run, entry, "error", str(refusal))
    except TryLater:  # From its check. It is not the composite's own word.
        outcome = Outcome(error=Unavailable(f"{tool.name} is unavailable just now."))
    except DeskhandError as error:
        outcome = Outcome(error=error)
    else:
        outcome = await execute(run, entry, tool, arguments, frame)
    frame.inner_unknown |= entry.status == "unknown"
    return outcome
