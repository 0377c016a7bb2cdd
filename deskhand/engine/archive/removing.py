"""Removing archived threads: those past their retention time, a forgotten person's, and one that is deleted.

The marks in Redis go first, within the transaction. So no thread comes back while SQL loses it.
"""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from secrets import token_hex
from typing import Any

import sqlalchemy as sa

from deskhand.codec import dumps
from deskhand.engine import keys
from deskhand.engine.connection import Connection, replies_to
from deskhand.engine.scripts import script
from deskhand.records import database, store
from deskhand.records.column_types import from_ms
from deskhand.records.history import search
from deskhand.records.history import tables as t
from deskhand.records.history.writing import refuse_up_to, transaction

LONGEST_DAYS = 365_000
"""A longer retention would pass the years that a date can have."""
_AT_ONCE = 500
_KEYS_AT_ONCE = 5000


def expire(redis: Connection, retention_seconds: float) -> Iterator[bool]:
    """Delete the threads that have been idle for this long, and yield after each batch. The audit trail stays."""
    now = from_ms(int(1000 * time.time()))
    cutoff = now - timedelta(seconds=min(retention_seconds, 86400 * LONGEST_DAYS))
    threads, states = t.threads.c, t.states.c
    (redis_id,) = redis.run(replies_to(("HGET", keys.COUNTS, "redis_id")))
    # Another Redis may still be at work, with a longer retention.
    may_go = (threads.redis_id == (redis_id or b"").decode()) | (threads.kept_until < now)
    archived = (
        sa.select(states.id, states.idle_since).join(t.threads).where(states.idle_since < cutoff, may_go)
    )
    # Those that a Redis has lost before they were archived, if they are not live.
    others = sa.select(threads.id, threads.updated_at).where(
        threads.updated_at < cutoff, may_go, ~sa.exists().where(states.id == threads.id)
    )
    for query in (archived, others):
        for ids in id_pages(query):
            departed = _delete_expired(redis, query.where(query.selected_columns.id.in_(ids)))
            store.expire(departed, cutoff)
            yield True
    store.expire([], cutoff)


def _delete_expired(redis: Connection, expired: sa.Select[Any, Any]) -> list[str]:
    """Return the users who now have no thread left."""
    threads = t.threads.c
    with transaction() as sql:
        ids = list(sql.scalars(expired))  # Under the lock, since one may have been used meanwhile.
        gone = threads.id.in_(set(ids) - set_marks(redis, sql, "expire", ids))
        users = dict(sql.execute(sa.select(threads.owner, threads.user_id).where(gone)).all())
        sql.execute(sa.delete(t.threads).where(gone))
        for owner in sql.scalars(sa.select(threads.owner).distinct().where(threads.owner.in_(users))):
            del users[owner]
    live = redis.run(replies_to(*(("EXISTS", keys.threads_of(user)) for user in users.values())))
    return [user for user, is_live in zip(users.values(), live, strict=True) if not is_live]


def forget(redis: Connection, user: str) -> None:
    """Delete the user's history, and make their part of the audit trail anonymous. Drop their live threads first."""
    owner, threads = keys.user_id(user), t.threads.c
    with transaction() as sql:
        (revision,) = redis.run(replies_to(("HGET", keys.COUNTS, "revision")))
        refuse_up_to(sql, int(revision or 0))
    for ids in id_pages(sa.select(threads.id, threads.updated_at).where(threads.owner == owner)):
        with transaction() as sql:
            set_marks(redis, sql, "forget", ids)
            sql.execute(sa.delete(t.threads).where(threads.id.in_(ids)))
    audit, nobody = t.audit.c, f"forgotten-{token_hex(8)}"
    by_them, by_nobody = (dumps({"by": name})[1:-1] for name in (user, nobody))
    without_them = sa.func.replace(audit.details, by_them, by_nobody)
    anonymous = {"owner": keys.user_id(nobody), "user_id": nobody, "thread": None, "details": None}
    with transaction() as sql:
        for statement in (
            sa.update(t.audit).where(audit.owner == owner).values(anonymous),
            sa.update(t.audit).where(audit.decided_by == user).values(decided_by=nobody),
            sa.update(t.audit).where(audit.settled_by == user).values(settled_by=nobody),
            sa.update(t.audit).where(audit.details != without_them).values(details=without_them),
        ):
            sql.execute(statement)
        search.purge(sql)


def delete_thread(redis: Connection, thread_id: str) -> str:
    """Delete it from Redis and SQL, unless `delete_thread.lua` gives a reason not to. The audit trail stays."""
    with transaction() as sql:
        outcome, revision = redis.run(
            replies_to(script("delete_thread", thread_id, "drop"), ("HGET", keys.COUNTS, "revision"))
        )
        if outcome == b"ready":
            refuse_up_to(sql, int(revision or 0))
            set_marks(redis, sql, "forget", [thread_id])
            sql.execute(sa.delete(t.threads).where(t.threads.c.id == thread_id))
    return str(outcome.decode())


def id_pages(query: sa.Select[Any, Any]) -> Iterator[list[str]]:
    """The ids that a query of id and an indexed column gives. Rows may be deleted between two pages."""
    id, order = query.selected_columns
    after: sa.ColumnElement[bool] = sa.true()
    while True:
        with database.reading() as sql:
            rows = sql.execute(query.where(after).order_by(order, id).limit(_AT_ONCE)).all()
        if not rows:
            return
        yield [row[0] for row in rows]
        last_id, last = rows[-1]
        after = (order >= last) & ((order > last) | (id > last_id))


def set_marks(
    redis: Connection,
    sql: sa.Connection,
    action: str,
    ids: Sequence[str],
    marks: dict[str, tuple[str, str]] | None = None,
) -> set[str]:
    """Run `set_marks.lua` on these threads and their keys. Return the threads that are live."""
    jobs, keys_of = t.jobs.c, defaultdict(list)
    for id, key in sql.execute(
        sa.select(jobs.thread_id, jobs.key).where(jobs.thread_id.in_(ids), jobs.key.is_not(None))
    ):
        keys_of[id].append(key)
    parts = [
        [id, *(marks or {}).get(id, ("", "")), keys_of[id][at : at + _KEYS_AT_ONCE]]
        for id in ids
        for at in range(0, len(keys_of[id]) or 1, _KEYS_AT_ONCE)
    ]
    (live,) = redis.run(replies_to(script("set_marks", action, dumps(parts))))
    return {id.decode() for id in live}
