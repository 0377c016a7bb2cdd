"""Routes: a thread's state and history, and updates to its state."""

import json
import time
from typing import Annotated, Any

from fastapi import Query, Response

from deskhand.api import routing
from deskhand.api.agent_server import views
from deskhand.api.agent_server.access import Access, Accessing
from deskhand.api.agent_server.bodies import HistorySearch, RerunWrites, StateAt, StateUpdate
from deskhand.api.agent_server.joining import until_at_rest
from deskhand.api.agent_server.selecting import check_fields, selected
from deskhand.api.agent_server.starting import (
    checkpoint_record,
    draft_on,
    newest_checkpoint,
    root_checkpoint,
    submit,
)
from deskhand.api.replies import as_json
from deskhand.api.streams import Streaming, Streams
from deskhand.api.v1.shapes import Limit
from deskhand.engine import assistants, jobs, lookup
from deskhand.engine.checks import json_object, name
from deskhand.engine.run_options import RunOptions
from deskhand.engine.thread_info import ThreadInfo
from deskhand.errors import Conflict, InvalidInput, NotFound, Unavailable

router = routing.agent_server_router()

Select = Annotated[list[str] | None, Query()]
_STATE_FIELDS = (
    "values",
    "next",
    "tasks",
    "checkpoint",
    "metadata",
    "created_at",
    "parent_checkpoint",
    "interrupts",
)
_UPDATE_SECONDS = 30


@router.get("/threads/{thread_id}/state")
async def get_state(
    thread_id: str, access: Accessing, subgraphs: bool = False, select: Select = None
) -> Response:
    return await post_state_at(thread_id, StateAt(subgraphs=subgraphs, select=select), access)


@router.get("/threads/{thread_id}/state/{checkpoint_id}")
async def get_state_at(
    thread_id: str, checkpoint_id: str, access: Accessing, subgraphs: bool = False, select: Select = None
) -> Response:
    body = StateAt(checkpoint_id=checkpoint_id, subgraphs=subgraphs, select=select)
    return await post_state_at(thread_id, body, access)


@router.post("/threads/{thread_id}/state/checkpoint")
async def post_state_at(thread_id: str, body: StateAt, access: Accessing) -> Response:
    check_fields(body.select, _STATE_FIELDS)
    thread = await access.thread(thread_id)
    views.check_place(access, body.place)
    job = await views.current_job(access, thread)
    return as_json(
        selected(await views.shown_state(access, thread, job, body.place, bool(body.subgraphs)), body.select)
    )


@router.get("/threads/{thread_id}/history")
async def get_history(
    thread_id: str, access: Accessing, limit: Limit = 1, before: str | None = None, metadata: str = "{}"
) -> Response:
    try:
        wanted = json_object("metadata", json.loads(metadata))
    except (json.JSONDecodeError, RecursionError):
        raise InvalidInput("`metadata` must be a JSON object.") from None
    return await post_history(thread_id, access, HistorySearch(limit=limit, before=before, metadata=wanted))


@router.post("/threads/{thread_id}/history")
async def post_history(thread_id: str, access: Accessing, body: HistorySearch | None = None) -> Response:
    body = body or HistorySearch()
    check_fields(body.select, _STATE_FIELDS)
    thread = await access.thread(thread_id)
    views.check_place(access, body.place)
    job, states = await views.current_job(access, thread), []
    if access.is_trusted and thread.has_checkpoints:
        before = body.before_id and {"configurable": {"checkpoint_id": body.before_id}}
        wanted = json_object("metadata", body.metadata or {})
        search = {"limit": body.limit, "before": before or None, "filter": wanted or None}
        states = await views.ask_graph(access, "graph_history", thread, job, checkpoint=body.place, **search)
        if states and not (body.place or before or body.metadata):
            await views.add_approvals(access, states[0], job)
    elif not access.is_trusted and job and not (body.before or body.metadata):
        states = [await views.shown_state(access, thread, job)]
    return as_json([selected(each, body.select) for each in states])


@router.post("/threads/{thread_id}/state")
async def update_state(
    thread_id: str,
    body: StateUpdate,
    access: Accessing,
    streams: Streaming,
    rerun_writes: RerunWrites = False,
) -> Response:
    thread, update = await access.thread(thread_id), {"values": body.values, "as_node": body.as_node}
    await apply_updates(access, streams, thread, [[update]], body.place, rerun_writes=rerun_writes)
    namespace = body.place.get("checkpoint_ns", "")
    record = await checkpoint_record(access, thread, {"checkpoint_ns": namespace})
    id = record and record["checkpoint"]["id"]
    checkpoint = {"thread_id": thread_id, "checkpoint_ns": namespace, "checkpoint_id": id}
    if record and namespace:
        checkpoint["checkpoint_map"] = record["metadata"]["parents"] | {namespace: id}
    return as_json({"checkpoint": checkpoint, "configurable": checkpoint, "checkpoint_id": id})


def graph_to_update(access: Access, graph: Any) -> str:
    access.require_trust("An update to a thread's state")
    if not isinstance(graph, str):
        raise InvalidInput("This thread has had no run; set its `graph_id` in its metadata first.")
    access.require_rewritable(graph)
    return name("graph_id", graph)


async def apply_updates(
    access: Access,
    streams: Streams,
    thread: ThreadInfo,
    supersteps: list[list[dict[str, Any]]],
    place: dict[str, Any],
    *,
    rerun_writes: bool = False,
) -> None:
    """It is a job, since only the holder of a thread's lease writes to it."""
    caller, graph = access.caller, graph_to_update(access, thread.graph or thread.metadata.get("graph_id"))
    if thread.job_status == "needs_approval":
        raise Conflict("This thread waits for an approval; approve or reject it first.")
    start, current = await newest_checkpoint(access, thread, place), await views.current_job(access, thread)
    if place and not start:
        raise NotFound("The thread has no such checkpoint; take one from its history.")
    options = RunOptions(
        assistant_id=views.assistant_of(current) if current else assistants.default_id(graph),
        is_trusted=True,
        supersteps=supersteps,
        checkpoint=place or None,
        multitask_strategy="reject",
        rewinds_to=start and root_checkpoint({"checkpoint_id": start} | place),
        rerun_writes=rerun_writes,
    )
    draft = await draft_on(access, thread, graph, options, context=current and current.request.context)
    deadline = time.monotonic() + _UPDATE_SECONDS
    with streams.holding(caller):
        job = await submit(access, draft)
        async for _ in until_at_rest(streams, job):
            if time.monotonic() > deadline:
                await caller.run(jobs.cancel(job))
                raise Unavailable("No worker took an update to a thread's state; see that one is running.")
    ended = await caller.run(lookup.record_of(job.id))
    if ended.row["status"] in ("failed", "cancelled"):
        await caller.run(lookup.add_to_job(job.id, "deleted", "rolled_back"))  # The thread is as it was.
        raise InvalidInput(f"The update was not made: {views.shown_error(access, ended)['message']}")
