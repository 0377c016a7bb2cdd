"""Upgrading a Redis from format 1 to format 2. It may be cut off at any point, and run again.

The first step moves every key under the new prefix at once. Then each thread is converted in a transaction of its
own. Until the last one is done, no other process will use the store.
"""

import json
import time
import zlib
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from operator import attrgetter
from typing import Any

import redis
from langchain_core.messages import AIMessage, BaseMessage, messages_from_dict
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from deskhand.codec import dumps
from deskhand.engine import keys, refusals
from deskhand.engine.checkpoints.compression import compress
from deskhand.engine.checkpoints.value_log import MESSAGES
from deskhand.engine.pools import open_pool
from deskhand.engine.record import prefixed
from deskhand.engine.scripts import source
from deskhand.errors import Conflict, Unavailable
from deskhand.serde.packing import pack
from deskhand.toolcalls.ledger import DESK_GRAPH, Entry, call_id, model_call_key

_HEARTBEAT_SECONDS = 6
"""A worker that was killed counts as alive for five."""
_SERDE = JsonPlusSerializer(allowed_msgpack_modules=None)
_DICTIONARY = (
    b"\xaafront_desk\xa9analytics\xb2branch:to:approval\xa4done\xa5input"
    b"\x85\xa2ns\xa0\xa6parent\xd9$\xaacheckpoint\x87\xa1v\x04\xa2ts\xd9 20+00:00\xa2id\xd9$"
    b"\xaechannel_values\x86\xa3job\xb4\xa5agent\xa7offline\xc2\xa8hand_off\xc0\xa6status\xc0"
    b"\xb0channel_versions\x8a\xa9__start__\xafbranch:to:tools"
    b"\xadversions_seen\x85\xa9__input__\x80\xa9__start__\x81\xa9__start__\xa6router\x81\xb0branch:to:router"
    b"\xa5tools\x81\xafbranch:to:tools\xb0updated_channels\x92\xa8messages\xa8messages\x91\x92\x00"
    b"\xa8metadata\x83\xa6source\xa4loop\xa4step\xa7parents\x80"
)
_MOVED_TO_JOB = ("job", "status", "offline", "asides")
"""The channels that format 1 kept in the desk's state."""


def upgrade(url: str) -> None:
    try:
        with closing(redis.Redis.from_pool(open_pool(url, redis, socket_timeout=None))) as db:
            _move_keys(db)
            for thread in _threads(db):
                db.transaction(partial(_convert, thread), keys.thread(thread))
            db.delete(keys.UPGRADING)
    except redis.RedisError as error:
        stopped = Unavailable(f"The upgrade of Redis stopped ({error}); run `deskhand migrate` again.")
        raise refusals.of_settings(error, url) or stopped from None


def _move_keys(db: Any) -> None:
    deadline = time.monotonic() + _HEARTBEAT_SECONDS
    while alive := db.eval(source("begin_upgrade"), 0):
        if time.monotonic() > deadline:
            names = ", ".join(each.decode().split()[-1] for each in alive)
            raise Conflict(
                f"Workers of the last release still run ({names}); stop them, then run `deskhand migrate`."
            )
        time.sleep(0.25)


def _threads(db: Any) -> Iterator[str]:
    prefix = keys.thread("")
    for key in db.scan_iter(f"{prefix}*", count=1000, _type="hash"):
        if ":" not in (thread := key.decode().removeprefix(prefix)):
            yield thread


def _convert(thread: str, pipe: Any) -> None:
    fields = _decoded(pipe.hgetall(keys.thread(thread)))
    if "graph" in fields or not fields:
        return
    messages = [_message(each) for each in pipe.lrange(keys.thread(thread, "messages"), 0, -1)]
    records = [_old_record(each) for each in pipe.lrange(keys.thread(thread, "checkpoints"), 0, -1)]
    writes = {field: _unpack(each) for field, each in pipe.hgetall(keys.thread(thread, "writes")).items()}
    open_ids = [id.decode() for id in pipe.lrange(keys.thread(thread, "inbox"), 0, -1)]
    open_jobs = {id: _decoded(pipe.hgetall(keys.job(id))) for id in open_ids}
    job_keys = [keys.job(id.decode()) for id in pipe.lrange(keys.thread(thread, "jobs"), 0, -1)]
    asked = {job: pipe.hmget(job, "key", "request") for job in job_keys}
    state = _state(records[-1], messages) if records else {}
    is_at_rest = not pipe.exists(f"{keys.PREFIX}work:jobs:{thread}")
    last_event = pipe.xrevrange(keys.thread(thread, "events"), count=1)

    pipe.multi()
    for id, row in open_jobs.items():
        if changes := _job_changes(id, row, state):
            pipe.hset(keys.job(id), mapping=changes)
    if open_ids and is_at_rest and last_event:
        _park(pipe, thread, open_ids, open_jobs[open_ids[0]], last_event[0][0])
    for job, (name, request) in asked.items():
        if request:
            pipe.hset(job, "roles", dumps(json.loads(request)["roles"]))
        if name:  # A job holds the whole name of its `key`, which has moved.
            pipe.hset(job, "key", name.replace(b"dh:", b"dh:v2:", 1))
    if job_keys:
        pipe.zadd(keys.UNSAVED, {f"{thread} {job.rpartition(':')[2]}": 0 for job in job_keys})
    _rename_asides(pipe, thread, fields, told=state.get("asides", 0))
    pipe.delete(*(keys.thread(thread, part) for part in ("messages", "checkpoints", "writes")))
    for message in messages:
        pipe.rpush(keys.thread(thread, "values"), pack(message))
    for record in records:
        pipe.rpush(keys.thread(thread, "checkpoints"), compress(_new_record(record)))
    for field, (_, path, task, index, channel, value) in writes.items():
        pipe.hset(keys.thread(thread, "writes"), field, pack([path, task, index, channel, pack(value)]))
    pipe.hset(keys.thread(thread), "graph", DESK_GRAPH)


