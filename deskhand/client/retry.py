"""The flow that tries a failed job again."""

from typing import Any

from deskhand.engine import keys
from deskhand.engine.archive.requests import read_thread
from deskhand.engine.checks import name
from deskhand.engine.connection import Flow
from deskhand.engine.jobs import Handle
from deskhand.engine.lookup import record_of
from deskhand.engine.queue import enqueue
from deskhand.engine.run_options import options_in
from deskhand.errors import Conflict
from deskhand.toolcalls.ledger import DESK_GRAPH

_MOST_LATER = 100


def retry(job_id: str) -> Flow[Handle]:
    """Try a failed job again, once, as a new job on its thread that repeats none of its writes."""
    job, key = (yield from record_of(name("job id", job_id))), f"retry of {job_id}"
    request, row = job.request, job.row
    gave_up_on_model = row["status"] == "handed_off" and row.get("delayed_since")
    if not request.graph or not (row["status"] == "failed" or gave_up_on_model):
        raise Conflict(
            f"Job {job_id} is {row['status']}; only one that failed, or gave up on its model, is retried."
        )
    if unsettled := [each.id for each in map(job.call, job.entries.values()) if each.status == "unknown"]:
        raise Conflict(f"Call {unsettled[0]} may or may not have happened; settle it first.")

    asked: dict[str, Any] = {
        "user": request.user,
        "roles": sorted(request.roles),
        "graph": request.graph,
        "data": request.data,
        "agent": request.agent,
        "context": request.context,
        "options": options_in(request.options).for_retry() or None,
    }
    thread_jobs = keys.thread(job.thread_id, "jobs")
    newest, was_retried = yield from read_thread(
        job.thread_id,
        [("LRANGE", thread_jobs, -_MOST_LATER, -1), ("EXISTS", keys.submit_key(request.user, key))],
    )
    ids, is_message = [each.decode() for each in newest], request.graph == DESK_GRAPH and request.text
    if not was_retried and job_id not in (ids if is_message else ids[-1:]):
        raise Conflict(
            f"The thread has gone on since job {job_id}; look at what is left to do, and submit that."
        )
    # The user may have asked again meanwhile.
    asked["covers"] = [*request.covers, *(ids[ids.index(job_id) :] if job_id in ids else ())]
    priority = row.get("priority", "normal")
    if not is_message:  # With no input, a job takes up the step that failed, and is answered from its ledger.
        return (yield from enqueue(asked, thread=request.thread, key=key, priority=priority))
    if any(each.task and each.write and job.call(each).status == "ok" for each in job.entries.values()):
        raise Conflict(
            f"A node of the project's has written in job {job_id}, and a retry would run it again."
        )
    return (yield from enqueue(asked, text=request.text, thread=request.thread, key=key, priority=priority))
