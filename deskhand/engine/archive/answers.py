"""What a client may ask of the archive. Arguments and results are plain values."""

import json
from collections.abc import Callable
from datetime import datetime
from typing import Any

from sqlalchemy import select

from deskhand.codec import digest, to_wire
from deskhand.engine.archive import removing, restoring, saving
from deskhand.engine.connection import Connection, replies_to
from deskhand.engine.scripts import script
from deskhand.records import database
from deskhand.records.history import pages, role_sets, unanswered
from deskhand.records.history import tables as t
from deskhand.records.history.thread_filter import ThreadFilter

_SAVING_SECONDS = 3
"""A list shows what has just happened, unless SQL is further behind than this."""
_LONGEST_SAVE_SECONDS = 20
_IDS_AT_ONCE = 1000


def restore(redis: Connection, thread_id: str) -> None:
    restoring.restore(redis, thread_id)


def restore_key(redis: Connection, key: str) -> None:
    """Bring back the thread on which this `key` was used."""
    with database.reading() as sql:
        thread_ids = sql.scalars(select(t.jobs.c.thread_id).where(t.jobs.c.key == key)).all()
    for thread_id in thread_ids:
        restoring.restore(redis, thread_id)
    redis.run(replies_to(script("unmark_key", key, *thread_ids)))


def jobs(redis: Connection, ids: list[str]) -> dict[str, bytes]:
    stored = select(t.jobs.c.id, t.jobs.c.record).where(t.jobs.c.record.is_not(None))
    with database.reading() as sql:
        parts = (ids[at : at + _IDS_AT_ONCE] for at in range(0, len(ids), _IDS_AT_ONCE))
        return {
            id: record for part in parts for id, record in sql.execute(stored.where(t.jobs.c.id.in_(part)))
        }


def file(redis: Connection, job_id: str, name: str) -> bytes | None:
    with database.reading() as sql:
        files = t.files.c
        content: bytes | None = sql.scalar(
            select(files.content).where(files.job_id == job_id, files.name == digest(name))
        )
    return content


def roles_of(redis: Connection, owner: str) -> list[str]:
    with database.reading() as sql:
        used = sql.scalars(select(t.threads.c.roles).distinct().where(t.threads.c.owner == owner)).all()
    return [role for roles in used for role in role_sets.read(roles)]


def job_page(redis: Connection, limit: int, before: list[Any], **filters: Any) -> dict[str, bytes]:
    return {id: record for id, _, record in pages.jobs(limit, before=(before[0], before[1]), **filters)}


def thread_page(redis: Connection, limit: int, before: str | None, **filters: Any) -> list[Any]:
    saving.save_all(redis, seconds=_SAVING_SECONDS)
    return pages.threads(limit, before=_time(before), **filters)


def filter_threads(redis: Connection, page: dict[str, Any] | None, filters: str) -> list[str] | int:
    """Return the ids on a page, or with none, how many there are. `filters` is JSON."""
    saving.save_all(redis, seconds=_SAVING_SECONDS)
    wanted = ThreadFilter(**json.loads(filters))
    return wanted.count() if page is None else wanted.page(**page)


def delete_thread(redis: Connection, thread_id: str) -> str:
    saving.save_all(redis, thread_ids=[thread_id])  # So that the audit trail has its last writes.
    return removing.delete_thread(redis, thread_id)


def audit_page(redis: Connection, limit: int, since: str | None, until: str | None, **filters: Any) -> str:
    """As JSON, which unlike MessagePack carries any call's arguments."""
    saving.save_all(redis, seconds=_SAVING_SECONDS)
    return to_wire(pages.audit(limit, since=_time(since), until=_time(until), **filters)).decode()


def unanswered_page(redis: Connection, limit: int, since: str | None, **filters: Any) -> list[Any]:
    saving.save_all(redis, seconds=_SAVING_SECONDS)
    return unanswered.page(limit, since=_time(since), **filters)


def save(redis: Connection) -> None:
    saving.save_all(redis, seconds=_LONGEST_SAVE_SECONDS)


def _time(sent: str | None) -> datetime | None:
    return None if sent is None else datetime.fromisoformat(sent)


BY_NAME: dict[str, Callable[..., Any]] = {
    each.__name__: each
    for each in (
        restore,
        restore_key,
        jobs,
        file,
        roles_of,
        job_page,
        thread_page,
        filter_threads,
        delete_thread,
        audit_page,
        unanswered_page,
        save,
    )
}
