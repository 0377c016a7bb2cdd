"""The two kinds of work: a job's graph, until it ends or waits, and a slow call."""

import logging
from typing import Any

from langgraph.constants import CONFIG_KEY_CHECKPOINTER

from deskhand.codec import dumps
from deskhand.nodes.state import RUN
from deskhand.project import Project
from deskhand.store.checkpoints import RedisSaver
from deskhand.store.lease import LeaseLost
from deskhand.tooling.turn import Turn
from deskhand.worker.leased_run import LeasedRun

log = logging.getLogger("deskhand.worker")

_MAX_STEPS = 100_000
"""Far off: `max_calls` ends a loop first, and with a hand-off."""


async def run_job(graph: Any, run: LeasedRun, *, resumed: bool) -> None:
    lease = run.lease
    configurable = {"thread_id": run.thread_id, CONFIG_KEY_CHECKPOINTER: RedisSaver(lease), RUN: run}
    try:
        state = await _invoke(
            graph, run, {"configurable": configurable, "recursion_limit": _MAX_STEPS}, resumed
        )
    except LeaseLost:
        raise
    except Exception:
        log.exception("Job %s failed in its graph", lease.job_id)
        await lease.change(
            "finish", "failed", "", "The job failed inside the graph; the worker's log has the cause."
        )
        return

    if interrupts := state.get("__interrupt__"):
        wait = interrupts[0].value
        approvals = (
            part
            for each in wait.get("approvals", ())
            for part in (each["id"], each["approver"], _event(each))
        )
        await lease.change("pause", wait.get("answer", ""), wait.get("notice", ""), *approvals)
    else:
        status, said = state.get("status") or "done", state["messages"][-1].text.encode(errors="replace")
        answer, error = {"failed": ("", said), "cancelled": ("", "")}.get(status, (said, ""))
        await lease.change("finish", status, answer, error)


async def run_slow_call(project: Project, run: LeasedRun, call_id: str) -> None:
    await Turn(run, project.tools).run_sent(run.entries[call_id])
    await run.lease.change("hand_back")


async def _invoke(graph: Any, run: LeasedRun, config: dict[str, Any], resumed: bool) -> Any:
    if resumed:
        saved = await config["configurable"][CONFIG_KEY_CHECKPOINTER].aget_tuple(config)
        if saved and saved.checkpoint["channel_values"].get("job") == run.request.job_id:
            state = await graph.ainvoke(None, config, durability="sync")
            # With neither, a deploy has removed the next node, and the job goes back to the router.
            if state.get("status") or state.get("__interrupt__"):
                return state
    return await graph.ainvoke({"messages": []}, config, durability="sync")


def _event(approval: dict[str, str]) -> str:
    """Without the summary, which is for the approver: events may reach the customer."""
    return dumps({key: approval[key] for key in ("id", "tool", "approver")})
