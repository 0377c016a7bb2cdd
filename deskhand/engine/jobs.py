"""A job as a client sees it: its handle, its result and files, waiting for it, and cancelling it."""

import json
import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import starmap

from deskhand.engine import keys, uploads
from deskhand.engine.archive.requests import ask, read_thread
from deskhand.engine.checks import amount, name
from deskhand.engine.connection import LONGEST_BLOCK, Flow, together
from deskhand.engine.lookup import as_records, fields_of, fields_of_all, gone, record_of, record_reads
from deskhand.engine.record import JobRecord, prefixed
from deskhand.engine.run_options import would_rerun_write
from deskhand.engine.scripts import Command, script
from deskhand.engine.vaults import vault_for
from deskhand.errors import NotFound, WaitTimeout
from deskhand.results import AT_REST, ENDED, ApprovalRequest, File, Interrupt, Result
from deskhand.toolcalls.ledger import DESK_GRAPH


@dataclass(frozen=True)
class Handle:
    id: str
    thread_id: str
    thread: str
    cursor: str
    """The last event of the thread before this job's."""


@dataclass(frozen=True)
class Asked:
    """Who submitted a job, and to which graph."""

    job: Handle
    user: str
    roles: list[str]
    graph: str


def find(job_id: str) -> Flow[Handle]:
    """The job with this id."""
    return (yield from find_asked(job_id)).job


def handle_of(record: JobRecord) -> Handle:
    return Handle(record.request.job_id, record.thread_id, record.request.thread, record.row["cursor"])


def result(job: Handle) -> Flow[Result]:
    """The job as it stands now."""
    return (yield from results([job]))[0]


def results(handles: Sequence[Handle]) -> Flow[list[Result]]:
    return (yield from together(starmap(_with_files, (yield from _read(handles)))))


def _read(
    handles: Sequence[Handle], first: Sequence[Command] = ()
) -> Flow[list[tuple[JobRecord, list[bytes]]]]:
    """Return each job's record, and the names of its files in Redis. `first` shares their round trip."""
    # The names first: before a file leaves Redis, the job's fields list it.
    names = [("HKEYS", keys.files(job.id)) for job in handles]
    replies = yield [*first, *names, *record_reads([job.id for job in handles])]
    files, rest = replies[len(first) :][: len(names)], replies[len(first) + len(names) :]
    found = {each.request.job_id: each for each in (yield from as_records([job.id for job in handles], rest))}
    for job in handles:
        if job.id not in found:
            raise gone(job.id)
    return [(found[job.id], own) for job, own in zip(handles, files, strict=True)]


def _with_files(record: JobRecord, files: list[bytes]) -> Flow[Result]:
    found, sizes = yield from _outline(record, files)
    contents = yield from together(file(found.job_id, name) for name in sizes)
    return replace(found, files=list(map(File, sizes, contents)))


def outline(job: Handle) -> Flow[tuple[Result, dict[str, int]]]:
    """The result without its files, and their sizes by name."""
    return (yield from _outline(*(yield from _read([job]))[0]))


def _outline(record: JobRecord, files: list[bytes]) -> Flow[tuple[Result, dict[str, int]]]:
    return (yield from revealed(record)), (yield from _file_sizes(record, [name.decode() for name in files]))


def revealed(record: JobRecord) -> Flow[Result]:
    """The result with the real values, and without its files."""
    found = yield from with_output(record)
    interrupts = [vars(each) for each in found.interrupts]
    vault = yield from vault_for(record.thread_id, [found.answer, interrupts])
    answer, output = record.revealed(vault, found.output)
    return replace(
        found,
        answer=answer,
        output=output,
        interrupts=[Interrupt(**each) for each in vault.reveal(interrupts)],
        approvals=(yield from for_approver(record)),
    )


def _file_sizes(record: JobRecord, in_redis: list[str]) -> Flow[dict[str, int]]:
    sizes = {name: int(size) for name, size in prefixed(record.row, "file:").items()}
    lengths = yield [("HSTRLEN", keys.files(record.request.job_id), name) for name in in_redis]
    sizes |= {name: length or sizes.get(name, 0) for name, length in zip(in_redis, lengths, strict=True)}
    return {name: sizes[name] for name in sorted(sizes) if not name.startswith(uploads.PREFIX)}


def with_output(record: JobRecord) -> Flow[Result]:
    values = keys.thread(record.thread_id, "values")
    reads = [("LRANGE", values, start, stop - 1) for start, stop in record.output_ranges()]
    parts = yield from read_thread(record.thread_id, reads)
    if parts and all(parts):  # Or its thread has just been deleted.
        return replace(
            record.result(), output=json.loads(b"".join(chunk for part in parts for chunk in part))
        )
    return record.result()


