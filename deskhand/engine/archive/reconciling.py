"""Making Redis and SQL one desk again, when Redis comes from an earlier backup or starts empty."""

import sqlalchemy as sa

from deskhand.engine import keys
from deskhand.engine.archive import vault_key
from deskhand.engine.archive.marks import Summary
from deskhand.engine.archive.removing import id_pages, set_marks
from deskhand.engine.archive.state import ThreadState
from deskhand.engine.connection import Connection, replies_to
from deskhand.engine.scripts import script
from deskhand.records.column_types import from_ms
from deskhand.records.history import tables as t
from deskhand.records.history.packing import unpack_all
from deskhand.records.history.writing import transaction


def reconcile(redis: Connection) -> None:
    """Once after each start of Redis, go through what SQL has learnt since its last revision: usually nothing.

    A thread that is live stays as Redis has it. Any other is as it was last archived, or gone if it never was.
    """
    (unreconciled,) = redis.run(replies_to(script("reconciled")))
    if unreconciled is None:
        return
    (server, revision), threads, states = unreconciled, t.threads.c, t.states.c
    vault_key.load_copy(redis)
    archived = sa.select(states.id, states.revision).where(states.revision > revision)
    saved = sa.select(threads.id, threads.updated_at).where(
        threads.updated_at > from_ms(revision), threads.revision > revision
    )
    for ids in (ids for query in (archived, saved) for ids in id_pages(query)):
        with transaction() as sql:
            _reconcile(redis, sql, ids)
    redis.run(replies_to(script("reconciled", server)))


def _reconcile(redis: Connection, sql: sa.Connection, ids: list[str]) -> None:
    threads, states = t.threads.c, t.states.c
    columns = (
        states.id,
        states.revision,
        states.summary,
        (threads.revision > states.revision).label("has_gone_on"),
    )
    stored = sql.execute(sa.select(*columns).join(t.threads).where(states.id.in_(ids))).all()
    summaries = {row.id: Summary.read(row.summary) for row in stored}
    marks = {row.id: (summaries[row.id].mark(row.revision), summaries[row.id].profile) for row in stored}
    live = set_marks(redis, sql, "set", ids, marks)
    sql.execute(sa.delete(t.threads).where(threads.id.in_(set(ids) - live - marks.keys())))
    for id in (row.id for row in stored if row.has_gone_on and row.id not in live):
        _keep_only(sql, id, _archived_jobs(sql, id))
    for id in live:
        (own,) = redis.run(replies_to(("LRANGE", keys.thread(id, "jobs"), 0, -1)))
        _keep_only(sql, id, [*_archived_jobs(sql, id), *own])
        redis.run(replies_to(script("save_again", id)))


def _archived_jobs(sql: sa.Connection, thread_id: str) -> list[bytes]:
    stored = sql.scalars(sa.select(t.states.c.state).where(t.states.c.id == thread_id)).all()
    return [job for state in unpack_all(stored) for job in ThreadState(**state).jobs]


def _keep_only(sql: sa.Connection, thread_id: str, job_ids: list[bytes]) -> None:
    jobs = t.jobs.c
    own = jobs.thread_id == thread_id
    for lost in set(sql.scalars(sa.select(jobs.id).where(own))) - {id.decode() for id in job_ids}:
        sql.execute(sa.delete(t.jobs).where(jobs.id == lost))
    last = (
        sa.select(jobs.status).where(own, jobs.status.is_not(None)).order_by(jobs.created_at.desc()).limit(1)
    )
    status = sa.func.coalesce(last.scalar_subquery(), t.threads.c.status)
    sql.execute(sa.update(t.threads).where(t.threads.c.id == thread_id).values(status=status))
