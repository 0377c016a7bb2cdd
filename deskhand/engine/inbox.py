"""All that waits for staff, as one list."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal

from deskhand.codec import dumps
from deskhand.engine import keys, lists, threads
from deskhand.engine.connection import Flow, together
from deskhand.engine.jobs import for_approver
from deskhand.engine.lookup import records
from deskhand.engine.record import JobRecord
from deskhand.engine.vaults import vault_for
from deskhand.results import Call, Thread
from deskhand.toolcalls.ledger import DESK_GRAPH, EVERY_ROLE, USER, job_of

Kind = Literal["unknown", "approval", "interrupt", "hand_off", "pending"]
"""A `pending` request waits for someone else: its user, another role or another system."""
FOR_STAFF: tuple[Kind, ...] = ("unknown", "approval", "interrupt", "hand_off")
_TITLE_LENGTH = 200


@dataclass(frozen=True)
class Item:
    """`id` is a call's or a job's, or a hand-off's ticket. `name` is the tool's or the graph's."""

    kind: Kind
    id: str | None
    user: str
    thread: str
    title: str
    name: str
    since: datetime | None
    expires: datetime | None = None
    holder: str | None = None
    has_news: bool = False
    """Whether the user has written to the holder, or since the approval was asked for."""
    waits_for: str | None = None
    """For a pending request: a role, `user`, or None for another system."""


@dataclass(frozen=True)
class Inbox:
    items: list[Item]
    more: bool
    """Whether some kind has more that fit."""


@dataclass(frozen=True)
class Reader:
    """The roles that it holds, those whose jobs it sees, and those whose approvals it sees."""

    roles: Collection[str]
    reach: list[str]
    approver_reach: list[str]

    @property
    def approvers(self) -> list[str]:
        """With every role, it is the approver of all but confirmations."""
        return [role for role in self.roles if role != USER]

    def decides(self, approver: str) -> bool:
        return approver != USER and (EVERY_ROLE in self.roles or approver in self.roles)


_Read = Callable[[list[str]], Flow[list[Item]]]


def listed(reader: Reader, kinds: Collection[Kind], fits: Callable[[Item], bool], limit: int) -> Flow[Inbox]:
    """Up to `limit` of each kind that fit, oldest first, so that a flood of one kind hides no other."""

    def first(index: str, read: _Read, reach: list[str], approvers: Any = None) -> Flow[list[Item]]:
        found: list[Item] = []
        offset, size = 0, limit + 1
        while len(found) <= limit:
            ids = yield from lists.oldest_ids(index, size, offset, reach, approvers)
            found += filter(fits, (yield from read(ids)))
            if len(ids) < size:
                break
            offset, size = offset + size, max(size, min(2 * size, 1000))
        return found

    def of_kind(kind: Kind) -> Flow[list[Item]]:
        match kind:
            case "unknown":
                return (yield from first(keys.UNSETTLED, _unknown, reader.reach))
            case "approval":
                return (yield from first(keys.APPROVALS, _approvals, reader.approver_reach, reader.approvers))
            case "interrupt":
                return (yield from first(keys.jobs_by("status", "needs_input"), _interrupts, reader.reach))
            case "hand_off":
                return (yield from first(keys.HAND_OFFS, _hand_offs, reader.reach))
        indexes = (keys.jobs_by("status", each) for each in ("needs_approval", "needs_input", "waiting"))
        parts = yield from together(first(each, partial(_pending, reader), reader.reach) for each in indexes)
        return sorted((item for part in parts for item in part), key=lambda item: str(item.since))

    by_kind = yield from together(map(of_kind, kinds))
    items = [replace(item, title=item.title[:_TITLE_LENGTH]) for found in by_kind for item in found[:limit]]
    return Inbox(items, any(len(found) > limit for found in by_kind))


def _by_id(call_ids: list[str]) -> Flow[dict[str, JobRecord]]:
    return {job.request.job_id: job for job in (yield from records(dict.fromkeys(map(job_of, call_ids))))}


def time_at(ms: Any) -> datetime | None:
    return None if ms is None else datetime.fromtimestamp(float(ms) / 1000, UTC)


def _of_job(kind: Kind, job: JobRecord, title: str, **own: Any) -> Item:
    request = job.request
    item = Item(
        kind, request.job_id, request.user, request.thread, title, request.graph, time_at(job.row["created"])
    )
    return replace(item, **own)


