"""Routes: making, finding, changing and deleting threads."""

import asyncio
import time
from dataclasses import replace
from typing import Annotated, Any
from uuid import UUID, uuid4

from fastapi import Header, Response

from deskhand.api import routing
from deskhand.api.agent_server import views
from deskhand.api.agent_server.access import Access, Accessing, is_uuid, require_uuid
from deskhand.api.agent_server.bodies import (
    RerunWrites,
    ThreadCount,
    ThreadCreate,
    ThreadPatch,
    ThreadPrune,
    ThreadSearch,
)
from deskhand.api.agent_server.selecting import check_fields, extracted, selected, steps_of
from deskhand.api.agent_server.starting import newest_checkpoint
from deskhand.api.agent_server.state import apply_updates, graph_to_update
from deskhand.api.replies import as_json
from deskhand.api.streams import Streaming
from deskhand.api.v1.jobs import quota_for
from deskhand.codec import contains, dumps
from deskhand.engine import assistants, fleet, keys, thread_info
from deskhand.engine.archive.requests import ask
from deskhand.engine.checks import json_object
from deskhand.engine.schedules import stored as schedules
from deskhand.engine.thread_info import ThreadInfo
from deskhand.errors import Conflict, InvalidInput
from deskhand.toolcalls.ledger import DESK_GRAPH

router = routing.agent_server_router()

MOST_SEARCHED_BY_VALUES = 1000
_THREAD_FIELDS = (
    *("thread_id", "created_at", "updated_at", "state_updated_at", "metadata"),
    *("config", "context", "status", "values", "interrupts"),
)
_READ_AT_ONCE = 3
"""Under the number of threads on which a worker answers, so that a search holds up no other reader."""
_DELETE_SECONDS = 30


@router.post("/threads")
async def create_thread(access: Accessing, streams: Streaming, body: ThreadCreate | None = None) -> Response:
    body = body or ThreadCreate()
    name, metadata = require_uuid("thread id", body.thread_id or str(uuid4())), body.metadata or {}
    if body.supersteps:
        graph_to_update(access, metadata.get("graph_id"))
    quota = quota_for(access.caller, access.user)
    is_new = await access.caller.run(
        thread_info.create(access.user, name, access.roles(), _marked(metadata, access.is_trusted), quota)
    )
    if not is_new and body.if_exists != "do_nothing":
        raise Conflict(f"Thread {name} exists already; use it, or send `if_exists`.")
    if is_new and body.supersteps:
        updates = [[each.model_dump() for each in step.updates] for step in body.supersteps]
        await apply_updates(access, streams, await access.thread(name), updates, {})
    return await get_thread(name, access)


@router.post("/threads/search")
async def search_threads(body: ThreadSearch, access: Accessing) -> Response:
    found, has_more = await find_page(access, body)
    next_page = {"X-Pagination-Next": str(body.offset + body.limit)} if has_more else None
    return as_json(as_asked(found, body), headers=next_page)


async def find_page(access: Access, body: ThreadSearch) -> tuple[list[views.Object], bool]:
    """Also return whether there are more."""
    check_fields(body.select, _THREAD_FIELDS)
    order = {"sort_by": body.sort_by or "created_at", "descending": body.sort_order != "asc"}
    if body.values:
        found = (await _with_values(access, body, order))[body.offset :]
        return found[: body.limit], len(found) > body.limit
    ids = await _filter(access, body, order | {"offset": body.offset, "limit": body.limit + 1})
    with_state = not body.select or any(each.startswith(("values", "interrupts")) for each in body.select)
    return await _shown(access, ids[: body.limit], with_state or bool(body.extract)), len(ids) > body.limit


def as_asked(threads: list[views.Object], body: ThreadSearch) -> list[views.Object]:
    paths = {alias: steps_of(path) for alias, path in (body.extract or {}).items()}
    return [
        selected(each, body.select)
        | ({"extracted": {alias: extracted(each, steps) for alias, steps in paths.items()}} if paths else {})
        for each in threads
    ]


@router.post("/threads/count")
async def count_threads(body: ThreadCount, access: Accessing) -> Response:
    if body.values:
        return as_json(len(await _with_values(access, body, {"sort_by": "created_at", "descending": True})))
    return as_json(await _filter(access, body, None))


async def _filter(access: Access, wanted: ThreadCount, page: dict[str, Any] | None) -> Any:
    """Return the ids on this page of those that fit in all but their values, or with no page, their number."""
    caller = access.caller
    filters = {
        "owner": None if caller.acts_for_others and not access.is_for_one_user else keys.user_id(access.user),
        "roles": caller.listing(None),
        "graphs": await caller.visible_graphs(None),
        "default_assistants": {
            graph: assistants.default_id(graph) for graph in await caller.run(fleet.graphs())
        },
        "metadata": json_object("metadata", wanted.metadata or {}),
        "status": wanted.status,
    }
    if isinstance(wanted, ThreadSearch) and wanted.ids:
        derived = [UUID(id).hex for id in wanted.ids if is_uuid(id)]
        filters["ids"] = derived + [keys.thread_id(access.user, id) for id in wanted.ids]
    return await caller.run(ask("filter_threads", page=page, filters=dumps(filters)))


