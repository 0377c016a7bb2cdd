"""Routes: waiting for a run's result, and streaming a run or a thread."""

import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import Annotated, Any, get_args

from fastapi import Query, Response

from deskhand.api import routing
from deskhand.api.agent_server import views
from deskhand.api.agent_server.access import Access, Accessing
from deskhand.api.agent_server.bodies import RerunWrites, RunCreate, StreamMode
from deskhand.api.agent_server.following import Frame, follow_run, follow_thread
from deskhand.api.agent_server.responses import OpenResponse, event_stream
from deskhand.api.agent_server.starting import OPEN_MODES, Started, start_run
from deskhand.api.streams import LastEventId, Streaming, Streams
from deskhand.codec import encode
from deskhand.engine import jobs, lookup
from deskhand.engine.connection import LONGEST_BLOCK
from deskhand.engine.jobs import Handle
from deskhand.engine.part_feed import Cursor, from_now
from deskhand.errors import InvalidInput, NotFound, suggest
from deskhand.results import AT_REST

router = routing.agent_server_router()

Modes = Annotated[list[str] | None, Query()]
_FROM_THE_START = ("-", "-1", "0")
_THREAD_MODES = ("run_modes", "lifecycle", "state_update")


@router.post("/threads/{thread_id}/runs/wait")
async def wait_run(
    thread_id: str, body: RunCreate, access: Accessing, streams: Streaming, rerun_writes: RerunWrites = False
) -> Response:
    streams.check_capacity(access.caller)
    started = await start_run(access, thread_id, body, streams=False, rerun_writes=rerun_writes)
    return _result(access, streams, started, cancels=body.on_disconnect == "cancel")


@router.post("/runs/wait")
async def wait_stateless_run(body: RunCreate, access: Accessing, streams: Streaming) -> Response:
    return await wait_run("", body, access, streams)


@router.post("/threads/{thread_id}/runs/stream")
async def stream_run(
    thread_id: str, body: RunCreate, access: Accessing, streams: Streaming, rerun_writes: RerunWrites = False
) -> Response:
    streams.check_capacity(access.caller)
    started = await start_run(access, thread_id, body, rerun_writes=rerun_writes)
    job = await access.caller.run(lookup.record_of(started.job.id))
    frames = follow_run(access, streams, job, started.job.cursor, None, body.modes)
    return _events(access, streams, started, frames, cancels=body.on_disconnect == "cancel")


@router.post("/runs/stream")
async def stream_stateless_run(body: RunCreate, access: Accessing, streams: Streaming) -> Response:
    return await stream_run("", body, access, streams)


@router.get("/threads/{thread_id}/runs/{run_id}/join")
async def join_run(
    thread_id: str, run_id: str, access: Accessing, streams: Streaming, cancel_on_disconnect: bool = False
) -> Response:
    job = await access.run(thread_id, run_id)
    return _result(access, streams, Started(jobs.handle_of(job), thread_id), cancels=cancel_on_disconnect)


@router.get("/threads/{thread_id}/runs/{run_id}/stream")
async def join_run_stream(
    thread_id: str,
    run_id: str,
    access: Accessing,
    streams: Streaming,
    last_event_id: LastEventId = None,
    stream_mode: Modes = None,
    cancel_on_disconnect: bool = False,
) -> Response:
    """With no `Last-Event-ID` it starts from the run's first event, since a worker may begin before a reader joins."""
    job, modes = await access.run(thread_id, run_id), _modes_in(stream_mode, get_args(StreamMode))
    if beyond := set(modes) - OPEN_MODES:
        access.require_trust(f"`stream_mode={min(beyond)}`")
    after = None if not last_event_id or last_event_id in _FROM_THE_START else Cursor.read(last_event_id)
    frames = follow_run(access, streams, job, job.row["cursor"], after, modes)
    if modes:  # Then nothing else is sent.
        frames = ([each for each in batch if each.name != "metadata"] async for batch in frames)
    return _events(
        access, streams, Started(jobs.handle_of(job), thread_id), frames, cancels=cancel_on_disconnect
    )


