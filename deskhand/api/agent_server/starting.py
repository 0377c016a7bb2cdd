"""Turning a request for a run into a job, as far as its key may ask for it."""

import asyncio
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from uuid import uuid4

from deskhand.api.agent_server import desk
from deskhand.api.agent_server.access import Access, no_thread, require_uuid
from deskhand.api.agent_server.bodies import Config, RunCreate
from deskhand.api.agent_server.views import check_place
from deskhand.api.v1.jobs import permitted, quota_for
from deskhand.api.v1.shapes import Submission
from deskhand.client.submit import Draft, resume, send
from deskhand.engine import outbox
from deskhand.engine.archive.requests import within_thread
from deskhand.engine.assistants import Assistant
from deskhand.engine.checks import MAX_INPUT_BYTES, json_value
from deskhand.engine.jobs import Handle
from deskhand.engine.lookup import fields_of
from deskhand.engine.run_options import MESSAGE_MODES, RunOptions, own_keys, run_id
from deskhand.engine.thread_info import ThreadInfo
from deskhand.errors import Conflict, Forbidden, InvalidInput, NotFound
from deskhand.toolcalls.ledger import DESK_GRAPH

OPEN_MODES = frozenset({"values", "updates", "messages", "messages-tuple", "custom"})
"""Those that can be made from what `/v1` shows of a job."""


@dataclass(frozen=True)
class Started:
    job: Handle
    thread: str
    """The id by which the caller knows the job's thread."""

    @property
    def path(self) -> str:
        return f"/threads/{self.thread}/runs/{run_id(self.job.id)}"


async def start_run(
    access: Access,
    thread_id: str | None,
    body: RunCreate,
    *,
    streams: bool = True,
    rerun_writes: bool = False,
) -> Started:
    """With no `thread_id` it is a stateless run. If nobody can read its stream, say so, and it costs nothing."""
    thread = await access.find_thread(thread_id) if thread_id else None
    if thread_id and not thread:
        require_uuid("thread id", thread_id)
        if body.if_not_exists != "create":
            raise no_thread(thread_id)
    draft = await draft_run(access, thread or thread_id, body, streams=streams, rerun_writes=rerun_writes)
    shown = access.id_of(thread) if thread else str(draft.thread)
    if thread and thread.graph == DESK_GRAPH and thread.job_status == "needs_input" and body.command:
        return Started(await _resume_job(access, str(thread.job_id), body.command.resume), shown)
    return Started(await submit(access, draft), shown)


async def submit(access: Access, draft: Draft) -> Handle:
    return await access.caller.run(send(draft, quota_for(access.caller, draft.request["user"])))


async def draft_run(
    access: Access,
    where: ThreadInfo | str | None,
    body: RunCreate,
    *,
    streams: bool = True,
    rerun_writes: bool = False,
) -> Draft:
    """`where` is a thread, the name of a new one, or None for a temporary one."""
    assistant = await access.assistant(body.assistant_id)
    draft = await draft_own_part(access, where, body, assistant, streams=streams, rerun_writes=rerun_writes)
    # An assistant is a developer's, so its settings are not held to what this key may send.
    context = assistant.settings | (draft.context or {})
    return replace(draft, request=assistant.added_to(draft.request), context=context or None)


async def draft_own_part(
    access: Access,
    where: ThreadInfo | str | None,
    body: RunCreate,
    assistant: Assistant,
    *,
    streams: bool,
    rerun_writes: bool = False,
) -> Draft:
    """Return the job without its assistant's settings, which a cron takes afresh at each firing."""
    thread = where if isinstance(where, ThreadInfo) else None
    graph, config = assistant.graph_id, body.config or Config()
    if body.webhook is not None:
        await access.caller.run(outbox.check_address(body.webhook))

    context = own_keys(config.configurable) | own_keys(body.context)
    fork = await _fork(access, thread, place_of(body))
    command = json_value("command", body.command.asked, MAX_INPUT_BYTES) if body.command else {}
    if command and body.input:  # Chat clients send an empty one.
        raise InvalidInput("A run takes `input` or a `command`, not both; put the input in `command.update`.")
    if not access.is_trusted:
        _check_untrusted(access, body, graph, context, command)
    # A trusted run's metadata reaches its graph, which must not take a customer's words for a service's.
    inherited = thread.metadata if thread and (thread.is_metadata_trusted or not access.is_trusted) else {}
    options = RunOptions(
        assistant_id=assistant.assistant_id,
        is_trusted=access.is_trusted,
        metadata=inherited | (config.metadata or {}) | (body.metadata or {}),
        tags=config.tags or [],
        recursion_limit=config.recursion_limit,
        command=command or None,
        checkpoint=fork,
        interrupt_before=body.interrupt_before,
        interrupt_after=body.interrupt_after,
        stream_mode=body.modes,
        part_modes=_part_modes(body.modes, graph) if streams and access.is_trusted else [],
        subgraphs=bool(body.stream_subgraphs),
        resumable=bool(body.stream_resumable),
        multitask_strategy=body.multitask_strategy or "enqueue",
        after_seconds=body.after_seconds or 0,
        temporary=where is None and body.on_completion != "keep",
        rewinds_to=root_checkpoint(fork) if fork else None,
        rerun_writes=rerun_writes and access.is_trusted,
    )
    if "durable" in options.metadata:
        raise InvalidInput("The metadata's `durable` is for a node to set; give yours another name.")

    sent: dict[str, Any] = {"input": None if command else body.input}
    if graph == DESK_GRAPH:
        sent, options = desk.as_message(access, body, options)
    elif command and thread and thread.job_status == "needs_approval":
        raise Conflict("This thread waits for an approval, which no command gives; approve or reject it.")
    return await draft_on(access, where, graph, options, context=context or None, **sent)


