"""Finding, following and cancelling jobs."""

import json
import math
import re
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace

from deskhand.errors import InvalidInput, NotFound, WaitTimeout
from deskhand.results import AT_REST, ENDED, ApprovalRequest, Event, File, Message, Result
from deskhand.store import keys
from deskhand.store.checks import amount, name
from deskhand.store.link import LONGEST_BLOCK, Flow
from deskhand.store.record import JobRecord
from deskhand.store.scripts import Command, script
from deskhand.store.vault import vault_for


@dataclass(frozen=True)
class Handle:
    id: str
    thread_id: str
    thread: str
    cursor: str
    """The last event of the thread before this job's."""


def find(job_id: str) -> Flow[Handle]:
    """The job with this id."""
    ((status, *fields),) = yield [
        ("HMGET", keys.job(name("job id", job_id)), "status", "thread_id", "thread", "cursor")
    ]
    if status is None:
        raise _gone(job_id)
    return Handle(job_id, *(field.decode() for field in fields))


def records(job_ids: Iterable[str]) -> Flow[list[JobRecord]]:
    """Those of the jobs that still exist."""
    ids = list(job_ids)
    replies = (yield [("HGETALL", keys.job(id)) for id in ids]) if ids else []
    return [JobRecord(id, reply) for id, reply in zip(ids, replies, strict=True) if reply]


def result(job: Handle) -> Flow[Result]:
    """The job as it stands now."""
    fields, files = yield [("HGETALL", keys.job(job.id)), ("HGETALL", keys.files(job.id))]
    if not fields:
        raise _gone(job.id)
    named = sorted(zip(files[::2], files[1::2], strict=True))
    record = JobRecord(job.id, fields)
    found = record.result([File(name.decode(), content) for name, content in named])
    vault = yield from vault_for(job.thread_id, found.answer)
    return replace(found, answer=vault.reveal(found.answer), approvals=(yield from for_approver(record)))


def for_approver(record: JobRecord) -> Flow[list[ApprovalRequest]]:
    """The job's approvals, with the values that their calls would really get."""
    waiting = [vars(each) for each in record.approvals()]
    vault = yield from vault_for(record.thread_id, waiting)
    return [ApprovalRequest(**each) for each in vault.reveal(waiting)]


def wait(job: Handle, timeout: float | None = None) -> Flow[Result]:
    """The result, once the job has ended or needs a person. Raises TimeoutError after `timeout` seconds."""
    deadline, events, cursor = _deadline(timeout), keys.thread(job.thread_id, "events"), job.cursor
    while True:
        # Coming to rest always adds an event. The cursor is read before the status, so that none is missed.
        _, newest, status = yield [
            _read(events, cursor, 1, deadline),
            ("XREVRANGE", events, "+", "-", "COUNT", 1),
            ("HGET", keys.job(job.id), "status"),
        ]
        if status is None or status.decode() in AT_REST:
            found = yield from result(job)
            if found.status in AT_REST:
                return found
        if time.monotonic() >= deadline:
            hint = "see that a worker is running" if status == b"queued" else "wait again or cancel it"
            raise WaitTimeout(f"Job {job.id} is still {status.decode()} after {timeout} s; {hint}.")
        cursor = newest[0][0] if newest else cursor


def cancel(job: Handle) -> Flow[bool]:
    """Stop the job; False if it had already ended. A write that is under way is left to finish."""
    (status,) = yield [script("cancel", job.id)]
    if status is None:
        raise _gone(job.id)
    return status.decode() not in ENDED


class Feed:
    """A job's events, read a batch at a time until it has ended."""

    def __init__(self, job: Handle, after: str | None, timeout: float | None) -> None:
        if after is not None and not re.fullmatch(r"[0-9]{1,18}-[0-9]{1,18}", str(after)):
            raise InvalidInput(f"{after!r} is not an event's id; pass the `id` of the last event you saw.")
        self._job, self._cursor, self._deadline = job, after or job.cursor, _deadline(timeout)
        self._quiet = True
        self.ended = False

    def read(self) -> Flow[list[Event]]:
        if self._quiet:
            ((status, last),) = yield [("HMGET", keys.job(self._job.id), "status", "last_event")]
            if status is None:
                raise _gone(self._job.id)
            if last and _position(last.decode()) <= _position(self._cursor):
                self.ended = True
                return []
        (reply,) = yield [
            _read(keys.thread(self._job.thread_id, "events"), self._cursor, 500, self._deadline)
        ]
        events = []
        for id, (_, job, _, type, _, data) in reply[0][1] if reply else ():
            self._cursor = id.decode()
            if job.decode() == self._job.id:
                events.append(Event(self._cursor, type.decode(), json.loads(data)))
                self.ended |= type == b"ended"
        self._quiet = not events
        if self._quiet and time.monotonic() >= self._deadline:
            raise WaitTimeout(f"Job {self._job.id} has not ended yet; read on with `after={self._cursor!r}`.")
        return events


def recent(limit: int = 20) -> Flow[list[Result]]:
    """The newest jobs, without their files."""
    (ids,) = yield [("ZREVRANGE", keys.JOBS, 0, int(amount("limit", limit, 1)) - 1)]
    return [record.result([]) for record in (yield from records(id.decode() for id in ids))]


def messages(thread: str, *, user: str = "anonymous") -> Flow[list[Message]]:
    """What the user and the desk have said on a thread, in order."""
    thread_id = keys.thread_id(name("user", user), name("thread", thread))
    (ids,) = yield [("LRANGE", keys.thread(thread_id, "jobs"), 0, -1)]
    ids = [id.decode() for id in ids]
    rows = (
        (yield [("HMGET", keys.job(id), "text", "answer", "follows", "question") for id in ids])
        if ids
        else []
    )
    said: dict[str, list[Message]] = {}
    answers = {}
    for id, row in zip(ids, rows, strict=True):
        text, answer, follows, question = (field and field.decode() for field in row)
        if follows:
            said[follows] += [Message("assistant", question, follows), Message("user", text, follows)]
        elif text:
            said[id], answers[id] = (
                [Message("user", text, id)],
                [Message("assistant", answer, id)] if answer else [],
            )
    ordered = [message for id in said for message in said[id] + answers[id]]
    vault = yield from vault_for(thread_id, [message.text for message in ordered])
    return [replace(message, text=vault.reveal(message.text)) for message in ordered]


def _read(stream: str, cursor: str, count: int, deadline: float) -> Command:
    # BLOCK 0 would mean for ever.
    block = max(1, int(1000 * min(LONGEST_BLOCK, deadline - time.monotonic())))
    return ("XREAD", "COUNT", count, "BLOCK", block, "STREAMS", stream, cursor)


def _deadline(timeout: float | None) -> float:
    return math.inf if timeout is None else time.monotonic() + amount("timeout", timeout, 0)


def _position(event_id: str) -> list[int]:
    return [int(part) for part in event_id.split("-")]


def _gone(job_id: str) -> NotFound:
    return NotFound(f"There is no job {job_id!r}; check the id, or it has passed its retention time.")
