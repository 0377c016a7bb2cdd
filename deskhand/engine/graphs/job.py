"""Taking a job as far as it can go: run its graph under the time limit, close its calls, and say how it stands."""

import asyncio
import json
import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from langgraph.errors import GraphRecursionError, InvalidUpdateError, NodeTimeoutError
from pydantic import ValidationError

from deskhand.codec import dumps
from deskhand.engine import langgraph_internals
from deskhand.engine.graphs.execution import Halt, execute
from deskhand.engine.graphs.graph import Graph
from deskhand.engine.graphs.starting import Launch
from deskhand.engine.lease import LeaseLost
from deskhand.engine.run_options import options_in
from deskhand.errors import DeskhandError, HandOff
from deskhand.results import BREAKPOINT, Interrupt
from deskhand.settings import settings
from deskhand.toolcalls.completion import check_pending
from deskhand.toolcalls.ledger import Entry
from deskhand.toolcalls.node_calls import JobStopped, NodeCalls
from deskhand.toolcalls.outcomes import finish_unrun, how_to_settle
from deskhand.toolcalls.run import CANCELLED, CRASHED, FAILED, TIMED_OUT, Run

log = logging.getLogger("deskhand.worker")

PAUSED = "paused"
STOPPED = {
    CANCELLED: ("cancelled", ""),
    CRASHED: (
        "failed",
        "The job was given up, because workers kept dying while they ran it; see their logs.",
    ),
    TIMED_OUT: (
        "failed",
        "The job passed its time limit; raise DESKHAND_JOB_TIMEOUT, or the graph's `timeout`.",
    ),
    FAILED: ("failed", "The job was stopped."),
}
"""The status and the error for each reason to stop."""
_SAFE_TO_SHOW = (DeskhandError, GraphRecursionError, InvalidUpdateError, NodeTimeoutError)


@dataclass(frozen=True)
class Standing:
    status: str
    """PAUSED, or how the job has ended."""
    error: str = ""
    output: Any = None
    interrupts: list[Interrupt] = field(default_factory=list)


def last_interrupts(run: Run) -> list[Interrupt]:
    """Return the interrupts at which the job last paused."""
    return [Interrupt(**each) for each in json.loads(run.fields.get("interrupts", "[]"))]


async def advance(graph: Graph, run: Run, launch: Launch, inherited: Iterable[Entry] = ()) -> Standing:
    run.loop = asyncio.get_running_loop()
    run.pauses.clear()
    asked = last_interrupts(run)
    if "graph_ended" in run.fields:
        return await end(run)
    # Any start would pass a breakpoint, so the graph does not run for other news while it stands at one.
    if any(each.id.startswith(BREAKPOINT) and each.id not in launch.resumes for each in asked):
        return await fail(run, JobStopped()) if run.stop else Standing(PAUSED, interrupts=asked)

    _close_old_steps(run, launch)
    calls = NodeCalls(run, inherited)
    halt = await _run_graph(graph, calls, launch)
    waits_for_tool = any(each.is_under_way for each in run.entries.values())
    if halt.paused and (waits_for_tool or not run.stop):
        _note_interrupts(run, halt.interrupts, asked, launch)
        if run.request.options:
            run.note(has_paused="1")
        if calls.wait_for_nothing():
            run.wake_within(0)
        error = _describe(run, halt.error) if halt.error else ""
        return Standing(PAUSED, error, halt.output, halt.interrupts)
    if halt.error or halt.paused:
        return await fail(run, halt.error or JobStopped())
    return await end(run, halt.output)


async def fail(run: Run, error: BaseException) -> Standing:
    """End a job whose graph has not run to its end."""
    run.end_as(*_ending(run, error))
    run.note(cut_off="1")
    if options_in(run.request.options).is_trusted and not isinstance(error, JobStopped):
        # Its sender may read the graph's whole state, so the text tells them nothing that is not theirs.
        run.note(
            exception=dumps({"error": type(error).__name__, "message": run.vault.redact(str(error)[:10_000])})
        )
    return await end(run)


