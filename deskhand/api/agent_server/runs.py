"""Routes: starting runs, and reading, cancelling and deleting them."""

import asyncio
from typing import Annotated, Literal

from fastapi import Body, Query, Response

from deskhand.api import routing
from deskhand.api.agent_server import views
from deskhand.api.agent_server.access import Access, Accessing, is_run
from deskhand.api.agent_server.bodies import BatchedRun, RerunWrites, RunCreate, RunsCancel
from deskhand.api.agent_server.joining import until_at_rest
from deskhand.api.agent_server.selecting import check_fields, selected
from deskhand.api.agent_server.starting import draft_run, start_run, submit
from deskhand.api.replies import as_json
from deskhand.api.streams import Streaming
from deskhand.api.v1.shapes import Limit, Offset
from deskhand.client.bulk import MOST_AT_ONCE
from deskhand.engine import jobs, lists, lookup, thread_info
from deskhand.engine.record import JobRecord
from deskhand.engine.run_options import rollback_kind
from deskhand.errors import InvalidInput, NotFound
from deskhand.results import Status

router = routing.agent_server_router()

Action = Literal["interrupt", "rollback"]
RunStatus = Literal["pending", "running", "error", "success", "timeout", "interrupted"]
_RUN_FIELDS = (
    *("run_id", "thread_id", "assistant_id", "created_at", "updated_at"),
    *("status", "metadata", "kwargs", "multitask_strategy"),
)
_AT_WORK: tuple[Status, ...] = ("queued", "running", "waiting")
_MOST_CANCELLED = 10_000


@router.post("/threads/{thread_id}/runs")
async def create_run(
    thread_id: str, body: RunCreate, access: Accessing, rerun_writes: RerunWrites = False
) -> Response:
    started = await start_run(access, thread_id, body, rerun_writes=rerun_writes)
    return as_json(await _as_accepted(access, started.job.id), headers={"Content-Location": started.path})


@router.post("/runs")
async def create_stateless_run(body: RunCreate, access: Accessing) -> Response:
    started = await start_run(access, None, body)
    return as_json(await _as_accepted(access, started.job.id), headers={"Content-Location": started.path})


@router.post("/runs/batch")
async def create_runs(
    bodies: Annotated[list[BatchedRun], Body(min_length=1, max_length=MOST_AT_ONCE)], access: Accessing
) -> Response:
    """None is started unless all pass the checks."""
    drafts = await asyncio.gather(*(draft_run(access, None, body) for body in bodies))
    started = await asyncio.gather(*(submit(access, draft) for draft in drafts))
    return as_json(await asyncio.gather(*(_as_accepted(access, job.id) for job in started)))


async def _as_accepted(access: Access, job_id: str) -> views.Object:
    """A worker may have it already."""
    return views.shown_run(access, await access.caller.run(lookup.record_of(job_id))) | {"status": "pending"}


@router.get("/threads/{thread_id}/runs")
async def list_runs(
    thread_id: str,
    access: Accessing,
    limit: Limit = 10,
    offset: Offset = 0,
    status: RunStatus | None = None,
    select: Annotated[list[str] | None, Query()] = None,
) -> Response:
    def fits(job: JobRecord) -> bool:
        return is_run(job) and status in (None, views.run_status(job))

    check_fields(select, _RUN_FIELDS)
    thread = await access.thread(thread_id, may_be_temporary=True)
    found = (await access.caller.run(thread_info.newest_jobs(thread.id, fits, offset + limit)))[offset:]
    return as_json(
        [selected(views.shown_run(access, job), select) for job in found if await access.sees_job(job)]
    )


@router.get("/threads/{thread_id}/runs/{run_id}")
async def get_run(thread_id: str, run_id: str, access: Accessing) -> Response:
    return as_json(views.shown_run(access, await access.run(thread_id, run_id)))


@router.delete("/threads/{thread_id}/runs/{run_id}", status_code=204)
async def delete_run(thread_id: str, run_id: str, access: Accessing) -> None:
    """Its job stays in the history, since it may have made a write."""
    job = await access.run(thread_id, run_id)
    access.require_trust("Deleting a run")
    access.require_owner(job.request.user)
    if views.is_at_work(job):
        await access.caller.run(jobs.stop(job.request.job_id))
    await access.caller.run(lookup.add_to_job(job.request.job_id, "deleted", "1"))


@router.post("/threads/{thread_id}/runs/{run_id}/cancel")
async def cancel_run(
    thread_id: str,
    run_id: str,
    access: Accessing,
    streams: Streaming,
    wait: bool = False,
    action: Action = "interrupt",
    rerun_writes: RerunWrites = False,
) -> Response:
    job = await access.run(thread_id, run_id)
    if not await _cancel(access, job, action, rerun_writes):
        raise _none_to_cancel()
    if not wait:
        return Response(status_code=202)
    with streams.holding(access.caller):
        async for _ in until_at_rest(streams, jobs.handle_of(job)):
            if streams.closing:
                return Response(status_code=202)
    return as_json({})


@router.post("/runs/cancel", status_code=204)
async def cancel_runs(
    body: RunsCancel, access: Accessing, action: Action = "interrupt", rerun_writes: RerunWrites = False
) -> None:
    if body.thread_id and body.run_ids and not body.status:
        found = [await access.run(body.thread_id, id) for id in body.run_ids]
    elif body.status and not (body.thread_id or body.run_ids):
        found = [
            each for each in await _runs_at_work(access) if body.status in ("all", views.run_status(each))
        ]
    else:
        raise InvalidInput("Give `thread_id` with `run_ids`, or else `status`.")
    if not any([await _cancel(access, job, action, rerun_writes) for job in found]) and not body.status:
        raise _none_to_cancel()


async def _runs_at_work(access: Access) -> list[JobRecord]:
    """Only those that came through this API, so that no customer's job elsewhere is cancelled by accident."""
    caller, ids = access.caller, []
    user = None if caller.holder.service and not access.is_for_one_user else access.user
    for status in _AT_WORK:
        page = lists.jobs(_MOST_CANCELLED, status=status, user=user, roles=caller.listing(None))
        ids += [each.job_id for each in await caller.run(page)]
    return [
        job
        for job in await caller.run(lookup.records(ids))
        if job.request.options and await access.sees_job(job)
    ]


async def _cancel(access: Access, job: JobRecord, action: Action, rerun_writes: bool) -> bool:
    rollback = []
    if action == "rollback":
        access.require_trust("A rollback")
        access.require_owner(job.request.user)
        access.require_rewritable(job.request.graph)
        rollback = [rollback_kind(rerun_writes)]
    is_open = views.is_at_work(job) or job.row["status"] == "needs_approval"
    return is_open and await access.caller.run(jobs.stop(job.request.job_id, *rollback))


def _none_to_cancel() -> NotFound:
    return NotFound("No such run is pending or running, so there is none to cancel.")