@router.get("/threads/{thread_id}/stream")
async def join_thread_stream(
    thread_id: str,
    access: Accessing,
    streams: Streaming,
    last_event_id: LastEventId = None,
    stream_mode: Modes = None,
    stream_modes: Modes = None,
) -> Response:
    modes = _modes_in(stream_modes or stream_mode, _THREAD_MODES) or ["run_modes"]
    if last_event_id:
        after = Cursor.read("0-0" if last_event_id in _FROM_THE_START else last_event_id)
    else:
        after = await access.caller.run(from_now())
    thread = await access.thread(thread_id)

    async def chosen(frames: list[Frame]) -> list[Frame]:
        kept = [
            each
            for each in frames
            if "run_modes" in modes or ("lifecycle" in modes and each.name == "metadata")
        ]
        ends = [each for each in frames if each.name == "metadata" and b"run_done" in each.data]
        if ends and "state_update" in modes:
            now = await access.thread(thread_id)
            state = await views.shown_state(access, now, await views.current_job(access, now))
            kept.append(frames[-1]._replace(name="state_update", data=encode(state)))
        return kept

    batches = (await chosen(frames) async for frames in follow_thread(access, streams, thread.id, after))
    return event_stream(access.caller, streams, batches, {"Location": f"/threads/{thread_id}/stream"})


async def until_at_rest(streams: Streams, job: Handle) -> AsyncIterator[bytes]:
    """Yield an empty chunk every few seconds until the job has ended, needs a person, or is gone."""
    with suppress(NotFound):
        while (
            await streams.connection.run(jobs.come_to_rest(job, time.monotonic() + LONGEST_BLOCK))
            not in AT_REST
        ):
            yield b""


def _result(access: Access, streams: Streams, started: Started, *, cancels: bool) -> Response:
    async def chunks() -> AsyncIterator[bytes]:
        while True:
            async for nothing in until_at_rest(streams, started.job):
                yield nothing
            found = await access.caller.run(lookup.records([started.job.id]))
            if not (found and views.is_at_work(found[0])):  # It may have been woken since.
                break
        if not found:
            yield encode(
                {"__error__": {"error": "NotFound", "message": "The run's thread has been deleted."}}
            )
        elif views.run_status(found[0]) == "error":
            yield encode({"__error__": views.shown_error(access, found[0])})
        else:
            yield encode(views.with_interrupts(*await views.outcome(access, found[0])))

    headers = {
        "Content-Type": "application/json",
        "Content-Location": started.path,
        "Location": f"{started.path}/join",
    }
    cancel = _cancelling(access, started) if cancels else None
    return OpenResponse(access.caller, streams, chunks(), headers, heartbeat=b"\n", on_disconnect=cancel)


def _events(
    access: Access, streams: Streams, started: Started, frames: AsyncIterator[list[Frame]], *, cancels: bool
) -> Response:
    headers = {"Content-Location": started.path, "Location": f"{started.path}/stream"}
    return event_stream(
        access.caller, streams, frames, headers, _cancelling(access, started) if cancels else None
    )


def _cancelling(access: Access, started: Started) -> Callable[[], Awaitable[Any]]:
    async def cancel() -> None:
        if access.studio != "live" and views.is_at_work(
            await access.caller.run(lookup.record_of(started.job.id))
        ):
            await access.caller.run(jobs.cancel(started.job))

    return cancel


def _modes_in(query: list[str] | None, known: tuple[str, ...]) -> list[str]:
    """One SDK repeats the parameter, and the other sends a JSON list."""
    modes = re.findall(r"[^\[\]\",\s]+", ",".join(query or ()))
    for mode in modes:
        if mode not in known:
            raise InvalidInput(f"There is no `stream_mode` {mode[:60]!r}. {suggest(mode, known)}")
    return modes