async def end(run: Run, output: Any = None) -> Standing:
    """End the job, or pause it until the calls that are under way have ended."""
    if not await _close_calls(run):
        run.note(graph_ended="1", interrupts="[]", asked="")
        return Standing(PAUSED)
    status, error = run.fields.get("outcome", "done"), run.fields.get("outcome_error", "")
    unknown = next((each for each in run.entries.values() if each.status == "unknown"), None)
    if unknown and status != "handed_off" and unknown.id not in error:
        status, error = "failed", how_to_settle(unknown)
    return Standing(status, error, output)


async def _run_graph(graph: Graph, calls: NodeCalls, launch: Launch) -> Halt:
    run, began = calls.run, time.monotonic()
    spent = float(run.fields.get("seconds", 0))
    limit = run.loop.call_later((graph.timeout or settings().job_timeout) - spent, run.halt, TIMED_OUT)
    try:
        halt = await execute(graph, calls, launch)
        if isinstance(halt.error, LeaseLost):
            raise halt.error
        calls.closed = True
        if halt.error and not halt.paused:
            run.halt(FAILED)  # Reads end at once, writes that are under way finish, and no other starts.
        await run.drain()
    except BaseException:
        calls.closed = True
        run.abandon()
        raise
    finally:
        limit.cancel()
    if halt.paused:
        calls.withdraw_unasked()
        run.note(seconds=f"{spent + time.monotonic() - began:.3f}")
    return halt


async def _close_calls(run: Run) -> bool:
    """End each call that is still open. Return False if one is under way, and the job must wait for it."""
    closed = True
    for entry in [each for each in run.entries.values() if each.parent is None and not each.finished]:
        if entry.status == "pending":
            await check_pending(run, entry, job_has_ended=True)
        elif not entry.slow or await run.take_back_slow_call(entry):
            finish_unrun(run, entry)
        closed &= entry.finished
    return closed


def _ending(run: Run, error: BaseException) -> tuple[str, str]:
    if isinstance(error, JobStopped):
        status, why = STOPPED[run.stop or FAILED]
        return status, why and (run.fields.get("outcome_error") or why)
    if isinstance(error, HandOff):
        run.note(hand_off=run.vault.hide(str(error)))
        return "handed_off", ""
    log.error("Job %s failed in its graph", run.request.job_id, exc_info=error)
    return "failed", _describe(run, error)


def _describe(run: Run, error: BaseException) -> str:
    """Name the node and the exception's type. Its text may hold anything, so it goes only to the log."""
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        cause = f"a bad {error.title} ({'.'.join(map(str, first['loc'])) or 'value'}: {first['msg']})."
    elif isinstance(error, _SAFE_TO_SHOW):
        cause = str(error).partition("\n")[0]
    else:
        cause = f"{type(error).__name__}; the worker's log has the traceback."
    if langgraph_internals.is_invalid_resume(error):
        return str(run.vault.redact(f"The answer does not fit the interrupt: {cause} Resume again."))
    nodes = langgraph_internals.failed_nodes(error)
    place = f"The node {' in '.join(map(repr, nodes))}" if nodes else "The graph"
    return str(run.vault.redact(f"{place} failed: {cause}"))


def _close_old_steps(run: Run, launch: Launch) -> None:
    for number, step in enumerate(run.steps):
        if step["ended"] is None and step["kind"] == "node":
            run.end_step(number, status="cut_off")
        elif step["ended"] is None and step["data"]["id"] in launch.resumes:
            run.end_step(number, answer=run.vault.redact(launch.resumes[step["data"]["id"]]))


def _note_interrupts(run: Run, interrupts: list[Interrupt], before: list[Interrupt], launch: Launch) -> None:
    if not (interrupts or before):
        return
    run.note(
        interrupts=dumps([vars(each) for each in interrupts]), asked=" ".join(each.id for each in interrupts)
    )
    still_open = {each.id for each in before} - launch.resumes.keys()
    for each in interrupts:
        if each.id not in still_open:
            run.forget_answer(each.id)
            name = "breakpoint" if each.id.startswith(BREAKPOINT) else "question"
            run.start_step("interrupt", name, time.time(), id=each.id, value=run.vault.redact(each.value))