def file(job_id: str, name: str) -> Flow[bytes]:
    (content,) = yield [("HGET", keys.files(job_id), name)]
    if content is None and f"file:{name}" in (yield from record_of(job_id)).row:
        content = yield from ask("file", job_id=job_id, name=name)
    if content is None:
        raise NotFound(f"Job {job_id} has no file {name!r}; its result lists those that it has.")
    return bytes(content)


def find_asked(job_id: str) -> Flow[Asked]:
    for asked in (yield from find_all_asked([job_id])):
        return asked
    raise gone(job_id)


def find_all_asked(job_ids: Iterable[str]) -> Flow[list[Asked]]:
    """Those of the jobs that still exist."""
    ids, found = [name("job id", id) for id in job_ids], []
    for id, (request, *place) in (
        yield from fields_of_all(ids, "request", "thread_id", "thread", "cursor")
    ).items():
        asked = json.loads(request)
        found.append(Asked(Handle(id, *place), asked["user"], asked["roles"], asked.get("graph", DESK_GRAPH)))
    return found


def for_approver(record: JobRecord) -> Flow[list[ApprovalRequest]]:
    """The job's approvals, with the values that their calls would really get."""
    waiting = [vars(each) for each in record.approvals()]
    vault = yield from vault_for(record.thread_id, waiting)
    return [ApprovalRequest(**each) for each in vault.reveal(waiting)]


def wait(job: Handle, timeout: float | None = None) -> Flow[Result]:
    """The result, once the job has ended or needs a person. Raises TimeoutError after `timeout` seconds."""
    deadline = deadline_in(timeout)
    status, block = yield from _status(job, [], deadline)
    # Most jobs end within one blocking read, so the record is asked for in the same round trip.
    ((record, files),) = yield from _read([job], [] if status in AT_REST else [block])
    if record.row["status"] in AT_REST:
        return (yield from _with_files(record, files))
    while (status := (yield from come_to_rest(job, deadline))) in AT_REST:
        if (found := (yield from result(job))).status in AT_REST:  # It may have been woken since.
            return found
    raise not_yet(job.id, status, timeout)


def come_to_rest(job: Handle, deadline: float) -> Flow[str]:
    """The job's status once it has ended or needs a person, or else at the deadline."""
    status, block = yield from _status(job, [], deadline)
    while status not in AT_REST and time.monotonic() < deadline:
        status, block = yield from _status(job, [block], deadline)
    return status


def _status(job: Handle, first: list[Command], deadline: float) -> Flow[tuple[str, Command]]:
    """Return the job's status, and the command that blocks until a job of its thread next comes to rest."""
    rests = keys.thread(job.thread_id, "rest")
    # The cursor is read before the status, so that no coming to rest is missed.
    *_, newest, status = yield [
        *first,
        ("XREVRANGE", rests, "+", "-", "COUNT", 1),
        ("HGET", keys.job(job.id), "status"),
    ]
    (status,) = (yield from fields_of(job.id, "status")) if status is None else [status.decode()]
    return status, read_on(rests, newest[0][0] if newest else "0-0", 1, deadline)


def cancel(job: Handle) -> Flow[bool]:
    """Stop the job; False if it had already ended. A write that is under way is left to finish."""
    return (yield from stop(job.id))


def stop(job_id: str, *rollback: str) -> Flow[bool]:
    """The same by id. With a `rollback_kind`, the job's checkpoints are dropped too."""
    (status,) = yield [script("cancel", job_id, *rollback)]
    if status is None:
        yield from record_of(job_id)  # An archived job has ended.
        return False
    if status == b"wrote":
        raise would_rerun_write()
    return status.decode() not in ENDED


def read_on(stream: str, cursor: str, count: int, deadline: float) -> Command:
    # BLOCK 0 would mean for ever.
    block = max(1, int(1000 * min(LONGEST_BLOCK, deadline - time.monotonic())))
    return ("XREAD", "COUNT", count, "BLOCK", block, "STREAMS", stream, cursor)


def deadline_in(timeout: float | None) -> float:
    return math.inf if timeout is None else time.monotonic() + amount("timeout", timeout, 0)


def not_yet(job_id: str, status: str, timeout: float | None) -> WaitTimeout:
    hint = "see that a worker is running" if status == "queued" else "wait again or cancel it"
    return WaitTimeout(f"Job {job_id} is still {status} after {timeout} s; {hint}.")
