"""Threads as things of their own, as the Agent Server API has them: made before any job, described, copied, deleted."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from secrets import token_hex
from typing import Any

from deskhand.codec import dumps
from deskhand.engine import keys
from deskhand.engine.archive.requests import ask, on_thread, read_thread
from deskhand.engine.checks import json_value
from deskhand.engine.connection import Flow
from deskhand.engine.lookup import records
from deskhand.engine.queue import refusal
from deskhand.engine.quotas import past_quota
from deskhand.engine.record import JobRecord
from deskhand.engine.scripts import script
from deskhand.errors import Conflict

MAX_METADATA_BYTES = 64 * 2**10
UNTRUSTED = "__untrusted"
"""A key in a thread's stored metadata, once a key that is no service's or developer's has written to it."""
_JOBS_AT_ONCE = 100


@dataclass(frozen=True)
class ThreadInfo:
    id: str
    user: str
    name: str
    created_ms: int
    updated_ms: int
    graph: str | None
    """None until its first job."""
    roles: list[str]
    metadata: dict[str, Any]
    is_metadata_trusted: bool
    is_temporary: bool
    activity: str
    """`busy`, `interrupted`, `error` or `idle`."""
    job_id: str | None
    """The job that is at work or waits, or else the last one."""
    job_status: str | None
    has_checkpoints: bool


def describe(thread_id: str) -> Flow[ThreadInfo | None]:
    if not (reply := (yield from on_thread(thread_id, script("describe_thread", thread_id)))):
        return None
    request, name, created, updated, graph, roles, metadata, temporary, activity, job, status, checkpoints = (
        reply
    )
    stored = json.loads(metadata or "{}")
    return ThreadInfo(
        id=thread_id,
        user=json.loads(request)["user"],
        name=name.decode(),
        created_ms=int(created),
        updated_ms=updated,
        graph=None if graph.decode() == keys.NO_GRAPH else graph.decode(),
        roles=sorted({role.decode() for role in roles}),
        metadata={key: value for key, value in stored.items() if key != UNTRUSTED},
        is_metadata_trusted=UNTRUSTED not in stored,
        is_temporary=bool(temporary),
        activity=activity.decode(),
        job_id=job and job.decode(),
        job_status=status and status.decode(),
        has_checkpoints=bool(checkpoints),
    )


def create(
    user: str,
    name: str,
    roles: list[str],
    metadata: dict[str, Any],
    quota: str,
    *,
    copy_of: str | None = None,
    rewinds_to: str | None = None,
) -> Flow[bool]:
    """Return False if it exists. A copy is refused if a write has started since the checkpoint `rewinds_to`."""
    thread_id, request = (
        keys.thread_id(user, name),
        dumps({"user": user, "roles": roles, "graph": keys.NO_GRAPH}),
    )
    command = script(
        "create_thread",
        *(
            thread_id,
            name,
            token_hex(10),
            request,
            keys.user_id(user),
            dumps(roles),
            _stored(metadata),
            quota,
        ),
        *filter(None, (copy_of, rewinds_to)),
    )
    outcome, *details = (part.decode() for part in (yield from on_thread(copy_of or thread_id, command)))
    if outcome not in ("ok", "exists"):
        raise refusal(outcome, details, "")
    return bool(outcome == "ok")


def add_metadata(thread_id: str, added: dict[str, Any], quota: str) -> Flow[None]:
    """What it grows by counts against the quota."""
    while True:
        ((graph, stored),) = yield from read_thread(
            thread_id, [("HMGET", keys.thread(thread_id), "graph", "metadata")]
        )
        if graph is None:
            return
        merged = _stored(json.loads(stored or "{}") | added)
        reply = yield from on_thread(
            thread_id, script("set_metadata", thread_id, stored or "", merged, quota)
        )
        if isinstance(reply, list):
            raise past_quota(*(part.decode() for part in reply[1:]))
        if reply:
            return


def try_to_delete(thread_id: str) -> Flow[bool]:
    """Cancel its open jobs, and delete it if they have ended. Return False if it must be tried again."""
    (reply,) = yield [script("delete_thread", thread_id)]
    outcome = (yield from ask("delete_thread", thread_id=thread_id)) if reply == b"ready" else reply.decode()
    if outcome == "with_staff":
        raise Conflict(
            "Staff hold this thread, or have a call to settle on it; delete it when they have finished."
        )
    return bool(outcome == "ready")


def newest_jobs(thread_id: str, fits: Callable[[JobRecord], bool], limit: int) -> Flow[list[JobRecord]]:
    found: list[JobRecord] = []
    (end,) = yield from read_thread(thread_id, [("LLEN", keys.thread(thread_id, "jobs"))])
    size = min(limit + 1, _JOBS_AT_ONCE)
    while end > 0 and len(found) < limit:
        start = max(0, end - size)
        (ids,) = yield from read_thread(
            thread_id, [("LRANGE", keys.thread(thread_id, "jobs"), start, end - 1)]
        )
        page = yield from records(id.decode() for id in reversed(ids))
        found += (each for each in page if "status" in each.row and fits(each))
        end, size = start, _JOBS_AT_ONCE
    return found[:limit]


def _stored(metadata: dict[str, Any]) -> str:
    return dumps(json_value("metadata", metadata, MAX_METADATA_BYTES))
