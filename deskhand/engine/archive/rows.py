"""A thread and its jobs, as taken from Redis, turned into the rows of the history's tables."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Table

from deskhand.codec import dumps
from deskhand.engine import keys
from deskhand.engine.record import JobRecord, pairs
from deskhand.engine.run_options import options_in
from deskhand.records.column_types import clip, from_ms, storable
from deskhand.records.history import role_sets
from deskhand.records.history import tables as t
from deskhand.results import ENDED
from deskhand.sources import passages_in
from deskhand.toolcalls.ledger import USER, Entry

Row = dict[str, Any]

_TITLE_LENGTH = 80
_LONGEST_NAME = 200
_LONGEST_QUESTION = 1000


@dataclass(frozen=True)
class TakenJob:
    id: str
    fields: list[bytes]
    files: list[str]


@dataclass(frozen=True)
class TakenThread:
    id: str
    graph: str
    roles: list[str]
    status: str
    updated_ms: int
    first_text: str
    is_with_person: bool
    jobs: list[TakenJob]
    """Those that have changed, after its newest."""
    activity: str | None = None
    metadata: str | None = None

    @classmethod
    def of(cls, reply: list[Any]) -> "TakenThread":
        id, graph, roles, status, updated, text, with_person, jobs, activity, metadata = reply
        return cls(
            id.decode(),
            (graph or b"").decode(),
            sorted({role.decode() for role in roles}),
            (status or b"").decode(),
            updated,
            text.decode(errors="ignore"),  # It was cut by bytes.
            bool(with_person),
            [TakenJob(id.decode(), fields, [name.decode() for name in files]) for id, fields, files in jobs],
            activity and activity.decode(),
            metadata and metadata.decode(),
        )


@dataclass
class Rows:
    revision: int
    redis_id: str | None
    retention: timedelta
    tables: defaultdict[Table, list[Row]] = field(default_factory=lambda: defaultdict(list))
    said: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """What a search should find each thread by."""
    needed_person: set[str] = field(default_factory=set)
    long_roles: dict[str, str] = field(default_factory=dict)
    _times: set[datetime] = field(default_factory=set)

    def add_thread(self, thread: TakenThread) -> None:
        newest = JobRecord(thread.jobs[0].id, thread.jobs[0].fields)
        request = newest.request
        if not thread.graph and thread.status not in ENDED:
            return  # Until it ends, one of the engine's own jobs may name a person who is being forgotten.
        shared = {"owner": keys.user_id(request.user), "graph": thread.graph}
        jobs = [self._job_row(thread, job, newest) | shared for job in thread.jobs]
        self._add(
            t.threads,
            id=thread.id,
            user_id=request.user,
            name=request.thread,
            redis_id=self.redis_id,
            kept_until=from_ms(thread.updated_ms) + self.retention,
            roles=role_sets.stored(thread.roles, self.long_roles),
            title=clip(" ".join(thread.first_text.split()), _TITLE_LENGTH) or thread.graph,
            status=thread.status or "done",  # A copy has a graph before it has a job.
            activity=thread.activity,
            metadata=_listed_metadata(thread, newest),
            created_at=min(job["created_at"] for job in jobs),
            updated_at=self._own_time(thread),
            **shared,
        )
        for job in jobs:
            self._add(t.jobs, **job)
        if thread.graph:
            self.said[thread.id] += (request.user, request.thread)
        if thread.is_with_person:
            self.needed_person.add(thread.id)

    def _add(self, table: Table, /, **row: Any) -> None:
        self.tables[table].append(row | {"revision": self.revision})

    def _own_time(self, thread: TakenThread) -> datetime:
        """Its microseconds set apart the threads of one millisecond, so that a time can mark the end of a page."""
        time = from_ms(thread.updated_ms) + timedelta(microseconds=int(thread.id[:8], 16) % 1000)
        while time in self._times:
            time += timedelta(microseconds=1)
        self._times.add(time)
        return time

    def _job_row(self, thread: TakenThread, taken: TakenJob, newest: JobRecord) -> Row:
        job = newest if taken.id == newest.request.job_id else _record(taken)
        row = job.row if job else pairs(taken.fields)
        status = row.get("status")
        if thread.graph:
            self.said[thread.id] += filter(None, (row.get("text"), row.get("answer")))
        if job and status:
            self._add_details(thread, job)
        made = row.get("created") or row.get("last_event", "").partition("-")[0] or thread.updated_ms
        return {
            "id": taken.id,
            "thread_id": thread.id,
            "key": keys.digest_in(row["key"]) if "key" in row else None,
            "roles": role_sets.stored(job.request.roles if job else thread.roles, self.long_roles),
            "agent": row.get("agent"),
            "status": status,
            "created_at": from_ms(int(made)),
            "ended_at": from_ms(int(row["ended"])) if "ended" in row else None,
            "record": _in_order(taken.fields) if status is None or status in ENDED else None,
        }

    def _add_details(self, thread: TakenThread, job: JobRecord) -> None:
        job_id, created = job.request.job_id, from_ms(int(job.row["created"]))
        entries = [each for each in job.entries.values() if each.status != "put_off"]
        for entry in entries:
            if entry.finished:
                seconds = entry.ended - entry.began if entry.began and entry.ended else None
                call = {"tool": _short(entry.name), "status": job.call(entry).status, "seconds": seconds}
                self._add(t.calls, id=entry.id, job_id=job_id, created_at=created, **call)
            if passages_in(entry.name, entry.result) == []:
                self._add(
                    t.unanswered,
                    id=entry.id,
                    job_id=job_id,
                    roles=role_sets.stored(job.request.roles, self.long_roles),
                    text=clip(job.request.text, _LONGEST_QUESTION),
                    query=clip(str(entry.arguments.get("query", "")), _LONGEST_QUESTION),
                    created_at=created,
                )
            if entry.approver or (entry.write and not entry.can_be_put_off):
                self._add(
                    t.audit,
                    roles=role_sets.stored(job.request.roles, self.long_roles),
                    **_audit_row(job, entry),
                )
        for counted in _usage_rows(job):
            self._add(t.usage, job_id=job_id, **counted)
        if job.row["status"] == "handed_off" or any(each.approver not in (None, USER) for each in entries):
            self.needed_person.add(thread.id)


def _listed_metadata(thread: TakenThread, newest: JobRecord) -> str | None:
    own = json.loads(thread.metadata or "{}")
    if assistant := options_in(newest.request.options).assistant_id:
        own["assistant_id"] = assistant
    return json.dumps(own, sort_keys=True) if own else None


def _short(name: str) -> str:
    """So that it fits an index."""
    return clip(storable(name), _LONGEST_NAME)


def _in_order(fields: list[bytes]) -> list[bytes]:
    """Redis gives them in any order, and the same job should give the same record."""
    return [part for pair in sorted(zip(fields[::2], fields[1::2], strict=True)) for part in pair]


def _record(taken: TakenJob) -> JobRecord | None:
    return JobRecord(taken.id, taken.fields) if b"request" in taken.fields[::2] else None


def _usage_rows(job: JobRecord) -> Iterator[Row]:
    totals: defaultdict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
    for step in job.steps():
        if step["data"].get("requests"):
            totals[step["data"].get("agent") or job.request.graph, _short(step["name"])].append(step["data"])
    for (agent, model), steps in totals.items():
        counts = ("requests", "input_tokens", "output_tokens")
        yield {
            "agent": agent,
            "model": model,
            **{name: sum(each.get(name, 0) for each in steps) for name in counts},
        }


def _audit_row(job: JobRecord, entry: Entry) -> Row:
    request, call, decision = job.request, job.call(entry), job.decisions.get(entry.id)
    verdict, by = (decision.verdict, decision.by) if decision else (None, None)
    if entry.approved_by and verdict in (None, "replied"):  # By a reply that the model has read.
        verdict, by = "approved", entry.approved_by
    decided, settled = job.row.get(f"decided:{entry.id}"), job.row.get(f"settled:{entry.id}")
    details = {
        "arguments": entry.arguments,
        "asked": entry.asked,
        "edits": entry.edits,
        "summary": entry.summary,
        "reason": decision.reason if decision and verdict == "rejected" else None,
        "error": None if settled else entry.error,
    }
    began = entry.opened or entry.started or entry.began or entry.ended
    return {
        "id": entry.id,
        "owner": keys.user_id(request.user),
        "user_id": request.user,
        "thread": request.thread,
        "tool": _short(entry.name),
        "status": call.status if entry.finished else "pending",
        "approver": entry.approver,
        "verdict": verdict,
        "decided_by": by or None,
        "settled_by": json.loads(settled)["by"] if settled else None,
        "details": dumps({name: value for name, value in details.items() if value or name == "arguments"}),
        "rules": job.row.get(f"rules:{entry.id}"),
        "created_at": from_ms(int(1000 * began) if began else int(job.row["created"])),
        "decided_at": from_ms(int(decided)) if decided else None,
        "ended_at": from_ms(int(1000 * entry.ended)) if entry.ended and entry.finished else None,
    }
