"""Making Redis and SQL one desk again, when Redis comes from an earlier backup or starts empty."""

from secrets import token_hex

import sqlalchemy as sa

from deskhand.engine import keys
from deskhand.engine.archive import vault_key
from deskhand.engine.archive.marks import Summary
from deskhand.engine.archive.removing import id_pages, set_marks
from deskhand.engine.connection import Connection, replies_to
from deskhand.engine.scripts import script
from deskhand.records.column_types import from_ms
from deskhand.records.history import tables as t
from deskhand.records.history.writing import transaction


def reconcile(redis: Connection) -> None:
    """Once after each start of Redis, go through what SQL has learnt since its last revision: usually nothing.

    A thread that is live stays as Redis has it. Any other is as it was last archived, or gone if it never was.
    Of the threads that another Redis has saved, nothing is deleted, since that one may still be at work.
    """
    (unreconciled,) = redis.run(replies_to(script("reconciled", token_hex(8))))
    if unreconciled is None:
        return
    server, redis_id, revision = unreconciled[0], unreconciled[1].decode(), int(unreconciled[2] or 0)
    vault_key.load_copy(redis)
    threads, states = t.threads.c, t.states.c
    is_own = threads.redis_id == redis_id
    archived = sa.select(states.id, states.revision).join(t.threads).where(states.revision > revision)
    # A Redis that has never saved anything takes the place of one that is lost.
    for ids in id_pages(archived.where(is_own) if revision else archived):
        with transaction() as sql:
            _mark(redis, sql, ids)
    saved = sa.select(threads.id, threads.updated_at).where(is_own, threads.revision > revision)
    for ids in id_pages(saved.where(threads.updated_at > from_ms(revision))) if revision else ():
        with transaction() as sql:
            _delete_lost_jobs(redis, sql, ids)
    redis.run(replies_to(script("reconciled", redis_id, server)))


def _mark(redis: Connection, sql: sa.Connection, ids: list[str]) -> None:
    states, marks = t.states.c, {}
    for id, revision, stored in sql.execute(
        sa.select(states.id, states.revision, states.summary).where(states.id.in_(ids))
    ):
        summary = Summary.read(stored)
        marks[id] = summary.mark(revision), summary.profile
    set_marks(redis, sql, "set", [*marks], marks)


def _delete_lost_jobs(redis: Connection, sql: sa.Connection, ids: list[str]) -> None:
    for id in ids:
        (live,) = redis.run(replies_to(("LRANGE", keys.thread(id, "jobs"), 0, -1)))
        if kept := [*map(bytes.decode, live), *_archived_jobs(sql, id)]:
            _keep_only(sql, id, kept)
            redis.run(replies_to(script("save_again", id)))
        else:
            sql.execute(sa.delete(t.threads).where(t.threads.c.id == id))


def _archived_jobs(sql: sa.Connection, thread_id: str) -> list[str]:
    return (sql.scalar(sa.select(t.states.c.job_ids).where(t.states.c.id == thread_id)) or "").split()


def _keep_only(sql: sa.Connection, thread_id: str, job_ids: list[str]) -> None:
    jobs = t.jobs.c
    own = jobs.thread_id == thread_id
    for lost in set(sql.scalars(sa.select(jobs.id).where(own))) - set(job_ids):
        sql.execute(sa.delete(t.jobs).where(jobs.id == lost))
    last = (
        sa.select(jobs.status).where(own, jobs.status.is_not(None)).order_by(jobs.created_at.desc()).limit(1)
    )
    status = sa.func.coalesce(last.scalar_subquery(), t.threads.c.status)
    sql.execute(sa.update(t.threads).where(t.threads.c.id == thread_id).values(status=status))