async def _with_values(access: Access, wanted: ThreadCount, order: dict[str, Any]) -> list[views.Object]:
    """Values are in no index, so each thread's state is read."""
    ids = await _filter(access, wanted, order | {"offset": 0, "limit": MOST_SEARCHED_BY_VALUES + 1})
    if len(ids) > MOST_SEARCHED_BY_VALUES:
        raise InvalidInput(
            f"`values` is looked for in {MOST_SEARCHED_BY_VALUES:,} threads at most; narrow them with `metadata`."
        )
    return [
        each for each in await _shown(access, ids, with_state=True) if contains(each["values"], wanted.values)
    ]


async def _shown(access: Access, thread_ids: list[str], with_state: bool) -> list[views.Object]:
    turn = asyncio.Semaphore(_READ_AT_ONCE)

    async def read(id: str) -> views.Object | None:
        async with turn:
            thread = await access.caller.run(thread_info.describe(id))
            if thread is None or not await access.sees(thread):
                return None
            return await views.shown_thread(access, thread, with_state=with_state)

    return [each for each in await asyncio.gather(*map(read, thread_ids)) if each]


@router.post("/threads/prune")
async def prune_threads(body: ThreadPrune, access: Accessing) -> Response:
    found = [thread for id in dict.fromkeys(body.thread_ids) if (thread := await access.find_thread(id))]
    await delete_all(access, found)
    return as_json({"pruned_count": len(found)})


@router.get("/threads/{thread_id}")
async def get_thread(thread_id: str, access: Accessing) -> Response:
    return as_json(await views.shown_thread(access, await access.thread(thread_id)))


@router.patch("/threads/{thread_id}")
async def update_thread(
    thread_id: str, body: ThreadPatch, access: Accessing, prefer: Annotated[str, Header()] = ""
) -> Response:
    thread = await access.thread(thread_id)
    access.require_owner(thread.user)
    quota = quota_for(access.caller, thread.user)
    await access.caller.run(
        thread_info.add_metadata(thread.id, _marked(body.metadata or {}, access.is_trusted), quota)
    )
    return Response(status_code=204) if "return=minimal" in prefer else await get_thread(thread_id, access)


@router.delete("/threads/{thread_id}", status_code=204)
async def delete_thread(thread_id: str, access: Accessing) -> None:
    await delete_all(access, [await access.thread(thread_id)])


async def delete_all(access: Access, threads: list[ThreadInfo]) -> None:
    """None is deleted unless the key may delete them all."""
    for thread in threads:
        access.require_owner(thread.user)
        if thread.graph == DESK_GRAPH:
            access.require_trust("Deleting a conversation with the desk")
    for thread in threads:
        await _remove_schedules(access, thread)
        deadline = time.monotonic() + _DELETE_SECONDS
        while not await access.caller.run(thread_info.try_to_delete(thread.id)):
            if time.monotonic() > deadline:
                raise Conflict(
                    "The thread's runs are cancelled, but one has not ended yet; delete it again later."
                )
            await asyncio.sleep(0.1)


async def _remove_schedules(access: Access, thread: ThreadInfo) -> None:
    """Or the next firing would bring the thread back."""
    found = await access.caller.run(
        schedules.matching(thread.user, lambda each: each.definition.job["thread"] == thread.name)
    )
    if found:
        await access.caller.run(
            schedules.remove([each.id for each in filter(await access.sees_schedule(), found)])
        )


async def delete_matching(access: Access, metadata: views.Object) -> None:
    """Delete the threads with this metadata that the key may change."""
    wanted, order = ThreadCount(metadata=metadata), {"sort_by": "created_at", "descending": False}
    if not access.caller.holder.service:
        access = replace(access, is_for_one_user=True)
    skipped = 0
    while ids := await _filter(access, wanted, order | {"offset": skipped, "limit": 100}):
        described = [await access.caller.run(thread_info.describe(id)) for id in ids]
        found = [each for each in described if each and await access.sees(each)]
        await delete_all(access, found)
        skipped += len(ids) - len(found)


@router.post("/threads/{thread_id}/copy")
async def copy_thread(thread_id: str, access: Accessing, rerun_writes: RerunWrites = False) -> Response:
    """The copy is the same user's, so that forgetting them reaches it."""
    thread, name = await access.thread(thread_id), str(uuid4())
    access.require_trust("Copying a thread")
    access.require_owner(thread.user)
    access.require_rewritable(thread.graph)
    metadata = (await views.shown_thread(access, thread, with_state=False))["metadata"]
    # The copy has no ledger, so it would make the writes of an unfinished step again.
    newest = None if rerun_writes else await newest_checkpoint(access, thread)
    quota = quota_for(access.caller, thread.user)
    await access.caller.run(
        thread_info.create(
            thread.user,
            name,
            thread.roles,
            _marked(metadata, thread.is_metadata_trusted),
            quota,
            copy_of=thread.id,
            rewinds_to=newest,
        )
    )
    return await get_thread(access.shown_id(keys.thread_id(thread.user, name), thread.user, name), access)


def _marked(metadata: views.Object, is_trusted: bool) -> views.Object:
    return metadata if is_trusted or not metadata else metadata | {thread_info.UNTRUSTED: True}