def _unsettled(job: JobRecord) -> list[Call]:
    return [call for call in map(job.call, job.entries.values()) if call.status == "unknown"]


def _unknown(ids: list[str]) -> Flow[list[Item]]:
    """A composite is settled with the step inside it, so only that is listed."""

    def read(job: JobRecord, id: str) -> Flow[list[Item]]:
        if any(call.parent == id for call in _unsettled(job)):
            return []
        entry = job.entries[id]
        arguments = (yield from vault_for(job.thread_id, entry.arguments)).reveal(entry.arguments)
        title = ", ".join(value if isinstance(value, str) else dumps(value) for value in arguments.values())
        since = time_at(entry.ended and 1000 * entry.ended)
        return [_of_job("unknown", job, f"{entry.name}({title})", id=id, name=entry.name, since=since)]

    jobs = yield from _by_id(ids)
    found = yield from together(read(jobs[job_of(id)], id) for id in ids if job_of(id) in jobs)
    return [item for own in found for item in own]


def waits_of(ids: list[str]) -> Flow[dict[str, dict[str, datetime | None]]]:
    """Return `since` and `expires` for each of the approvals that still waits."""
    lasts, *scores = yield [
        ("HGET", keys.COUNTS, "approval_ms"),
        *(("ZSCORE", keys.APPROVALS, id) for id in ids),
    ]
    return {
        id: {"since": time_at(score), "expires": time_at(lasts and float(score) + float(lasts))}
        for id, score in zip(ids, scores, strict=True)
        if score is not None
    }


def _approvals(ids: list[str]) -> Flow[list[Item]]:
    jobs, waits = (yield from _by_id(ids)), (yield from waits_of(ids))
    asked = {each.id: each for own in (yield from together(map(for_approver, jobs.values()))) for each in own}
    return [
        _of_job(
            "approval",
            jobs[each.job_id],
            each.summary or each.tool,
            id=id,
            name=each.tool,
            has_news=bool(each.notes),
            **times,
        )
        for id, times in waits.items()
        if (each := asked.get(id))
    ]


def _interrupts(ids: list[str]) -> Flow[list[Item]]:
    """The desk's own interrupts are questions to its user."""
    return [
        _of_job("interrupt", job, asked[0].value if isinstance(asked[0].value, str) else job.request.graph)
        for job in (yield from records(ids))
        if job.request.graph != DESK_GRAPH and (asked := job.interrupts())
    ]


def _pending(reader: Reader, ids: list[str]) -> Flow[list[Item]]:
    found = []
    for job in (yield from records(ids)):
        approvers = [each.approver for each in job.approvals()]
        if job.interrupts() and not approvers:
            approvers = [USER] if job.request.graph == DESK_GRAPH else ["staff"]
        if job.request.graph and not any(map(reader.decides, approvers)):
            title = job.request.text or job.request.graph
            found.append(_of_job("pending", job, title, waits_for=next(iter(approvers), None)))
    return found


def _hand_offs(ids: list[str]) -> Flow[list[Item]]:
    found = yield from together(map(_hand_off, (yield from threads.described(ids))))
    return [item for item in found if item]


def _hand_off(thread: Thread) -> Flow[Item | None]:
    """None for one that is only there for unknown outcomes, which have their own items and end it."""
    id = keys.thread_id(thread.user, thread.thread)
    (reasons, unsettled), last = yield [
        ("HMGET", keys.thread(id), "hand_off", "unsettled"),
        ("LINDEX", keys.thread(id, "jobs"), -1),
    ]
    has_news = False
    if thread.holder and last:
        # No worker starts a message to a thread that is held.
        ((status, started),) = yield [("HMGET", keys.job(last.decode()), "status", "started")]
        has_news = status == b"handed_off" and not started
    elif reasons and int(unsettled or 0):
        jobs = yield from records(reasons.decode().split())
        if any(map(_unsettled, jobs)) and all(job.is_handed_off_as_unknown() for job in jobs):
            return None
    item = Item(
        "hand_off",
        thread.ticket,
        thread.user,
        thread.thread,
        thread.summary or "",
        thread.graph,
        thread.since,
    )
    return replace(item, holder=thread.holder, has_news=has_news)
