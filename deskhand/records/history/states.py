"""Storing the state of a thread that leaves Redis.

A state's messages and events repeat its jobs' results and answers. So a large one is compressed against the records
of those jobs, each as it was first stored, which `jobs.first_record` keeps if the record changes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import ormsgpack
from sqlalchemy import Connection, func, select

from deskhand.records import drivers
from deskhand.records.history import tables as t
from deskhand.records.history.packing import (
    compress_against,
    compress_all,
    decompress_against,
    decompress_all,
)

_LARGE_BYTES = 8000

KEEP_FIRST_RECORD = """first_record = coalesce(
    deskhand_jobs.first_record, CASE WHEN deskhand_jobs.record = excluded.record THEN NULL ELSE deskhand_jobs.record END
)"""
"""For every upsert of jobs."""


@dataclass(frozen=True)
class Stored:
    id: str
    idle_since: datetime
    summary: str
    job_ids: list[str]
    state: Any


def store(connection: Connection, revision: int, threads: Sequence[Stored]) -> None:
    """Each of their jobs must have its record already."""
    plain = {each.id: ormsgpack.packb(each.state) for each in threads}
    small = [id for id in plain if len(plain[id]) < _LARGE_BYTES]
    packed = dict(zip(small, compress_all([plain[id] for id in small]), strict=True))
    jobs = t.jobs.c
    first = select(jobs.id, func.coalesce(jobs.first_record, jobs.record))
    large = [id for id in plain if id not in packed]
    records = dict(connection.execute(first.where(jobs.thread_id.in_(large))).all()) if large else {}
    rows = [
        {
            "id": each.id,
            "revision": revision,
            "idle_since": each.idle_since,
            "summary": each.summary,
            "job_ids": " ".join(each.job_ids),
            "needs_jobs": each.id not in packed,
            "state": packed.get(each.id)
            or compress_against(b"".join(_plain(records, each.job_ids)), plain[each.id]),
        }
        for each in threads
    ]
    drivers.upsert_rows(connection, t.states, rows)


def read(connection: Connection, thread_id: str) -> tuple[Stored, list[Any]] | None:
    """Return the thread, and the fields of each of its jobs."""
    found = connection.execute(select(t.states).where(t.states.c.id == thread_id)).first()
    if found is None:
        return None
    jobs, ids = t.jobs.c, found.job_ids.split()
    rows = connection.execute(
        select(jobs.id, jobs.record, jobs.first_record).where(jobs.thread_id == thread_id)
    ).all()
    # Open again, as after a restored backup, a job has only its first record.
    records = first = _plain({row.id: row.record or row.first_record for row in rows}, ids)
    if any(row.first_record for row in rows):
        first = _plain({row.id: row.first_record or row.record for row in rows}, ids)
    state = ormsgpack.unpackb(decompress_against(b"".join(first) if found.needs_jobs else b"", found.state))
    return Stored(thread_id, found.idle_since, found.summary, ids, state), [*map(ormsgpack.unpackb, records)]


def _plain(records: Mapping[str, bytes], job_ids: list[str]) -> list[bytes]:
    return decompress_all([records[id] for id in job_ids])
