"""Copying jobs to SQL as they change. Lists, searches, the audit trail and the desk's own metrics come from there."""

import logging
import time
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from typing import Any, TypeVar

from sqlalchemy import update

from deskhand.codec import digest
from deskhand.engine import keys
from deskhand.engine.archive.reconciling import reconcile
from deskhand.engine.archive.removing import LONGEST_DAYS
from deskhand.engine.archive.rows import Rows, TakenJob, TakenThread
from deskhand.engine.connection import Connection, replies_to
from deskhand.engine.scripts import Command, script
from deskhand.errors import DeskhandError
from deskhand.records import drivers
from deskhand.records.history import search
from deskhand.records.history import tables as t
from deskhand.records.history.packing import pack_all
from deskhand.records.history.states import KEEP_FIRST_RECORD
from deskhand.records.history.writing import Outdated, transaction

log = logging.getLogger("deskhand.archive")
T = TypeVar("T")

AT_ONCE = 250
_SET_ONCE = ("title", "created_at")
_FIRST_TITLE = f"""title = CASE WHEN deskhand_threads.graph = '{keys.NO_GRAPH}' THEN excluded.title
    ELSE deskhand_threads.title END"""
# A restored backup runs a call again, and must not erase what it did the first time.
_AUDIT_MAY_CHANGE = """deskhand_audit.ended_at IS NULL
    OR (deskhand_audit.status = 'unknown' AND excluded.settled_by IS NOT NULL)
    OR (deskhand_audit.status NOT IN ('ok', 'unknown') AND excluded.status IN ('ok', 'unknown'))"""


def save_due(redis: Connection) -> bool:
    """Save a batch. Return whether more may be due."""
    revision, _, is_full, *taken = take(redis, script("take_unsaved", AT_ONCE))
    _save(redis, revision, taken)
    return bool(is_full)


def save_all(
    redis: Connection, *, thread_ids: Iterable[str] | None = None, seconds: float = float("inf")
) -> None:
    """Save what has changed until now, also if it is not yet due or another worker has taken it."""
    deadline, members = time.monotonic() + seconds, _unsaved(redis)
    if thread_ids is not None:
        wanted = {id.encode() for id in thread_ids}
        members = [each for each in members if each.split()[0] in wanted]
    while members and time.monotonic() < deadline:
        revision, count, _, *taken = take(redis, script("take_unsaved", AT_ONCE, *members[:AT_ONCE]))
        if _save(redis, revision, taken):
            del members[:count]


def take(redis: Connection, command: Command) -> list[Any]:
    while (reply := redis.run(replies_to(command))[0]) is None:
        reconcile(redis)
    return list(reply)


def isolating_failures(
    items: Sequence[T], store: Callable[[Sequence[T]], None], name: Callable[[T], str]
) -> list[T]:
    """Store them together, or if that fails for no outage, one by one. Return those that are stored."""
    try:
        if items:
            store(items)
    except (DeskhandError, Outdated):
        raise
    except Exception as error:
        if drivers.is_outage(error):
            raise
        if len(items) > 1:
            return [stored for item in items for stored in isolating_failures([item], store, name)]
        log.exception("Thread %s cannot be archived, and stays in Redis", name(items[0]))
        return []
    return list(items)


def make_due(redis: Connection, key: str, members: Iterable[str], due_ms: int = 0) -> None:
    """Let what was taken be taken again."""
    redis.run(replies_to(script("make_due", key, due_ms, *members)))


def _unsaved(redis: Connection) -> list[bytes]:
    cursor, members = None, list[tuple[bytes, bytes]]()
    while cursor != b"0":
        ((cursor, page),) = redis.run(replies_to(("ZSCAN", keys.UNSAVED, cursor or 0, "COUNT", 1000)))
        members += zip(page[1::2], page[::2], strict=True)
    return [member for _, member in sorted(members)]


def _save(redis: Connection, revision: int, taken: list[Any]) -> bool:
    """Return False if they must be taken again."""
    threads = [TakenThread.of(each) for each in taken]
    members = [f"{thread.id} {job.id}" for thread in threads for job in thread.jobs]
    try:
        saved = isolating_failures(
            threads, lambda some: _store(redis, revision, some), lambda thread: thread.id
        )
    except Exception as error:
        make_due(redis, keys.UNSAVED, members)
        if isinstance(error, Outdated):
            return False
        raise
    if saved:
        redis.run(
            replies_to(
                script("saved", revision, *(f"{each.id} {job.id}" for each in saved for job in each.jobs))
            )
        )
    return True


def _store(redis: Connection, revision: int, threads: Sequence[TakenThread]) -> None:
    ((redis_id, days),) = redis.run(replies_to(("HMGET", keys.COUNTS, "redis_id", "retention_days")))
    rows = Rows(revision, redis_id and redis_id.decode(), timedelta(days=min(float(days or 0), LONGEST_DAYS)))
    for thread in threads:
        rows.add_thread(thread)
    ended = [row for row in rows.tables[t.jobs] if row["record"]]
    for row, packed in zip(ended, pack_all([row["record"] for row in ended]), strict=True):
        row["record"] = packed
    with transaction(revision) as sql:
        drivers.upsert_rows(sql, t.threads, rows.tables[t.threads], keep=_SET_ONCE, also=[_FIRST_TITLE])
        drivers.upsert_rows(sql, t.jobs, rows.tables[t.jobs], also=[KEEP_FIRST_RECORD])
        for table in (t.calls, t.usage, t.unanswered):
            drivers.upsert_rows(sql, table, rows.tables[table])
        drivers.upsert_rows(sql, t.audit, rows.tables[t.audit], only_if=_AUDIT_MAY_CHANGE)
        drivers.upsert_rows(
            sql, t.role_sets, [{"id": id, "roles": roles} for id, roles in rows.long_roles.items()]
        )
        if rows.needed_person:
            sql.execute(
                update(t.threads).where(t.threads.c.id.in_(rows.needed_person)).values(needed_person=True)
            )
        search.add(sql, rows.said)
    for job in (job for thread in threads for job in thread.jobs if job.files):
        _store_files(redis, revision, job)


def _store_files(redis: Connection, revision: int, job: TakenJob) -> None:
    """One at a time, since they may be large. Each is read under the lock, so an old one never replaces a new one."""
    for name in job.files:
        with transaction(revision) as sql:
            (content,) = redis.run(replies_to(("HGET", keys.files(job.id), name)))
            if content is not None:
                drivers.upsert_rows(
                    sql, t.files, [{"job_id": job.id, "name": digest(name), "content": content}]
                )
