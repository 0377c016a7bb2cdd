"""Moving idle threads out of Redis: each is written to SQL, then deleted only if it has not changed meanwhile."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import sqlalchemy as sa

from deskhand.codec import dumps
from deskhand.engine import keys
from deskhand.engine.archive import state, vault_key
from deskhand.engine.archive.marks import Summary
from deskhand.engine.archive.restoring import restore
from deskhand.engine.archive.saving import AT_ONCE, isolating_failures, make_due, take
from deskhand.engine.connection import Connection, Flow, replies_to, together
from deskhand.engine.scripts import script
from deskhand.errors import Busy
from deskhand.records.column_types import from_ms
from deskhand.records.history import states
from deskhand.records.history import tables as t
from deskhand.records.history.states import Stored
from deskhand.records.history.writing import Outdated, transaction

_RETAKE_MS = 30_000.5
"""As in `lua/_moving.lua`."""


@dataclass(frozen=True)
class Evicted:
    any_expired: bool
    is_more_due: bool


def evict_due(redis: Connection, stay_seconds: float, retention_seconds: float) -> Evicted:
    """Move a batch."""
    take_idle = script("take_idle", 1000 * stay_seconds, 1000 * retention_seconds, AT_ONCE)
    revision, is_more_due, *taken = take(redis, take_idle)
    kinds = {id.decode(): kind for id, _, kind in taken}
    for id in (id for id, kind in kinds.items() if kind == b"partial"):
        with suppress(Busy):  # It is taken again later.
            restore(redis, id)
    changed = {id.decode(): since for id, since, kind in taken if kind == b"changed"}
    idle = redis.run(_read(revision, changed))
    if any(each.state.has_sealed_values for each in idle):
        vault_key.keep_copy(redis)
    stored: list[Stored] = []
    try:
        isolating_failures(
            idle, lambda some: stored.extend(_store(redis, revision, some)), lambda each: each.id
        )
    except Exception as error:
        make_due(redis, keys.LEAVING, kinds)
        if not isinstance(error, Outdated):
            raise
    leaving = [(id, "", "") for id, kind in kinds.items() if kind == b"unchanged"]
    for each in stored:
        summary = Summary.read(each.summary)
        leaving.append((each.id, summary.mark(revision), summary.profile))
    while leaving:
        (done,) = redis.run(
            replies_to(script("evict", revision, *(word for each in leaving for word in each)))
        )
        del leaving[:done]
    any_expired = any(since + 1000 * retention_seconds < revision for _, since, _ in taken)
    return Evicted(any_expired, bool(is_more_due))


def _read(revision: int, idle_since: dict[str, int]) -> Flow[list[Stored]]:
    """Leave out a thread that got a job while it was read."""
    read = yield from together(map(state.read, idle_since))
    (scores,) = (yield [("ZMSCORE", keys.LEAVING, *idle_since)]) if read else [[]]
    return [
        Stored(id, from_ms(since), dumps(vars(own.summary())), [job.decode() for job in job_ids], own)
        for (id, since), (own, job_ids), score in zip(idle_since.items(), read, scores, strict=True)
        if score and float(score) == revision + _RETAKE_MS
    ]


def _store(redis: Connection, revision: int, idle: Sequence[Stored]) -> list[Stored]:
    """Return those whose jobs SQL has too. The others' jobs are saved again."""
    with transaction(revision) as sql:
        in_sql = _jobs_in_sql(sql, idle)
        lacking = {
            each.id: set(each.job_ids) - in_sql for each in idle if not in_sql.issuperset(each.job_ids)
        }
        whole = [each for each in idle if each.id not in lacking]
        states.store(sql, revision, whole)
        # What an earlier thread of the same name has left.
        for stray in in_sql.difference(*(each.job_ids for each in idle)):
            is_whole = t.jobs.c.thread_id.not_in(lacking)
            sql.execute(sa.delete(t.jobs).where(t.jobs.c.id == stray, t.jobs.c.revision < revision, is_whole))
    for id, jobs in lacking.items():
        redis.run(replies_to(script("save_again", id, *jobs)))
        make_due(redis, keys.LEAVING, [id], due_ms=1000)
    return whole


def _jobs_in_sql(sql: sa.Connection, idle: Sequence[Stored]) -> set[str]:
    jobs = t.jobs.c
    theirs = jobs.thread_id.in_([each.id for each in idle])
    # As one value, for the reason that `upsert_rows` gives.
    listed = sa.select(sa.func.aggregate_strings(jobs.id, " ")).where(theirs, jobs.record.is_not(None))
    return set((sql.scalar(listed) or "").split())
