"""Giving a guest's threads and records to a user. Every step may be cut off, and taken again.

A thread is moved while it is in Redis, so an archived one is brought back first. Redis changes within SQL's
transaction, and remembers the move until the merge has ended: SQL can then catch up after a crash between the two.
"""

import sqlalchemy as sa

from deskhand.codec import dumps
from deskhand.engine import keys
from deskhand.engine.archive import saving
from deskhand.engine.archive.removing import set_marks
from deskhand.engine.archive.restoring import restore
from deskhand.engine.checks import MAX_NAME
from deskhand.engine.connection import Connection, replies_to
from deskhand.engine.scripts import script
from deskhand.records import database, merging
from deskhand.records.history import tables as t
from deskhand.records.history.writing import refuse_up_to, transaction


def merge(redis: Connection, guest: str, user: str) -> bool:
    """Return False if a thread is at work, and must be moved later."""
    (live,) = redis.run(replies_to(("SMEMBERS", keys.threads_of(guest))))
    names = dict.fromkeys(map(bytes.decode, live), "")
    saving.save_all(redis, thread_ids=names)
    threads = t.threads.c
    with database.reading() as sql:
        theirs = sa.select(threads.id, threads.name).where(threads.owner == keys.user_id(guest))
        names.update(sql.execute(theirs).all())
    moved = []
    for id, name in names.items():
        restore(redis, id)
        moved.append(_move(redis, id, _name_of(redis, id) or name, guest, user))
    (has_more,) = redis.run(replies_to(("EXISTS", keys.threads_of(guest))))
    if has_more or not all(moved):
        return False
    with transaction() as sql:
        _move_audit(sql, guest, user)
        merging.move_tickets(sql, guest, user)
    merging.move_store_items(guest, user)
    redis.run(replies_to(script("end_merge", guest, keys.user_id(guest), keys.user_id(user))))
    return True


def _name_of(redis: Connection, thread_id: str) -> str | None:
    """Return a live thread's exact name. SQL cannot hold every character."""
    (first,) = redis.run(replies_to(("LINDEX", keys.thread(thread_id, "jobs"), 0)))
    (name,) = redis.run(replies_to(("HGET", keys.job(first.decode()), "thread"))) if first else [None]
    return name.decode() if name else None


def _move(redis: Connection, old_id: str, old_name: str, guest: str, user: str) -> bool:
    """Move one thread. If the user has one of that name, it gets a longer one."""
    suffix = f"-{old_id[:8]}"
    choices = (old_name, old_name[: MAX_NAME - len(suffix)] + suffix)
    move = script(
        "move_thread",
        *(old_id, keys.user_id(guest), keys.user_id(user), dumps(guest), dumps(user)),
        *(part for name in choices for part in (keys.thread_id(user, name), name)),
    )
    with transaction() as sql:
        merging.lock_tickets(sql, guest, user)  # Or the thread's next job could miss its own ticket.
        ((outcome, *details),) = redis.run(replies_to(move))
        if outcome == b"gone":  # Redis has lost it, and only its lines in the lists were left.
            sql.execute(sa.delete(t.threads).where(t.threads.c.id == old_id))
        if outcome != b"moved":
            return bool(outcome == b"gone")
        new_id, new_name = details[0].decode(), details[1].decode()
        refuse_up_to(sql, details[2])  # A copy taken before the move would bring the guest's thread back.
        set_marks(redis, sql, "forget", [old_id])
        _move_rows(
            sql, old_id, {"id": new_id, "name": new_name, "user_id": user, "owner": keys.user_id(user)}
        )
        _move_audit(sql, guest, user, (old_name, new_name))
        merging.move_tickets(sql, guest, user, (old_name, new_name))
    return True


def _move_rows(sql: sa.Connection, old_id: str, new: dict[str, str]) -> None:
    """The thread's state and search terms go with the old row, and are written anew from Redis."""
    threads = t.threads.c
    old = sql.execute(sa.select(t.threads).where(threads.id == old_id)).mappings().first()
    if old and not sql.scalar(sa.select(threads.id).where(threads.id == new["id"])):
        sql.execute(sa.insert(t.threads), {**old, **new})
    sql.execute(sa.update(t.jobs).where(t.jobs.c.thread_id == old_id).values(owner=new["owner"]))
    for table in set(t.metadata.tables.values()) - {t.states, t.thread_terms}:
        for column in (each for each in table.columns if each.references(threads.id)):
            sql.execute(sa.update(table).where(column == old_id).values({column: new["id"]}))
    sql.execute(sa.delete(t.threads).where(threads.id == old_id))


def _move_audit(sql: sa.Connection, guest: str, user: str, thread: tuple[str, str] | None = None) -> None:
    """With `thread`, an old and a new name, only that thread's part."""
    audit = t.audit.c
    by_guest, by_user = (dumps({"by": name})[1:-1] for name in (guest, user))
    change = sa.update(t.audit).where(audit.owner == keys.user_id(guest))
    if thread:
        change = change.where(audit.thread == thread[0]).values(thread=thread[1])
    decided_by = sa.case(
        (audit.decided_by == guest, sa.literal(user, audit.decided_by.type)), else_=audit.decided_by
    )
    details = sa.func.replace(audit.details, by_guest, by_user)
    sql.execute(change.values(owner=keys.user_id(user), user_id=user, decided_by=decided_by, details=details))
