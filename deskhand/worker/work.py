"""The kinds of work: a job's graph until it ends or waits, a slow call, and forgetting a user."""

import asyncio
import logging
from collections.abc import Mapping

from langgraph.store.base import BaseStore

from deskhand.codec import dumps
from deskhand.engine import keys
from deskhand.engine.graphs.graph import Graph
from deskhand.engine.graphs.job import PAUSED, advance, fail
from deskhand.engine.lease import LeaseLost
from deskhand.engine.leased_job import LeasedJob
from deskhand.engine.leased_run import LeasedRun
from deskhand.errors import Busy, Unavailable
from deskhand.nodes import conversation
from deskhand.records.forgetting import forget
from deskhand.toolcalls.tool import AnyTool
from deskhand.toolcalls.turn import Turn

log = logging.getLogger("deskhand.worker")


async def run_job(graph: Graph, job: LeasedJob, store: BaseStore) -> bool:
    """Return whether the job has ended."""
    try:
        launch = conversation.prepare(graph, job, job.launch(graph, store), job.missed_messages)
        standing = await advance(graph, job, launch, await job.inherited_calls())
        if (output := conversation.output_for(graph, job, standing)) is not None:
            await job.keep_output(output)
        answer = conversation.answer_for(graph, job, standing)
    except (LeaseLost, Unavailable, Busy):
        raise
    except Exception as error:  # It would come again on the next worker, and pass for a crash.
        standing, answer = await fail(job, error), ""
    if standing.status == PAUSED:
        await job.pause(answer, conversation.notice_for(graph, job, standing), standing.error)
        return False
    await job.finish(standing.status, answer, standing.error)
    log.info("The job ended as %s", standing.status)
    return True


async def run_slow_call(tools: Mapping[str, AnyTool], run: LeasedRun, call_id: str) -> None:
    await Turn(run, tools).run_sent(run.entries[call_id])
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
        without_name = {"user": run.request.user, "roles": [], "graph": ""}
        lease.stage("HSET", keys.job(lease.job_id), "request", dumps(without_name))
        await lease.change("finish", status, "", error)