def _job_changes(job_id: str, row: dict[str, str], state: dict[str, Any]) -> dict[str, str]:
    """Return what an open job needs in order to go on. It also marks the model's last reply, in `state`."""
    changes = {"missed": row["asides"]} if "asides" in row else {}
    if state.get("job") != job_id:
        return changes
    start = next((number for number, each in enumerate(state["messages"]) if each.id == job_id), 0)
    replies = [each for each in state["messages"][start:] if isinstance(each, AIMessage)]
    calls = [(reply, call) for reply in replies for call in reply.tool_calls]
    # A call was known by its position in the job, and is now known by its message.
    for position, (reply, call) in enumerate(calls, start=1):
        if stored := row.get(field := f"call:{call_id(job_id, position)}"):
            changes[field] = json.dumps(json.loads(stored) | {"key": model_call_key(reply.id, call["id"])})
    if replies and state.get("offline"):
        replies[-1].additional_kwargs |= {"confirm_writes": True, "verbatim": True}
        changes["call_rules"] = json.dumps({"confirm_writes": True, "verbatim": True})
    if status := state.get("status"):
        changes |= {"outcome": status, "outcome_error": replies[-1].text if status == "failed" else ""}
    return changes


def _park(pipe: Any, thread: str, open_ids: list[str], row: dict[str, str], last_event: bytes) -> None:
    """Let the conversation go on, if its first open job waits for a call."""
    job_id = open_ids[0]
    entries = sorted(
        (Entry(**json.loads(each)) for each in prefixed(row, "call:").values()), key=attrgetter("order")
    )
    waiting = [each for each in entries if not (each.finished or each.parent)]
    if not waiting:
        return
    approvers = {f"approver:{each.id}": each.approver for each in waiting if each.approver}
    pending_calls = " ".join(each.id for each in waiting)
    pipe.hset(keys.job(job_id), mapping={"parked": 1, "pending_calls": pending_calls, **approvers})
    pipe.hset(keys.thread(thread), mapping={"pending": f"{job_id} ", "question": job_id})
    if approvers:
        pipe.hset(keys.job(job_id), "shown", last_event)
    pipe.lpop(keys.thread(thread, "inbox"))
    if len(open_ids) > 1:
        pipe.eval(source("wake"), 0, thread)


def _rename_asides(pipe: Any, thread: str, fields: dict[str, str], told: int) -> None:
    for number, stored in prefixed(fields, "aside:").items():
        pipe.hdel(keys.thread(thread), f"aside:{number}")
        if int(number) > told:
            pipe.hset(keys.thread(thread), f"missed:{number}", stored)
    if "asides" in fields:
        pipe.hdel(keys.thread(thread), "asides")
        pipe.hset(keys.thread(thread), "missed", fields["asides"])


def _message(stored: bytes) -> BaseMessage:
    kind, fields = json.loads(stored)
    (message,) = messages_from_dict([{"type": kind, "data": fields}])
    if message.additional_kwargs.get("offline", {}).get("asking"):
        message.additional_kwargs["awaits_answer"] = True
    return message


def _old_record(stored: bytes) -> dict[str, Any]:
    record: dict[str, Any] = _unpack(zlib.decompressobj(zdict=_DICTIONARY).decompress(stored))
    return record


def _state(record: dict[str, Any], messages: list[BaseMessage]) -> dict[str, Any]:
    own = [message for start, stop in record["messages"] or () for message in messages[start:stop]]
    return {"messages": own, **record["checkpoint"]["channel_values"]}


def _new_record(record: dict[str, Any]) -> dict[str, Any]:
    checkpoint = dict(record["checkpoint"])
    old = checkpoint.pop("channel_values")
    values: dict[str, Any] = {
        name: None if value is None else pack(value)
        for name, value in old.items()
        if name not in _MOVED_TO_JOB
    }
    if record["messages"] is not None:
        values["messages"] = [MESSAGES, record["messages"]]
    metadata = record["metadata"] | ({"job_id": old["job"]} if "job" in old else {})
    return {
        "ns": record["ns"],
        "parent": record["parent"],
        "checkpoint": checkpoint,
        "values": values,
        "metadata": metadata,
    }


def _unpack(packed: bytes) -> Any:
    return _SERDE.loads_typed(("msgpack", packed))


def _decoded(row: dict[bytes, bytes]) -> dict[str, str]:
    return {name.decode(): value.decode() for name, value in row.items()}