async def draft_on(
    access: Access, where: ThreadInfo | str | None, graph: str, options: RunOptions, **sent: Any
) -> Draft:
    """Return the job, with the checks that `/v1` makes."""
    if isinstance(where, ThreadInfo):
        access.require_owner(where.user)
        place: dict[str, Any] = {"user": where.user, "thread": where.name, "roles": access.roles(where)}
        if access.id_of(where) != where.name:
            options = replace(options, thread_id=access.id_of(where))
    else:
        place = {"user": access.user, "thread": where or str(uuid4()), "roles": access.roles()}
    files = sent.pop("files", None)
    # Under `/v1` the desk always needs a message. Studio's copies go on from a checkpoint with none.
    takes_up = bool(access.studio) and sent.get("text") is None and sent.get("input") is None
    sent |= {"input": {}} if takes_up else {}
    check = partial(permitted, Submission(graph=graph, **place, **sent), access.caller, files=files)
    draft = await asyncio.to_thread(check) if files else check()  # It opens each image.
    stored = json_value("command` with `metadata", options.stored(), MAX_INPUT_BYTES)
    return replace(
        draft, request=draft.request | {"options": stored}, input=None if takes_up else draft.input
    )


async def newest_checkpoint(
    access: Access, thread: ThreadInfo, place: dict[str, Any] | None = None
) -> str | None:
    """Return the id of the checkpoint that `place` names, if the thread has it; by default of its newest."""
    record = await checkpoint_record(access, thread, place or {})
    return str(record["checkpoint"]["id"]) if record else None


async def checkpoint_record(
    access: Access, thread: ThreadInfo, place: dict[str, Any]
) -> dict[str, Any] | None:
    # It imports LangGraph, which most requests do not need.
    from deskhand.engine.checkpoints.history import History

    found = History(thread.id).find_record(place.get("checkpoint_ns", ""), place.get("checkpoint_id"))
    return await access.caller.run(within_thread(thread.id, found))


def root_checkpoint(place: dict[str, Any]) -> str:
    """A subgraph's checkpoint is inside a step of its root. Where that is not named, it may be any."""
    return str(
        place.get("checkpoint_map", {}).get("", "0") if "checkpoint_ns" in place else place["checkpoint_id"]
    )


async def _fork(access: Access, thread: ThreadInfo | None, place: dict[str, Any]) -> dict[str, Any] | None:
    """Chat clients name the newest checkpoint with every message, and that is no fork."""
    check_place(access, place)
    if not (place and access.is_trusted):
        return None
    newest = await newest_checkpoint(access, thread) if thread else None
    if newest and "checkpoint_ns" not in place and place.get("checkpoint_id", newest) == newest:
        return None
    if thread is None or not await newest_checkpoint(access, thread, place):
        raise NotFound("The thread has no such checkpoint; take one from its history.")
    return place


def _check_untrusted(
    access: Access, body: RunCreate, graph: str, context: dict[str, Any], command: dict[str, Any]
) -> None:
    asked = {
        "command.update": "update" in command,
        "command.goto": "goto" in command,
        "interrupt_before": body.interrupt_before,
        "interrupt_after": body.interrupt_after,
        "multitask_strategy=rollback": body.multitask_strategy == "rollback",
        **{f"stream_mode={mode}": mode not in OPEN_MODES for mode in body.modes},
    }
    for option, is_asked in asked.items():
        if is_asked:
            access.require_trust(f"`{option}`")
    if graph == DESK_GRAPH and context:
        raise Forbidden("This key may send the desk no `context` or `config.configurable`; leave them out.")


async def _resume_job(access: Access, job_id: str, value: Any) -> Handle:
    """On the desk the job that asked goes on, since its turn of the conversation is not over."""
    caller = access.caller
    job = await caller.job(job_id)
    (asked_at,) = await caller.run(fields_of(job_id, "shown"))
    await caller.run(resume(job, value, quota_for=partial(quota_for, caller)))
    return replace(job, cursor=asked_at)


def _part_modes(modes: list[str], graph: str) -> list[str]:
    """The desk's words come from its `token` events, which are checked and masked."""
    return [mode for mode in modes if graph != DESK_GRAPH or mode not in MESSAGE_MODES]


def place_of(body: RunCreate) -> dict[str, Any]:
    """Return the checkpoint that a run names, if any."""
    checkpoint_id = ((body.config or Config()).configurable or {}).get("checkpoint_id")
    return body.place or ({"checkpoint_id": str(checkpoint_id)} if checkpoint_id else {})
