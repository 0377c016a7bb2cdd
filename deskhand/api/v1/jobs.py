"""Routes: submitting and following jobs."""

import time
from datetime import datetime
from functools import partial
from mimetypes import guess_type
from typing import Annotated, Any

from fastapi import Query, Response

from deskhand.api import routing
from deskhand.api.caller import SEE_CALLS, Caller, Calling
from deskhand.api.replies import as_download, as_json
from deskhand.api.streams import EVENTS, After, LastEventId, Streaming
from deskhand.api.v1.shapes import (
    Accepted,
    FileInfo,
    Graphs,
    JobResult,
    Limit,
    Resuming,
    Roles,
    Submission,
    Wait,
)
from deskhand.client.retry import retry
from deskhand.client.submit import Draft, draft_of, resume, send
from deskhand.engine import jobs, lists
from deskhand.engine.checks import name
from deskhand.engine.connection import LONGEST_BLOCK
from deskhand.engine.feed import JobFeed
from deskhand.engine.guests import is_guest
from deskhand.engine.quotas import NO_QUOTA, quota_of
from deskhand.engine.trace import trace
from deskhand.errors import Forbidden
from deskhand.results import AT_REST, Status, Step
from deskhand.settings import settings
from deskhand.toolcalls.ledger import ANONYMOUS, DESK_GRAPH

router = routing.router("Jobs")


@router.post("/jobs", status_code=202, response_model=Accepted)
async def submit_job(body: Submission, caller: Calling) -> Response:
    """Send a message, or a graph's input. The key gives `user` and `roles`; a service key may name others."""
    await caller.require_graph(name("graph", body.graph))
    draft = permitted(body, caller)
    job = await caller.run(send(draft, quota_for(caller, draft.request["user"])))
    return as_json(Accepted(job.id, job.thread, job.cursor), 202)


def permitted(body: Submission, caller: Caller, **defaults: Any) -> Draft:
    """Return the job as this key may send it, to a graph that is open to it."""
    holder, user = caller.holder, caller.as_user("user", body.given)
    if (
        body.graph == DESK_GRAPH
        and (body.input, body.context) != (None, None)
        and not caller.reaches_every_graph
    ):
        # `input` could hold words that pass for the assistant's, or for a tool's result.
        raise Forbidden("This key may send the desk only `text`; leave out `input` and `context`.")
    if body.priority == "high" and not caller.acts_for_others:
        raise Forbidden("Only staff and service keys may ask for high priority; leave `priority` out.")
    if body.roles is not None:
        roles = caller.narrowed(body.roles)
    else:
        roles = caller.narrowed(["customer"]) if holder.service else holder.roles
    options: dict[str, Any] = defaults | body.given | {"user": user, "roles": roles}
    return draft_of(**options)


def quota_for(caller: Caller, user: str) -> str:
    """Return the quota for what this key sends to a job of the user's. A person's key uses its own."""
    scope = settings().quotas
    if not caller.holder.service:
        is_free = scope == "off" and not is_guest(caller.holder.user)
        return NO_QUOTA if is_free else quota_of(caller.holder.user)
    return quota_of(user) if scope == "all" and user != ANONYMOUS else NO_QUOTA


@router.get("/jobs", response_model=list[JobResult])
async def list_jobs(
    caller: Calling,
    limit: Limit = 20,
    status: Status | None = None,
    user: str | None = None,
    tool: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    before: Annotated[str | None, Query(description="The last job id of the previous page.")] = None,
    roles: Roles = None,
    graphs: Graphs = None,
) -> Response:
    """The newest jobs that the key may see."""
    user = caller.listed_user(user)
    if before is not None:
        await caller.job(before)
    page = lists.jobs(
        limit,
        status=status,
        user=user,
        tool=tool,
        since=since,
        until=until,
        before=before,
        roles=caller.listing(roles),
        graphs=await caller.visible_graphs(None if graphs is None else filter(None, graphs)),
    )
    return as_json([caller.shown(each) for each in await caller.run(page)])


@router.get("/jobs/{job_id}", response_model=JobResult)
async def get_job(job_id: str, caller: Calling, streams: Streaming, wait: Wait = None) -> Response:
    """The job as it stands, after waiting up to `wait` seconds for it to end or need a person."""
    job, deadline = await caller.job(job_id), time.monotonic() + (wait or 0)
    if wait and (status := await caller.run(jobs.come_to_rest(job, deadline=0))) not in AT_REST:
        with streams.holding(caller):
            while status not in AT_REST and not streams.closing and (now := time.monotonic()) < deadline:
                until = min(deadline, now + LONGEST_BLOCK)
                status = await streams.connection.run(jobs.come_to_rest(job, until))
    result, sizes = await caller.run(jobs.outline(job))
    files = map(FileInfo, sizes, sizes.values())
    return as_json(vars(caller.shown(result)) | {"files": list(files)})


@router.get("/jobs/{job_id}/events", response_class=Response, responses=EVENTS)
async def job_events(
    job_id: str,
    caller: Calling,
    streams: Streaming,
    after: After = None,
    last_event_id: LastEventId = None,
    wait: Wait = None,
) -> Response:
    """Server-sent events until the job ends. With `wait`, only the first that come within that time."""
    feed = JobFeed(await caller.job(job_id), last_event_id or after, wait)
    return await streams.respond(caller, feed, once=wait is not None, waits=wait != 0)


@router.get("/jobs/{job_id}/files/{name}", response_class=Response, responses={200: {"content": {"*/*": {}}}})
async def get_file(job_id: str, name: str, caller: Calling, streams: Streaming) -> Response:
    """A file that one of the job's tools attached."""
    content = await streams.connection.run(jobs.file((await caller.job(job_id)).id, name))
    kind = guess_type(name)[0] or ""
    return as_download(name, content, kind if kind.startswith("image/") else None)


@router.get("/jobs/{job_id}/trace", response_model=list[Step])
async def job_trace(job_id: str, caller: Calling) -> Response:
    """Each step with its times and tokens. Not for customers."""
    job = await caller.job(job_id)
    caller.require(*SEE_CALLS)
    return as_json(await caller.run(trace(job)))


@router.post("/jobs/{job_id}/resume", status_code=204)
async def resume_job(job_id: str, caller: Calling, body: Resuming = Resuming()) -> None:  # noqa: B008
    """Answer the job's interrupt, or the one named. It never decides an approval."""
    job = await caller.job(job_id)
    await caller.run(resume(job, body.value, body.interrupt, body.key, partial(quota_for, caller)))


@router.post("/jobs/{job_id}/cancel", response_model=bool)
async def cancel_job(job_id: str, caller: Calling) -> Response:
    """Stop the job; false if it had already ended."""
    return as_json(await caller.run(jobs.cancel(await caller.job(job_id))))


@router.post("/jobs/{job_id}/retry", status_code=202, response_model=Accepted)
async def retry_job(job_id: str, caller: Calling) -> Response:
    """For staff and services: try a failed job again, as a new job that repeats none of its writes."""
    await caller.job(job_id)
    if not caller.holder.service:
        caller.require("staff")
    job = await caller.run(retry(job_id))
    return as_json(Accepted(job.id, job.thread, job.cursor), 202)
