"""Looking jobs up by id: in Redis, and else in the archive."""

from collections.abc import Iterable
from typing import Any

from deskhand.engine import keys
from deskhand.engine.archive.requests import archived_jobs, on_thread
from deskhand.engine.connection import Flow
from deskhand.engine.record import JobRecord, pairs
from deskhand.engine.scripts import Command, script
from deskhand.errors import NotFound
from deskhand.results import Status

_DROPPED: Command = ("HMGET", keys.DROPPED, "thread", "at")


def _is_leftover(dropped: list[Any], thread_id: Any, created: Any) -> bool:
    """Whether the job's thread is gone, and the job only waits to be deleted. See `lua/_dropping.lua`."""
    return thread_id == dropped[0] and int(created or 0) < int(dropped[1])


def records(job_ids: Iterable[str], *, live_only: bool = False) -> Flow[list[JobRecord]]:
    """Those of the jobs that still exist, in Redis or in the archive."""
    ids = list(job_ids)
    return (yield from as_records(ids, (yield record_reads(ids)), live_only)) if ids else []


def record_reads(ids: list[str]) -> list[Command]:
    return [_DROPPED, *(("HGETALL", keys.job(id)) for id in ids)]


def as_records(ids: list[str], replies: list[Any], live_only: bool = False) -> Flow[list[JobRecord]]:
    dropped, *stored = replies
    found = {id: fields for id, fields in zip(ids, stored, strict=True) if fields}
    if dropped[0] is not None:
        rows = {id: dict(zip(fields[::2], fields[1::2], strict=True)) for id, fields in found.items()}
        found = {
            id: found[id]
            for id, row in rows.items()
            if not _is_leftover(dropped, row.get(b"thread_id"), row.get(b"created"))
        }
    if not live_only:
        found |= yield from archived_jobs([id for id in ids if id not in found])
    return [JobRecord(id, found[id]) for id in ids if b"request" in found.get(id, ())[::2]]


def record_of(job_id: str) -> Flow[JobRecord]:
    for record in (yield from records([job_id])):
        return record
    raise gone(job_id)


def on_job(job_id: str, command: Command) -> Flow[Any]:
    """Run a script that returns nil for a job that is not in Redis, whose thread is then brought back first."""
    (reply,) = yield [command]
    if reply is None:
        return (yield from on_thread((yield from record_of(job_id)).thread_id, command))
    return reply


def add_to_job(job_id: str, field: str, value: str) -> Flow[bool]:
    """Set a field of a job that may have ended. Return False if the job is gone."""
    try:
        return bool((yield from on_job(job_id, script("add_to_job", job_id, field, value))))
    except NotFound:
        return False


def fields_of(job_id: str, *names: str) -> Flow[list[Any]]:
    """Some of a job's fields, each as text or None, for a caller that needs no whole record."""
    for fields in (yield from fields_of_all([job_id], *names)).values():
        return fields
    raise gone(job_id)


def fields_of_all(ids: list[str], *names: str) -> Flow[dict[str, list[Any]]]:
    dropped, *replies = yield [
        _DROPPED,
        *(("HMGET", keys.job(id), "status", "created", "thread_id", *names) for id in ids),
    ]
    found = {
        id: [None if value is None else value.decode() for value in values]
        for id, (status, created, thread_id, *values) in zip(ids, replies, strict=True)
        if status and not _is_leftover(dropped, thread_id, created)
    }
    for id, fields in (yield from archived_jobs([id for id in ids if id not in found])).items():
        if "status" in (row := pairs(fields)):
            found[id] = [row.get(name) for name in names]
    return {id: found[id] for id in ids if id in found}


def statuses(ids: Iterable[str]) -> Flow[dict[str, Status]]:
    """The status of each of the jobs that still exists."""
    return {id: status for id, (status,) in (yield from fields_of_all(list(ids), "status")).items()}


def gone(job_id: str) -> NotFound:
    return NotFound(f"There is no job {job_id!r}; check the id, or it has passed its retention time.")
