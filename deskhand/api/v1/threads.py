"""Routes: conversations, and taking them over. A thread's name may hold any character, so it is never in a path."""

from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Annotated, Any

from fastapi import Query, Response

from deskhand.api import routing
from deskhand.api.caller import Caller, Calling
from deskhand.api.replies import as_json
from deskhand.api.streams import EVENTS, After, LastEventId, Streaming
from deskhand.api.v1.shapes import Graphs, Holding, Limit, Offset, Replying, Roles, Wait
from deskhand.client import hand_offs
from deskhand.engine import lists, threads, transcript
from deskhand.engine.connection import Flow
from deskhand.engine.feed import Feed
from deskhand.results import Message, Thread, ThreadSummary

router = routing.router("Threads")


@router.get("/hand-offs", response_model=list[Thread])
async def list_hand_offs(
    caller: Calling, limit: Limit = 100, offset: Offset = 0, roles: Roles = None
) -> Response:
    """For staff: the threads that are with a person or wait for one, oldest first."""
    caller.require("staff")
    return as_json(await caller.run(lists.hand_offs(limit=limit, offset=offset, roles=caller.listing(roles))))


@router.get("/threads", response_model=list[ThreadSummary])
async def list_threads(
    caller: Calling,
    user: str | None = None,
    query: Annotated[str | None, Query(description="Words that were all said on the thread.")] = None,
    limit: Limit = 20,
    before: Annotated[datetime | None, Query(description="The last `updated` of the previous page.")] = None,
    roles: Roles = None,
    graphs: Graphs = None,
) -> Response:
    """The threads that the key may see, by when they were last active."""
    page = lists.conversations(
        caller.listed_user(user),
        query,
        limit,
        before,
        roles=caller.listing(roles),
        graphs=await caller.visible_graphs(None if graphs is None else filter(None, graphs)),
    )
    return as_json(await caller.run(page))


@router.get("/thread", response_model=Thread)
async def get_thread(thread: str, caller: Calling, user: str | None = None) -> Response:
    """Whether a thread is with a person. Customers are not told who, or why."""
    if not (found := await caller.thread(thread, caller.whose(user))):
        raise threads.missing(thread, caller.whose(user))
    return as_json(
        found
        if caller.has("staff")
        else replace(found, holder=found.holder and "staff", summary=None, released_by=None)
    )


@router.get("/thread/messages", response_model=list[Message])
async def thread_messages(thread: str, caller: Calling, user: str | None = None) -> Response:
    """What has been said, in order."""
    user = caller.whose(user)
    return await _read(caller, thread, user, threads.messages(thread, user=user))


@router.get("/thread/transcript", response_model=list[transcript.Line])
async def thread_transcript(thread: str, caller: Calling, user: str | None = None) -> Response:
    """The messages, and between them the words before tool calls and what the user was asked to confirm."""
    user = caller.whose(user)
    return await _read(caller, thread, user, transcript.lines(threads.id_of(thread, user), interim=True))


async def _read(caller: Caller, thread: str, user: str, reading: Flow[Any]) -> Response:
    caller.require_user(thread, user)
    said = await caller.run(reading)
    # Checked last, because a message that comes in between may add a role.
    await caller.thread(thread, user)
    return as_json(said)


@router.get("/thread/events", response_class=Response, responses={200: EVENTS[200]})
async def thread_events(
    thread: str,
    caller: Calling,
    streams: Streaming,
    user: str | None = None,
    after: After = None,
    last_event_id: LastEventId = None,
    wait: Wait = None,
) -> Response:
    """Server-sent events of all its jobs and of replies by staff, from now on or after an event."""
    may_read = partial(caller.thread, thread, caller.whose(user))
    await may_read()
    feed = Feed(threads.id_of(thread, caller.whose(user)), last_event_id or after, wait)
    return await streams.respond(caller, feed, once=wait is not None, waits=wait != 0, may_read=may_read)


@router.post("/thread/take-over", status_code=204)
async def take_over(body: Holding, caller: Calling) -> None:
    """For staff: hold a thread. The agent says nothing until it is released."""
    await caller.run(threads.take_over(**await _as_staff(caller, body)))


@router.post("/thread/reply", status_code=204)
async def reply(body: Replying, caller: Calling) -> None:
    """For the holder: write to the user."""
    await caller.run(threads.reply(**await _as_staff(caller, body)))


@router.post("/thread/release", status_code=204)
async def release(body: Holding, caller: Calling) -> None:
    """For staff: give a thread back to the agent, and take it off the list of hand-offs."""
    await caller.run(threads.release(**await _as_staff(caller, body)))


@router.post("/thread/finish", status_code=204)
async def finish(body: Holding, caller: Calling) -> None:
    """For staff: release a thread, and resolve the ticket of its hand-off."""
    await caller.run(hand_offs.finish(**await _as_staff(caller, body)))


async def _as_staff(caller: Caller, body: Holding) -> dict[str, Any]:
    user = caller.whose(body.given.get("user"))
    await caller.thread(body.thread, user)
    caller.require("staff")
    return body.given | {"user": user, "by": caller.as_user("by", body.given)}
