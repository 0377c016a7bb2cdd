"""The kinds of work: a job's graph until it ends or waits, a slow call, and forgetting a user."""

import asyncio
import logging
from functools import partial
from typing import Any

from langgraph.constants import CONFIG_KEY_CHECKPOINTER

from deskhand.codec import dumps
from deskhand.engine import keys
from deskhand.engine.checkpoints import RedisSaver
from deskhand.engine.lease import LeaseLost
from deskhand.engine.leased_run import LeasedRun
from deskhand.engine.message_log import MessageLog, RecentLogs
from deskhand.nodes.agent import CANCEL_NOTE
from deskhand.nodes.state import MAX_STEPS, RUN
from deskhand.project import Project
from deskhand.records.forgetting import forget
from deskhand.toolcalls.turn import Turn

log = logging.getLogger("deskhand.worker")

_recent = RecentLogs()


async def run_job(graph: Any, run: LeasedRun, *, resumed: bool) -> bool:
    """Whether the job has ended."""
    messages = _recent.take(run.history) if run.history else MessageLog()
    saver = RedisSaver(
        run.lease,
        {run.thread_id: messages},
        empty=not run.history,
        may_wait=partial(_may_wait, run.request.job_id),
    )
    configurable = {"thread_id": run.thread_id, CONFIG_KEY_CHECKPOINTER: saver, RUN: run}
    try:
        output = await _invoke(
            graph, run, {"configurable": configurable, "recursion_limit": MAX_STEPS}, resumed
        )
    except LeaseLost:
        raise
    except Exception:
        log.exception("Job %s failed in its graph", run.request.job_id)
        await run.let_go(
            "finish", "failed", "", "The job failed inside the graph; the worker's log has the cause."
        )
        return True

    saver.stage_writes()
    state, interrupts = output.value, output.interrupts
    if interrupts:
        wait = interrupts[0].value
        approvals = (
            part
            for each in wait.get("approvals", ())
            for part in (each["id"], each["approver"], _event(each))
        )
        await run.let_go(
            "pause", wait.get("retry_in_ms", 0), wait.get("answer", ""), wait.get("notice", ""), *approvals
        )
    else:
        status, said = state.get("status") or "done", state["messages"][-1].text.encode(errors="replace")
        answer, error = {
            "failed": ("", said),
            "cancelled": (said if said != CANCEL_NOTE.encode() else "", ""),
        }.get(status, (said, ""))
        await run.let_go("finish", status, answer, error)
        log.info("The job ended as %s", status)
    if run.history:  # Not on a first turn, because many threads have no second.
        _recent.keep(run.history, messages)
    return not interrupts


async def run_slow_call(project: Project, run: LeasedRun, call_id: str) -> None:
    await Turn(run, project.tools).run_sent(run.entries[call_id])
    await run.let_go("hand_back")


async def run_forgetting(run: LeasedRun, user: str) -> None:
    """Their jobs must end first: a write that is under way could leave a new record behind."""
    lease, user_id = run.lease, keys.user_id(user)
    status, error = "done", ""
    still_open = await lease.change("forget", user_id, 0)
    if not still_open:
        try:
            await asyncio.to_thread(forget, user)
        except Exception:
            log.exception("Job %s could not change the records", lease.job_id)
            status, error = "failed", "The records could not be changed; see the worker's log, and try again."
        else:
            still_open = await lease.change("forget", user_id, 1)
    if still_open:
        await lease.change("pause", 100, "", "")
    else:
        lease.stage("HSET", keys.job(lease.job_id), "request", dumps({"user": run.request.user, "roles": []}))
        await lease.change("finish", status, "", error)


def _may_wait(job_id: str, values: dict[str, Any]) -> bool:
    """Until a model has answered there is nothing to lose, and the last checkpoint goes with the job's end."""
    return bool(values.get("job") != job_id or values.get("status") or values["messages"][-1].id == job_id)


async def _invoke(graph: Any, run: LeasedRun, config: dict[str, Any], resumed: bool) -> Any:
    invoke = partial(graph.ainvoke, config=config, durability="sync", version="v2")
    if resumed:
        saved = await config["configurable"][CONFIG_KEY_CHECKPOINTER].aget_tuple(config)
        if saved and saved.checkpoint["channel_values"].get("job") == run.request.job_id:
            output = await invoke(None)
            # With neither, a deploy has removed the next node, and the job goes back to the router.
            if output.interrupts or (output.value or {}).get("status"):
                return output
    return await invoke({"messages": []})


def _event(approval: dict[str, str]) -> str:
    """Without the summary, which is for the approver: events may reach the customer."""
    return dumps({key: approval[key] for key in ("id", "tool", "approver")})
